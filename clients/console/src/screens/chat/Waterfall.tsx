// A turn's parts as bars on one axis of time.
import { type Turn, Turn_State, type Usage } from "hivecorp-client/agent";
import type { ReactNode } from "react";
import { formatNumber, formatSeconds, formatUsage, milliseconds, sentence } from "@/lib/format";
import { t } from "@/lib/language";
import { executionStateLabel } from "@/parts/labels";
import type { Tone } from "@/ui/Badge";
import { Markdown } from "@/ui/Markdown";
import { hiddenWork } from "./Parts";
import { Recalled } from "./Recalled";
import { CallDetails, Fold, gistOf, stateOf } from "./ToolCall";
import type { Part, Trace } from "./trace";

interface Look {
  name: string;
  note?: string;
  tone: Tone;
  details?: ReactNode;
}

interface Span extends Look {
  key: string;
  start: number;
  end?: number;
  depth?: number;
}

export function Waterfall({ turn, trace, end }: { turn: Turn; trace: Trace; end: number }) {
  const start = milliseconds(turn.createTime);
  // The browser's clock may be behind the service's.
  const last = Math.max(end, trace.time);
  const total = Math.max(1, last - start);
  const spans = trace.expired ? totalsOf(turn, start) : spansOf(turn, trace, start);
  return (
    <>
      {trace.expired && (
        <p className="muted">
          {t(
            "This turn's events have expired. These are its totals, not its steps in order.",
            "이 턴의 이벤트는 보존 기간이 지났습니다. 단계별 순서 대신 합계를 보여 줍니다.",
          )}
        </p>
      )}
      <div className="chat-waterfall">
        <div aria-hidden className="chat-span chat-axis muted small">
          <span className="chat-track">
            <span>0</span>
            <span className="wide-only">{formatSeconds(total / 2000)}</span>
            <span>{formatSeconds(total / 1000)}</span>
          </span>
        </div>
        <ol>
          {spans.map((span) => (
            <li key={span.key}>
              <Row
                span={span}
                from={span.start - start}
                to={(span.end ?? last) - start}
                of={total}
              />
            </li>
          ))}
        </ol>
      </div>
    </>
  );
}

function Row({ span, from, to, of }: { span: Span; from: number; to: number; of: number }) {
  const percent = (time: number) => `${Math.min(100, Math.max(0, (time / of) * 100))}%`;
  const length = Math.max(0, to - from);
  const line = (
    <>
      <span className="truncate" style={{ paddingLeft: (span.depth ?? 0) * 12 }}>
        {span.name} {span.note && <span className="muted">· {span.note}</span>}
      </span>
      <span aria-hidden className={`chat-track tone-${span.tone}`}>
        <i data-open={!span.end} style={{ marginLeft: percent(from), width: percent(length) }} />
      </span>
      <span className="muted small number">{formatSeconds(length / 1000)}</span>
    </>
  );
  if (!span.details) return <div className="chat-span">{line}</div>;
  return (
    <Fold className="chat-span-fold" summary={line}>
      {span.details}
    </Fold>
  );
}

function spansOf(turn: Turn, { parts }: Trace, start: number): Span[] {
  const spans = parts
    // A delegated turn has the bar of the call that started it.
    .filter((part) => part.kind !== "delegated")
    .map((part) => ({ ...lookOf(part), ...part, key: String(part.key) }))
    .sort((one, other) => one.start - other.start);
  if (turn.parentTurnId) return spans;
  const queued = start + (turn.timings?.queueSeconds ?? 0) * 1000;
  const waits = turn.state === Turn_State.QUEUED && !parts.length;
  const end = waits ? undefined : Math.min(queued, spans[0]?.start ?? queued);
  return [{ key: "queue", name: t("Queue", "대기열"), tone: "neutral", start, end }, ...spans];
}

function lookOf(part: Part): Look {
  const of = (name: string) => (part.agentId ? `${part.agentId}: ${name}` : name);
  const text = (words: string) => <p className="text">{words}</p>;
  switch (part.kind) {
    case "recall": {
      const size = formatNumber(part.recall.estimatedTokens);
      return {
        name: of(t("Recall", "기억 검색")),
        note: t(`${size} tokens`, `${size} 토큰`),
        tone: "violet",
        details: part.depth > 0 && <Recalled recall={part.recall} />,
      };
    }
    case "step": {
      const name = of(t(`Model call ${part.number}`, `모델 호출 ${part.number}`));
      if (part.dropped) {
        const details = text(sentence(part.dropped));
        return { name, note: t("dropped", "버려짐"), tone: "bad", details };
      }
      const details = (
        <>
          {part.usage && <TokensByKind usage={part.usage} />}
          {part.text.trim() && <Markdown>{part.text}</Markdown>}
        </>
      );
      return { name, note: part.usage && formatUsage(part.usage), tone: "info", details };
    }
    case "tool": {
      const { call } = part;
      const [label, tone] = executionStateLabel(stateOf(call));
      const note = call.state === "SUCCEEDED" ? gistOf(call) : label;
      return { name: of(call.name), note, tone, details: <CallDetails call={call} /> };
    }
    case "wait":
      return { name: t("Waiting for approval", "승인 대기"), tone: "waiting" };
    case "notice": {
      const { message } = part.notice;
      const details = text(sentence(message));
      return { name: of(t("Notice", "알림")), note: message, tone: "waiting", details };
    }
    case "steered": {
      const name = of(t(`Message from ${part.author}`, `${part.author}의 메시지`));
      return { name, note: part.text, tone: "neutral", details: text(part.text) };
    }
    default: {
      const details = text(hiddenWork(part.agentId));
      return { name: part.agentId, note: t("not shown", "볼 수 없음"), tone: "neutral", details };
    }
  }
}

function totalsOf({ timings }: Turn, from: number): Span[] {
  const totals: [string, Tone, number | undefined][] = [
    [t("Queue", "대기열"), "neutral", timings?.queueSeconds],
    [t("Recall", "기억 검색"), "violet", timings?.contextSeconds],
    [t("Model", "모델"), "info", timings?.modelSeconds],
    [t("Waiting for approval", "승인 대기"), "waiting", timings?.approvalSeconds],
    [t("Tools", "도구"), "good", timings?.toolSeconds],
  ];
  const spans: Span[] = [];
  for (const [name, tone, seconds] of totals) {
    const start = spans.at(-1)?.end ?? from;
    if (seconds) spans.push({ key: name, name, tone, start, end: start + seconds * 1000 });
  }
  return spans;
}

export function TokensByKind({ usage }: { usage: Usage }) {
  const kinds: [string, bigint][] = [
    [t("Input", "입력"), usage.inputTokens],
    [t("Output", "출력"), usage.outputTokens],
    [t("From cache", "캐시 읽기"), usage.cacheReadInputTokens],
    [t("To cache", "캐시 쓰기"), usage.cacheCreationInputTokens],
  ];
  return (
    <p className="chat-kinds small">
      {kinds.map(([name, count]) => (
        <span key={name} className="number">
          <span className="muted">{name}</span> {formatNumber(count)}
        </span>
      ))}
    </p>
  );
}
