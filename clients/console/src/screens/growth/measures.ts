// The seven figures, as the charts, the table and the changes all show them.
import type { Figures, Rate } from "hivecorp-client/growth";
import { formatCompact, formatDollars, formatNumber, formatSeconds } from "@/lib/format";
import { language, plural, t } from "@/lib/language";
import { type Note, sum } from "@/ui/Chart";

export interface Reading {
  value: number;
  /** What it was counted from, such as 3 of 4. */
  count?: Note;
}

export interface Measure {
  name: string;
  /** For the head of a column. */
  shortName: string;
  /** What is counted. */
  meaning: string;
  unit: "count" | "share" | "seconds" | "dollars";
  color: string;
  format(value: number): string;
  /** Over all of these periods. Undefined if there was nothing to count, which is not zero. */
  read(periods: Figures[]): Reading | undefined;
}

function rate(
  of: (figures: Figures) => Rate | undefined,
): Pick<Measure, "unit" | "format" | "read"> {
  return {
    unit: "share",
    format: (share) =>
      share.toLocaleString(language(), {
        style: "percent",
        maximumFractionDigits: isNearEnd(share) ? 1 : 0,
      }),
    read(periods) {
      const count = sum(periods.map((each) => of(each)?.count));
      const total = sum(periods.map((each) => of(each)?.total));
      if (!total) return undefined;
      const [part, whole] = [formatNumber(count), formatNumber(total)];
      const text = t(`${part} of ${whole}`, `${part}/${whole}`);
      return { value: count / total, count: { sign: `${part}/${whole}`, text } };
    },
  };
}

/** Whole percents would round it to none or to all. */
function isNearEnd(share: number): boolean {
  return share < 0.01 || share > 0.99;
}

function counted(count: number, noun: string, counter: string): Note {
  const korean = formatNumber(count) + counter;
  return { sign: t(`n=${count}`, korean), text: t(plural(count, noun), korean) };
}

function meanPerTask(of: (figures: Figures) => number | undefined): Measure["read"] {
  return (periods) => {
    const busy = periods.filter((each) => each.tasksDone);
    const tasks = sum(busy.map((each) => each.tasksDone));
    if (!tasks || busy.some((each) => of(each) === undefined)) return undefined;
    const spent = sum(busy.map((each) => (of(each) ?? 0) * each.tasksDone));
    return { value: spent / tasks, count: counted(tasks, "task", "개") };
  };
}

/** If some task's price is unknown, the cost is given in tokens throughout. */
export function measuresFor(weeks: Figures[]): Measure[] {
  const isPriced = weeks.every((each) => !each.tasksDone || each.costPerTaskUsd !== undefined);
  return [
    {
      name: t("Tasks done", "완료한 작업"),
      shortName: t("Done", "완료"),
      meaning: t(
        "A task counts in the week in which it was done.",
        "작업을 완료한 주에 집계합니다.",
      ),
      unit: "count",
      color: "var(--chart-1)",
      format: formatNumber,
      read: (periods) => ({ value: sum(periods.map((each) => each.tasksDone)) }),
    },
    {
      name: t("Passed at the first check", "첫 검사 통과"),
      shortName: t("First check", "첫 검사 통과"),
      meaning: t("Of the tasks that were checked.", "검사를 받은 작업 중 비율입니다."),
      color: "var(--chart-good)",
      ...rate((each) => each.firstCheckPasses),
    },
    {
      name: t("Rework", "재작업"),
      shortName: t("Rework", "재작업"),
      meaning: t(
        "Of the tasks done, those that were sent back.",
        "완료한 작업 중 반려된 적이 있는 비율입니다.",
      ),
      color: "var(--chart-4)",
      ...rate((each) => each.rework),
    },
    {
      name: t("Rated good", "좋은 평가"),
      shortName: t("Rated good", "좋은 평가"),
      meaning: t("Of the turns that were rated.", "평가를 받은 턴 중 비율입니다."),
      color: "var(--chart-good)",
      ...rate((each) => each.goodRatings),
    },
    {
      name: t("Limits reached", "한도 도달"),
      shortName: t("Limits", "한도 도달"),
      meaning: t(
        "Of the turns that ended, those stopped by a limit or a budget.",
        "끝난 턴 중 한도나 예산 때문에 멈춘 비율입니다.",
      ),
      color: "var(--chart-4)",
      ...rate((each) => each.limitsReached),
    },
    {
      name: t("Waiting for people", "사람을 기다린 시간"),
      shortName: t("Waiting", "대기 시간"),
      meaning: t("The time in all, with the number of waits.", "기다린 시간의 합계와 횟수입니다."),
      unit: "seconds",
      color: "var(--honey)",
      format: (seconds) => (seconds ? formatSeconds(seconds) : "0"),
      read(periods) {
        const waits = sum(periods.map((each) => each.waits));
        const value = sum(periods.map((each) => each.waitSeconds));
        return { value, count: waits ? counted(waits, "wait", "회") : undefined };
      },
    },
    isPriced
      ? {
          name: t("Cost for each finished task", "완료한 작업당 비용"),
          shortName: t("Cost a task", "작업당 비용"),
          meaning: t("The mean, with the number of tasks.", "평균 비용과 작업 수입니다."),
          unit: "dollars",
          color: "var(--chart-2)",
          format: formatDollars,
          read: meanPerTask((each) => each.costPerTaskUsd),
        }
      : {
          name: t("Tokens for each finished task", "완료한 작업당 토큰"),
          shortName: t("Tokens a task", "작업당 토큰"),
          meaning: t(
            "A model's price is unknown. For dollars, give it in HIVE_MODEL_PRICES.",
            "단가를 모르는 모델이 있습니다. 비용을 보려면 HIVE_MODEL_PRICES에 지정해 주세요.",
          ),
          unit: "count",
          color: "var(--chart-2)",
          format: (tokens) => formatCompact(Math.round(tokens)),
          read: meanPerTask((each) => Number(each.tokensPerTask)),
        },
  ];
}

export function figuresOf(weeks: { figures?: Figures }[]): Figures[] {
  return weeks.flatMap((week) => week.figures ?? []);
}

/** Of a Monday such as 2026-03-30. */
export function weekLabel(firstDay: string, withYear = false): string {
  const year = withYear ? "numeric" : undefined;
  return new Date(firstDay).toLocaleDateString(language(), {
    year,
    month: "short",
    day: "numeric",
    timeZone: "UTC",
  });
}
