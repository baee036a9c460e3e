import { remembered } from "./store";

/** "en", "ko", or empty for the browser's language. The app is drawn anew when it changes. */
export const chosenLanguage = remembered("language");

export function language(): "en" | "ko" {
  const wanted = [chosenLanguage.get(), ...navigator.languages];
  return wanted.find((tag) => /^(en|ko)\b/.test(tag))?.startsWith("ko") ? "ko" : "en";
}

/** A text in the reader's language. The two stand together, so neither can be forgotten. */
export function t<Text = string>(english: Text, korean: Text): Text {
  return language() === "ko" ? korean : english;
}

/** An English count, such as "1 task" or "1,200 tasks". */
export function plural(count: number | bigint, one: string, many = `${one}s`): string {
  return `${count.toLocaleString("en")} ${Number(count) === 1 ? one : many}`;
}
