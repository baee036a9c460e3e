import type { DailyOutcomes, DailyUsage } from "hivecorp-client/agent";
import { sum } from "@/ui/Chart";

const DAY_MS = 86_400_000;

/** The UTC days up to today, oldest first, as the service spells them. */
export function lastDays(count: number): string[] {
  const daysAgo = (days: number) => new Date(Date.now() - days * DAY_MS).toISOString().slice(0, 10);
  return Array.from({ length: count }, (_, index) => daysAgo(count - 1 - index));
}

export function costOf(rows: DailyUsage[]): number {
  return sum(rows.map((row) => row.pricedCostUsd));
}

export function tokensOf(rows: DailyUsage[]): number {
  return sum(rows.map((row) => Number(row.totalTokens)));
}

export function unpricedOf(rows: DailyUsage[]): number {
  return sum(rows.map((row) => Number(row.unpricedTokens)));
}

export function turnsOf(rows: DailyOutcomes[]): number {
  return sum(rows.map((row) => row.completed + row.limited + row.failed + row.cancelled));
}

/** The rows by a name, those that cost most first. */
export function ranked(
  rows: DailyUsage[],
  name: (row: DailyUsage) => string,
): [name: string, rows: DailyUsage[]][] {
  return [...Map.groupBy(rows, name)].sort(
    ([, one], [, other]) => costOf(other) - costOf(one) || tokensOf(other) - tokensOf(one),
  );
}
