import { useEffect } from "react";

/** The elements that a screen marks with `data-item`. */
function items(): HTMLElement[] {
  const all = [...document.querySelectorAll<HTMLElement>("main [data-item]")];
  return all.filter((item) => item.checkVisibility());
}

/** The place of the item that has the element, or in whose row it is. */
function placeOf(element: Element | null, all: HTMLElement[]): number {
  return all.findIndex((item) => (item.closest("tr") ?? item).contains(element));
}

export function focusItem(step: 1 | -1): void {
  const all = items();
  const at = placeOf(document.activeElement, all);
  all[at < 0 ? 0 : at + step]?.focus();
}

/**
 * When what has the focus is removed, as a call is once it is approved, a browser drops the focus.
 * This gives it to the open dialog, the same item where it has moved, or the one in its place.
 */
export function useKeptFocus(): void {
  useEffect(() => {
    let focused: Element | undefined;
    let from: { path: string; place: number; href?: string | null } | undefined;
    const note = ({ target }: FocusEvent) => {
      focused = target as Element;
      if (focused.closest("dialog")) return;
      const all = focused.closest("[data-item], tr") ? items() : [];
      const place = placeOf(focused, all);
      from = { path: location.pathname, place, href: all[place]?.getAttribute("href") };
    };
    const heir = () => {
      const dialog = [...document.querySelectorAll<HTMLElement>("dialog[open] h2")].at(-1);
      if (dialog || from?.path !== location.pathname || from.place < 0) return dialog;
      const { place, href } = from;
      const all = items();
      return (
        all.find((item) => href && item.getAttribute("href") === href) ?? all[place] ?? all.at(-1)
      );
    };
    const observer = new MutationObserver(() => {
      if (!focused || focused.isConnected) return;
      focused = undefined;
      if (document.activeElement !== document.body) return;
      (heir() ?? document.querySelector("main"))?.focus({ preventScroll: true });
    });
    observer.observe(document.body, { childList: true, subtree: true });
    document.addEventListener("focusin", note);
    return () => {
      observer.disconnect();
      document.removeEventListener("focusin", note);
    };
  }, []);
}
