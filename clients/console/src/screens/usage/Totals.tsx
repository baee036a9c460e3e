import type { DailyOutcomes, DailyUsage } from "hivecorp-client/agent";
import { formatCompact, formatDollars, formatNumber } from "@/lib/format";
import { language, plural, t } from "@/lib/language";
import { sum } from "@/ui/Chart";
import { Notice } from "@/ui/states";
import { costOf, tokensOf, turnsOf, unpricedOf } from "./figures";

function percent(part: number, whole: number): string {
  return whole ? (part / whole).toLocaleString(language(), { style: "percent" }) : "–";
}

/** The period in four figures. Each rate has its count beside it. */
export function Totals({ usage, outcomes }: { usage: DailyUsage[]; outcomes: DailyOutcomes[] }) {
  const [cost, tokens, unpriced] = [costOf(usage), tokensOf(usage), unpricedOf(usage)];
  const cached = percent(
    sum(usage.map((row) => Number(row.usage?.cacheReadInputTokens ?? 0))),
    tokens,
  );
  const turns = turnsOf(outcomes);
  const completed = sum(outcomes.map((row) => row.completed));
  const good = sum(outcomes.map((row) => row.ratedGood));
  const rated = good + sum(outcomes.map((row) => row.ratedBad));
  const each = formatDollars(cost / (turns || 1));
  const perTurn = turns ? t(`${each} a turn`, `턴당 ${each}`) : "";
  const totals = [
    [
      t("Cost", "비용"),
      unpriced && !cost ? "–" : formatDollars(cost),
      unpriced ? t("Some prices are unknown", "일부 단가를 알 수 없음") : perTurn,
    ],
    [
      t("Tokens", "토큰"),
      formatCompact(tokens),
      t(`${cached} read from the cache`, `캐시에서 ${cached} 읽음`),
    ],
    [
      t("Answered", "답변 완료"),
      percent(completed, turns),
      t(
        `${formatNumber(completed)} of ${plural(turns, "turn")}`,
        `턴 ${formatNumber(turns)}개 중 ${formatNumber(completed)}개`,
      ),
    ],
    [
      t("Rated good", "좋은 평가"),
      percent(good, rated),
      t(
        `${formatNumber(good)} of ${plural(rated, "rating")}`,
        `평가 ${formatNumber(rated)}개 중 ${formatNumber(good)}개`,
      ),
    ],
  ];
  return (
    <>
      <dl className="usage-totals">
        {totals.map(([name, figure, detail]) => (
          <div key={name} className="card">
            <dt className="muted">{name}</dt>
            <dd className="usage-figure number">{figure}</dd>
            <dd className="muted small">{detail}</dd>
          </div>
        ))}
      </dl>
      {unpriced > 0 && (
        <Notice>
          {t(
            `The cost leaves out ${plural(unpriced, "token")} of models with no known price. Give their prices in HIVE_MODEL_PRICES.`,
            `단가를 모르는 모델의 토큰 ${formatNumber(unpriced)}개는 비용에서 빠져 있습니다. HIVE_MODEL_PRICES에 단가를 지정해 주세요.`,
          )}
        </Notice>
      )}
    </>
  );
}
