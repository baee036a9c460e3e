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
import { readDraft, writeDraft } from "@/lib/draft";
import { transport } from "./transport";

/** Every RPC, for `call`, `useRpc` and `usePages`. Their names are unique across the services. */
export const rpc = {
  ...AgentService.method,
  ...MemoryService.method,
  ...ToolRegistryService.method,
  ...WorkService.method,
};

export type Page<Output extends DescMessage> = MessageShape<Output> & { nextPageToken: string };

/** For the streams of turns. */
export const agents = createClient(AgentService, transport);

/** Makes a call. Sending the same write again after a lost answer doesn't store it twice. */
export async function call<Input extends DescMessage, Output extends DescMessage>(
  method: DescMethodUnary<Input, Output>,
  input: MessageInitShape<Input>,
  signal?: AbortSignal,
): Promise<MessageShape<Output>> {
  const send = async (request: MessageInitShape<Input>) =>
    (await transport.unary(method, signal, undefined, undefined, request)).message;
  if (!method.input.field.requestId || "validateOnly" in input) return send(input);

  // The id is a draft, like the form that it is for, until it is known whether the write was stored.
  const name = ["request", method.name, digest(describe(method.input, input))];
  const requestId = readDraft<string>(...name) ?? newId();
  writeDraft(name, requestId);
  try {
    const response = await send({ ...input, requestId });
    writeDraft(name, undefined);
    return response;
  } catch (error) {
    if (!isPassing(error)) writeDraft(name, undefined);
    throw error;
  }
}

/** Stands for a request, which may hold a whole document. Plain http has no crypto.subtle. */
function digest(text: string): string {
  let hash = 0;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 16_777_619);
  return `${text.length} ${hash}`;
}

/** The items of every page of a list. */
export async function callAll<Input extends DescMessage, Output extends DescMessage, Item>(
  method: DescMethodUnary<Input, Output>,
  input: MessageInitShape<Input>,
  items: (page: MessageShape<Output>) => Item[],
): Promise<Item[]> {
  const all: Item[] = [];
  let pageToken = "";
  do {
    const page = (await call(method, { ...input, pageSize: 1000, pageToken })) as Page<Output>;
    all.push(...items(page));
    pageToken = page.nextPageToken;
  } while (pageToken);
  return all;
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

/** Whether the call only has to wait, for a service or for a new token. */
export function isPassing(error: unknown): boolean {
  return isTransient(error) || (error instanceof HiveError && error.code === "UNAUTHENTICATED");
}

export function hasReason(error: unknown, reason: string): boolean {
  return error instanceof HiveError && error.reason === reason;
}

// Not crypto.randomUUID, which a page on plain http lacks.
export function newId(): string {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
