import { useRef } from "react";
import { navigate } from "@/lib/address";
import { isShortcut, keyOf, useKeys, useShortcut } from "@/lib/keys";
import { focusItem } from "./focus";
import { preferencesOpen } from "./Preferences";
import { screens } from "./screens";

const SEQUENCE_MS = 1500;

/** The keys that work on every screen. */
export function useGlobalKeys(openMenu: () => void): void {
  const pressedG = useRef(Number.NEGATIVE_INFINITY);
  // Before the screens' own keys, so that "g c" goes to the chat and adds nothing.
  useKeys((event) => {
    const key = keyOf(event);
    if (key === "k" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      return openMenu();
    }
    if (!isShortcut(event)) return;
    const followsG = event.timeStamp - pressedG.current < SEQUENCE_MS;
    pressedG.current = key === "g" && !followsG ? event.timeStamp : Number.NEGATIVE_INFINITY;
    const screen = followsG && screens().find((each) => each.key === key);
    if (screen) {
      event.preventDefault();
      navigate(screen.path);
    }
  }, true);
  useShortcut("?", () => preferencesOpen.set(true));
  useShortcut("j", () => focusItem(1));
  useShortcut("k", () => focusItem(-1));
}
