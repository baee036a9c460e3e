import { readFileSync } from "node:fs";
import { connect as connectTcp, isIP, type Socket } from "node:net";
import { connect as connectTls } from "node:tls";
import { getOption } from "@bufbuild/protobuf";
import type { Transport } from "@connectrpc/connect";
import { createGrpcTransport, Http2SessionManager } from "@connectrpc/connect-node";
import { explain, HiveError } from "./errors.js";
import { slow } from "./gen/hive/options/v1/options_pb.js";

export interface ConnectionOptions {
  /** A bearer token, or a function that is asked before every attempt. Default: HIVE_TOKEN. */
  token?: string | (() => string | Promise<string>);
  /** Default: HIVE_TLS, or true if there is a `caFile` or the address begins with https://. */
  tls?: boolean;
  /** A PEM file of the roots to trust in place of Node's. Default: HIVE_TLS_CA_FILE. */
  caFile?: string;
  /** The deadline of a call that is not a stream, unless the call names its own. Default: 30,000. */
  timeoutMs?: number;
}

export interface Connection extends Transport {
  close(): void;
}

// How much longer the deadline is for an RPC that the protos mark as `slow`.
const SLOW_FACTOR = 10;
const SILENCE_MS = 10_000;

/** A transport on which every call has a token, a deadline and one kind of error. */
export function connect(address: string, options: ConnectionOptions): Connection {
  const { token = process.env.HIVE_TOKEN ?? "", timeoutMs = 30_000 } = options;
  const caFile = options.caFile || process.env.HIVE_TLS_CA_FILE;
  const tls = options.tls ?? (!!caFile || address.startsWith("https://") || switchedOn("HIVE_TLS"));
  const baseUrl = `${tls ? "https" : "http"}://${address.replace(/^https?:\/\/|\/$/g, "")}`;
  if (!URL.canParse(baseUrl)) {
    throw new HiveError(
      "INVALID_ARGUMENT",
      `"${address}" is not an address; write it as host:port`,
    );
  }
  const ca = tls && caFile ? readRoots(caFile) : undefined;
  const sessionManager = new Http2SessionManager(
    baseUrl,
    // Pings turn a connection that died in silence into an error, after which a stream reconnects.
    { pingIntervalMs: SILENCE_MS, pingTimeoutMs: SILENCE_MS },
    { createConnection: (url) => openSocket(url, ca) },
  );
  const grpc = createGrpcTransport({ baseUrl, sessionManager });

  async function signed(given: HeadersInit | undefined): Promise<Headers> {
    const headers = new Headers(given);
    const value = (typeof token === "string" ? token : await token())
      .trim()
      .replace(/^Bearer /, "");
    // Headers would refuse it too, but with the token in the message.
    if (/[^ -~]/.test(value)) {
      const message = "the token holds a line break or a letter that no token has; copy it again";
      throw new HiveError("UNAUTHENTICATED", message, "TOKEN_INVALID");
    }
    if (value && !headers.has("authorization")) headers.set("authorization", `Bearer ${value}`);
    return headers;
  }

  async function* explained<T>(messages: AsyncIterable<T>, service: string, signal?: AbortSignal) {
    try {
      yield* messages;
    } catch (error) {
      throw explain(error, address, service, signal);
    }
  }

  return {
    async unary(method, signal, timeout, headers, ...rest) {
      timeout ??= timeoutMs * (getOption(method, slow) ? SLOW_FACTOR : 1);
      try {
        return await grpc.unary(method, signal, timeout, await signed(headers), ...rest);
      } catch (error) {
        throw explain(error, address, method.parent.typeName, signal);
      }
    },
    async stream(method, signal, timeout, headers, ...rest) {
      const service = method.parent.typeName;
      try {
        const response = await grpc.stream(method, signal, timeout, await signed(headers), ...rest);
        return { ...response, message: explained(response.message, service, signal) };
      } catch (error) {
        throw explain(error, address, service, signal);
      }
    },
    close: () => sessionManager.abort(),
  };
}

// Node has no limit on a handshake, and the port of a frozen service still accepts connections.
function openSocket(url: URL, ca: Buffer | undefined): Socket {
  const tls = url.protocol === "https:";
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const port = Number(url.port || (tls ? 443 : 80));
  const servername = isIP(host) ? undefined : host;
  const socket = tls
    ? connectTls({ host, port, servername, ca, ALPNProtocols: ["h2"] })
    : connectTcp({ host, port });
  const timer = setTimeout(() => socket.destroy(new Error("it does not answer")), SILENCE_MS);
  for (const event of [tls ? "secureConnect" : "connect", "close"]) {
    socket.once(event, () => clearTimeout(timer));
  }
  return socket;
}

// A misspelt "true" must not send a token in the clear.
function switchedOn(variable: string): boolean {
  const value = (process.env[variable] ?? "").trim().toLowerCase();
  if (["1", "true", "yes", "on"].includes(value)) return true;
  if (["", "0", "false", "no", "off"].includes(value)) return false;
  throw new HiveError("INVALID_ARGUMENT", `${variable} must be true or false`);
}

function readRoots(file: string): Buffer {
  try {
    return readFileSync(file);
  } catch (error) {
    const message = `can't read the TLS roots in ${file}; check HIVE_TLS_CA_FILE (${error})`;
    throw new HiveError("INVALID_ARGUMENT", message);
  }
}
