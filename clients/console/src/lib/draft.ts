import { useCallback, useSyncExternalStore } from "react";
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

/** Whose the drafts are. Whatever else a module keeps for one person is dropped when it changes. */
export const owner = new Store(readDraft<string>("owner") ?? "");
owner.subscribe(() => drafts.set({ [JSON.stringify(["owner"])]: owner.get() }));

export function readDraft<Value>(...name: string[]): Value | undefined {
  return drafts.get()[JSON.stringify(name)] as Value | undefined;
}

export function writeDraft(name: string[], value: unknown): void {
  drafts.set({ ...drafts.get(), [JSON.stringify(name)]: value });
}

/** What a person has typed under a name and not yet sent. Setting `undefined` forgets it. */
export function useDraft<Value>(
  ...name: string[]
): [Value | undefined, (value: Value | undefined) => void] {
  const key = JSON.stringify(name);
  const value = useSyncExternalStore(drafts.subscribe, () => readDraft<Value>(...name));
  const set = useCallback((next: Value | undefined) => writeDraft(JSON.parse(key), next), [key]);
  return [value, set];
}
