// The words, colours and icons for risks, grants, sources, and what a role may do with a tool.
import {
  type Grant,
  Grant_Approval,
  type Source,
  type Tool,
  Tool_Risk,
} from "hivecorp-client/tools";
import { Check, CircleSlash, Hand, type LucideIcon, Minus, PowerOff } from "lucide-react";
import { t } from "@/lib/language";
import { Badge, type Label, type Tone } from "@/ui/Badge";

export const RISKS = [Tool_Risk.READ, Tool_Risk.WRITE, Tool_Risk.DANGEROUS];

export function riskLabel(risk: Tool_Risk): Label {
  if (risk === Tool_Risk.READ) return [t("Read", "읽기"), "neutral"];
  if (risk === Tool_Risk.WRITE) return [t("Write", "쓰기"), "info"];
  return [t("Dangerous", "위험"), "bad"];
}

export function RiskBadge({ risk }: { risk: Tool_Risk }) {
  const [text, tone] = riskLabel(risk);
  return <Badge tone={tone}>{text}</Badge>;
}

export function maxRiskLabel(risk: Tool_Risk): string {
  if (risk === Tool_Risk.READ) return t("Reads only", "읽기만");
  if (risk === Tool_Risk.WRITE) return t("Reads and writes", "읽기와 쓰기");
  return t("Any risk", "모든 위험도");
}

export function approvalLabel(approval: Grant_Approval): Label {
  if (approval === Grant_Approval.ASK) return [t("Always asks", "항상 승인 요청"), "waiting"];
  if (approval === Grant_Approval.ALLOW) return [t("Runs unasked", "승인 없이 실행"), "good"];
  if (approval === Grant_Approval.WAIVE) return [t("Waives asking", "승인 면제"), "info"];
  return [t("Reads run, the rest ask", "읽기 외에는 승인 요청"), "neutral"];
}

export function ApprovalBadge({ grant }: { grant: Grant }) {
  const isByDefault = grant.maxRisk === Tool_Risk.READ && !grant.approval;
  const [text, tone] = approvalLabel(isByDefault ? Grant_Approval.ALLOW : grant.approval);
  return <Badge tone={tone}>{text}</Badge>;
}

export function roleLabel(role: string): string {
  return role === "*" ? t("Every role", "모든 역할") : role;
}

export const ACCESSES = ["runs", "asks", "none", "unavailable", "off"] as const;
export type Access = (typeof ACCESSES)[number];

/** `approval` is what the service gave for the role, if it listed the tool for it. */
export function accessTo(tool: Tool, approval: Grant_Approval | undefined): Access {
  if (!approval) return "none";
  if (tool.disabled) return "off";
  if (tool.unavailableReason) return "unavailable";
  return approval === Grant_Approval.ALLOW ? "runs" : "asks";
}

function accessLabel(access: Access): [text: string, tone: Tone, icon: LucideIcon] {
  switch (access) {
    case "runs":
      return [t("Runs", "실행"), "good", Check];
    case "asks":
      return [t("Asks", "승인 필요"), "waiting", Hand];
    case "unavailable":
      return [t("Unavailable", "사용 불가"), "neutral", CircleSlash];
    case "off":
      return [t("Off", "꺼짐"), "neutral", PowerOff];
    case "none":
      return [t("Not granted", "권한 없음"), "neutral", Minus];
  }
}

export function AccessMark({ access }: { access: Access }) {
  const [text, tone, Icon] = accessLabel(access);
  return (
    <span className={`tools-access tone-${tone}`} data-access={access} title={text}>
      <Icon aria-hidden />
      <span>{text}</span>
    </span>
  );
}

/** Why nobody can run the tool, or the empty text. */
export function whyNotRunnable(tool: Tool): string {
  if (tool.disabled) return t("An admin has turned it off.", "관리자가 꺼 둔 도구입니다.");
  const reason = tool.unavailableReason;
  // The service gives the cure for a program and for the command line.
  if (reason.startsWith("its source has no address")) {
    return t(
      "Its source has no address. An admin can edit the source, and give it a base URL.",
      "소스에 주소가 없습니다. 관리자가 소스를 수정해 기본 URL을 입력해야 합니다.",
    );
  }
  return reason && t(`Can't run: ${reason}`, `실행할 수 없음: ${reason}`);
}

export const BUILTIN = "builtin";

export function sourceLabel(id: string): string {
  return id === BUILTIN ? t("Built in", "기본 도구") : id;
}

export function sourceKindLabel({ kind }: Source): string {
  if (kind.case === "openapi") return "OpenAPI";
  if (kind.case === "mcp")
    return kind.value.transport.case === "server" ? t("Local MCP", "로컬 MCP") : "MCP";
  return kind.case === "inline" ? t("Inline list", "인라인 목록") : sourceLabel(BUILTIN);
}

export function sourceAddress({ kind }: Source): string {
  if (kind.case === "openapi") return kind.value.baseUrl;
  return (kind.case === "mcp" && kind.value.transport.value) || "";
}
