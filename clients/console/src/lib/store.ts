import { useSyncExternalStore } from "react";

/** One value that code outside React can set, and components can follow. */
export class Store<Value> {
  readonly #listeners = new Set<() => void>();
  #value: Value;

  constructor(value: Value) {
    this.#value = value;
  }

  get = (): Value => this.#value;

  set = (value: Value): void => {
    if (Object.is(value, this.#value)) return;
    this.#value = value;
    for (const listener of this.#listeners) listener();
  };

  subscribe = (listener: () => void): (() => void) => {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  };
}

export function useStore<Value>(store: Store<Value>): Value {
  return useSyncExternalStore(store.subscribe, store.get);
}

/** A text that the browser keeps, and that all of the console's tabs share. */
export function remembered(name: string): Store<string> {
  const key = `hive.${name}`;
  const read = () => localStorage.getItem(key) ?? "";
  const store = new Store(read());
  store.subscribe(() => {
    if (store.get()) localStorage.setItem(key, store.get());
    else localStorage.removeItem(key);
  });
  window.addEventListener("storage", () => store.set(read()));
  return store;
}
