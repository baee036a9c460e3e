import { type Turn, Turn_State } from "hivecorp-client/agent";
import { ArrowDown, ChevronLeft, Lock, MessageSquarePlus, SquareKanban } from "lucide-react";
import { useCallback, useLayoutEffect, useMemo, useRef, useState } from "react";
import { useRights } from "@/api/caller";
import { rpc } from "@/api/calls";
import { useRpc } from "@/api/queries";
import { here, Link, navigate, to, useParameters } from "@/lib/address";
import { useShortcut } from "@/lib/keys";
import { t } from "@/lib/language";
import { Button, IconButton, LinkButton } from "@/ui/Button";
import { Empty } from "@/ui/states";
import { Composer } from "./Composer";
import { isFinal } from "./entries";
import { type Place, useHistory } from "./history";
import { Log } from "./Log";
import { isTaskThread } from "./labels";
import { RatingDialog } from "./Rating";
import { useScrolling } from "./scroll";
import { type Letter, useOutbox } from "./sending";
import type { Trace } from "./trace";
import { useWatch } from "./watch";

export function Conversation({ place }: { place: Place }) {
  const mayEnter = useRights().mayEnter(place.roomId);
  return (
    <div className="chat-conversation">
      <Header place={place} mayEnter={mayEnter} />
      {mayEnter ? (
        <Thread place={place} />
      ) : (
        <Empty
          icon={Lock}
          title={t(
            "Your token doesn't open this room",
            "이 토큰으로는 들어갈 수 없는 대화방입니다",
          )}
        >
          {t(
            "Choose another room, or ask an admin for a token that has this one.",
            "다른 대화방을 고르거나, 관리자에게 이 대화방이 포함된 토큰을 요청해 주세요.",
          )}
        </Empty>
      )}
    </div>
  );
}

function Header({ place: { roomId, threadId }, mayEnter }: { place: Place; mayEnter: boolean }) {
  const enabled = mayEnter && isTaskThread(threadId);
  const task = useRpc(rpc.getTask, { id: threadId }, { enabled }).data;
  const addThread = () => navigate(here({ add: "thread" }));
  useShortcut(mayEnter ? "c" : undefined, addThread);
  return (
    <div className="page-header chat-header">
      <IconButton
        className="narrow-only"
        icon={ChevronLeft}
        label={t("Rooms and threads", "대화방과 스레드")}
        onClick={() => navigate(here({ list: "1" }))}
      />
      <h1 className="chat-title">
        {threadId ? (
          <>
            <Link className="truncate muted" href={to.chat(roomId)}>
              #{roomId}
            </Link>
            <span className="muted">/</span>
            <span className="truncate">{task?.title ?? threadId}</span>
          </>
        ) : (
          <span className="truncate">#{roomId}</span>
        )}
      </h1>
      {task && (
        <LinkButton small icon={SquareKanban} href={to.task(task.roomId, task.id)}>
          {t("Open the task", "작업 열기")}
        </LinkButton>
      )}
      {mayEnter && !task && (
        <Button small icon={MessageSquarePlus} onClick={addThread} aria-keyshortcuts="c">
          {t("Start a thread", "스레드 시작")}
        </Button>
      )}
    </div>
  );
}

function Thread({ place }: { place: Place }) {
  const { rate } = useParameters();
  const history = useHistory(place);
  const outbox = useOutbox(place);
  const scrolling = useScrolling();
  const [traces, setTraces] = useState<ReadonlyMap<string, Trace>>(new Map());
  const listed = history.turns.data;
  // A stream knows of a turn's end before the list does. An isolated turn is no part of the chat.
  const turns = useMemo(
    () =>
      listed
        ?.filter((turn) => !turn.isolation)
        .map((turn) => (isFinal(turn) ? turn : (traces.get(turn.id)?.finished ?? turn))),
    [listed, traces],
  );
  const watched = turnToWatch(turns ?? [], traces)?.id;
  useWatch(watched, traces.get(watched ?? ""), (id, trace) =>
    setTraces((known) => new Map(known).set(id, trace)),
  );
  const active = turnAtWork(turns ?? []);
  const send = useStable((letter: Letter) => {
    outbox.send(letter);
    scrolling.toEnd();
  });

  return (
    <>
      <div className="chat-history">
        <div
          ref={scrolling.ref}
          className="chat-log"
          role="log"
          aria-label={t("Messages", "메시지 기록")}
          // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
          tabIndex={0}
        >
          <div className="chat-entries">
            <Log
              place={place}
              history={history}
              turns={turns}
              traces={traces}
              active={active}
              unanswered={outbox.unanswered}
              send={send}
            />
          </div>
        </div>
        {!scrolling.isAtEnd && (
          <Button small className="chat-to-end" icon={ArrowDown} onClick={scrolling.toEnd}>
            {t("Latest", "최신으로")}
          </Button>
        )}
      </div>
      <Composer place={place} outbox={{ ...outbox, send }} turns={turns ?? []} active={active} />
      {rate && <RatingDialog key={rate} turnId={rate} />}
    </>
  );
}

/** A function that stays the same, and calls the latest one given. */
function useStable<Argument>(latest: (argument: Argument) => void): typeof latest {
  const kept = useRef(latest);
  useLayoutEffect(() => {
    kept.current = latest;
  });
  return useCallback((argument) => kept.current(argument), []);
}

/** A thread runs one turn at a time, in order. */
function turnAtWork(turns: Turn[]): Turn | undefined {
  const inState = (state: Turn_State) => turns.find((turn) => turn.state === state);
  return inState(Turn_State.RUNNING) ?? inState(Turn_State.QUEUED);
}

/** One stream serves the thread. A turn that ended while it served another is caught up first. */
function turnToWatch(turns: Turn[], traces: ReadonlyMap<string, Trace>): Turn | undefined {
  const open = turns.filter((turn) => {
    const trace = traces.get(turn.id);
    return trace ? !(trace.finished || trace.error) : !isFinal(turn);
  });
  return open.find(isFinal) ?? turnAtWork(open) ?? open.at(-1);
}
