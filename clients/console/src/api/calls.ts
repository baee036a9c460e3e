import {
  create,
  type DescMessage,
  type DescMethodUnary,
  type MessageInitShape,
  type MessageShape,
  toJsonString,
} from "@bufbuild/protobuf";
import { createClient } from "@connectrpc/connect";
import { AgentService } from "hivecorp-client/agent";
import { HiveError } from "hivecorp-client/browser";
import { MemoryService } from "hivecorp-client/memory";
import { ToolRegistryService } from "hivecorp-client/tools";
import { WorkService } from "hivecorp-client/work";
import { transport } from "./transport";

/** Every RPC, for `call`, `useRpc` and `usePages`. Their names are unique across the services. */
export const rpc = {
  ...AgentService.method,
  ...MemoryService.method,
  ...ToolRegistryService.method,
  ...WorkService.method,
};

/** For the streams of turns. */
export const agents = createClient(AgentService, transport);

/** The request id of each write that may or may not have been stored, by what it asked. */
const unanswered = new Map<string, string>();

/** Makes a call. Sending the same write again after a lost answer doesn't store it twice. */
export async function call<Input extends DescMessage, Output extends DescMessage>(
  method: DescMethodUnary<Input, Output>,
  input: MessageInitShape<Input>,
  signal?: AbortSignal,
): Promise<MessageShape<Output>> {
  const send = async (request: MessageInitShape<Input>) =>
    (await transport.unary(method, signal, undefined, undefined, request)).message;
  if (!method.input.field.requestId) return send(input);

  const content = method.name + describe(method.input, input);
  const requestId = unanswered.get(content) ?? newId();
  unanswered.delete(content);
  try {
    return await send({ ...input, requestId });
  } catch (error) {
    if (isTransient(error)) unanswered.set(content, requestId);
    throw error;
  }
}

export function describe<Input extends DescMessage>(
  schema: Input,
  input: MessageInitShape<Input>,
): string {
  return toJsonString(schema, create(schema, input));
}

/** Whether the same call may succeed in a moment. */
export function isTransient(error: unknown): boolean {
  if (!(error instanceof HiveError)) return false;
  const busy = error.code === "RESOURCE_EXHAUSTED" && error.retryAfterMs !== undefined;
  return busy || error.code === "UNAVAILABLE" || error.code === "DEADLINE_EXCEEDED";
}

export function hasReason(error: unknown, reason: string): boolean {
  return error instanceof HiveError && error.reason === reason;
}

// Not crypto.randomUUID, which a page on plain http lacks.
export function newId(): string {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
