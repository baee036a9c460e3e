import { type RefObject, useLayoutEffect, useRef, useState } from "react";

const NEAR_PX = 24;

export interface Scrolling {
  /** For the element that scrolls. Its one child holds the entries, marked `data-entry`. */
  ref: RefObject<HTMLDivElement | null>;
  isAtEnd: boolean;
  toEnd(): void;
}

/** Keeps a log at its end while it grows or, once the reader has left the end, where they are. */
export function useScrolling(): Scrolling {
  const ref = useRef<HTMLDivElement>(null);
  const follows = useRef(true);
  const [isAtEnd, setAtEnd] = useState(true);

  useLayoutEffect(() => {
    const log = ref.current;
    if (!log?.firstElementChild) return;
    let top = log.scrollTop;
    let anchors: [entry: HTMLElement, offset: number][] = [];
    const measure = () => {
      const atEnd = log.scrollHeight - log.clientHeight - log.scrollTop < NEAR_PX;
      if (atEnd || log.scrollTop < top) follows.current = atEnd;
      top = log.scrollTop;
      setAtEnd(follows.current);
      const entries = follows.current ? [] : [...log.querySelectorAll<HTMLElement>("[data-entry]")];
      // Several, since older messages can merge with the first.
      const inView = entries.filter((entry) => entry.offsetTop + entry.offsetHeight > top);
      anchors = inView.slice(0, 5).map((entry) => [entry, entry.offsetTop]);
    };
    const keepPlace = () => {
      // The reader's scrolling may not have been reported yet.
      const bottom = log.scrollHeight - log.clientHeight;
      if (log.scrollTop < Math.min(top, bottom) - NEAR_PX) follows.current = false;
      const anchor = anchors.find(([entry]) => entry.isConnected);
      if (follows.current) log.scrollTop = log.scrollHeight;
      else if (anchor) log.scrollTop += anchor[0].offsetTop - anchor[1];
      measure();
    };
    // What a reader unfolds must stay under the pointer.
    const stay = (event: Event) => {
      if ((event.target as Element).closest("summary, [aria-expanded]")) follows.current = false;
    };
    let height = log.scrollHeight;
    const onChange = () => {
      height = log.scrollHeight;
      keepPlace();
    };
    const onScroll = () => (log.scrollHeight === height ? measure() : onChange());
    const observer = new ResizeObserver(onChange);
    observer.observe(log);
    observer.observe(log.firstElementChild);
    log.addEventListener("scroll", onScroll, { passive: true });
    log.addEventListener("click", stay);
    return () => {
      observer.disconnect();
      log.removeEventListener("scroll", onScroll);
      log.removeEventListener("click", stay);
    };
  }, []);

  const toEnd = () => {
    follows.current = true;
    ref.current?.scrollTo({ top: ref.current.scrollHeight });
  };
  return { ref, isAtEnd, toEnd };
}
