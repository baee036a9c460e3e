import type { Client } from "@connectrpc/connect";
import type { AgentService, TurnEvent } from "./gen/hive/agent/v1/agent_pb.js";
import { attempt, Backoff } from "./retries.js";

export type Events = AsyncGenerator<TurnEvent, void>;
export type Start = (options: { signal: AbortSignal }) => AsyncIterable<TurnEvent>;

// Another replica takes a dead one's turn within 30 seconds, and a lone one must restart first.
const RECONNECT_MS = 90_000;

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
  const backoff = new Backoff();
  while (true) {
    try {
      for await (const event of attempt(start, stop)) {
        backoff.reset();
        retryMs = Math.max(retryMs, RECONNECT_MS);
        if (event.event.case === "heartbeat" || (last && event.sequence <= last.sequence)) continue;
        last = event;
        yield event;
        if (event.event.case === "finished") return;
      }
      return;
    } catch (error) {
      await backoff.waitOrThrow(error, retryMs, stop);
    }
    if (last) {
      // Watching from a pause waits for the turn to go on; from just before it, it ends there.
      const afterSequence = last.sequence - (last.event.case === "paused" ? 1n : 0n);
      const turnId = last.turnId;
      start = (options) => agent.watchTurn({ turnId, afterSequence }, options);
    }
  }
}
