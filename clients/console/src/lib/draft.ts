import { useCallback, useMemo, useSyncExternalStore } from "react";
import { Store } from "./store";

const STORAGE_KEY = "hive.drafts";

// The tab keeps them, so typed text outlives an error, a reload, another screen and a new token.
const drafts = new Store<Record<string, unknown>>(
  JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? "{}"),
);

drafts.subscribe(() => {
  try {
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify(drafts.get()));
  } catch {
    // Past the browser's quota, drafts last until the page is left. None comes back outdated.
    sessionStorage.removeItem(STORAGE_KEY);
  }
});

/** What a person has typed under a name and not yet sent. Setting `undefined` forgets it. */
export function useDraft<Value>(
  ...name: string[]
): [Value | undefined, (value: Value | undefined) => void] {
  const key = JSON.stringify(name);
  const value = useSyncExternalStore(
    drafts.subscribe,
    () => drafts.get()[key] as Value | undefined,
  );
  const set = useCallback(
    (next: Value | undefined) => drafts.set({ ...drafts.get(), [key]: next }),
    [key],
  );
  return useMemo(() => [value, set], [value, set]);
}

/** Drops the drafts if they are another person's. */
export function keepDraftsOf(owner: string): void {
  if (drafts.get().owner !== owner) drafts.set({ owner });
}
