import { type Timestamp, timestampDate, timestampMs } from "@bufbuild/protobuf/wkt";
import type { Usage } from "hivecorp-client/agent";
import { language, t } from "./language";

export function formatNumber(value: number | bigint): string {
  return value.toLocaleString(language());
}

/** Such as 12.3K. */
export function formatCompact(value: number | bigint): string {
  // Korean counts in ten thousands, and nobody writes 4.7천.
  if (language() === "ko" && value < 10_000) return formatNumber(value);
  return value.toLocaleString(language(), { notation: "compact", maximumFractionDigits: 1 });
}

/** A turn may cost a fraction of a cent, which must not read as nothing. */
export function formatDollars(value: number): string {
  const digits = value > 0 && value < 0.01 ? { maximumSignificantDigits: 2 } : {};
  return value.toLocaleString("en", { style: "currency", currency: "USD", ...digits });
}

/** For an axis, on which $0.015 must not read as $0.02. */
export function formatExactDollars(value: number): string {
  return value.toLocaleString("en", {
    style: "currency",
    currency: "USD",
    maximumFractionDigits: 6,
  });
}

export function formatSeconds(seconds: number): string {
  const inUnit = (value: number, unit: string, maximumFractionDigits: number) =>
    value.toLocaleString(language(), { style: "unit", unit, maximumFractionDigits });
  if (seconds < 1) return inUnit(seconds * 1000, "millisecond", 0);
  if (seconds < 90) return inUnit(seconds, "second", 1);
  if (seconds < 5400) return inUnit(seconds / 60, "minute", 0);
  return inUnit(seconds / 3600, "hour", 1);
}

/** Since 1970, and zero for no time. */
export function milliseconds(time: Timestamp | undefined): number {
  return time ? timestampMs(time) : 0;
}

export function formatTime(time: Timestamp, timeZone?: string): string {
  const style = { dateStyle: "medium", timeStyle: "short", timeZone } as const;
  return timestampDate(time).toLocaleString(language(), style);
}

/** Such as "5 min. ago" or "in 2 days", and a date for what is further off than a week. */
export function formatRelative(time: Timestamp, now: number): string {
  const date = timestampDate(time);
  const minutes = (date.getTime() - now) / 60_000;
  const relative = new Intl.RelativeTimeFormat(language(), { style: "short" });
  if (Math.abs(minutes) < 1) return t("now", "지금");
  if (Math.abs(minutes) < 59.5) return relative.format(Math.round(minutes), "minute");
  if (Math.abs(minutes) < 23.5 * 60) return relative.format(Math.round(minutes / 60), "hour");
  if (Math.abs(minutes) < 7 * 1440) return relative.format(Math.round(minutes / 1440), "day");
  const year = date.getFullYear() === new Date(now).getFullYear() ? undefined : "numeric";
  return date.toLocaleDateString(language(), { year, month: "short", day: "numeric" });
}

export function totalTokens(usage: Usage | undefined): bigint {
  if (!usage) return 0n;
  const cached = usage.cacheReadInputTokens + usage.cacheCreationInputTokens;
  return usage.inputTokens + usage.outputTokens + cached;
}

/** Such as "12.3K tokens · $0.04". A price that isn't known is left out, never shown as zero. */
export function formatUsage(usage: Usage | undefined): string {
  const count = formatCompact(totalTokens(usage));
  const tokens = t(`${count} tokens`, `${count} 토큰`);
  return usage?.costUsd ? `${tokens} · ${formatDollars(usage.costUsd)}` : tokens;
}

/** The services' messages begin in lower case, to follow a prefix. */
export function sentence(message: string): string {
  return message.replace(/^[a-z](?=[a-z']* )/, (letter) => letter.toUpperCase());
}

/** The items of a list that a person typed with commas between them. */
export function splitList(text: string): string[] {
  return text
    .split(/[,，\n]/)
    .map((item) => item.trim())
    .filter(Boolean);
}

const INT32_MAX = 2 ** 31 - 1;

/** A whole number as people type it, such as 50,000; zero if empty. Anything else is an error. */
export function parseCount(text: string, label: string, most = INT32_MAX): number {
  const plain = text.normalize("NFKC").trim();
  const count = Number(plain.replace(/[, _]/g, ""));
  if (/^(\d*|\d{1,3}([, _]\d{3})+)$/.test(plain) && count <= most) return count;
  const limit = formatNumber(most);
  throw new Error(
    t(
      `${label} must be a whole number, up to ${limit}.`,
      `${label}: ${limit} 이하의 정수를 입력해 주세요.`,
    ),
  );
}
