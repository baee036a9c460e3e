import type { Figures } from "hivecorp-client/growth";
import { t } from "@/lib/language";
import type { Measure } from "./measures";

/** One figure, with the count that it comes from. */
export function Figure({ measure, of }: { measure: Measure; of: (Figures | undefined)[] }) {
  const reading = measure.read(of.filter((each) => each !== undefined));
  if (!reading) {
    return (
      <span className="muted" role="img" aria-label={t("No figure", "기록 없음")}>
        –
      </span>
    );
  }
  return (
    <span className="number">
      {measure.format(reading.value)}
      {reading.count && <span className="growth-count"> {reading.count.text}</span>}
    </span>
  );
}
