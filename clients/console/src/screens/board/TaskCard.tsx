import { Task_State as State, type Task } from "hivecorp-client/work";
import { CornerDownRight, RotateCw, ShieldQuestion } from "lucide-react";
import { here, Link } from "@/lib/address";
import { formatCompact, formatDollars, formatUsage, totalTokens } from "@/lib/format";
import { plural, t } from "@/lib/language";
import { causeLabel } from "@/parts/TaskDecision";
import { Avatar, Badge } from "@/ui/Badge";
import { StateIcon, stateLabel } from "./taskStates";

interface TaskCardProps {
  task: Task;
  /** The other tasks on the board. */
  known: Map<string, Task>;
  showsRoom: boolean;
  namesState?: boolean;
}

export function TaskCard({ task, known, showsRoom, namesState }: TaskCardProps) {
  const { state, usage } = task;
  const [stateName, tone] = stateLabel(state);
  const attempt = task.attempts.at(-1)?.number ?? 0;
  const atWork = state === State.IN_REVIEW ? task.reviewerId : task.agentId;
  const tokens = totalTokens(usage);
  const after = waitsFor(task, known);
  return (
    <Link
      className="board-card"
      href={here({ task: task.id, view: "" })}
      data-item
      data-waits={state === State.NEEDS_PERSON || !!task.waitingTurnId}
    >
      <span className="board-card-title">
        <StateIcon state={state} />
        <span className="clamp">{task.title}</span>
      </span>
      {state === State.NEEDS_PERSON && <span className="clamp muted small">{task.reason}</span>}
      {after && (
        <span className="board-inline muted small">
          <CornerDownRight aria-hidden />
          <span className="truncate">{after}</span>
        </span>
      )}
      <span className="board-badges">
        {namesState && !task.waitingTurnId && <Badge tone={tone}>{stateName}</Badge>}
        <TaskBadges task={task} />
        {attempt > 1 && <Badge icon={RotateCw}>{t(`Attempt ${attempt}`, `시도 ${attempt}`)}</Badge>}
      </span>
      <span className="board-card-footer board-inline muted small">
        <Avatar name={atWork} agent small />
        <span className="truncate grow">{showsRoom ? `${atWork} · #${task.roomId}` : atWork}</span>
        {tokens > 0 && (
          <span className="number" title={formatUsage(usage)}>
            {usage?.costUsd ? formatDollars(usage.costUsd) : formatCompact(tokens)}
          </span>
        )}
      </span>
    </Link>
  );
}

/** What a person should notice about a task, beside its state. */
export function TaskBadges({ task }: { task: Task }) {
  if (task.state === State.NEEDS_PERSON)
    return <Badge tone="waiting">{causeLabel(task.cause)}</Badge>;
  if (task.waitingTurnId) {
    return (
      <Badge tone="waiting" icon={ShieldQuestion}>
        {t("Needs approval", "승인 대기")}
      </Badge>
    );
  }
  if (task.state !== State.DONE || task.checked) return null;
  const why = t("No check passed on this work", "이 작업은 통과한 검사가 없습니다");
  return <Badge title={why}>{t("Unchecked", "검사 안 됨")}</Badge>;
}

function waitsFor({ state, blockedBy }: Task, known: Map<string, Task>): string {
  if (state !== State.BACKLOG && state !== State.TODO) return "";
  const left = blockedBy.map((id) => known.get(id)).filter((each) => each?.state !== State.DONE);
  const [only] = left;
  if (only && left.length === 1) return t(`After ${only.title}`, `${only.title} 이후`);
  return left.length ? t(`After ${plural(left.length, "task")}`, `작업 ${left.length}개 이후`) : "";
}
