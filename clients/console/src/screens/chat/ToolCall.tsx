import type { ChatMessage } from "hivecorp-client/memory";
import { Execution_State } from "hivecorp-client/tools";
import { Check, ChevronRight, CircleX, Clock, LoaderCircle, Wrench } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link, to } from "@/lib/address";
import { formatSeconds } from "@/lib/format";
import { plural, t } from "@/lib/language";
import { Arguments, visible } from "@/parts/Arguments";
import { executionStateLabel } from "@/parts/labels";
import { Badge } from "@/ui/Badge";
import { Code } from "@/ui/Code";
import type { Call } from "./trace";

const MOST_UNGROUPED = 3;
const GIST_CHARACTERS = 200;

interface FoldProps {
  className?: string;
  summary: ReactNode;
  children: ReactNode;
}

/** A line that unfolds. What is in it is drawn only then. */
export function Fold({ className = "", summary, children }: FoldProps) {
  const [isOpen, setOpen] = useState(false);
  return (
    <details
      className={`chat-fold ${className}`}
      onToggle={(event) => setOpen(event.currentTarget.open)}
    >
      <summary>
        {summary}
        <ChevronRight aria-hidden className="chevron" />
      </summary>
      {isOpen && <div className="chat-unfolded">{children}</div>}
    </details>
  );
}

export function stateOf(call: Call): Execution_State {
  const state = Execution_State[call.state as keyof typeof Execution_State];
  return state ?? Execution_State.OUTCOME_UNKNOWN;
}

export function ToolCall({ call }: { call: Call }) {
  const state = stateOf(call);
  const [label, tone] = executionStateLabel(state);
  const isPlain = state === Execution_State.SUCCEEDED || state === Execution_State.RUNNING;
  let Icon = CircleX;
  if (state === Execution_State.SUCCEEDED) Icon = Check;
  if (state === Execution_State.RUNNING) Icon = LoaderCircle;
  if (state === Execution_State.AWAITING_APPROVAL) Icon = Clock;
  const summary = (
    <>
      <Icon
        aria-hidden
        className={`chat-mark tone-${tone} ${Icon === LoaderCircle ? "spin" : ""}`}
      />
      <span className="chat-tool-name mono truncate">{call.name}</span>
      <span className="grow truncate muted">{gistOf(call)}</span>
      {isPlain ? (
        <span className="visually-hidden">{label}</span>
      ) : (
        <Badge tone={tone}>{label}</Badge>
      )}
      {!!call.seconds && <span className="muted small number">{formatSeconds(call.seconds)}</span>}
    </>
  );
  return (
    <Fold className="chat-tool" summary={summary}>
      <CallDetails call={call} />
    </Fold>
  );
}

export function CallDetails({ call }: { call: Call }) {
  return (
    <>
      {parse(call.argumentsJson) ? <Arguments call={call} /> : <Code>{call.argumentsJson}</Code>}
      {call.output && (
        <>
          <p className="muted small">{t("Output", "출력")}</p>
          <Code>{call.output}</Code>
        </>
      )}
      {call.executionId && (
        <p className="small">
          <Link href={to.execution(call.executionId)}>
            {t("Open in the audit log", "감사 로그에서 보기")}
          </Link>
        </p>
      )}
    </>
  );
}

/** A note has only the start of long arguments, which then aren't JSON. */
function parse(json: string): object | undefined {
  try {
    const value: unknown = JSON.parse(json);
    return typeof value === "object" && value ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Its arguments' values, in a line. */
export function gistOf({ argumentsJson }: Call): string {
  const parsed = parse(argumentsJson);
  const values = Object.values(parsed ?? {}).filter((value) => typeof value !== "object");
  const firstText = /^\{"[^"]*": "((?:[^"\\]|\\.)*)/.exec(argumentsJson)?.[1];
  return visible((parsed ? values.join(" · ") : (firstText ?? "")).slice(0, GIST_CHARACTERS));
}

const NOTE = /^(\S+) (\{.*?[}…]) -> (?:waits for approval$|([A-Z_]+): ?(.*))/s;

/** The calls of which the room has notes. One that waited has a second note, with its end. */
function callsOf(notes: ChatMessage[]): (Call & { key: string })[] {
  const calls: (Call & { key: string })[] = [];
  for (const { id: key, text, author } of notes) {
    const match = NOTE.exec(text);
    if (!match) {
      calls.push({ key, name: author, argumentsJson: "", state: "", output: text });
      continue;
    }
    const [, name = "", argumentsJson = "", state = "AWAITING_APPROVAL", output = ""] = match;
    const waited = calls.findIndex(
      (old) =>
        old.state === "AWAITING_APPROVAL" &&
        old.name === name &&
        old.argumentsJson === argumentsJson,
    );
    calls[waited < 0 ? calls.length : waited] = { key, name, argumentsJson, state, output };
  }
  return calls;
}

export function ToolNotes({ notes }: { notes: ChatMessage[] }) {
  const calls = callsOf(notes);
  const list = calls.map((call) => (
    <div key={call.key} className="chat-part">
      {call.state ? <ToolCall call={call} /> : <OtherNote call={call} />}
    </div>
  ));
  if (calls.length <= MOST_UNGROUPED) return list;
  const summary = (
    <>
      <Wrench aria-hidden className="chat-mark tone-neutral" />
      <span className="number">
        {t(plural(calls.length, "tool call"), `도구 호출 ${calls.length}회`)}
      </span>
      <span className="grow truncate muted mono">
        {[...new Set(calls.map((call) => call.name))].join(", ")}
      </span>
    </>
  );
  return (
    <Fold className="chat-tool" summary={summary}>
      {list}
    </Fold>
  );
}

/** A note in some other form, as an import or another client may leave. */
function OtherNote({ call }: { call: Call }) {
  const summary = (
    <>
      <Wrench aria-hidden className="chat-mark tone-neutral" />
      <span className="chat-tool-name truncate">{call.name}</span>
      <span className="grow truncate muted">{call.output.slice(0, GIST_CHARACTERS)}</span>
    </>
  );
  return (
    <Fold className="chat-tool" summary={summary}>
      <Code>{call.output}</Code>
    </Fold>
  );
}
