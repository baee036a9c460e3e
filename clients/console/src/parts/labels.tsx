// The words and colours of what several screens show.
import { Memory_Type } from "hivecorp-client/memory";
import { Execution_State } from "hivecorp-client/tools";
import { t } from "@/lib/language";
import { Badge, type Tone } from "@/ui/Badge";

type Label = [text: string, tone: Tone];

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
