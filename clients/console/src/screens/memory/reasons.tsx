// Why a search found a memory.
import { language, t } from "@/lib/language";
import { Meter } from "@/ui/Badge";

const LEAST_SHARE = 0.005;
const MOST_MARKED_WORDS = 20;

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

/** Each signal's share of the score, the largest first. */
export function Reasons({ signals }: { signals: Record<string, number> }) {
  const all = Object.entries(signals).sort(([, one], [, other]) => other - one);
  const gained = all.reduce((sum, [, points]) => sum + Math.max(points, 0), 0);
  const shown = all.filter(([, points]) => gained && Math.abs(points) / gained >= LEAST_SHARE);
  return (
    <ul className="memory-reasons muted small" aria-label={t("Why it was found", "찾은 이유")}>
      {shown.map(([signal, points]) => (
        <li key={signal}>
          <Meter share={Math.abs(points) / gained} tone={points > 0 ? "info" : "bad"} />
          {reasonLabel(signal, points)}{" "}
          <span className="number">
            {(points / gained).toLocaleString(language(), { style: "percent" })}
          </span>
        </li>
      ))}
    </ul>
  );
}

/** The text, with the query's words marked. It is a reader's aid, and no part of the ranking. */
export function Marked({ text, query }: { text: string; query: string }) {
  const words = query.normalize("NFC").match(/[가-힣]+|[^\P{L}가-힣]+|\d+/gu) ?? [];
  // In a sentence, the short words are mostly "the" and "do".
  const least = words.length > 2 ? 4 : 2;
  const patterns = words.slice(0, MOST_MARKED_WORDS).flatMap((word) => {
    // A Korean word has its ending attached, so any start of it may be the word itself.
    if (/^[가-힣]{2}/.test(word)) {
      return [word.slice(0, 2) + [...word.slice(2)].map((each) => `${each}?`).join("")];
    }
    if (word.length < least) return [];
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
