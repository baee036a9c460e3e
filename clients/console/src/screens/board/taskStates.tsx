import { Task_State as State, type Task } from "hivecorp-client/work";
import { t } from "@/lib/language";
import type { Label } from "@/ui/Badge";

export const AT_WORK = [State.RUNNING, State.CHECKING, State.IN_REVIEW];

export function hasEnded({ state }: Task): boolean {
  return state === State.DONE || state === State.CANCELLED;
}

export function stateLabel(state: State): Label {
  switch (state) {
    case State.TODO:
      return [t("To do", "할 일"), "neutral"];
    case State.RUNNING:
      return [t("Running", "실행 중"), "info"];
    case State.CHECKING:
      return [t("Checking", "검사 중"), "info"];
    case State.IN_REVIEW:
      return [t("In review", "리뷰 중"), "violet"];
    case State.NEEDS_PERSON:
      return [t("Needs a person", "결정 필요"), "waiting"];
    case State.DONE:
      return [t("Done", "완료"), "good"];
    case State.CANCELLED:
      return [t("Cancelled", "취소됨"), "neutral"];
    default:
      return [t("Backlog", "백로그"), "neutral"];
  }
}

/** A ring that fills as the work goes on, or a disc with a mark once it has stopped. */
const MARKS: Partial<Record<State, string>> = {
  [State.RUNNING]: "M8 8V4a4 4 0 0 1 4 4z",
  [State.CHECKING]: "M8 4a4 4 0 0 1 0 8z",
  [State.IN_REVIEW]: "M8 8V4a4 4 0 1 1-4 4z",
  [State.NEEDS_PERSON]: "M8 4.8v3.6M8 11.1v.1",
  [State.DONE]: "m5.2 8.2 2 2 3.7-4",
  [State.CANCELLED]: "m5.7 5.7 4.6 4.6m0-4.6-4.6 4.6",
};

export function StateIcon({ state }: { state: State }) {
  const mark = MARKS[state];
  return (
    <svg
      aria-hidden="true"
      viewBox="0 0 16 16"
      className={`board-state-icon tone-${stateLabel(state)[1]}`}
      data-stopped={!!mark && !AT_WORK.includes(state)}
    >
      <circle cx="8" cy="8" r="6.25" strokeDasharray={state === State.BACKLOG ? 1.96 : undefined} />
      {mark && <path d={mark} />}
    </svg>
  );
}

export function StateName({ state }: { state: State }) {
  return (
    <span className="board-inline">
      <StateIcon state={state} />
      {stateLabel(state)[0]}
    </span>
  );
}
