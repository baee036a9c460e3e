import { MessagesSquare } from "lucide-react";
import { useEffect } from "react";
import { type Rights, useRights } from "@/api/caller";
import { rpc } from "@/api/calls";
import { useRpc } from "@/api/queries";
import { setParameters, useParameters } from "@/lib/address";
import { owner } from "@/lib/draft";
import { milliseconds } from "@/lib/format";
import { t } from "@/lib/language";
import { remembered } from "@/lib/store";
import { Page } from "@/ui/Page";
import { Empty, Loaded, Loading } from "@/ui/states";
import { Conversation } from "./Conversation";
import { NewRoom, NewThread } from "./NewPlace";
import { Places } from "./Places";
import { Timeline } from "./Timeline";
import "./chat.css";

const FIRST_ROOM = "general";

/** The person and their room, since several people may use one browser. */
const lastUsed = remembered("chat");

export function Chat() {
  const { room, thread = "", turn, list, add } = useParameters();
  const rights = useRights();
  const mayEnter = !!room && rights.mayEnter(room);
  useEffect(() => {
    if (mayEnter) lastUsed.set(owner.get() + room);
  }, [mayEnter, room]);
  if (!room) return <FirstRoom />;

  const place = { roomId: room, threadId: thread };
  return (
    <div className="page-body fill chat" data-listing={!!list}>
      <Places place={place} />
      <Conversation key={JSON.stringify(place)} place={place} />
      {turn && <Timeline key={turn} turnId={turn} />}
      {add === "room" && <NewRoom />}
      {add === "thread" && mayEnter && <NewThread roomId={room} />}
    </div>
  );
}

/** Leads to the room that was used last, or the latest active, or one to begin in. */
function FirstRoom() {
  const rights = useRights();
  const person = owner.get();
  const last = lastUsed.get().startsWith(person) ? lastUsed.get().slice(person.length) : "";
  const used = last && rights.mayEnter(last) ? last : undefined;
  const listed = useRpc(rpc.listRooms, { pageSize: 1000 }, { enabled: !used });
  const [latest] = (listed.data?.rooms ?? []).toSorted(
    (one, other) => milliseconds(other.updateTime) - milliseconds(one.updateTime),
  );
  const room = used ?? latest?.id ?? (listed.data && roomToBeginIn(rights));
  useEffect(() => {
    if (room) setParameters({ room });
  }, [room]);
  if (room) return <Loading />;
  return (
    <Page title={t("Chat", "대화")}>
      <Loaded from={listed}>
        {() => (
          <Empty
            icon={MessagesSquare}
            title={t("Your token opens no room", "이 토큰으로 들어갈 수 있는 대화방이 없습니다")}
          >
            {t(
              "Ask an admin for a token that names the rooms you need.",
              "필요한 대화방이 포함된 토큰을 관리자에게 요청해 주세요.",
            )}
          </Empty>
        )}
      </Loaded>
    </Page>
  );
}

function roomToBeginIn(rights: Rights): string | undefined {
  if (rights.mayEnter(FIRST_ROOM)) return FIRST_ROOM;
  const { rooms } = rights.caller;
  return rooms.find((room) => !room.includes("*")) ?? rooms[0]?.replaceAll("*", FIRST_ROOM);
}
