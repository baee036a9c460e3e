import { useDraft } from "./draft";

export type FormValues = Record<string, string | boolean | string[]>;

export interface Form<Values extends FormValues> {
  /** What the fields show: the saved values, with the person's edits over them. */
  values: Values;
  saved: Values;
  /** The fields that the person changed. */
  changed: (keyof Values & string)[];
  /** The fields that someone else changed since the person began. */
  changedByOthers: (keyof Values & string)[];
  /** What to send with the update. It is stale for as long as `changedByOthers` has any. */
  etag: string;
  set(edits: Partial<Values>): void;
  /** Keeps the person's edits, as edits of what is saved now. */
  keepMine(): void;
  reset(): void;
}

interface Draft<Values> {
  edits: Partial<Values>;
  base: Values;
  etag: string;
}

/**
 * The state of a form, kept as a draft under `name`. `saved` is what the service has now, or the
 * defaults of something new, and `etag` is its version.
 */
export function useForm<Values extends FormValues>(
  name: string[],
  saved: Values,
  etag = "",
): Form<Values> {
  const [stored, setDraft] = useDraft<Draft<Values>>("form", ...name);
  const draft = stored ?? { edits: {}, base: saved, etag };
  const differing = (one: Values, other: Values) =>
    Object.keys(saved).filter((key) => JSON.stringify(one[key]) !== JSON.stringify(other[key]));
  const typed = { ...draft.base, ...draft.edits };
  // An edit that is saved already, as after a save whose answer was lost, is no longer one.
  const unsaved = differing(typed, etag ? saved : draft.base);
  const changed = differing(typed, draft.base).filter((key) => unsaved.includes(key));
  const edits = Object.fromEntries(
    Object.entries(draft.edits).filter(([key]) => changed.includes(key)),
  );
  const changedByOthers = etag && changed.length ? differing(draft.base, saved) : [];
  const stale = changedByOthers.length > 0;
  const rebased = { edits: edits as Partial<Values>, base: saved, etag };
  return {
    values: { ...saved, ...edits },
    saved,
    changed,
    changedByOthers,
    // An etag also moves with what no form shows, such as a task's state.
    etag: stale ? draft.etag : etag,
    set(more) {
      const from = stale ? draft : rebased;
      setDraft({ ...from, edits: { ...from.edits, ...more } });
    },
    keepMine: () => setDraft(rebased),
    reset: () => setDraft(undefined),
  };
}

/** The mask of an update, for a form whose fields are named as the message's are. */
export function updateMask(fields: string[]): { paths: string[] } {
  return { paths: fields.map((field) => field.replace(/[A-Z]/g, (c) => `_${c.toLowerCase()}`)) };
}
