import { getOption } from "@bufbuild/protobuf";
import type { Transport } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-web";
import { explain, HiveError, slow } from "hivecorp-client/browser";
import { remembered, Store } from "@/lib/store";

export const token = remembered("token");
/** Why the services turned the token away, for as long as they do. */
export const tokenRefusal = new Store<HiveError | undefined>(undefined);
/** Whether the gateway answered the latest call. */
export const connected = new Store(true);

/** False in an installation with no work service. A query would forget that at each new try. */
export const hasBoard = new Store(true);

const TIMEOUT_MS = 30_000;
const SLOW_TIMEOUT_MS = 3_600_000;
// A stream has a heartbeat every 10 seconds. A laptop that slept leaves one open and dead.
const SILENCE_MS = 35_000;

const http = createConnectTransport({ baseUrl: "/" });

function signed(bearer: string, given: HeadersInit | undefined): Headers {
  return new Headers(given ?? (bearer ? { authorization: `Bearer ${bearer}` } : {}));
}

function noteFailure(cause: unknown, service: string, bearer: string, signal?: AbortSignal) {
  const error = explain(cause, location.host, service, signal);
  if (error instanceof HiveError) {
    connected.set(error.reason !== "UNREACHABLE");
    if (error.reason === "NO_WORK_SERVICE") hasBoard.set(false);
    if (error.code === "UNAUTHENTICATED" && bearer === token.get()) tokenRefusal.set(error);
  }
  return error;
}

/** Gives every call the token, a deadline and a HiveError, and notes what the failures mean. */
export const transport: Transport = {
  async unary(method, signal, timeout, headers, ...rest) {
    const bearer = token.get();
    timeout ??= getOption(method, slow) ? SLOW_TIMEOUT_MS : TIMEOUT_MS;
    try {
      const response = await http.unary(method, signal, timeout, signed(bearer, headers), ...rest);
      connected.set(true);
      if (method.parent.typeName.startsWith("hive.work.")) hasBoard.set(true);
      return response;
    } catch (error) {
      throw noteFailure(error, method.parent.typeName, bearer, signal);
    }
  },

  async stream(method, signal, timeout, headers, ...rest) {
    const bearer = token.get();
    const silence = new AbortController();
    const waitForSilence = () => setTimeout(() => silence.abort(), SILENCE_MS);
    const stop = AbortSignal.any(signal ? [signal, silence.signal] : [silence.signal]);
    let timer = waitForSilence();

    async function* watched<Message>(messages: AsyncIterable<Message>) {
      try {
        for await (const message of messages) {
          clearTimeout(timer);
          timer = waitForSilence();
          connected.set(true);
          yield message;
        }
      } catch (error) {
        throw noteFailure(error, method.parent.typeName, bearer, signal);
      } finally {
        clearTimeout(timer);
      }
    }

    try {
      const response = await http.stream(method, stop, timeout, signed(bearer, headers), ...rest);
      return { ...response, message: watched(response.message) };
    } catch (error) {
      clearTimeout(timer);
      throw noteFailure(error, method.parent.typeName, bearer, signal);
    }
  },
};
