import type { Form, FormValues } from "@/lib/form";
import { parseCount } from "@/lib/format";
import { t } from "@/lib/language";
import { TextField } from "@/ui/fields";

const MOST_TOKENS = 1e12;

export function BudgetField<Values extends FormValues & { maxTokens: string }>(props: {
  form: Form<Values>;
}) {
  return (
    <TextField
      form={props.form}
      name="maxTokens"
      label={t("Budget in tokens", "토큰 예산")}
      inputMode="numeric"
      placeholder={t("Default", "기본값")}
    />
  );
}

/** Of a BudgetField's text. The services read zero as their default, which a typed 0 isn't. */
export function parseBudget(text: string): bigint {
  const tokens = parseCount(text, t("The budget", "토큰 예산"), MOST_TOKENS);
  if (tokens || !text.trim()) return BigInt(tokens);
  throw new Error(
    t(
      "The budget can't be 0. Leave it empty for the default.",
      "토큰 예산은 0일 수 없습니다. 기본값을 쓰려면 비워 주세요.",
    ),
  );
}
