import { HiveError } from "./errors.js";

const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 2_000;

/** The pauses between the attempts at one stream. */
export class Backoff {
  #failingSince: number | undefined;
  #pause = FIRST_PAUSE_MS;

  reset(): void {
    this.#failingSince = undefined;
    this.#pause = FIRST_PAUSE_MS;
  }

  /** Sleeps, or throws `error` if another attempt can't mend it or would come after `retryMs`. */
  async waitOrThrow(error: unknown, retryMs: number, stop: AbortSignal): Promise<void> {
    if (!isRetryable(error)) throw error;
    const wait = Math.max(error.retryAfterMs ?? 0, this.#pause * (0.5 + Math.random() / 2));
    // The attempts' own time counts too: one on a frozen service takes many seconds to fail.
    this.#failingSince ??= performance.now();
    if (performance.now() + wait > this.#failingSince + retryMs) throw error;
    await sleep(wait, stop);
    this.#pause = Math.min(this.#pause * 2, LONGEST_PAUSE_MS);
  }
}

/** The messages of one call, which ends on `stop` or when the loop over them is left. */
export async function* attempt<Message>(
  start: (options: { signal: AbortSignal }) => AsyncIterable<Message>,
  stop: AbortSignal,
): AsyncGenerator<Message, void> {
  // Leaving a loop doesn't close Connect's stream; only an abort does.
  const call = new AbortController();
  const abort = () => call.abort(stop.reason);
  stop.throwIfAborted();
  stop.addEventListener("abort", abort);
  try {
    for await (const message of start({ signal: call.signal })) yield message;
  } finally {
    stop.removeEventListener("abort", abort);
    call.abort();
  }
}

// Not Node's timers/promises, since the console runs this in a browser.
function sleep(ms: number, stop: AbortSignal): Promise<void> {
  stop.throwIfAborted();
  return new Promise((resolve, reject) => {
    const abort = () => {
      clearTimeout(timer);
      reject(stop.reason);
    };
    const timer = setTimeout(() => {
      stop.removeEventListener("abort", abort);
      resolve();
    }, ms);
    stop.addEventListener("abort", abort, { once: true });
  });
}

function isRetryable(error: unknown): error is HiveError {
  if (!(error instanceof HiveError)) return false;
  const turnedAway = error.code === "RESOURCE_EXHAUSTED" && error.retryAfterMs !== undefined;
  return turnedAway || error.code === "UNAVAILABLE";
}
