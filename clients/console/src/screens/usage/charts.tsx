import type { DailyOutcomes, DailyUsage } from "hivecorp-client/agent";
import { setParameters, useParameters } from "@/lib/address";
import { formatCompact, formatDollars, formatExactDollars, formatNumber } from "@/lib/format";
import { language, t } from "@/lib/language";
import { BarChart, sum } from "@/ui/Chart";
import { Section } from "@/ui/Page";
import { costOf, ranked, tokensOf } from "./figures";

const MOST_AGENTS = 5;

function dayLabel(day: string): string {
  const style = { month: "short", day: "numeric", timeZone: "UTC" } as const;
  return new Date(day).toLocaleDateString(language(), style);
}

function daily<Row extends { day: string }>(
  days: string[],
  rows: Row[],
  measure: (rows: Row[]) => number,
): number[] {
  const byDay = Map.groupBy(rows, (row) => row.day);
  return days.map((day) => measure(byDay.get(day) ?? []));
}

export function SpendingChart({ days, usage }: { days: string[]; usage: DailyUsage[] }) {
  const measure = useParameters().measure ?? (costOf(usage) ? "cost" : "tokens");
  const inTokens = measure === "tokens";
  const agents = ranked(usage, (row) => row.agentId);
  const own = agents.filter(([id]) => id).slice(0, MOST_AGENTS);
  const groups = own.map(([name, rows], rank) => ({
    name,
    rows,
    color: `var(--chart-${rank + 1})`,
  }));
  const others = agents.filter((agent) => !own.includes(agent)).flatMap(([, rows]) => rows);
  if (others.length)
    groups.push({ name: t("Others", "기타"), rows: others, color: "var(--chart-other)" });

  const title = inTokens ? t("Tokens by day", "일별 토큰") : t("Cost by day", "일별 비용");
  const choice = (
    <div className="tabs">
      <button
        type="button"
        aria-pressed={!inTokens}
        onClick={() => setParameters({ measure: "cost" })}
      >
        {t("Cost", "비용")}
      </button>
      <button
        type="button"
        aria-pressed={inTokens}
        onClick={() => setParameters({ measure: "tokens" })}
      >
        {t("Tokens", "토큰")}
      </button>
    </div>
  );
  return (
    <div className="card">
      <Section title={title} actions={choice}>
        <BarChart
          title={title}
          labels={days.map(dayLabel)}
          format={inTokens ? formatCompact : formatDollars}
          formatTick={inTokens ? formatCompact : formatExactDollars}
          whole={inTokens}
          series={groups.map(({ rows, ...group }) => ({
            ...group,
            values: daily(days, rows, inTokens ? tokensOf : costOf),
          }))}
        />
      </Section>
    </div>
  );
}

export function OutcomesChart({ days, outcomes }: { days: string[]; outcomes: DailyOutcomes[] }) {
  const kinds = [
    ["completed", t("Answered", "답변 완료"), "var(--chart-good)"],
    ["limited", t("Hit a limit", "한도 도달"), "var(--honey)"],
    ["failed", t("Failed", "실패"), "var(--chart-bad)"],
    ["cancelled", t("Stopped", "중지됨"), "var(--chart-other)"],
  ] as const;
  const title = t("How turns ended", "턴의 결과");
  return (
    <div className="card">
      <Section title={title}>
        <BarChart
          title={title}
          labels={days.map(dayLabel)}
          format={formatNumber}
          whole
          series={kinds.map(([kind, name, color]) => ({
            name,
            color,
            values: daily(days, outcomes, (rows) => sum(rows.map((row) => row[kind]))),
          }))}
        />
      </Section>
    </div>
  );
}
