import { language, t } from "@/lib/language";

export const PRESETS = [
  "0 9 * * MON-FRI",
  "0 9 * * *",
  "0 9 * * MON",
  "0 17 * * FRI",
  "0 9 1 * *",
  "0 * * * *",
];

const DAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];

/** A common cron line in words. Any other gives nothing, and is shown as it is. */
export function describeCron(cron: string): string | undefined {
  const line = cron.trim().toUpperCase().split(/\s+/).join(" ");
  if (line === "0 * * * *") return t("Every hour", "매시 정각");
  const [, minute, hour, days = ""] = /^([0-5]?\d) ([01]?\d|2[0-3]) (\S+ \* \S+)$/.exec(line) ?? [];
  if (!days) return undefined;
  const at = new Date(Date.UTC(2000, 0, 1, Number(hour), Number(minute))).toLocaleTimeString(
    language(),
    { timeStyle: "short", timeZone: "UTC" },
  );
  if (days === "* * *") return t(`Every day at ${at}`, `매일 ${at}`);
  if (/^\* \* (MON-FRI|1-5)$/.test(days)) return t(`Weekdays at ${at}`, `평일 ${at}`);
  const [, date] = /^([1-9]|1\d|2[0-8]) \* \*$/.exec(days) ?? [];
  if (date) return t(`Day ${date} of each month at ${at}`, `매월 ${date}일 ${at}`);
  const day = DAYS.findIndex((name, number) => [`* * ${name}`, `* * ${number}`].includes(days));
  if (day < 0) return undefined;
  // The second of January 2000 was a Sunday.
  const weekday = new Date(2000, 0, 2 + day).toLocaleDateString(language(), { weekday: "long" });
  return t(`Every ${weekday} at ${at}`, `매주 ${weekday} ${at}`);
}
