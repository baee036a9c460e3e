import { createClient } from "@connectrpc/connect";
import { followWork } from "hivecorp-client/browser";
import { WorkEvent_Kind, WorkService } from "hivecorp-client/work";
import { useEffect } from "react";
import { Store, useStore } from "@/lib/store";
import { sleep } from "@/lib/timing";
import { hasReason, rpc } from "./calls";
import { refresh } from "./queries";
import { tokenRefusal, transport } from "./transport";

const work = createClient(WorkService, transport);

const RESTART_MS = 5_000;
const BURST_MS = 200;
// A board's refresh is some fifteen calls, and a token may make a hundred in a second.
const BUSY_MS = 1_000;
const MOVED_BY_WORK = [
  ...WorkService.methods,
  rpc.listExecutions,
  rpc.listTurns,
  rpc.getTurn,
  rpc.listRooms,
  rpc.listThreads,
  rpc.listMessages,
];

const visible = new Store(!document.hidden);
document.addEventListener("visibilitychange", () => visible.set(!document.hidden));

/**
 * Whether this tab should hold streams open. A browser gives all of a site's tabs six connections
 * together, so those that are out of view let go of theirs.
 */
export function useMayStream(): boolean {
  const refused = useStore(tokenRefusal);
  return useStore(visible) && !refused;
}

/** Follows the boards' events, and reads again what they change. */
export function useLiveWork(): void {
  const mayStream = useMayStream();
  useEffect(() => {
    if (!mayStream) return;
    const stop = new AbortController();
    void watch(stop.signal);
    return () => stop.abort();
  }, [mayStream]);
}

async function watch(stop: AbortSignal): Promise<void> {
  try {
    let isFirst = true;
    for await (const event of followWork(work, {}, true, Number.POSITIVE_INFINITY, stop)) {
      // The first heartbeat marks where the stream begins, and the screen was read before that.
      if (isFirst || event.kind !== WorkEvent_Kind.HEARTBEAT) void refreshSoon();
      isFirst = false;
    }
  } catch (error) {
    if (stop.aborted || hasReason(error, "NO_WORK_SERVICE")) return;
    setTimeout(() => void watch(stop), RESTART_MS);
  }
}

let wanted = false;
let refreshing = false;

/** One refresh at a time, so that a busy sprint can't keep cancelling its own board's reads. */
async function refreshSoon(): Promise<void> {
  wanted = true;
  if (refreshing) return;
  refreshing = true;
  await sleep(BURST_MS);
  while (wanted) {
    wanted = false;
    await Promise.all([refresh(...MOVED_BY_WORK), sleep(BUSY_MS)]);
  }
  refreshing = false;
}
