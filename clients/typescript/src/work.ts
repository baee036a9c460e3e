import type { MessageInitShape as Init } from "@bufbuild/protobuf";
import type { Client } from "@connectrpc/connect";
import {
  type WatchWorkRequestSchema,
  type WorkEvent,
  WorkEvent_Kind,
  type WorkService,
} from "./gen/hive/work/v1/work_pb.js";
import { attempt, Backoff } from "./retries.js";

export type WorkEvents = AsyncGenerator<WorkEvent, void>;

/**
 * The boards' events, each once and in order, over as many calls as that takes.
 * `retryMs` holds only until the first answer, so that a wrong address is an error.
 */
export async function* followWork(
  work: Client<typeof WorkService>,
  request: Init<typeof WatchWorkRequestSchema>,
  heartbeats: boolean,
  retryMs: number,
  stop: AbortSignal,
): WorkEvents {
  const backoff = new Backoff();
  while (true) {
    try {
      for await (const event of attempt((call) => work.watchWork(request, call), stop)) {
        backoff.reset();
        retryMs = Number.POSITIVE_INFINITY;
        request = { ...request, afterSequence: event.sequence };
        if (heartbeats || event.kind !== WorkEvent_Kind.HEARTBEAT) yield event;
      }
    } catch (error) {
      await backoff.waitOrThrow(error, retryMs, stop);
    }
  }
}
