import { t } from "@/lib/language";

export const LIMITS = [
  "maxSteps",
  "maxTokens",
  "maxSeconds",
  "maxDepth",
  "outputTokens",
  "contextTokens",
] as const;

export type Limit = (typeof LIMITS)[number];

export function limitLabel(limit: Limit): string {
  return {
    maxSteps: t("Model calls in a turn", "턴당 모델 호출"),
    maxTokens: t("Tokens in a turn", "턴당 토큰"),
    maxSeconds: t("Seconds in a turn", "턴당 시간(초)"),
    maxDepth: t("Depth of delegation", "위임 깊이"),
    outputTokens: t("Tokens in a response", "응답당 토큰"),
    contextTokens: t("Tokens of context", "컨텍스트 토큰"),
  }[limit];
}
