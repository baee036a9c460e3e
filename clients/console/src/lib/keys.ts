import { type KeyboardEvent as ReactKeyboardEvent, useEffect, useEffectEvent } from "react";

/** Whether the key belongs to an input method, as the Enter that ends a Korean syllable does. */
export function isComposing(event: ReactKeyboardEvent): boolean {
  // Safari ends the composition first, and marks the key with this code alone.
  return event.nativeEvent.isComposing || event.keyCode === 229;
}

export function isEnter(event: ReactKeyboardEvent): boolean {
  return event.key === "Enter" && !isComposing(event);
}

/** The character of a key. On a Korean layout, that of the Latin key in the same place. */
export function keyOf(event: KeyboardEvent): string {
  const isLatin = /^[ -~]$/.test(event.key);
  return !isLatin && event.code.startsWith("Key") ? event.code.slice(3).toLowerCase() : event.key;
}

/** Whether a key is free to be a shortcut: nobody is typing, and no dialog is open. */
export function isShortcut(event: KeyboardEvent): boolean {
  const typing = (event.target as Element).closest("input, textarea, select");
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  return !(typing || modified || event.defaultPrevented || document.querySelector("dialog[open]"));
}

export function useKeys(handle: (event: KeyboardEvent) => void, capture = false): void {
  const onKey = useEffectEvent(handle);
  useEffect(() => {
    // Autofill sends key events that have no key.
    const listener = (event: KeyboardEvent) => event.key && onKey(event);
    window.addEventListener("keydown", listener, capture);
    return () => window.removeEventListener("keydown", listener, capture);
  }, [capture]);
}

/** Runs `action` on a plain key, such as "c". */
export function useShortcut(key: string | undefined, action: () => void): void {
  useKeys((event) => {
    if (keyOf(event) !== key || !isShortcut(event)) return;
    event.preventDefault();
    action();
  });
}
