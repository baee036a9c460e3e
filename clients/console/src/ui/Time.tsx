import { type Timestamp, timestampDate } from "@bufbuild/protobuf/wkt";
import { formatRelative, formatTime } from "@/lib/format";
import { Store, useStore } from "@/lib/store";

const tick = new Store(0);
setInterval(() => tick.set(tick.get() + 1), 30_000);

/** A time as "5 min. ago", which keeps up with the clock. Pointing at it shows the whole. */
export function Time({ at }: { at: Timestamp | undefined }) {
  useStore(tick);
  if (!at) return null;
  return (
    <time dateTime={timestampDate(at).toISOString()} title={formatTime(at)}>
      {formatRelative(at, Date.now())}
    </time>
  );
}
