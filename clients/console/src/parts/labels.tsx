// The words and colours of what several screens show.

import { Memory_Type } from "hivecorp-client/memory";
import { Execution_State } from "hivecorp-client/tools";
import { type Sprint, Sprint_State } from "hivecorp-client/work";
import { sentence } from "@/lib/format";
import { t } from "@/lib/language";
import { Badge, type Label } from "@/ui/Badge";

export function memoryTypeLabel(type: Memory_Type): Label {
  switch (type) {
    case Memory_Type.RULE:
      return [t("Rule", "규칙"), "bad"];
    case Memory_Type.CULTURE:
      return [t("Culture", "문화"), "violet"];
    case Memory_Type.PREFERENCE:
      return [t("Preference", "선호"), "violet"];
    case Memory_Type.LESSON:
      return [t("Lesson", "교훈"), "good"];
    case Memory_Type.DECISION:
      return [t("Decision", "결정"), "info"];
    default:
      return [t("Knowledge", "지식"), "neutral"];
  }
}

export function MemoryTypeBadge({ type }: { type: Memory_Type }) {
  const [text, tone] = memoryTypeLabel(type);
  return <Badge tone={tone}>{text}</Badge>;
}

export function executionStateLabel(state: Execution_State): Label {
  switch (state) {
    case Execution_State.AWAITING_APPROVAL:
      return [t("Waiting", "승인 대기"), "waiting"];
    case Execution_State.RUNNING:
      return [t("Running", "실행 중"), "info"];
    case Execution_State.SUCCEEDED:
      return [t("Succeeded", "성공"), "good"];
    case Execution_State.FAILED:
      return [t("Failed", "실패"), "bad"];
    case Execution_State.DENIED:
      return [t("Denied", "거부됨"), "bad"];
    case Execution_State.EXPIRED:
      return [t("Expired", "만료됨"), "neutral"];
    case Execution_State.CANCELLED:
      return [t("Cancelled", "취소됨"), "neutral"];
    default:
      return [t("Outcome unknown", "결과 알 수 없음"), "violet"];
  }
}

export function ExecutionStateBadge({ state }: { state: Execution_State }) {
  const [text, tone] = executionStateLabel(state);
  return <Badge tone={tone}>{text}</Badge>;
}

export function SprintBadge({ state }: { state: Sprint_State }) {
  if (state === Sprint_State.ACTIVE) return <Badge tone="info">{t("Active", "진행 중")}</Badge>;
  if (state === Sprint_State.PAUSED)
    return <Badge tone="waiting">{t("Paused", "일시 중지")}</Badge>;
  return <Badge>{t("Closed", "종료됨")}</Badge>;
}

export function doneOf({ doneCount, taskCount }: Sprint): string {
  return t(`${doneCount} of ${taskCount} done`, `${taskCount}개 중 ${doneCount}개 완료`);
}

/** The tools service's reasons are in English. One that isn't known here stays so. */
const KOREAN_REASONS: [RegExp, string][] = [
  [/^matches the task$/, "요청과 일치합니다"],
  [/^served a task like this before$/, "비슷한 요청에 쓰인 적이 있습니다"],
  [/^is at hand for any task$/, "어떤 요청에나 쓸 수 있습니다"],
  [/^gives the (.+) that (\S+) needs$/, "$2에 필요한 $1 값을 제공합니다"],
  [/^shows what (\S+) is about to act on$/, "$1의 대상을 미리 보여 줍니다"],
  [/^goes on with the (.+) that (\S+) returns$/, "$2의 결과인 $1 값을 이어받습니다"],
];

/** Why a tool was retrieved. */
export function toolReason(reason: string): string {
  const known = KOREAN_REASONS.find(([pattern]) => pattern.test(reason));
  return t(sentence(reason), known ? reason.replace(...known) : reason);
}
