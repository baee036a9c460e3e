import type { Timestamp } from "@bufbuild/protobuf/wkt";
import type { Turn } from "hivecorp-client/agent";
import { type ChatMessage, ChatMessage_Kind } from "hivecorp-client/memory";
import { EyeOff, ShieldAlert, SquareKanban } from "lucide-react";
import { memo, type ReactNode, useState } from "react";
import { rpc } from "@/api/calls";
import { useRpc } from "@/api/queries";
import { Link, to } from "@/lib/address";
import { formatTime, milliseconds } from "@/lib/format";
import { language, t } from "@/lib/language";
import { Avatar, Badge } from "@/ui/Badge";
import { Button } from "@/ui/Button";
import { Markdown } from "@/ui/Markdown";
import { Failure } from "@/ui/states";

const BOARD = "Hive board";
const FOLDED_CHARACTERS = 1500;

interface PostProps {
  author: string;
  isAgent?: boolean;
  time: Timestamp | undefined;
  badges?: ReactNode;
  busy?: boolean;
  children: ReactNode;
}

/** What one person or agent said, under their name. */
export function Post({ author, isAgent, time, badges, busy, children }: PostProps) {
  return (
    <article className="chat-post" aria-label={author} aria-busy={busy}>
      <Avatar name={author} agent={isAgent} />
      <div className="chat-byline">
        <span className="truncate strong">{author}</span>
        <Clock at={time} />
        {badges}
      </div>
      <div className="chat-body">{children}</div>
    </article>
  );
}

const Clock = memo(function Clock({ at }: { at: Timestamp | undefined }) {
  if (!at) return null;
  const date = new Date(milliseconds(at));
  return (
    <time className="muted small" dateTime={date.toISOString()} title={formatTime(at)}>
      {date.toLocaleTimeString(language(), { timeStyle: "short" })}
    </time>
  );
});

export const Message = memo(function Message({ message }: { message: ChatMessage }) {
  const { author, kind, unverified, withheld } = message;
  const isAgent = kind !== ChatMessage_Kind.USER && !unverified;
  if (isAgent && author === BOARD && !message.excerpt) return <BoardPost message={message} />;
  const badges = (
    <>
      {unverified && (
        <Badge tone="bad" icon={ShieldAlert}>
          {t("Unverified", "확인되지 않음")}
        </Badge>
      )}
      {withheld && <Badge icon={EyeOff}>{t("Kept from agents", "에이전트에게 숨김")}</Badge>}
    </>
  );
  return (
    <Post author={author} isAgent={isAgent} time={message.createTime} badges={badges}>
      <Words text={message.text} wholeId={message.excerpt ? message.id : ""} />
      {unverified && (
        <p className="muted small">
          {t(
            `Stored by ${message.principal} in an agent's name, so it may not be the agent's own.`,
            `${message.principal} 사용자가 에이전트 이름으로 저장한 메시지입니다. 에이전트가 직접 쓴 것이 아닐 수 있습니다.`,
          )}
        </p>
      )}
    </Post>
  );
});

export function Question({ turn }: { turn: Turn }) {
  return (
    <Post author={turn.author} time={turn.createTime}>
      <Words text={turn.subject || turn.text} />
    </Post>
  );
}

/** A long text is folded. With `wholeId`, it is only a part of that message. */
function Words({ text, wholeId = "" }: { text: string; wholeId?: string }) {
  const [isOpen, setOpen] = useState(false);
  const whole = useRpc(rpc.getMessage, { id: wholeId }, { enabled: isOpen && !!wholeId });
  if (text.length <= FOLDED_CHARACTERS && !wholeId) return <Markdown>{text}</Markdown>;
  const start = `${text.slice(0, FOLDED_CHARACTERS / 2).toWellFormed()}…`;
  return (
    <>
      <Markdown>{isOpen ? (whole.data?.text ?? text) : start}</Markdown>
      {isOpen && <Failure error={whole.error} retry={whole.refetch} />}
      <div>
        <Button
          small
          aria-expanded={isOpen}
          busy={whole.isFetching}
          onClick={() => setOpen(!isOpen)}
        >
          {isOpen ? t("Show less", "접기") : t("Show all", "모두 보기")}
        </Button>
      </div>
    </>
  );
}

const BOARD_ID = /\b((?:task|sprint|schedule)_[0-9a-f]{26})\b/;

/** The board's news, in which each id gives way to a link. */
function BoardPost({ message }: { message: ChatMessage }) {
  const { roomId } = message;
  const link = (id: string): [href: string, label: string] => {
    if (id.startsWith("task")) return [to.task(roomId, id), t("task", "작업")];
    if (id.startsWith("sprint")) return [to.sprint(roomId, id), t("sprint", "스프린트")];
    return [to.schedules(roomId), t("schedule", "반복 일정")];
  };
  const pieces = message.text.split(BOARD_ID).map((piece, index) => {
    if (index % 2 === 0) return piece;
    const [href, label] = link(piece);
    return (
      // biome-ignore lint/suspicious/noArrayIndexKey: the text doesn't change
      <Link key={index} href={href} title={piece}>
        {label}
      </Link>
    );
  });
  return (
    <article className="chat-news" aria-label={t("The board", "보드")}>
      <SquareKanban aria-hidden />
      <p className="text">{pieces}</p>
      <Clock at={message.createTime} />
    </article>
  );
}
