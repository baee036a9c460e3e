import { fromBinary } from "@bufbuild/protobuf";
import { BinaryReader } from "@bufbuild/protobuf/wire";
import { DurationSchema } from "@bufbuild/protobuf/wkt";
import { Code, ConnectError } from "@connectrpc/connect";
import type { Turn } from "./gen/hive/agent/v1/agent_pb.js";

// In the order of their numbers.
const STATUSES = [
  "OK",
  "CANCELLED",
  "UNKNOWN",
  "INVALID_ARGUMENT",
  "DEADLINE_EXCEEDED",
  "NOT_FOUND",
  "ALREADY_EXISTS",
  "PERMISSION_DENIED",
  "RESOURCE_EXHAUSTED",
  "FAILED_PRECONDITION",
  "ABORTED",
  "OUT_OF_RANGE",
  "UNIMPLEMENTED",
  "INTERNAL",
  "UNAVAILABLE",
  "DATA_LOSS",
  "UNAUTHENTICATED",
] as const;

/** A gRPC status, spelt as in Hive's docs. */
export type Status = (typeof STATUSES)[number];

// Node reports a lost connection as any of these, depending on the moment at which it is lost.
const BROKEN = [Code.Unavailable, Code.Aborted, Code.Canceled, Code.Internal, Code.Unknown];

/** A refusal, a failed turn, or a service that can't be reached. */
export class HiveError extends Error {
  override readonly name = "HiveError";

  constructor(
    readonly code: Status,
    message: string,
    /** A stable word for programs to switch on, such as TOKEN_EXPIRED. */
    readonly reason: string = code,
    /** How long the service asked the caller to wait, if it did. */
    readonly retryAfterMs?: number,
  ) {
    super(`${code}: ${message}`);
  }

  /** Why a turn is FAILED or CANCELLED. */
  static fromTurn(turn: Turn | undefined): HiveError {
    const error = turn?.error;
    const code = STATUSES[error?.code ?? Code.Unknown] ?? "UNKNOWN";
    return new HiveError(code, error?.message ?? "the turn has no reply", error?.reason || code);
  }
}

/** What a failed call throws. One that its caller aborted throws the signal's reason, as in fetch. */
export function explain(
  error: unknown,
  address: string,
  service: string,
  signal?: AbortSignal,
): unknown {
  if (signal?.aborted) return signal.reason;
  if (!(error instanceof ConnectError)) return error;
  const code = STATUSES[error.code] ?? "UNKNOWN";
  const reason = firstField(error, "google.rpc.ErrorInfo");
  if (reason) {
    const delay = firstField(error, "google.rpc.RetryInfo");
    const wait = delay && fromBinary(DurationSchema, delay);
    const waitMs = wait && Number(wait.seconds) * 1000 + wait.nanos / 1e6;
    return new HiveError(code, error.rawMessage, new TextDecoder().decode(reason), waitMs);
  }
  // Every refusal by Hive has a reason, so the rest come from this side or from a proxy.
  if (error.rawMessage.startsWith("serialize binary")) {
    return new HiveError("INVALID_ARGUMENT", error.rawMessage);
  }
  const isWork = service.startsWith("hive.work.");
  if (BROKEN.includes(error.code)) {
    const variables = isWork ? "HIVE_ADDRESS, HIVE_WORK_ADDRESS" : "HIVE_ADDRESS";
    const cure = `start it with \`make serve\`, or check ${variables} and HIVE_TLS`;
    const message = `can't reach Hive at ${address}; ${cure} (${error.rawMessage.trim()})`;
    return new HiveError("UNAVAILABLE", message, "UNREACHABLE");
  }
  if (code === "UNIMPLEMENTED" && isWork) {
    const cause = `${address} has no work service, which tasks, sprints, schedules and growth need`;
    const cure = "run `hive-work`, and set HIVE_WORK_ADDRESS to its address";
    return new HiveError(code, `${cause}; ${cure}`, "NO_WORK_SERVICE");
  }
  if (code === "UNIMPLEMENTED") {
    const cure = "if the services run apart, set HIVE_MEMORY_ADDRESS and HIVE_TOOLS_ADDRESS";
    return new HiveError(code, `the server at ${address} does not offer this call; ${cure}`);
  }
  if (code === "DEADLINE_EXCEEDED") {
    return new HiveError(code, `Hive at ${address} did not answer in time; try again`);
  }
  return new HiveError(code, error.rawMessage);
}

// Field 1 is all that we need of either detail, which spares a copy of Google's protos.
function firstField(error: ConnectError, type: string): Uint8Array | undefined {
  const detail = error.details.find((each) => "type" in each && each.type === type);
  if (!(detail?.value instanceof Uint8Array)) return undefined;
  const reader = new BinaryReader(detail.value);
  while (reader.pos < reader.len) {
    const [number, wireType] = reader.tag();
    if (number === 1) return reader.bytes();
    reader.skip(wireType);
  }
  return undefined;
}
