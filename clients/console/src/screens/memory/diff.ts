// What changed between two texts.

export interface Piece {
  kind: "same" | "removed" | "added";
  text: string;
}

/** Comparing takes the product of the two lengths. Past this, the texts are halved first. */
const MOST_COMPARISONS = 4_000_000;
const ANCHORS_TRIED = 50;
/** Texts with less in common were rewritten, and read better whole than word by word. */
const LEAST_IN_COMMON = 0.4;

/** Line by line, and then word by word within the lines that changed. */
export function diff(before: string, after: string): Piece[] {
  const lines = (text: string) => `${text}\n`.split(/(?<=\n)/);
  return compare(lines(before), lines(after)).flatMap((piece, place, all) => {
    const next = all[place + 1];
    if (piece.kind === "removed" && next?.kind === "added") return byWords(piece, next);
    return piece.kind === "added" && all[place - 1]?.kind === "removed" ? [] : [piece];
  });
}

function byWords(removed: Piece, added: Piece): Piece[] {
  const words = ({ text }: Piece) => text.match(/[\p{L}\p{N}]+|[^\p{L}\p{N}]/gu) ?? [];
  const pieces = compare(words(removed), words(added));
  const size = (text: string) => text.replace(/\s/g, "").length;
  const common = pieces.reduce(
    (sum, each) => sum + (each.kind === "same" ? size(each.text) : 0),
    0,
  );
  const shorter = Math.min(size(removed.text), size(added.text));
  return common < shorter * LEAST_IN_COMMON ? [removed, added] : joinChanges(pieces);
}

/** Makes one change of those that only a space or a mark lies between. */
function joinChanges(pieces: Piece[]): Piece[] {
  return merged(
    pieces.flatMap((piece, place): Piece[] => {
      const isBetween = piece.kind === "same" && place > 0 && place < pieces.length - 1;
      if (!(isBetween && /^[ \p{P}]$/u.test(piece.text))) return [piece];
      return [
        { kind: "removed", text: piece.text },
        { kind: "added", text: piece.text },
      ];
    }),
  );
}

/** The longest common subsequence of what lies between the common start and the common end. */
function compare(one: string[], other: string[]): Piece[] {
  const shorter = Math.min(one.length, other.length);
  let [start, end] = [0, 0];
  while (start < shorter && one[start] === other[start]) start++;
  while (start + end < shorter && one.at(-1 - end) === other.at(-1 - end)) end++;
  const [old, fresh] = [one.slice(start, one.length - end), other.slice(start, other.length - end)];
  const pieces: Piece[] = [{ kind: "same", text: one.slice(0, start).join("") }];
  let [i, j] = [0, 0];
  if (old.length * fresh.length <= MOST_COMPARISONS) {
    const common = commonLengths(old, fresh);
    while (i < old.length && j < fresh.length) {
      if (old[i] === fresh[j]) {
        pieces.push({ kind: "same", text: old[i++] ?? "" });
        j++;
      } else if (common(i + 1, j) >= common(i, j + 1)) {
        pieces.push({ kind: "removed", text: old[i++] ?? "" });
      } else {
        pieces.push({ kind: "added", text: fresh[j++] ?? "" });
      }
    }
  } else {
    // At an item near the middle that the other has just once. With none, all counts as changed.
    const isAnchor = (item: string) =>
      fresh.includes(item) && fresh.indexOf(item) === fresh.lastIndexOf(item);
    const middle = old.length >> 1;
    const offset = old.slice(middle, middle + ANCHORS_TRIED).findIndex(isAnchor);
    if (offset >= 0) {
      const [here, there] = [middle + offset, fresh.indexOf(old[middle + offset] ?? "")];
      pieces.push(
        ...compare(old.slice(0, here), fresh.slice(0, there)),
        ...compare(old.slice(here), fresh.slice(there)),
      );
      [i, j] = [old.length, fresh.length];
    }
  }
  pieces.push(
    { kind: "removed", text: old.slice(i).join("") },
    { kind: "added", text: fresh.slice(j).join("") },
    { kind: "same", text: one.slice(one.length - end).join("") },
  );
  return merged(pieces);
}

/** How much the two have in common from any two places on. */
function commonLengths(one: string[], other: string[]): (i: number, j: number) => number {
  const width = other.length + 1;
  const table = new Uint16Array((one.length + 1) * width);
  const at = (i: number, j: number) => table[i * width + j] ?? 0;
  for (let i = one.length - 1; i >= 0; i--) {
    for (let j = other.length - 1; j >= 0; j--) {
      table[i * width + j] =
        one[i] === other[j] ? at(i + 1, j + 1) + 1 : Math.max(at(i + 1, j), at(i, j + 1));
    }
  }
  return at;
}

/** Between two unchanged pieces, at most one that was removed and then one that was added. */
function merged(pieces: Piece[]): Piece[] {
  const runs: Record<Piece["kind"], string>[] = [];
  for (const { kind, text } of pieces.filter((piece) => piece.text)) {
    let run = runs.at(-1);
    if (!run || (run.same && kind !== "same")) {
      run = { removed: "", added: "", same: "" };
      runs.push(run);
    }
    run[kind] += text;
  }
  return runs
    .flatMap((run) =>
      (["removed", "added", "same"] as const).map((kind) => ({ kind, text: run[kind] })),
    )
    .filter((piece) => piece.text);
}
