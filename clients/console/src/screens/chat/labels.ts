import { type Turn, Turn_State } from "hivecorp-client/agent";
import { t } from "@/lib/language";
import type { Label } from "@/ui/Badge";

export function turnStateLabel(state: Turn_State): Label {
  switch (state) {
    case Turn_State.QUEUED:
      return [t("Queued", "대기 중"), "neutral"];
    case Turn_State.RUNNING:
      return [t("Running", "실행 중"), "info"];
    case Turn_State.AWAITING_APPROVAL:
      return [t("Waiting for approval", "승인 대기"), "waiting"];
    case Turn_State.COMPLETED:
      return [t("Completed", "완료"), "good"];
    case Turn_State.FAILED:
      return [t("Failed", "실패"), "bad"];
    default:
      return [t("Stopped", "중지됨"), "neutral"];
  }
}

export function failureTitle({ stopReason }: Turn): string {
  switch (stopReason) {
    case "step_limit":
      return t("It stopped at its limit of steps", "단계 한도에 도달해 멈췄습니다");
    case "token_limit":
      return t("It stopped at its limit of tokens", "토큰 한도에 도달해 멈췄습니다");
    case "time_limit":
      return t("It ran out of time", "제한 시간이 지났습니다");
    case "daily_budget":
      return t("Today's budget is spent", "오늘 예산을 모두 썼습니다");
    case "refusal":
      return t("The model declined to answer", "모델이 답변을 거절했습니다");
    default:
      return t("The agent couldn't answer", "에이전트가 답하지 못했습니다");
  }
}

/** The board gives a task's thread the task's id. */
export function isTaskThread(threadId: string): boolean {
  return /^task_[0-9a-f]{26}$/.test(threadId);
}
