import { Check } from "lucide-react";
import { useEffect, useRef } from "react";
import { Store, useStore } from "@/lib/store";

const SHOWN_MS = 4_000;

const latest = new Store<{ text: string } | undefined>(undefined);

/** Says briefly that something was done. A failure belongs beside what failed, where it stays. */
export function toast(text: string): void {
  latest.set({ text });
}

export function Toasts() {
  const message = useStore(latest);
  const popover = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const element = popover.current;
    if (!(message && element)) return;
    // As a popover, it lies above any dialog that is open.
    element.showPopover();
    const timer = setTimeout(() => latest.set(undefined), SHOWN_MS);
    return () => {
      clearTimeout(timer);
      element.hidePopover();
    };
  }, [message]);
  return (
    <div role="status">
      <div ref={popover} popover="manual" className="toast">
        <Check aria-hidden />
        {message?.text}
      </div>
    </div>
  );
}
