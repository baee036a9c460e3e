import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "@connectrpc/connect";
import { HiveError } from "./errors.js";
import type { AgentService, TurnEvent } from "./gen/hive/agent/v1/agent_pb.js";

export type Events = AsyncGenerator<TurnEvent, void>;
export type Start = (options: { signal: AbortSignal }) => AsyncIterable<TurnEvent>;

// Another replica takes a dead one's turn within 30 seconds, and a lone one must restart first.
const RECONNECT_MS = 90_000;
const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 2_000;

/**
 * A turn's events, each once and in order, over as many connections as that takes.
 * It repeats `start` until an event arrives, and from then on reconnects with WatchTurn.
 */
export async function* follow(
  agent: Client<typeof AgentService>,
  start: Start,
  retryMs: number,
  stop: AbortSignal,
): Events {
  let last: TurnEvent | undefined;
  let failingSince: number | undefined;
  let pause = FIRST_PAUSE_MS;
  while (true) {
    // Leaving a loop doesn't close Connect's stream; only an abort does.
    const attempt = new AbortController();
    const abort = () => attempt.abort(stop.reason);
    stop.throwIfAborted();
    stop.addEventListener("abort", abort);
    try {
      for await (const event of start({ signal: attempt.signal })) {
        failingSince = undefined;
        pause = FIRST_PAUSE_MS;
        retryMs = Math.max(retryMs, RECONNECT_MS);
        if (event.event.case === "heartbeat" || (last && event.sequence <= last.sequence)) continue;
        last = event;
        yield event;
        if (event.event.case === "finished") return;
      }
      return;
    } catch (error) {
      if (!isRetryable(error)) throw error;
      const wait = Math.max(error.retryAfterMs ?? 0, pause * (0.5 + Math.random() / 2));
      // The attempts' own time counts too: one on a frozen service takes many seconds to fail.
      failingSince ??= performance.now();
      if (performance.now() + wait > failingSince + retryMs) throw error;
      await sleep(wait, undefined, { signal: stop }).catch(() => stop.throwIfAborted());
      pause = Math.min(pause * 2, LONGEST_PAUSE_MS);
    } finally {
      stop.removeEventListener("abort", abort);
      attempt.abort();
    }
    if (last) {
      // Watching from a pause waits for the turn to go on; from just before it, it ends there.
      const afterSequence = last.sequence - (last.event.case === "paused" ? 1n : 0n);
      const turnId = last.turnId;
      start = (options) => agent.watchTurn({ turnId, afterSequence }, options);
    }
  }
}

function isRetryable(error: unknown): error is HiveError {
  if (!(error instanceof HiveError)) return false;
  const turnedAway = error.code === "RESOURCE_EXHAUSTED" && error.retryAfterMs !== undefined;
  return turnedAway || error.code === "UNAVAILABLE";
}
