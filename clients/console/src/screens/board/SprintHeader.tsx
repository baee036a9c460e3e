import { type Sprint, Sprint_State, Task_State as State } from "hivecorp-client/work";
import { ChevronRight, Pause, Pencil, Play } from "lucide-react";
import { useRights } from "@/api/caller";
import { call, rpc } from "@/api/calls";
import { useAction } from "@/api/queries";
import { here } from "@/lib/address";
import { formatCompact, formatDollars, formatTime, totalTokens } from "@/lib/format";
import { t } from "@/lib/language";
import { doneOf, SprintBadge } from "@/parts/labels";
import { hasRoles } from "@/parts/taskRights";
import { Meter } from "@/ui/Badge";
import { Button, LinkButton } from "@/ui/Button";
import { ConfirmButton } from "@/ui/Confirm";
import { Failure } from "@/ui/states";
import { Time } from "@/ui/Time";
import type { Lanes } from "./lanes";
import { stateLabel } from "./taskStates";

const FURTHEST_FIRST = [
  State.DONE,
  State.IN_REVIEW,
  State.CHECKING,
  State.RUNNING,
  State.NEEDS_PERSON,
  State.TODO,
  State.BACKLOG,
  State.CANCELLED,
];
const NEARLY_SPENT = 0.9;
const SHORT_GOAL = 100;

export function SprintHeader({ sprint, lanes }: { sprint: Sprint; lanes: Lanes | undefined }) {
  const { usage, maxTokens, maxParallel, principal, closeTime } = sprint;
  const [used, budget] = [formatCompact(totalTokens(usage)), formatCompact(maxTokens)];
  const share = Number(totalTokens(usage)) / Number(maxTokens);
  const end = closeTime ?? sprint.endTime;
  const parts = FURTHEST_FIRST.map((state) => {
    const [name, tone] = stateLabel(state);
    return { name, tone, count: lanes?.of(state).length ?? 0 };
  }).filter((part) => part.count);
  return (
    <section className="board-sprint" aria-label={t("Sprint", "스프린트")}>
      <div className="cluster">
        <div className="board-goal">
          <h2 className="clamp" title={sprint.goal}>
            {sprint.goal}
          </h2>
          <SprintBadge state={sprint.state} />
        </div>
        {sprint.state !== Sprint_State.CLOSED && <Controls sprint={sprint} />}
      </div>
      <div className="board-figures">
        <div>
          <p className="strong">{doneOf(sprint)}</p>
          <span aria-hidden className="board-progress">
            {parts.map(({ name, tone, count }) => (
              <span key={name} className={`tone-${tone}`} style={{ flexGrow: count }} />
            ))}
          </span>
          <p className="muted small">{parts.map((p) => `${p.name} ${p.count}`).join(" · ")}</p>
        </div>
        <div>
          <p className="strong">
            {usage?.costUsd
              ? t(`${formatDollars(usage.costUsd)} spent`, `${formatDollars(usage.costUsd)} 사용`)
              : t("Spend", "사용량")}
          </p>
          <Meter share={share} tone={share >= NEARLY_SPENT ? "bad" : "info"} />
          <p className="muted small">
            {t(`${used} of ${budget} tokens`, `${budget} 토큰 중 ${used}`)}
          </p>
        </div>
        <div>
          <p className="strong">
            {closeTime ? t("Ended", "종료") : t("Ends ", "마감: ")}
            {!closeTime && <Time at={end} />}
          </p>
          <p className="muted small">{end && formatTime(end)}</p>
          <p className="muted small truncate">
            {t(
              `${maxParallel} at once · runs for ${principal}`,
              `동시에 ${maxParallel}개 · 담당 ${principal}`,
            )}
          </p>
        </div>
      </div>
      {sprint.goal.length > SHORT_GOAL && (
        <Fold title={t("The whole goal", "목표 전문")} text={sprint.goal} />
      )}
      {sprint.report && <Fold title={t("Report", "보고서")} text={sprint.report} open />}
    </section>
  );
}

function Fold({ title, text, open }: { title: string; text: string; open?: boolean }) {
  return (
    <details className="board-fold" open={open}>
      <summary>
        <ChevronRight aria-hidden className="chevron" />
        <span className="strong">{title}</span>
      </summary>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it */}
      <p className="board-report text" tabIndex={0}>
        {text}
      </p>
    </details>
  );
}

function Controls({ sprint }: { sprint: Sprint }) {
  const { id } = sprint;
  const rights = useRights();
  const paused = sprint.state === Sprint_State.PAUSED;
  const toggling = useAction(() =>
    paused ? call(rpc.resumeSprint, { id }) : call(rpc.pauseSprint, { id }),
  );
  if (!hasRoles(rights, sprint.roles)) return null;
  return (
    <>
      <div className="cluster">
        {(rights.approve || !paused) && (
          <Button
            small
            icon={paused ? Play : Pause}
            busy={toggling.isPending}
            onClick={() => toggling.mutate()}
          >
            {paused ? t("Resume", "재개") : t("Pause", "일시 중지")}
          </Button>
        )}
        {rights.approve && (
          <LinkButton small icon={Pencil} href={here({ edit: "sprint" })}>
            {t("Edit sprint", "스프린트 수정")}
          </LinkButton>
        )}
        <ConfirmButton
          small
          title={t("Close this sprint now?", "스프린트를 지금 종료할까요?")}
          verb={t("Close sprint", "스프린트 종료")}
          act={() => call(rpc.closeSprint, { id })}
        >
          {t(
            "Its turns stop, and its open tasks go back to the backlog with their files. It can't be opened again.",
            "진행 중인 턴이 멈추고, 남은 작업은 파일을 유지한 채 백로그로 돌아갑니다. 종료한 스프린트는 다시 열 수 없습니다.",
          )}
        </ConfirmButton>
      </div>
      <Failure error={toggling.error} />
    </>
  );
}
