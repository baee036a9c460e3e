// A turn's events, folded into the parts that the conversation and the timeline both show.
import { timestampMs } from "@bufbuild/protobuf/wkt";
import type { Notice, Recall, Turn, TurnEvent, Usage } from "hivecorp-client/agent";

export interface Call {
  name: string;
  argumentsJson: string;
  /** The name of an execution's state. */
  state: string;
  output: string;
  executionId?: string;
  seconds?: number;
}

type Content =
  | { kind: "recall"; recall: Recall }
  | { kind: "step"; number: number; text: string; usage?: Usage; dropped?: string }
  | { kind: "tool"; callId: string; call: Call }
  | { kind: "wait" }
  | { kind: "notice"; notice: Notice }
  | { kind: "steered"; author: string; text: string }
  | { kind: "delegated" }
  /** The work of an agent whose role the reader lacks. */
  | { kind: "hidden" };

interface Origin {
  turnId: string;
  /** Empty for the turn's own parts. */
  agentId: string;
  depth: number;
}

/** Times are in milliseconds, and a part with no `end` is under way. */
export type Part = Content & Origin & { key: bigint; start: number; end?: number };

export interface Trace {
  parts: Part[];
  sequence: bigint;
  /** When its latest event happened. */
  time: number;
  turnsAhead: number;
  /** Whether its events are past their retention, which leaves only the last. */
  expired: boolean;
  finished?: Turn;
  /** Why it can't be followed any further. */
  error?: Error;
}

export const NO_TRACE: Trace = { parts: [], sequence: 0n, time: 0, turnsAhead: 0, expired: false };

export function withEvent(trace: Trace, outer: TurnEvent): Trace {
  const { event, sequence } = outer;
  const time = outer.createTime ? timestampMs(outer.createTime) : trace.time;
  const wrapped = event.case === "delegated" ? event.value : undefined;
  const inner = wrapped ? wrapped.event : outer;
  const origin = {
    turnId: inner?.turnId ?? "",
    agentId: wrapped?.agentId ?? "",
    depth: wrapped?.depth ?? 0,
  };
  const stamp = { ...origin, key: sequence, start: time, end: time };
  return {
    parts: fold(endWait(trace.parts, inner, time), inner, stamp, trace.time || time),
    sequence,
    time,
    turnsAhead: event.case === "started" ? event.value.turnsAhead : trace.turnsAhead,
    expired: trace.expired || sequence > trace.sequence + 1n,
    finished: event.case === "finished" ? event.value.turn : undefined,
  };
}

/** Any event ends a wait. An approved call has run by then, and its own time is no part of it. */
function endWait(parts: Part[], next: TurnEvent | undefined, time: number): Part[] {
  const last = parts.at(-1);
  if (last?.kind !== "wait" || last.end) return parts;
  const ran = next?.event.case === "toolFinished" ? next.event.value.seconds * 1000 : 0;
  return parts.with(-1, { ...last, end: Math.max(last.start, time - ran) });
}

type Stamp = Origin & { key: bigint; start: number; end: number };

function fold(parts: Part[], inner: TurnEvent | undefined, stamp: Stamp, before: number): Part[] {
  const { end, turnId } = stamp;
  const open = { ...stamp, end: undefined };
  const replace = (old: Part | undefined, part: Part) =>
    old ? parts.with(parts.lastIndexOf(old), part) : [...parts, part];
  const last = parts.at(-1);
  if (!inner) {
    if (last?.kind === "hidden") return replace(last, { ...last, end });
    return [...parts, { ...stamp, kind: "hidden" }];
  }

  const findOpen = <Kind extends Part["kind"]>(kind: Kind, callId?: string) =>
    parts.findLast(
      (part): part is Part & { kind: Kind } =>
        part.kind === kind &&
        !part.end &&
        (part.kind === "tool" ? part.callId === callId : part.turnId === turnId),
    );
  const changeStep = (change: (step: Part & { kind: "step" }) => Partial<typeof step>) => {
    const old = findOpen("step");
    // No event marks a step's start, which follows the event before it.
    const step = old ?? { ...open, kind: "step", number: inner.step, text: "", start: before };
    return replace(old, { ...step, ...change(step) });
  };

  const { event } = inner;
  switch (event.case) {
    case "started":
      return stamp.depth ? [...parts, { ...open, kind: "delegated" }] : parts;
    case "finished": {
      const old = findOpen("delegated");
      return old ? replace(old, { ...old, end }) : parts;
    }
    case "recalled": {
      const start = end - event.value.seconds * 1000;
      return [...parts, { ...stamp, kind: "recall", recall: event.value, start }];
    }
    case "textDelta":
      return changeStep(({ text }) => ({ text: text + event.value.text }));
    case "stepReset":
      return changeStep(() => ({ text: "", dropped: event.value.reason, end }));
    case "stepFinished": {
      const { usage, seconds } = event.value;
      return changeStep(({ start }) => ({
        usage,
        end,
        start: Math.max(start, end - seconds * 1e3),
      }));
    }
    case "toolStarted": {
      const { callId, toolName: name, argumentsJson } = event.value;
      const call = { name, argumentsJson, state: "RUNNING", output: "" };
      return [...parts, { ...open, kind: "tool", callId, call }];
    }
    case "approvalRequired": {
      const old = findOpen("tool", event.value.callId);
      if (!old) return parts;
      const call = { ...old.call, state: "AWAITING_APPROVAL" };
      return replace(old, { ...old, call });
    }
    case "toolFinished": {
      const { callId, state, excerpt: output, executionId, seconds } = event.value;
      const old = findOpen("tool", callId);
      if (!old) return parts;
      const call = { ...old.call, state, output, executionId, seconds };
      // Its bar leaves out any wait for approval, but that of `delegate` spans all its agent's work.
      const start =
        call.name === "delegate" ? old.start : Math.max(old.start, end - seconds * 1000);
      return replace(old, { ...old, call, start, end });
    }
    case "paused":
      return [...parts, { ...open, kind: "wait" }];
    case "notice":
      return [...parts, { ...stamp, kind: "notice", notice: event.value }];
    case "steered":
      return [...parts, { ...stamp, kind: "steered", ...event.value }];
    default:
      return parts;
  }
}
