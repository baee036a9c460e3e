import { type Turn, Turn_State } from "hivecorp-client/agent";
import type { ChatMessage } from "hivecorp-client/memory";
import { ChartNoAxesGantt, CircleStop, LoaderCircle, Play, RotateCw } from "lucide-react";
import { memo } from "react";
import { call, rpc } from "@/api/calls";
import { useAction } from "@/api/queries";
import { here, navigate } from "@/lib/address";
import { formatSeconds, formatUsage, sentence, totalTokens } from "@/lib/format";
import { plural, t } from "@/lib/language";
import { PendingApproval } from "@/parts/PendingApproval";
import { Badge } from "@/ui/Badge";
import { Button } from "@/ui/Button";
import { CopyButton } from "@/ui/Code";
import { Markdown } from "@/ui/Markdown";
import { Failure, Notice } from "@/ui/states";
import { toast } from "@/ui/toasts";
import { isFinal } from "./entries";
import { noteTurn } from "./history";
import { failureTitle, turnStateLabel } from "./labels";
import { Post } from "./Message";
import { Parts, Remark } from "./Parts";
import { Rating } from "./Rating";
import type { Letter } from "./sending";
import { ToolNotes } from "./ToolCall";
import type { Trace } from "./trace";

interface AnswerProps {
  turn: Turn;
  /** The room's notes of its tool calls, which stand in for events that weren't watched. */
  notes: ChatMessage[];
  trace: Trace | undefined;
  /** Whether it is the turn that the composer can stop. */
  isActive: boolean;
  send(letter: Letter): void;
}

/** All that an agent did about one message. The others aren't drawn again while one streams. */
export const Answer = memo(AnswerPost, (old, now) => {
  const fields = ["turn", "trace", "isActive", "send"] as const;
  return old.notes.length === now.notes.length && fields.every((name) => old[name] === now[name]);
});

function AnswerPost({ turn, notes, trace, isActive, send }: AnswerProps) {
  const isLive = trace && !trace.error && !trace.expired;
  const isAtWork = turn.state === Turn_State.RUNNING || turn.state === Turn_State.QUEUED;
  // Stopping needs the role of every agent at work, and an approval is hidden for the lack of one.
  const mayStop = !isFinal(turn) && turn.pendingApprovals.every((approval) => approval.toolName);
  const badges = (
    <>
      {turn.repositoryId && <Badge>{turn.repositoryId}</Badge>}
      {turn.state === Turn_State.CANCELLED && <TurnBadge turn={turn} />}
    </>
  );
  return (
    <Post
      author={turn.agentId}
      isAgent
      time={turn.endTime ?? turn.createTime}
      badges={badges}
      busy={isAtWork}
    >
      {isLive ? (
        <Parts trace={trace} />
      ) : (
        <>
          <ToolNotes notes={notes} />
          {turn.reply && <Markdown>{turn.reply}</Markdown>}
          {turn.notices.map((notice) => (
            <Remark key={notice.reason}>{sentence(notice.message)}</Remark>
          ))}
        </>
      )}
      {turn.pendingApprovals.map((approval) => (
        <PendingApproval key={approval.executionId} turnId={turn.id} approval={approval} />
      ))}
      {turn.state === Turn_State.FAILED && (
        <Notice tone="bad" title={failureTitle(turn)} action={<Again turn={turn} send={send} />}>
          <p className="text">{sentence(turn.error?.message ?? "")}</p>
        </Notice>
      )}
      <div className="chat-actions">
        {isAtWork && <Progress turn={turn} trace={trace} isActive={isActive} />}
        <Button
          small
          variant="ghost"
          icon={ChartNoAxesGantt}
          onClick={() => navigate(here({ turn: turn.id }))}
        >
          {t("Timeline", "타임라인")}
        </Button>
        {mayStop && !isActive && <StopButton turn={turn} variant="ghost" />}
        {turn.state === Turn_State.CANCELLED && <Again turn={turn} send={send} variant="ghost" />}
        {turn.reply && <CopyButton text={turn.reply} />}
        {turn.state === Turn_State.COMPLETED && <Rating turn={turn} />}
        {isFinal(turn) && totalTokens(turn.usage) > 0 && (
          <span className="chat-spent muted small number">
            {formatSeconds(turn.timings?.totalSeconds ?? 0)} · {formatUsage(turn.usage)}
          </span>
        )}
      </div>
    </Post>
  );
}

export function TurnBadge({ turn }: { turn: Turn }) {
  const [text, tone] = turnStateLabel(turn.state);
  return <Badge tone={tone}>{text}</Badge>;
}

function Progress({ turn, trace, isActive }: Pick<AnswerProps, "turn" | "trace" | "isActive">) {
  const last = trace?.parts.at(-1);
  let text = t("Thinking…", "생각하는 중…");
  if (turn.state === Turn_State.QUEUED && !isActive) {
    text = t("Queued behind the turn under way", "진행 중인 턴이 끝나기를 기다리는 중");
  } else if (turn.state === Turn_State.QUEUED && !last && trace?.turnsAhead) {
    const ahead = trace.turnsAhead;
    text = t(`Queued behind ${plural(ahead, "turn")}`, `앞선 턴 ${ahead}개를 기다리는 중`);
  } else if (!last) text = t("Recalling…", "기억을 찾는 중…");
  else if (last.kind === "step" && !last.end) text = t("Writing…", "쓰는 중…");
  else if (!last.end || last.depth) text = t("Working…", "작업하는 중…");
  return (
    <span className="chat-progress muted small">
      <LoaderCircle aria-hidden className="spin" />
      {text}
    </span>
  );
}

export function StopButton({ turn, variant }: { turn: Turn; variant?: "ghost" }) {
  const stopping = useAction(async () => {
    const stopped = await call(rpc.cancelTurn, { id: turn.id });
    noteTurn(stopped);
    if (stopped.state === Turn_State.CANCELLED) toast(t("Stopped", "중지했습니다"));
  });
  return (
    <>
      <Button
        small
        variant={variant}
        icon={CircleStop}
        busy={stopping.isPending}
        onClick={() => stopping.mutate()}
      >
        {t("Stop", "중지")}
      </Button>
      {stopping.error && (
        <div className="chat-line">
          <Failure error={stopping.error} />
        </div>
      )}
    </>
  );
}

/** A turn of the board's is the board's to try again. */
function Again({
  turn,
  send,
  variant,
}: Pick<AnswerProps, "turn" | "send"> & { variant?: "ghost" }) {
  if (turn.unattended) return null;
  // At the step limit, the room has the agent's report, from which it can go on.
  const goesOn = turn.stopReason === "step_limit";
  const text = goesOn ? t("Continue", "계속해 주세요") : turn.text;
  const { agentId, repositoryId } = turn;
  return (
    <Button
      small
      variant={variant}
      icon={goesOn ? Play : RotateCw}
      onClick={() => send({ text, agentId, repositoryId })}
    >
      {goesOn ? t("Continue", "계속하기") : t("Send again", "다시 보내기")}
    </Button>
  );
}
