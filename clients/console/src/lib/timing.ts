import { useEffect, useState } from "react";

export const TYPING_PAUSE_MS = 250;

export function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** The value once the typing pauses, for what is worth a call. */
export function useSettled<Value>(value: Value): Value {
  const json = JSON.stringify(value);
  const [settled, setSettled] = useState(json);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(json), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [json]);
  return JSON.parse(settled);
}
