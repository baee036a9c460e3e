import type { Turn } from "hivecorp-client/agent";
import { MessagesSquare } from "lucide-react";
import { Fragment } from "react";
import { language, t } from "@/lib/language";
import { Empty, Loaded, More } from "@/ui/states";
import { Answer } from "./Answer";
import { type Entry, listEntries } from "./entries";
import type { History, Place } from "./history";
import { Message, Question } from "./Message";
import { Recalled } from "./Recalled";
import type { Letter, Unanswered } from "./sending";
import { ToolNotes } from "./ToolCall";
import type { Trace } from "./trace";

interface LogProps {
  place: Place;
  history: History;
  turns: Turn[] | undefined;
  traces: ReadonlyMap<string, Trace>;
  active: Turn | undefined;
  unanswered: Unanswered | undefined;
  send(letter: Letter): void;
}

export function Log({ place, history, turns, traces, active, unanswered, send }: LogProps) {
  const { messages } = history;
  const view = (entry: Entry) => {
    switch (entry.kind) {
      case "message":
        return <Message message={entry.message} />;
      case "question":
        return <Question turn={entry.turn} />;
      case "notes":
        return (
          <div className="chat-aside">
            <ToolNotes notes={entry.notes} />
          </div>
        );
      case "answer": {
        const { turn, notes } = entry;
        const trace = traces.get(turn.id);
        return <Answer {...{ turn, notes, trace, send }} isActive={turn.id === active?.id} />;
      }
    }
  };
  const list = (entries: Entry[]) => (
    <>
      <More of={messages} label={t("Show older messages", "이전 메시지 보기")} />
      {!entries.length && !messages.hasMore && <Beginning place={place} />}
      {entries.map((entry, index) => (
        <Fragment key={entry.key}>
          {startsDay(entry, entries[index - 1]) && <p className="chat-day">{dayOf(entry.time)}</p>}
          <div data-entry>{view(entry)}</div>
        </Fragment>
      ))}
      {unanswered && <WouldGet {...unanswered} />}
    </>
  );
  // The messages wait for their turns, lest they be drawn twice, but not for turns that fail.
  const isRead = turns || history.turns.error;
  return (
    <Loaded from={{ ...messages, data: isRead ? messages.data : undefined }}>
      {(loaded) => (
        <>
          {list(
            listEntries({
              messages: loaded,
              turns: turns ?? [],
              isWhole: !messages.hasMore,
              wasWatched: (turn) => traces.has(turn.id),
            }),
          )}
          {history.turns.error && <Loaded from={history.turns}>{() => null}</Loaded>}
        </>
      )}
    </Loaded>
  );
}

function startsDay(entry: Entry, before: Entry | undefined): boolean {
  return !before || new Date(entry.time).toDateString() !== new Date(before.time).toDateString();
}

function dayOf(time: number): string {
  const [date, now] = [new Date(time), new Date()];
  if (date.toDateString() === now.toDateString()) return t("Today", "오늘");
  const year = date.getFullYear() === now.getFullYear() ? undefined : "numeric";
  now.setDate(now.getDate() - 1);
  if (date.toDateString() === now.toDateString()) return t("Yesterday", "어제");
  const style = { weekday: "long", year, month: "long", day: "numeric" } as const;
  return date.toLocaleDateString(language(), style);
}

function Beginning({ place }: { place: Place }) {
  const title = place.threadId
    ? t("This thread has no messages yet", "이 스레드에는 아직 메시지가 없습니다")
    : t("This room has no messages yet", "이 대화방에는 아직 메시지가 없습니다");
  return (
    <Empty icon={MessagesSquare} title={title}>
      {t(
        "Ask a question, or say what you want done. The agent answers with the company's memory, and with the tools that its role may run.",
        "궁금한 것을 묻거나 할 일을 맡겨 보세요. 에이전트가 회사의 기억과 역할에 허용된 도구를 써서 답합니다.",
      )}
    </Empty>
  );
}

function WouldGet({ agentId, recalled }: Unanswered) {
  const title = t(
    `Your message is stored. To answer it, ${agentId} would get:`,
    `메시지를 저장했습니다. ${agentId} 에이전트가 답한다면 다음 내용을 받습니다.`,
  );
  return (
    <section className="card stack chat-aside chat-would-get" aria-label={title}>
      <h2>{title}</h2>
      {recalled && <Recalled recall={recalled} />}
    </section>
  );
}
