// The words for a proposal. The service's own `title` is in English, so they come from its change.
import {
  type LimitChange,
  Proposal_Origin as Origin,
  type Proposal,
  Proposal_State as State,
  type Trial,
  Trial_State,
  Trial_Verdict,
} from "hivecorp-client/growth";
import {
  Archive,
  FlaskConical,
  Gauge,
  KeyRound,
  Lightbulb,
  type LucideIcon,
  MessageCircleQuestion,
  ScrollText,
  ShieldCheck,
  Sprout,
} from "lucide-react";
import { formatNumber } from "@/lib/format";
import { t } from "@/lib/language";
import { LIMITS, limitLabel } from "@/parts/limits";
import { Badge, type Label } from "@/ui/Badge";

export function headingOf({ change, title }: Proposal): string {
  const kind = change?.kind;
  switch (kind?.case) {
    case "lesson": {
      const { roomId } = kind.value;
      if (roomId) return t(`A lesson for #${roomId}`, `#${roomId}의 교훈 추가`);
      return t("A lesson for the company", "회사 전체의 교훈 추가");
    }
    case "answer":
      return t("Answer a recurring question", "반복되는 질문에 답변 작성");
    case "retire":
      return t("Retire an older memory", "이전 기억 보관");
    case "instruction":
      return t(`An instruction for ${kind.value.agentId}`, `${kind.value.agentId}의 지침 추가`);
    case "limit":
      return t(`A new limit for ${kind.value.agentId}`, `${kind.value.agentId}의 한도 변경`);
    case "addGrant": {
      const { role, toolPattern } = kind.value;
      return t(`Let ${role} run ${toolPattern} unasked`, `${role}의 ${toolPattern} 승인 면제`);
    }
    case "removeGrant": {
      const { role, toolPattern } = kind.value;
      return t(`Take ${toolPattern} from ${role}`, `${role}의 ${toolPattern} 권한 회수`);
    }
    default:
      return title;
  }
}

/** What sets it apart from others with the same heading. */
export function gistOf(proposal: Proposal): string {
  const kind = proposal.change?.kind;
  switch (kind?.case) {
    case "answer":
      return kind.value.title;
    case "retire": {
      const older = proposal.evidence.find((each) => each.id === kind.value.memoryId);
      return older?.subject || older?.text || "";
    }
    case "limit":
      return describeLimit(kind.value);
    default:
      return wordingOf(proposal) ?? "";
  }
}

/** The text that applying it stores, for the changes that have one. */
export function wordingOf({ change }: Proposal): string | undefined {
  const kind = change?.kind;
  if (kind?.case === "lesson" || kind?.case === "answer") return kind.value.content;
  return kind?.case === "instruction" ? kind.value.text : undefined;
}

export function describeLimit({ name, oldValue, value }: LimitChange): string {
  const limit = LIMITS.find((each) => each.toLowerCase() === name.replaceAll("_", ""));
  const old = oldValue ? formatNumber(oldValue) : t("the default", "기본값");
  return `${limit ? limitLabel(limit) : name}: ${old} → ${formatNumber(value)}`;
}

const ICONS = {
  lesson: Lightbulb,
  answer: MessageCircleQuestion,
  retire: Archive,
  instruction: ScrollText,
  limit: Gauge,
  addGrant: ShieldCheck,
  removeGrant: KeyRound,
};

export function iconOf({ change }: Proposal): LucideIcon {
  return change?.kind.case ? ICONS[change.kind.case] : Sprout;
}

export function originLabel({ origin, principal }: Proposal): string {
  switch (origin) {
    case Origin.CORRECTION:
      return t("The same correction came up again and again", "같은 지적이 반복되었습니다");
    case Origin.CONTRADICTION:
      return t("Two memories seem to contradict each other", "두 기억이 서로 어긋나는 것 같습니다");
    case Origin.QUESTION:
      return t(
        "It is often asked, and nothing is stored on it",
        "자주 묻지만 저장된 답이 없습니다",
      );
    case Origin.APPROVALS:
      return t(
        "It was often approved, and never denied",
        "여러 번 승인되었고 거부된 적이 없습니다",
      );
    case Origin.UNUSED_GRANT:
      return t("The grant went unused for a month", "한 달 동안 쓰이지 않은 권한입니다");
    case Origin.LIMIT:
      return t("The agent often stops at this limit", "에이전트가 이 한도에서 자주 멈춥니다");
    case Origin.RETROSPECTIVE:
      return t("A sprint's retrospective proposed it", "스프린트 회고에서 나온 제안입니다");
    case Origin.PERSON:
      return t(`${principal} proposed it`, `${principal}의 제안입니다`);
    default:
      return t("Hive proposed it", "Hive의 제안입니다");
  }
}

export function stateLabel(state: State): Label {
  switch (state) {
    case State.OPEN:
      return [t("Open", "검토 대기"), "waiting"];
    case State.APPLIED:
      return [t("Applied", "적용됨"), "good"];
    case State.REJECTED:
      return [t("Rejected", "거절됨"), "neutral"];
    default:
      return [t("Undone", "되돌림"), "violet"];
  }
}

export function StateBadge({ state }: { state: State }) {
  const [text, tone] = stateLabel(state);
  return <Badge tone={tone}>{text}</Badge>;
}

export function trialLabel({ state, verdict }: Trial): Label {
  if (state === Trial_State.RUNNING) return [t("Trial under way", "시험 중"), "info"];
  if (verdict === Trial_Verdict.BETTER)
    return [t("Better with the change", "바꾼 쪽이 더 좋음"), "good"];
  if (verdict === Trial_Verdict.WORSE)
    return [t("Worse with the change", "바꾼 쪽이 더 나쁨"), "bad"];
  return [t("Not enough evidence", "근거 부족"), "neutral"];
}

export function TrialBadge({ trial }: { trial: Trial | undefined }) {
  if (!trial) return null;
  const [text, tone] = trialLabel(trial);
  return (
    <Badge tone={tone} icon={FlaskConical}>
      {text}
    </Badge>
  );
}
