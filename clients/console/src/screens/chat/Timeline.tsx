// The drawer that tells how an answer came about.
import { type Turn, Turn_State } from "hivecorp-client/agent";
import { useEffect, useState } from "react";
import { rpc } from "@/api/calls";
import { usePages, useRpc } from "@/api/queries";
import { here, Link, setParameters, to } from "@/lib/address";
import {
  formatDollars,
  formatNumber,
  formatSeconds,
  formatTime,
  formatUsage,
  milliseconds,
  sentence,
  totalTokens,
} from "@/lib/format";
import { t } from "@/lib/language";
import { Avatar } from "@/ui/Badge";
import { Code } from "@/ui/Code";
import { Drawer } from "@/ui/Dialog";
import { Markdown } from "@/ui/Markdown";
import { Facts, Section } from "@/ui/Page";
import { Failure, Loaded, Loading, More, Notice } from "@/ui/states";
import { TurnBadge } from "./Answer";
import { isFinal } from "./entries";
import { failureTitle, isTaskThread } from "./labels";
import { Remark } from "./Parts";
import { GivenRating } from "./Rating";
import { Group, Recalled } from "./Recalled";
import { Fold } from "./ToolCall";
import type { Trace } from "./trace";
import { TokensByKind, Waterfall } from "./Waterfall";
import { useWatch } from "./watch";

const POLL_MS = 2_000;
const TICK_MS = 500;

export function Timeline({ turnId }: { turnId: string }) {
  const [trace, setTrace] = useState<Trace>();
  const everyMs = trace?.finished || trace?.error ? undefined : POLL_MS;
  const read = useRpc(rpc.getTurn, { id: turnId }, { everyMs });
  const isOpen = read.data && !trace?.finished && !trace?.error;
  useWatch(isOpen ? turnId : undefined, trace, (_, next) => setTrace(next));
  const retry = () => setTrace(trace && { ...trace, error: undefined });
  return (
    <Drawer title={t("Timeline", "타임라인")} onClose={() => setParameters({ turn: undefined })}>
      <Loaded from={read}>
        {(turn) => (
          <Details turn={isFinal(turn) ? turn : (trace?.finished ?? turn)} {...{ trace, retry }} />
        )}
      </Loaded>
    </Drawer>
  );
}

/** When the turn ended or, until it does, the present. */
function useEnd(turn: Turn): number {
  const [now, setNow] = useState(Date.now);
  const runs = !isFinal(turn);
  useEffect(() => {
    if (!runs) return;
    const timer = setInterval(() => setNow(Date.now()), TICK_MS);
    return () => clearInterval(timer);
  }, [runs]);
  return Math.max(milliseconds(turn.createTime), runs ? now : milliseconds(turn.endTime));
}

function Details({ turn, trace, retry }: { turn: Turn; trace: Trace | undefined; retry(): void }) {
  const end = useEnd(turn);
  const recall = trace?.parts.find((part) => part.kind === "recall" && !part.depth);
  return (
    <>
      <div className="stack tight">
        <div className="cluster">
          <Avatar name={turn.agentId} agent small />
          <span className="strong text">{turn.agentId}</span>
          <TurnBadge turn={turn} />
          <span className="grow" />
          <span className="muted small">{turn.createTime && formatTime(turn.createTime)}</span>
        </div>
        <p className="clamp">
          <span className="muted">{turn.author}:</span> {(turn.subject || turn.text).slice(0, 500)}
        </p>
      </div>
      {turn.isolation && (
        <Notice>
          {t(
            "This turn was kept apart, as those of trials and retrospectives are. It left nothing in the chat or in memory.",
            "시험 실행이나 회고처럼 따로 격리된 턴입니다. 대화와 기억에 아무것도 남기지 않습니다.",
          )}
        </Notice>
      )}
      {turn.state === Turn_State.FAILED && (
        <Notice tone="bad" title={failureTitle(turn)}>
          <p className="text">{sentence(turn.error?.message ?? "")}</p>
        </Notice>
      )}
      {turn.notices.map((notice) => (
        <Remark key={notice.reason}>{sentence(notice.message)}</Remark>
      ))}
      <Figures turn={turn} seconds={(end - milliseconds(turn.createTime)) / 1000} />
      <Section level={3} title={t("Where the time went", "소요 시간")}>
        {trace ? <Waterfall turn={turn} trace={trace} end={end} /> : <Loading />}
        <Failure error={trace?.error} retry={retry} />
      </Section>
      {(recall || trace?.expired) && (
        <Section level={3} title={t("What was recalled, and why", "떠올린 내용과 이유")}>
          {recall?.kind === "recall" ? <Recalled recall={recall.recall} /> : <Kept turn={turn} />}
        </Section>
      )}
      {turn.toolNames.includes("delegate") && <Delegated turn={turn} />}
      <About turn={turn} />
    </>
  );
}

function Figures({ turn: { usage, steps }, seconds }: { turn: Turn; seconds: number }) {
  const unpriced = totalTokens(usage) ? t("Unknown", "알 수 없음") : formatDollars(0);
  const figures = [
    [t("Time", "시간"), formatSeconds(seconds)],
    [t("Cost", "비용"), usage?.costUsd === undefined ? unpriced : formatDollars(usage.costUsd)],
    [t("Tokens", "토큰"), formatNumber(totalTokens(usage))],
    [t("Model calls", "모델 호출"), formatNumber(steps)],
  ];
  return (
    <div className="chat-figures">
      <dl>
        {figures.map(([name, value]) => (
          <div key={name}>
            <dt className="muted small">{name}</dt>
            <dd className="number">{value}</dd>
          </div>
        ))}
      </dl>
      {usage && totalTokens(usage) > 0 && <TokensByKind usage={usage} />}
    </div>
  );
}

/** What a turn's own record says of its prompt, once its events are gone. */
function Kept({ turn: { memoryIds, knowledgeIds, toolNames } }: { turn: Turn }) {
  const row = (href: (id: string) => string) => (id: string) => (
    <li key={id}>
      <Link className="mono text" href={href(id)}>
        {id}
      </Link>
    </li>
  );
  const standing = memoryIds.filter((id) => !knowledgeIds.includes(id));
  return (
    <div className="stack">
      {!memoryIds.length && (
        <p className="muted">
          {t("No memory was in its prompt.", "프롬프트에 기억이 없었습니다.")}
        </p>
      )}
      <Group
        title={t("Found by search", "검색으로 찾은 기억")}
        rows={knowledgeIds.map(row(to.memory))}
      />
      <Group title={t("Standing memories", "상시 기억")} rows={standing.map(row(to.memory))} />
      <Group title={t("Tools that it called", "호출한 도구")} rows={toolNames.map(row(to.tool))} />
    </div>
  );
}

function Delegated({ turn }: { turn: Turn }) {
  const everyMs = isFinal(turn) ? undefined : POLL_MS;
  const children = usePages(rpc.listTurns, { parentTurnId: turn.id }, (page) => page.turns, {
    everyMs,
  });
  if (children.data?.length === 0) return null;
  const row = (child: Turn) => (
    <li key={child.id}>
      <div className="grow">
        <Link className="clamp" href={here({ turn: child.id })}>
          <span className="strong">{child.agentId}</span>: {child.text.slice(0, 500)}
        </Link>
        <p className="muted small">{formatUsage(child.usage)}</p>
      </div>
      <TurnBadge turn={child} />
    </li>
  );
  return (
    <Section level={3} title={t("Delegated turns", "위임한 턴")}>
      <Loaded from={children}>
        {(turns) => (
          <div className="chat-recalled">
            <ol>{turns.toReversed().map(row)}</ol>
            <More of={children} />
          </div>
        )}
      </Loaded>
    </Section>
  );
}

function About({ turn }: { turn: Turn }) {
  const { roomId, parentTurnId, rating } = turn;
  const threadId = turn.isolation ? "" : turn.threadId;
  const isOfTask = isTaskThread(threadId);
  const place = (
    <Link href={to.chat(roomId, threadId)}>
      #{roomId}
      {threadId && !isOfTask && ` / ${threadId}`}
    </Link>
  );
  const task = <Link href={to.task(roomId, threadId)}>{t("Open the task", "작업 열기")}</Link>;
  const parent = <Link href={here({ turn: parentTurnId })}>{turn.author}</Link>;
  const rated = rating && (
    <>
      <GivenRating rating={rating} />
      <p className="text">{rating.comment}</p>
    </>
  );
  const id = (text: string) => text && <code>{text}</code>;
  const fold = (name: string) => <span className="grow">{name}</span>;
  return (
    <Section level={3} title={t("Details", "세부 정보")}>
      <Facts
        facts={[
          [t("Model", "모델"), turn.model],
          [t("Room", "대화방"), place],
          [t("Task", "작업"), isOfTask && task],
          [t("Delegated by", "위임한 에이전트"), parentTurnId && parent],
          [t("Repository", "저장소"), turn.repositoryId],
          [t("Started by", "시작한 사람"), turn.principal],
          [t("Rating", "평가"), rated],
          [t("Turn id", "턴 ID"), id(turn.id)],
          [t("Trace id", "트레이스 ID"), id(turn.traceId)],
        ]}
      />
      <div className="chat-body">
        <Fold className="chat-tool" summary={fold(t("The whole message", "메시지 전문"))}>
          <Code>{turn.text}</Code>
        </Fold>
        {turn.reply && (
          <Fold className="chat-tool" summary={fold(t("The reply", "답변"))}>
            <Markdown>{turn.reply}</Markdown>
          </Fold>
        )}
      </div>
    </Section>
  );
}
