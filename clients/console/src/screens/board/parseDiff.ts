// Reading the unified diff that git prints.

export interface Line {
  /** A hunk is the heading of some lines, and a note says that a file has no last newline. */
  kind: "added" | "removed" | "same" | "hunk" | "note";
  text: string;
  before?: number;
  after?: number;
}

export interface FileDiff {
  path: string;
  change: "added" | "deleted" | "changed";
  renamedFrom?: string;
  /** Such as "644 → 755". */
  modeChange?: string;
  binary: boolean;
  added: number;
  removed: number;
  lines: Line[];
}

export function parseDiff(diff: string): FileDiff[] {
  // Not a regular expression's ^, which also matches after a carriage return inside a line.
  return `\n${diff}`.split("\ndiff --git ").slice(1).map(parseFile);
}

function parseFile(text: string): FileDiff {
  const rows = text.replace(/\n$/, "").split("\n");
  const firstHunk = rows.findIndex((row) => row.startsWith("@@"));
  const [names = "", ...heading] = rows.splice(0, firstHunk < 0 ? rows.length : firstHunk);
  const after = (start: string) =>
    heading.find((row) => row.startsWith(start))?.slice(start.length);
  const [from, to] = [after("rename from "), after("rename to ")];
  const [oldMode, newMode] = [after("old mode 100"), after("new mode 100")];
  const lines = numberLines(rows);
  return {
    // Unless it is renamed, the line has the same name twice, and a name may have spaces.
    path: to ? unquote(to) : unquote(names.slice(0, names.length / 2)).slice("a/".length),
    change: after("new file") ? "added" : after("deleted file") ? "deleted" : "changed",
    renamedFrom: from && unquote(from),
    modeChange: oldMode && newMode && `${oldMode} → ${newMode}`,
    binary: !!after("Binary files "),
    added: lines.filter((line) => line.kind === "added").length,
    removed: lines.filter((line) => line.kind === "removed").length,
    lines,
  };
}

function numberLines(rows: string[]): Line[] {
  let [before, after] = [0, 0];
  // Carriage returns are worth showing only where some lines have one and some don't.
  const allEndAlike = rows.every(
    (row, index) => /^[@\\]|\r$/.test(row) || rows[index + 1]?.startsWith("\\"),
  );
  return rows.map((row): Line => {
    const text = row.slice(1).replace(/\r$/, allEndAlike ? "" : "^M");
    switch (row[0]) {
      case "@": {
        const starts = /-(\d+)\S* \+(\d+)/.exec(row);
        [before, after] = [Number(starts?.[1]), Number(starts?.[2])];
        return { kind: "hunk", text: row.trimEnd() };
      }
      case "+":
        return { kind: "added", text, after: after++ };
      case "-":
        return { kind: "removed", text, before: before++ };
      case "\\":
        return { kind: "note", text };
      default:
        return { kind: "same", text, before: before++, after: after++ };
    }
  });
}

/** Git quotes a name that has a quote, a backslash or a control character. The last stays escaped. */
export function unquote(name: string): string {
  return name.startsWith('"') ? name.slice(1, -1).replace(/\\(["\\])/g, "$1") : name;
}
