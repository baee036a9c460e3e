import { randomUUID } from "node:crypto";
import type { MessageInitShape as Init } from "@bufbuild/protobuf";
import { type Client, createClient } from "@connectrpc/connect";
import { type Connection, type ConnectionOptions, connect } from "./connection.js";
import { HiveError } from "./errors.js";
import {
  AgentService,
  type ApprovalRequired,
  type ChatRequestSchema,
  ApprovalDecision_Decision as Decision,
  type ResumeTurnRequestSchema,
  Turn_State,
  type TurnEvent,
  type WatchTurnRequestSchema,
} from "./gen/hive/agent/v1/agent_pb.js";
import { MemoryService } from "./gen/hive/memory/v1/memory_pb.js";
import { ToolRegistryService } from "./gen/hive/tools/v1/tools_pb.js";
import { GrowthService } from "./gen/hive/work/v1/growth_pb.js";
import { type WatchWorkRequestSchema, WorkService } from "./gen/hive/work/v1/work_pb.js";
import { type Events, follow, type Start } from "./turns.js";
import { followWork, type WorkEvents } from "./work.js";

export { HiveError, type Status } from "./errors.js";

export interface HiveOptions extends ConnectionOptions {
  /** host:port. Default: HIVE_ADDRESS, or the local stack. */
  address?: string;
  /** For services that run apart. Default: `address` if given, else HIVE_MEMORY_ADDRESS. */
  memoryAddress?: string;
  /** For services that run apart. Default: `address` if given, else HIVE_TOOLS_ADDRESS. */
  toolsAddress?: string;
  /** For services that run apart. Default: `address` if given, else HIVE_WORK_ADDRESS. */
  workAddress?: string;
  /** How long a stream's start waits for a service that is away or busy. Default: 10,000. */
  patienceMs?: number;
}

export interface TurnOptions {
  /** Stops listening. The turn goes on unless you call `agent.cancelTurn`. */
  signal?: AbortSignal;
}

export interface AskOptions extends TurnOptions {
  /** Decides on each tool call that asks. Without it, such a call is an APPROVAL_REQUIRED error. */
  approve?: (call: ApprovalRequired) => boolean | Promise<boolean>;
}

export interface WatchWorkOptions {
  /** Stops listening. */
  signal?: AbortSignal;
  /** Yields the heartbeats too. The `sequence` of each is the place to go on from. */
  heartbeats?: boolean;
}

/** A connection to Hive. `memory`, `tools`, `agent`, `work` and `growth` have every RPC. */
export class Hive {
  readonly memory: Client<typeof MemoryService>;
  readonly tools: Client<typeof ToolRegistryService>;
  readonly agent: Client<typeof AgentService>;
  readonly work: Client<typeof WorkService>;
  readonly growth: Client<typeof GrowthService>;
  readonly #connections = new Map<string, Connection>();
  readonly #streams = new Set<AbortController>();
  readonly #retryMs: number;

  constructor(options: HiveOptions = {}) {
    const env = options.address ? {} : process.env;
    const address = options.address || env.HIVE_ADDRESS || `127.0.0.1:${env.HIVE_PORT || 50051}`;
    const to = (own?: string) => {
      const at = own || address;
      const connection = this.#connections.get(at) ?? connect(at, options);
      this.#connections.set(at, connection);
      return connection;
    };
    this.memory = createClient(MemoryService, to(options.memoryAddress || env.HIVE_MEMORY_ADDRESS));
    this.tools = createClient(
      ToolRegistryService,
      to(options.toolsAddress || env.HIVE_TOOLS_ADDRESS),
    );
    this.agent = createClient(AgentService, to());
    const work = to(options.workAddress || env.HIVE_WORK_ADDRESS);
    this.work = createClient(WorkService, work);
    this.growth = createClient(GrowthService, work);
    this.#retryMs = options.patienceMs ?? 10_000;
  }

  /** Runs a turn and returns the reply. A turn that fails is a HiveError. */
  async ask(request: Init<typeof ChatRequestSchema>, options: AskOptions = {}): Promise<string> {
    let last = await lastOf(this.chat(request, options));
    while (last.event.case === "paused") {
      if (!options.approve) {
        const cure = "pass `approve`, or decide with `hive approvals list`";
        const message = `turn ${last.turnId} waits for approval; ${cure}`;
        throw new HiveError("FAILED_PRECONDITION", message, "APPROVAL_REQUIRED");
      }
      const decisions = [];
      for (const call of last.event.value.approvals) {
        const decision = (await options.approve(call)) ? Decision.APPROVE : Decision.DENY;
        decisions.push({ executionId: call.executionId, decision });
      }
      last = await lastOf(this.resume({ turnId: last.turnId, decisions }, options));
    }
    const turn = last.event.case === "finished" ? last.event.value.turn : undefined;
    if (turn?.state === Turn_State.COMPLETED) return turn.reply;
    throw HiveError.fromTurn(turn);
  }

  /**
   * Starts a turn when first iterated, and yields its events up to `finished` or `paused`.
   * A broken stream is picked up where it broke. Heartbeats are left out.
   */
  chat(request: Init<typeof ChatRequestSchema>, options?: TurnOptions): Events {
    const repeatable = { ...request, requestId: request.requestId || randomUUID() };
    return this.#follow((call) => this.agent.chat(repeatable, call), options);
  }

  /** Decides on a paused turn's tool calls, and goes on like `chat`. */
  resume(request: Init<typeof ResumeTurnRequestSchema>, options?: TurnOptions): Events {
    return this.#follow((call) => this.agent.resumeTurn(request, call), options);
  }

  /** Yields a turn's events like `chat`, whether it is running or long finished. */
  watch(request: Init<typeof WatchTurnRequestSchema>, options?: TurnOptions): Events {
    return this.#follow((call) => this.agent.watchTurn(request, call), options);
  }

  /**
   * Yields the events of a room's board, or of all your rooms, for ever. They begin after
   * `afterSequence`, or else when first iterated. Once the service has answered, an outage of any
   * length is waited out.
   */
  watchWork(
    request: Init<typeof WatchWorkRequestSchema> = {},
    { signal, heartbeats = false }: WatchWorkOptions = {},
  ): WorkEvents {
    return this.#untilClosed(
      (stop) => followWork(this.work, request, heartbeats, this.#retryMs, stop),
      signal,
    );
  }

  /** Ends the calls under way. An idle client doesn't keep a process alive, so this is optional. */
  close(): void {
    const closed = new HiveError("CANCELLED", "the client was closed");
    for (const stream of this.#streams) stream.abort(closed);
    for (const connection of this.#connections.values()) connection.close();
  }

  #follow(start: Start, { signal }: TurnOptions = {}): Events {
    return this.#untilClosed((stop) => follow(this.agent, start, this.#retryMs, stop), signal);
  }

  async *#untilClosed<Event>(
    events: (stop: AbortSignal) => AsyncGenerator<Event, void>,
    signal?: AbortSignal,
  ): AsyncGenerator<Event, void> {
    const stream = new AbortController();
    const stop = signal ? AbortSignal.any([signal, stream.signal]) : stream.signal;
    this.#streams.add(stream);
    try {
      yield* events(stop);
    } finally {
      this.#streams.delete(stream);
    }
  }
}

async function lastOf(events: Events): Promise<TurnEvent> {
  let last: TurnEvent | undefined;
  for await (last of events);
  if (!last) throw new HiveError("UNKNOWN", "the stream ended without an event; try again");
  return last;
}
