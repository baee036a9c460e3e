// A text or Markdown file as a memory, with the title, source and date that `hive import` gives it.
import { timestampDate, timestampFromDate } from "@bufbuild/protobuf/wkt";
import type { Memory } from "hivecorp-client/memory";
import { call, rpc } from "@/api/calls";
import { readText } from "@/lib/files";
import { t } from "@/lib/language";
import { haveSameReaders } from "./access";
import { readFrontMatter, type Stated } from "./frontMatter";
import { oneLine } from "./summary";

export const EXTENSIONS = [".md", ".markdown", ".txt"];
/** Where `hive import` begins to split a page. */
const MOST_CHARACTERS = 250_000;
const MOST_TITLE_CHARACTERS = 1000;
/** Archives and builds that keep no times give their files 1970 or 1980. */
const EARLIEST_REAL_TIME = Date.UTC(1981, 0);
/** `# Title`, or a title underlined with `=`. */
const HEADING = /^\s*(?:#[ \t]+(.+)|(\S.*)\n=+)\n/;

export interface Note extends Stated {
  title: string;
  content: string;
  source: string;
  tags: string[];
  date: Date;
  fileName: string;
  /** The keys of its front matter that look like fields, and were kept as text. */
  unused: string[];
}

export type PlacedNote = Note & Pick<Memory, "type" | "roomId" | "roles">;

/** Throws an error that says why the file can't be a memory. */
export async function readNote(file: File, encoding?: string): Promise<Note> {
  const fileName = file.name.normalize("NFC");
  const extension = EXTENSIONS.find((each) => fileName.toLowerCase().endsWith(each));
  if (!extension) {
    throw new Error(
      t(
        "Only .md and .txt files can be added here. For PDF, Word, tables and folders, use the command “hive import”.",
        "여기서는 .md와 .txt 파일만 추가할 수 있습니다. PDF, Word, 표, 폴더는 “hive import” 명령을 사용해 주세요.",
      ),
    );
  }
  const whole = await readText(file, encoding);
  if (whole.length > MOST_CHARACTERS) {
    throw new Error(
      t(
        "At over 250,000 characters, it is too long for one memory. Split it, or let “hive import” do that.",
        "25만 자가 넘어 기억 하나에 담을 수 없습니다. 파일을 나누거나, 자동으로 나눠 주는 “hive import”를 사용해 주세요.",
      ),
    );
  }
  const text = normalize(whole);
  const front = readFrontMatter(text);
  const modified = file.lastModified > EARLIEST_REAL_TIME ? file.lastModified : Date.now();
  const plain = {
    title: fileName.slice(0, -extension.length).trim(),
    source: fileName,
    tags: [],
    date: new Date(Math.min(modified, Date.now())),
    fileName,
  };
  // A text file has no front matter, but one that limits its readers is taken at its word.
  if (extension === ".txt" && !front.fields.roles && !front.fields.roomId) {
    return { ...plain, content: text, unused: [] };
  }
  let body = text.slice(front.end);
  const heading = HEADING.exec(body);
  const headed = heading?.[1] ?? heading?.[2];
  if (heading && headed && headed.length <= MOST_TITLE_CHARACTERS && !front.fields.title) {
    [plain.title, body] = [headed, body.slice(heading[0].length)];
  }
  if (!body.trim()) {
    throw new Error(t("It has no text below its front matter.", "머리말 아래에 본문이 없습니다."));
  }
  const content = `${front.other}\n\n${body.trim()}`.trim();
  return { ...plain, ...front.fields, content, unused: front.unused };
}

/** Evens out spaces and Unicode forms, so that files that read the same are the same. */
function normalize(text: string): string {
  const lines = text.replaceAll("\u00a0", " ").replaceAll("\x1a", "").split("\n");
  return lines
    .map((line) => line.trimEnd())
    .join("\n")
    .trim()
    .normalize("NFC");
}

export interface Earlier {
  /** `same` says all that the note does. A `version` is of the same file, and for its readers. */
  kind: "same" | "version" | "elsewhere";
  memory: Memory;
}

/** The memory in use that came from this file before, if there is one. */
export async function findEarlier(note: PlacedNote): Promise<Earlier | undefined> {
  const fromFile = await ofSource(note);
  const isSame = (memory: Memory) =>
    haveSameReaders(memory, note) &&
    memory.content === note.content &&
    memory.type === note.type &&
    note.tags.every((tag) => memory.tags.includes(tag));
  const same =
    fromFile.find((memory) => isSame(memory) && memory.title === note.title) ??
    (await mostAlike(note)).find((memory) => isSame(memory) && memory.source !== note.source);
  if (same) return { kind: "same", memory: same };
  const version = fromFile.find((memory) => haveSameReaders(memory, note));
  if (version) return { kind: "version", memory: version };
  return fromFile[0] && { kind: "elsewhere", memory: fromFile[0] };
}

async function ofSource({ source, title, fileName }: Note): Promise<Memory[]> {
  const found: Memory[] = [];
  let pageToken = "";
  do {
    const page = await call(rpc.listMemories, { source, newestFirst: true, pageToken });
    found.push(...page.memories);
    pageToken = page.nextPageToken;
  } while (pageToken);
  // A source that the front matter names, such as "Wiki", may be that of many pages.
  return source === fileName ? found : found.filter((memory) => memory.title === title);
}

/** Finds the same text under another name, as after a second download or a folder's import. */
async function mostAlike({ title, content, roomId }: PlacedNote): Promise<Memory[]> {
  const query = `${title} ${oneLine(content)}`.trim() || content;
  const { results } = await call(rpc.searchMemories, { query, roomId, limit: 5 });
  const found = results.flatMap((result) => result.memory ?? []);
  return Promise.all(
    found.map((memory) => (memory.excerpt ? call(rpc.getMemory, { id: memory.id }) : memory)),
  );
}

export function storeNote(note: PlacedNote, replaced?: Memory): Promise<Memory> {
  const { type, title, content, tags, source, roles, roomId } = note;
  // A new version is never dated before the one that it replaces.
  const earliest = replaced?.createTime && timestampDate(replaced.createTime);
  const createTime = timestampFromDate(earliest && earliest > note.date ? earliest : note.date);
  const memory = { type, title, content, tags, source, roles, roomId, createTime };
  return call(rpc.createMemory, { memory: { ...memory, supersedes: replaced?.id } });
}
