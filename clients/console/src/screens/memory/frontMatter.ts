// A page's front matter, in the plain YAML or TOML that people write. Whatever else it holds stays
// text, as in `hive import`. A fault in what says who may read the page keeps the page out.
import { Memory_Type } from "hivecorp-client/memory";
import { t } from "@/lib/language";
import { typeNamed } from "./access";

export interface Stated {
  type?: Memory_Type;
  title?: string;
  source?: string;
  tags?: string[];
  roles?: string[];
  roomId?: string;
  date?: Date;
}

export interface FrontMatter {
  fields: Stated;
  /** The rest, as it was written. */
  other: string;
  /** The keys that look like fields, and were kept as text. */
  unused: string[];
  /** Where the page's text begins. */
  end: number;
}

const FENCED = [
  /^---\n((?:(?: *#.*)?\n)*["']?[\p{L}\d_][\p{L}\d_ .-]*["']?:[\s\S]*?)(?<=\n)(?:---|\.\.\.)(?:\n|$)/u,
  /^\+\+\+\n([\s\S]*?\n)\+\+\+(?:\n|$)/,
];
/** A front matter that is unclosed, follows a comment, or whose dashes an editor has replaced. */
const MALFORMED = /^(?:(?:```.*|<!--.*-->)\s*)?[-+–—―]+\n[\s\S]*?(?:\n *[-+–—―]+\n|$)/;
const KEY = /^["']?([\p{L}\d_][\p{L}\d_ .-]*)["']? *[:=]/u;
const BEFORE_KEY = /\n(?=["']?[\p{L}\d_][\p{L}\d_ .-]*["']? *[:=])/u;
const ACCESS_KEY = /(?:^|[{,])[ \t-]*["'“]?(?:roles|room[ _.-]*id)["'”]?\s*[:=]/im;

const FIELDS: Record<keyof Stated, RegExp> = {
  type: /^(type|유형|종류)$/,
  title: /^(title|제목)$/,
  source: /^(source|출처)$/,
  tags: /^(tags?|태그)$/,
  roles: /^roles$/,
  roomId: /^roomid$/,
  date: /^(createtime|created(at)?|date|timestamp|날짜|작성일)$/,
};
const UPDATED =
  /^(updated(at)?|updatetime|last(updated?|editedtime|modified(at)?|mod)|(date)?modified|(최종)?수정일)$/;
/** These limit nothing, though their writer may have meant them to. */
const NEAR_MISSES = /^(role|rooms?|역할|대화방)$/;
const KOREAN_TYPES = new Map([
  ["문화", Memory_Type.CULTURE],
  ["규칙", Memory_Type.RULE],
  ["선호", Memory_Type.PREFERENCE],
  ["교훈", Memory_Type.LESSON],
  ["지식", Memory_Type.KNOWLEDGE],
  ["결정", Memory_Type.DECISION],
]);

/** The text has no spaces at its start, or at the end of a line. */
export function readFrontMatter(text: string): FrontMatter {
  const found = FENCED.map((pattern) => pattern.exec(text)).find(Boolean);
  const front: FrontMatter = { fields: {}, other: "", unused: [], end: found?.[0].length ?? 0 };
  if (!found) {
    refuseIfRestricting(MALFORMED.exec(text)?.[0] ?? "");
    return front;
  }
  const entries = splitEntries(found[1] ?? "");
  const hasUpdate = entries.some(({ key, value }) => UPDATED.test(key) && readDate(value));
  const kept = entries.filter(({ key, written, value, text }) => {
    const own = (Object.keys(FIELDS) as (keyof Stated)[]).find((each) => FIELDS[each].test(key));
    const field = UPDATED.test(key) ? "date" : own;
    if (field === "roles" || field === "roomId")
      return takeAccess(front.fields, field, value, text);
    refuseIfRestricting(text);
    if (value?.length === 0) return false;
    // The day of the last change outranks the day of writing.
    if (field === "date" && (front.fields.date || (hasUpdate && own))) return true;
    const read = field && readField(field, value);
    if (read) Object.assign(front.fields, { [field]: read });
    else if (field || NEAR_MISSES.test(key)) front.unused.push(written);
    return !read;
  });
  front.other = kept
    .map((entry) => entry.text)
    .join("\n")
    .trim();
  return front;
}

/** Undefined for what is not a plain text or a list of them. */
type Value = string | string[] | undefined;

/** Each top-level key with the lines below it. Any lines before the first have no key. */
function splitEntries(block: string) {
  return block.split(BEFORE_KEY).map((lines) => {
    const text = lines.trimEnd();
    const [start = "", written = ""] = KEY.exec(text) ?? [];
    const value = start ? readValue(text.slice(start.length)) : undefined;
    return { key: plainName(written), written: written.trim(), value, text };
  });
}

function plainName(text: string): string {
  return text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[^\p{L}\d]/gu, "");
}

function readValue(written: string): Value {
  const lines = written
    .replace(/\n\[[\w.]+\]$/, "") // the heading of TOML's next table
    .split("\n")
    .map((line) =>
      line.replace(/((?<!\p{L})(?:"(?:[^"\\]|\\.)*"|'[^']*'))|(?:^|\s)#.*/gu, "$1").trim(),
    )
    .filter(Boolean);
  const whole = lines.join(" ");
  let items: string[];
  if (lines.length && lines.every((line) => line.startsWith("- "))) {
    items = lines.map((line) => line.slice(2));
  } else if (/^\[.*\]$/.test(whole)) {
    items = whole.slice(1, -1).match(/(?:"(?:[^"\\]|\\.)*"|'[^']*'|[^,])+/g) ?? [];
  } else {
    const isNested = /\n(\s*-|[^\n#]*:(\s|$))/.test(written);
    return isNested ? undefined : readScalar(whole);
  }
  const values = items.map((item) =>
    /^[^"']*: /.test(item) ? undefined : readScalar(item.trim()),
  );
  return values.every((each) => each !== undefined) ? values.filter(Boolean) : undefined;
}

function readScalar(text: string): string | undefined {
  if (/^'([^']|'')*'$/.test(text)) return text.slice(1, -1).replaceAll("''", "'");
  if (/^"([^"\\]|\\["\\])*"$/.test(text)) return text.slice(1, -1).replace(/\\(.)/g, "$1");
  return /^["'“‘[{&*!|>]/.test(text) ? undefined : text;
}

function readField(field: keyof Stated, value: Value): Stated[keyof Stated] {
  if (field === "tags" || field === "roles") {
    const labels = typeof value === "string" ? value.split(/[,;|，、]/) : value;
    return labels?.map((label) => label.trim()).filter(Boolean);
  }
  if (typeof value !== "string") return undefined;
  if (field === "date") return readDate(value);
  if (field !== "type") return value.trim();
  const name = plainName(value).replace(/s$/, "");
  return KOREAN_TYPES.get(name) ?? typeNamed(name);
}

/** Only a date that begins with its year, which can't be misread. With no zone it is local. */
function readDate(value: Value): Date | undefined {
  const pattern =
    /^(\d{4})[-./년] ?(\d\d?)[-./월] ?(\d\d?)[.일]?(?:[T ](\d\d:\d\d(?::[\d.]+)?) ?(Z|[+-]\d\d:?\d\d)?)?$/;
  const [, year, month, day = "", time = "00:00", zone = ""] = pattern.exec(String(value)) ?? [];
  const days = new Date(Number(year), Number(month), 0).getDate();
  const date = new Date(
    `${year}-${month?.padStart(2, "0")}-${day.padStart(2, "0")}T${time}${zone}`,
  );
  return Number(day) <= days && date.getTime() ? date : undefined;
}

function takeAccess(fields: Stated, field: "roles" | "roomId", value: Value, text: string): false {
  refuseIfRestricting(text.replace(KEY, "x"));
  const read = readField(field, value) as string | string[] | undefined;
  // In YAML, `room_id: #ops` is a comment, but its writer meant a room.
  const isUnclear =
    read === undefined || (!read.length && /[^\s"'[\]]/.test(text.replace(KEY, "")));
  const differs = fields[field] && JSON.stringify(fields[field]) !== JSON.stringify(read);
  if (isUnclear || (differs && read.length)) throw unclearAccess();
  if (read.length) Object.assign(fields, { [field]: read });
  return false;
}

function refuseIfRestricting(text: string): void {
  if (ACCESS_KEY.test(text.normalize("NFKC"))) throw unclearAccess();
}

function unclearAccess(): Error {
  return new Error(
    t(
      'Its front matter leaves it unclear who may read it. Between two lines of ---, write roles: [CTO, PM] or room_id: "ops" once.',
      '머리말(front matter)만으로는 누가 읽을 수 있는지 분명하지 않습니다. --- 두 줄 사이에 roles: [CTO, PM] 또는 room_id: "ops"처럼 한 번만 적어 주세요.',
    ),
  );
}
