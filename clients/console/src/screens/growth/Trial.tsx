import {
  Trial_Run_Outcome as Outcome,
  type Proposal,
  Proposal_State,
  type Trial,
  type Trial_Pair,
  type Trial_Run,
  Trial_State,
  Trial_Verdict,
} from "hivecorp-client/growth";
import { Check, ChevronRight, FlaskConical, Square, X } from "lucide-react";
import { useState } from "react";
import { useRights } from "@/api/caller";
import { call } from "@/api/calls";
import { growth } from "@/api/growth";
import { here, Link, navigate, to } from "@/lib/address";
import { useForm } from "@/lib/form";
import { formatCompact, formatUsage, parseCount, sentence } from "@/lib/format";
import { language, plural, t } from "@/lib/language";
import { BudgetField, parseBudget } from "@/parts/budget";
import { closeForm, explainRefusal } from "@/parts/proposal/Decision";
import { trialLabel } from "@/parts/proposal/labels";
import { Badge, Meter } from "@/ui/Badge";
import { Button } from "@/ui/Button";
import { Code } from "@/ui/Code";
import { ConfirmButton } from "@/ui/Confirm";
import { FormDialog } from "@/ui/FormDialog";
import { TextField } from "@/ui/fields";
import { Facts, Section } from "@/ui/Page";
import { Notice } from "@/ui/states";
import { Time } from "@/ui/Time";

const TRIABLE: unknown[] = ["lesson", "instruction", "limit", "retire"];
const [FEWEST_TASKS, MOST_TASKS] = [5, 50];

function hasResult(run: Trial_Run | undefined): boolean {
  return run?.outcome === Outcome.PASSED || run?.outcome === Outcome.FAILED;
}

function mayBeTried({ state, change, trial }: Proposal): boolean {
  const kind = change?.kind;
  // A trial's turns delegate nothing.
  const isOfDepth = kind?.case === "limit" && kind.value.name === "max_depth";
  const wasTried = trial?.pairs.some((pair) =>
    [pair.withoutChange, pair.withChange].some(hasResult),
  );
  return state === Proposal_State.OPEN && TRIABLE.includes(kind?.case) && !isOfDepth && !wasTried;
}

function whatItDoes(): string {
  return t(
    "A trial runs finished tasks again, with and without this change, and compares their checks. It merges nothing and stores no memory.",
    "끝난 작업을 이 변경이 있을 때와 없을 때로 나누어 다시 실행하고 검사 결과를 비교합니다. 아무것도 병합하지 않고 기억도 저장하지 않습니다.",
  );
}

export function TrialSection({ proposal }: { proposal: Proposal }) {
  const { approve } = useRights();
  const { id, trial } = proposal;
  const isTriable = mayBeTried(proposal);
  if (!(trial || isTriable)) return null;
  const stop = (
    <ConfirmButton
      small
      icon={Square}
      title={t("Stop this trial?", "시험을 중지할까요?")}
      verb={t("Stop the trial", "시험 중지")}
      act={() => call(growth.cancelTrial, { id })}
    >
      {t(
        "It gives no verdict, and can't be resumed. Once a run has passed or failed, the proposal gets no other trial.",
        "판정 없이 끝나며 이어서 할 수 없습니다. 통과하거나 실패한 실행이 하나라도 있으면 다시 시험할 수 없습니다.",
      )}
    </ConfirmButton>
  );
  const start = isTriable && (
    <Button small icon={FlaskConical} onClick={() => navigate(here({ edit: "trial" }))}>
      {trial ? t("Start another trial", "다시 시험하기") : t("Start a trial", "시험 시작")}
    </Button>
  );
  const action = trial?.state === Trial_State.RUNNING ? stop : start;
  return (
    <Section level={3} title={t("Trial", "시험")} actions={approve && action}>
      {trial ? (
        <Results trial={trial} />
      ) : (
        <p className="muted">
          {whatItDoes()}
          {!approve &&
            t(
              " Someone who may approve can start one.",
              " 승인 권한이 있는 사람이 시작할 수 있습니다.",
            )}
        </p>
      )}
    </Section>
  );
}

export function TrialForm({ proposal }: { proposal: Proposal }) {
  const form = useForm(["trial", proposal.id], { maxTasks: "", maxTokens: "" });
  const label = t("Tasks, at most", "최대 작업 수");
  const save = () => {
    const maxTasks = parseCount(form.values.maxTasks, label, MOST_TASKS);
    if (form.values.maxTasks.trim() && maxTasks < FEWEST_TASKS) {
      throw new Error(
        t(
          `Fewer than ${FEWEST_TASKS} tasks can't tell a change from chance. Give more, or leave it empty.`,
          `작업이 ${FEWEST_TASKS}개보다 적으면 우연과 구별할 수 없습니다. 더 늘리거나 비워 주세요.`,
        ),
      );
    }
    return call(growth.startTrial, {
      id: proposal.id,
      maxTasks,
      maxTokens: parseBudget(form.values.maxTokens),
    });
  };
  if (!useRights().approve) return null;
  return (
    <FormDialog
      title={t("Start a trial", "시험 시작")}
      verb={t("Start", "시작")}
      form={form}
      save={save}
      explain={(error) => explainRefusal(error, proposal)}
      onClose={closeForm}
    >
      <p>
        {whatItDoes()}{" "}
        {t(
          "Each task runs twice, and is paid for twice.",
          "작업마다 두 번 실행되므로 비용도 두 번 듭니다.",
        )}
        {t(
          " A proposal gets one trial, since trying until one says better would prove nothing.",
          " 좋은 결과가 나올 때까지 반복하면 의미가 없으므로, 시험은 제안마다 한 번입니다.",
        )}
      </p>
      <div className="columns">
        <TextField
          form={form}
          name="maxTasks"
          label={label}
          inputMode="numeric"
          placeholder={t("Default", "기본값")}
          hint={t(
            `From ${FEWEST_TASKS} to ${MOST_TASKS}. More can show a smaller effect.`,
            `${FEWEST_TASKS}~${MOST_TASKS}개. 많을수록 작은 차이도 드러납니다.`,
          )}
        />
        <BudgetField form={form} />
      </div>
    </FormDialog>
  );
}

function Results({ trial }: { trial: Trial }) {
  const isRunning = trial.state === Trial_State.RUNNING;
  const budget = formatCompact(trial.maxTokens);
  const started = (
    <>
      {trial.principal} · <Time at={trial.createTime} />
    </>
  );
  return (
    <>
      {isRunning ? <Progress trial={trial} /> : <Verdict trial={trial} />}
      <Facts
        facts={[
          [
            t("Cost", "비용"),
            `${formatUsage(trial.usage)} ${t(`(budget ${budget} tokens)`, `(예산 ${budget} 토큰)`)}`,
          ],
          [t("Started by", "시작한 사람"), started],
          [t("Details", "세부 정보"), !isRunning && sentence(trial.reason)],
        ]}
      />
      <div className="growth-box">
        <table className="table growth-pairs" aria-label={t("Pairs", "작업별 결과")}>
          <thead>
            <tr>
              <th scope="col">{t("Task", "작업")}</th>
              <th scope="col">{t("Without", "변경 전")}</th>
              <th scope="col">{t("With", "변경 후")}</th>
            </tr>
          </thead>
          <tbody>
            {trial.pairs.map((pair, place) => (
              // biome-ignore lint/suspicious/noArrayIndexKey: a hidden pair has no id, and none moves
              <Pair key={place} pair={pair} isRunning={isRunning} />
            ))}
          </tbody>
        </table>
      </div>
    </>
  );
}

function Progress({ trial: { pairs } }: { trial: Trial }) {
  const runs = pairs.flatMap((pair) => [pair.withoutChange, pair.withChange]);
  const ended = runs.filter((run) => run?.outcome).length;
  return (
    <div className="stack tight">
      <p role="status">
        {t(
          `Under way: ${ended} of ${runs.length} runs have ended.`,
          `진행 중: 실행 ${runs.length}개 중 ${ended}개가 끝났습니다.`,
        )}
      </p>
      <Meter share={ended / runs.length} />
    </div>
  );
}

function Verdict({ trial }: { trial: Trial }) {
  const { wins, losses, verdict } = trial;
  const [label, tone] = trialLabel(trial);
  const compared = trial.pairs.filter(
    (pair) => hasResult(pair.withoutChange) && hasResult(pair.withChange),
  ).length;
  const chance = trial.pValue.toLocaleString(language(), {
    style: "percent",
    maximumSignificantDigits: 2,
  });
  const tally = compared
    ? t(
        `Of ${plural(compared, "task")}, ${wins} passed only with the change, ${losses} only without it, and ${compared - wins - losses} ended alike.`,
        `작업 ${compared}개 중 ${wins}개는 변경 후에만, ${losses}개는 변경 전에만 통과했고, ${compared - wins - losses}개는 결과가 같았습니다.`,
      )
    : t("No task ran to its end both ways.", "양쪽 모두 끝까지 실행된 작업이 없습니다.");
  const meaning =
    verdict === Trial_Verdict.BETTER || verdict === Trial_Verdict.WORSE
      ? t(
          `A change that does nothing would show such a lead at most ${chance} of the time.`,
          `효과가 없는 변경에서 이만한 차이가 나올 확률은 ${chance} 이하입니다.`,
        )
      : t(
          "That doesn't count against the change: these tasks can't tell it from chance. Decide by its evidence and your own judgement.",
          "변경이 나쁘다는 뜻은 아닙니다. 이 작업들만으로는 우연과 구별할 수 없으니, 근거를 보고 직접 판단해 주세요.",
        );
  const isStopped = trial.state === Trial_State.STOPPED;
  const whenStopped = t(
    "It was stopped early, and so gives no verdict.",
    "도중에 중지되어 판정하지 않습니다.",
  );
  return (
    <Notice tone={tone} title={label}>
      {tally} {isStopped ? whenStopped : meaning}
    </Notice>
  );
}

function Pair({ pair, isRunning }: { pair: Trial_Pair; isRunning: boolean }) {
  const { taskId, roomId, withoutChange, withChange } = pair;
  const [isOpen, setOpen] = useState(false);
  const reasons = [
    [t("Without the change", "변경 전"), withoutChange?.reason],
    [t("With the change", "변경 후"), withChange?.reason],
  ].filter((each): each is [string, string] => !!each[1]);
  return (
    <>
      <tr>
        <th scope="row">
          {taskId ? (
            <Link className="clamp" href={to.task(roomId, taskId)}>
              {pair.title}
            </Link>
          ) : (
            <span className="muted">{t("A task that you may not see", "볼 권한이 없는 작업")}</span>
          )}
          {reasons.length > 0 && (
            <button
              type="button"
              className="growth-unfold muted small"
              aria-expanded={isOpen}
              onClick={() => setOpen(!isOpen)}
            >
              <ChevronRight aria-hidden className="chevron" />
              {t("Why", "이유")}
            </button>
          )}
        </th>
        <Run run={withoutChange} {...{ roomId, isRunning }} />
        <Run run={withChange} {...{ roomId, isRunning }} />
      </tr>
      {isOpen &&
        reasons.map(([side, reason]) => (
          <tr key={side}>
            <td colSpan={3}>
              <p className="muted small">{side}</p>
              <Code>{reason}</Code>
            </td>
          </tr>
        ))}
    </>
  );
}

function Run({ run, roomId, isRunning }: { run?: Trial_Run; roomId: string; isRunning: boolean }) {
  return (
    <td>
      <RunBadge run={run} isRunning={isRunning} />
      {run?.turnId && (
        <Link
          className="growth-run muted small"
          href={to.turn(roomId, "", run.turnId)}
          title={t("Open its timeline", "타임라인 열기")}
        >
          {run.usage ? formatUsage(run.usage) : t("Timeline", "타임라인")}
        </Link>
      )}
    </td>
  );
}

function RunBadge({ run, isRunning }: { run?: Trial_Run; isRunning: boolean }) {
  if (run?.outcome === Outcome.PASSED)
    return (
      <Badge tone="good" icon={Check}>
        {t("Passed", "통과")}
      </Badge>
    );
  if (run?.outcome === Outcome.FAILED)
    return (
      <Badge tone="bad" icon={X}>
        {t("Failed", "실패")}
      </Badge>
    );
  if (run?.outcome === Outcome.VOID) return <Badge>{t("Not counted", "집계 제외")}</Badge>;
  if (!isRunning) return <span className="muted small">{t("Not run", "실행 안 함")}</span>;
  return run?.turnId ? (
    <Badge tone="info">{t("Running", "실행 중")}</Badge>
  ) : (
    <span className="muted small">{t("Queued", "대기 중")}</span>
  );
}
