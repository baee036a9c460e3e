import { type Sprint, Sprint_State } from "hivecorp-client/work";
import { Flag, MessageSquare } from "lucide-react";
import { useRights } from "@/api/caller";
import { rpc } from "@/api/calls";
import { usePages } from "@/api/queries";
import { here, Link, navigate, setParameters, to, useParameters } from "@/lib/address";
import { formatUsage } from "@/lib/format";
import { t } from "@/lib/language";
import { doneOf, SprintBadge } from "@/parts/labels";
import { Meter } from "@/ui/Badge";
import { LinkButton } from "@/ui/Button";
import { Filter } from "@/ui/fields";
import { NewButton } from "@/ui/Page";
import { Empty, Loaded, More } from "@/ui/states";
import { Time } from "@/ui/Time";
import { BoardPage } from "./BoardPage";
import { NewSprint } from "./SprintForms";

const STATES = new Map([
  ["active", Sprint_State.ACTIVE],
  ["paused", Sprint_State.PAUSED],
  ["closed", Sprint_State.CLOSED],
]);

export function Sprints() {
  const { room = "", state = "", add } = useParameters();
  const request = { roomId: room, state: STATES.get(state) };
  const sprints = usePages(rpc.listSprints, request, (page) => page.sprints);
  const start = useRights().approve && (
    <NewButton onClick={() => navigate(here({ add: "sprint" }))}>
      {t("New sprint", "새 스프린트")}
    </NewButton>
  );
  return (
    <BoardPage
      actions={start}
      filters={
        <Filter
          label={t("Filter by state", "상태로 거르기")}
          value={request.state ? state : ""}
          options={[
            ["", t("All states", "모든 상태")],
            ["active", t("Active", "진행 중")],
            ["paused", t("Paused", "일시 중지")],
            ["closed", t("Closed", "종료됨")],
          ]}
          onChange={(chosen) => setParameters({ state: chosen })}
        />
      }
    >
      <Loaded from={sprints}>
        {(loaded) =>
          loaded.length ? <Table sprints={loaded} /> : <None room={room} any={!request.state} />
        }
      </Loaded>
      <More of={sprints} />
      {add === "sprint" && <NewSprint />}
    </BoardPage>
  );
}

function Table({ sprints }: { sprints: Sprint[] }) {
  return (
    <table className="table board-sprints">
      <thead>
        <tr>
          <th>{t("Goal", "목표")}</th>
          <th>{t("State", "상태")}</th>
          <th className="wide-only">{t("Progress", "진행")}</th>
          <th className="number wide-only">{t("Spend", "사용량")}</th>
          <th className="number wide-only">{t("End", "종료")}</th>
        </tr>
      </thead>
      <tbody>
        {sprints.map((sprint) => (
          <tr key={sprint.id}>
            <td>
              <Link className="row-link" href={to.sprint(sprint.roomId, sprint.id)} data-item>
                <span className="clamp strong">{sprint.goal}</span>
              </Link>
              <span className="clamp muted small">
                #{sprint.roomId}
                <span className="narrow-only">
                  {` · ${doneOf(sprint)} · ${formatUsage(sprint.usage)}`}
                </span>
              </span>
            </td>
            <td>
              <SprintBadge state={sprint.state} />
            </td>
            <td className="wide-only">
              <span className="board-inline number muted">
                <Meter share={sprint.doneCount / sprint.taskCount} tone="good" />
                {doneOf(sprint)}
              </span>
            </td>
            <td className="number muted wide-only">{formatUsage(sprint.usage)}</td>
            <td className="number muted wide-only">
              <Time at={sprint.closeTime ?? sprint.endTime} />
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function None({ room, any }: { room: string; any: boolean }) {
  const ask = (
    <LinkButton href={to.chat(room)} icon={MessageSquare}>
      {t("Ask for a plan", "계획 요청하기")}
    </LinkButton>
  );
  const title = any
    ? t("No sprints yet", "아직 스프린트가 없습니다")
    : t("No sprints in this state", "이 상태의 스프린트가 없습니다");
  return (
    <Empty icon={Flag} title={title} action={ask}>
      {t(
        "A sprint is tasks with one goal, one end and one budget. The CTO and the PM can plan one for you.",
        "스프린트는 목표, 마감, 예산을 함께 쓰는 작업 묶음입니다. CTO나 PM에게 계획을 맡길 수 있습니다.",
      )}
    </Empty>
  );
}
