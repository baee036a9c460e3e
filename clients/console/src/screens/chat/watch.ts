import type { TurnEvent } from "hivecorp-client/agent";
import { follow, HiveError } from "hivecorp-client/browser";
import { useEffect, useEffectEvent } from "react";
import { agents, rpc } from "@/api/calls";
import { useMayStream } from "@/api/live";
import { refresh } from "@/api/queries";
import { noteTurn } from "./history";
import { NO_TRACE, type Trace, withEvent } from "./trace";

const FRAME_MS = 50;

export function refreshThread(): Promise<void> {
  return refresh(rpc.listTurns, rpc.getTurn, rpc.listMessages, rpc.listThreads, rpc.listRooms);
}

/** Holds one stream open, and reports a turn's trace as it grows from `known`. */
export function useWatch(
  turnId: string | undefined,
  known: Trace | undefined,
  report: (turnId: string, trace: Trace) => void,
): void {
  const mayStream = useMayStream();
  const begin = useEffectEvent((id: string, stop: AbortSignal) => {
    void watch(id, known ?? NO_TRACE, (trace) => report(id, trace), stop);
  });
  useEffect(() => {
    if (!(turnId && mayStream)) return;
    const stop = new AbortController();
    begin(turnId, stop.signal);
    return () => stop.abort();
  }, [turnId, mayStream]);
}

async function watch(id: string, known: Trace, report: (trace: Trace) => void, stop: AbortSignal) {
  let trace = known;
  let timer: number | undefined;
  let moved = false;
  // However fast the events come, the screen is drawn once for each frame of them.
  const draw = () => {
    clearTimeout(timer);
    timer = undefined;
    if (stop.aborted) return;
    report(trace);
    if (trace.finished) noteTurn(trace.finished);
    if (moved) void refreshThread();
    moved = false;
  };
  try {
    // A stream ends at a pause, and the next waits there until someone decides, here or elsewhere.
    for (let after = -1n; after < trace.sequence && !trace.finished; ) {
      after = trace.sequence;
      const request = { turnId: id, afterSequence: after };
      const events = follow(agents, (to) => agents.watchTurn(request, to), Infinity, stop);
      for await (const event of events) {
        moved ||= changesTurn(trace, event);
        trace = withEvent(trace, event);
        timer ??= setTimeout(draw, FRAME_MS);
      }
    }
  } catch (error) {
    if (error instanceof HiveError) trace = { ...trace, error };
    else if (!stop.aborted) throw error;
  }
  draw();
}

function changesTurn(trace: Trace, { event }: TurnEvent): boolean {
  const wasPaused = trace.parts.at(-1)?.kind === "wait";
  return wasPaused || ["recalled", "paused", "finished"].includes(event.case ?? "");
}
