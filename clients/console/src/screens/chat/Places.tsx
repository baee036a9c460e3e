// The side list: the rooms, and the open room's threads.
import type { Thread } from "hivecorp-client/memory";
import { CircleDot, Hash, type LucideIcon, MessageSquareText, Plus } from "lucide-react";
import type { ReactNode } from "react";
import { useRights } from "@/api/caller";
import { rpc } from "@/api/calls";
import { usePages } from "@/api/queries";
import { here, Link, navigate, to } from "@/lib/address";
import { t } from "@/lib/language";
import { IconButton } from "@/ui/Button";
import { Loaded, More } from "@/ui/states";
import { Time } from "@/ui/Time";
import type { Place } from "./history";
import { isTaskThread } from "./labels";

const POLLED = { everyMs: 10_000 };

export function Places({ place }: { place: Place }) {
  const rights = useRights();
  const mayAddRoom = rights.admin || rights.caller.rooms.some((room) => room.includes("*"));
  return (
    <nav className="chat-places" aria-label={t("Rooms and threads", "대화방과 스레드")}>
      <div className="page-header">
        {/* Beside a conversation, the page's heading is that one's. */}
        <p className="page-title wide-only">{t("Chat", "대화")}</p>
        <h1 className="narrow-only">{t("Chat", "대화")}</h1>
      </div>
      <Group title={t("Rooms", "대화방")} add={mayAddRoom && ["room", t("New room", "새 대화방")]}>
        <Rooms place={place} />
      </Group>
      {rights.mayEnter(place.roomId) && (
        <Group
          title={t(`Threads in #${place.roomId}`, `#${place.roomId}의 스레드`)}
          add={["thread", t("New thread", "새 스레드")]}
        >
          <Threads place={place} />
        </Group>
      )}
    </nav>
  );
}

interface GroupProps {
  title: string;
  add: false | [what: string, label: string];
  children: ReactNode;
}

function Group({ title, add, children }: GroupProps) {
  return (
    <section className="chat-group">
      <div className="chat-group-header">
        <h2 className="truncate grow">{title}</h2>
        {add && (
          <IconButton
            small
            icon={Plus}
            label={add[1]}
            onClick={() => navigate(here({ add: add[0] }))}
          />
        )}
      </div>
      <div className="chat-group-items">{children}</div>
    </section>
  );
}

function Rooms({ place }: { place: Place }) {
  const rights = useRights();
  const rooms = usePages(rpc.listRooms, {}, (page) => page.rooms, POLLED);
  // A room exists from its first message on, and can be entered before that.
  const named = rights.caller.rooms.filter((pattern) => !pattern.includes("*"));
  const open = rights.mayEnter(place.roomId) ? [place.roomId] : [];
  return (
    <Loaded from={rooms}>
      {(listed) => {
        const times = new Map(listed.map((room) => [room.id, room.updateTime]));
        const others = [...open, ...named].filter((id) => !times.has(id));
        return (
          <>
            {[...new Set([...others, ...times.keys()])].map((id) => (
              <Item
                key={id}
                href={to.chat(id)}
                icon={Hash}
                name={id}
                current={id === place.roomId && (place.threadId ? "location" : "page")}
                time={<Time at={times.get(id)} />}
              />
            ))}
            <More of={rooms} />
          </>
        );
      }}
    </Loaded>
  );
}

function Threads({ place: { roomId, threadId } }: { place: Place }) {
  const threads = usePages(rpc.listThreads, { roomId }, (page) => page.threads, POLLED);
  const item = ({ id, excerpt = "", updateTime }: Partial<Thread> & { id: string }) => (
    <Item
      key={id}
      href={to.chat(roomId, id)}
      icon={isTaskThread(id) ? CircleDot : MessageSquareText}
      // A task's thread begins with "Task: " and its title.
      name={(isTaskThread(id) && excerpt.replace(/^Task: /, "").split("\n")[0]) || id}
      current={id === threadId && "page"}
      time={<Time at={updateTime} />}
    />
  );
  return (
    <Loaded from={threads}>
      {(listed) => (
        <>
          {threadId && !listed.some(({ id }) => id === threadId) && item({ id: threadId })}
          {listed.map(item)}
          {!listed.length && !threadId && (
            <p className="chat-group-hint muted small">
              {t(
                "None yet. Start one to keep a topic apart; it shares the room's memories.",
                "아직 없습니다. 주제를 따로 다루려면 스레드를 만들어 보세요. 대화방의 기억은 함께 씁니다.",
              )}
            </p>
          )}
          <More of={threads} />
        </>
      )}
    </Loaded>
  );
}

interface ItemProps {
  href: string;
  icon: LucideIcon;
  name: string;
  current: false | "page" | "location";
  time: ReactNode;
}

function Item({ href, icon: Icon, name, current, time }: ItemProps) {
  return (
    <Link className="chat-place" href={href} aria-current={current} title={name} data-item>
      <Icon aria-hidden />
      <span className="truncate grow">{name}</span>
      <span aria-hidden className="chat-place-time">
        {time}
      </span>
    </Link>
  );
}
