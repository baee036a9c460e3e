// Why a search found a memory.
import { language, t } from "@/lib/language";
import { Meter } from "@/ui/Badge";

const LEAST_POINTS = 0.05;
const MOST_MARKED_WORDS = 20;
const FUNCTION_WORD =
  /^(an|and|are|at|can|did|do|does|for|how|in|is|it|of|on|or|our|the|that|to|was|we|wh(at|en|ere|ich|o|y)|with)$/i;

function reasonLabel(signal: string, points: number): string {
  switch (signal) {
    case "meaning":
      return t("Similar meaning", "비슷한 의미");
    case "words":
      return t("Has your words", "검색어 포함");
    case "passage":
      return t("Words in one passage", "한 구절에 모인 검색어");
    case "date":
      return t("From that date", "날짜 일치");
    case "type":
      return t("Of that type", "유형 일치");
    case "listed":
      return t("Fits the date or type", "날짜나 유형에 해당");
    case "latest":
      return t("More recent", "더 최근");
    case "links":
      return t("Linked to a good match", "잘 맞는 기억과 연결");
    case "succeeds":
      return t("May update a good match", "잘 맞는 기억의 후속으로 보임");
    case "resonance":
      return points > 0
        ? t("Fresh or well rated", "최근에 쓰였거나 평가가 좋음")
        : t("Faded or poorly rated", "희미해졌거나 평가가 나쁨");
    default:
      // One from a newer release.
      return signal.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());
  }
}

/** What each signal added to the score, the largest first. `best` is the best hit's score. */
export function Reasons({ signals, best }: { signals: Record<string, number>; best: number }) {
  const shown = Object.entries(signals)
    .filter(([, points]) => Math.abs(points) >= LEAST_POINTS)
    .sort(([, one], [, other]) => other - one);
  const style = {
    signDisplay: "always",
    minimumFractionDigits: 1,
    maximumFractionDigits: 1,
  } as const;
  return (
    <ul className="memory-reasons muted small" aria-label={t("Why it was found", "찾은 이유")}>
      {shown.map(([signal, points]) => (
        <li key={signal}>
          <Meter share={Math.abs(points) / best} tone={points > 0 ? "info" : "bad"} />
          {reasonLabel(signal, points)}{" "}
          <span className="number">{points.toLocaleString(language(), style)}</span>
        </li>
      ))}
      {!shown.length && <li>{t("A faint match", "약하게 일치")}</li>}
    </ul>
  );
}

/** The text, with the query's words marked. It is a reader's aid, and no part of the ranking. */
export function Marked({ text, query }: { text: string; query: string }) {
  const words = query.normalize("NFC").match(/[가-힣]+|[^\P{L}가-힣]+|\d+/gu) ?? [];
  const patterns = words.slice(0, MOST_MARKED_WORDS).flatMap((word) => {
    // A Korean word has its ending attached, so any start of it may be the word itself.
    if (/^[가-힣]{2}/.test(word)) {
      return [word.slice(0, 2) + [...word.slice(2)].map((each) => `${each}?`).join("")];
    }
    if (word.length < 2 || FUNCTION_WORD.test(word)) return [];
    return [/^[a-z]+$/i.test(word) ? `\\b${word.replace(/(?<=.{4})(ing|ed|e?s)$/, "")}\\w*` : word];
  });
  if (!patterns.length) return text;
  return (
    text
      .split(new RegExp(`(${patterns.join("|")})`, "giu"))
      // biome-ignore lint/suspicious/noArrayIndexKey: the pieces of one text have only their order
      .map((piece, place) => (place % 2 ? <mark key={place}>{piece}</mark> : piece))
  );
}
