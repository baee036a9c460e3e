// A thread's messages and turns. Only the newest page is read again, and is joined to those before
// it, so a reader who has gone far back costs no more, and loses nothing from the top.
import { useMutation, useQuery } from "@tanstack/react-query";
import type { Turn } from "hivecorp-client/agent";
import type { ChatMessage } from "hivecorp-client/memory";
import { useEffect, useEffectEvent } from "react";
import { call, isTransient, rpc } from "@/api/calls";
import { type Pages, polling, queryClient } from "@/api/queries";

export interface Place {
  roomId: string;
  threadId: string;
}

const POLL_MS = 2_500;
const MESSAGES_IN_PAGE = 50;
const TURNS_IN_PAGE = 25;

interface Stretch<Item> {
  /** Oldest first. */
  items: Item[];
  olderToken: string;
}

function useStretch<Item extends { id: string }>(
  queryKey: string[],
  read: (pageToken: string) => Promise<Stretch<Item>>,
): Pages<Item> {
  const known = () => queryClient.getQueryData<Stretch<Item>>(queryKey);
  const query = useQuery({
    queryKey,
    queryFn: async () => extend(await read(""), known()),
    refetchInterval: polling(POLL_MS),
    gcTime: 10_000,
  });
  const older = useMutation({
    mutationFn: async (pageToken: string) => {
      const page = await read(pageToken);
      const now = known();
      if (now?.olderToken !== pageToken) return;
      queryClient.setQueryData(queryKey, { ...page, items: [...page.items, ...now.items] });
    },
    retry: (_, error) => isTransient(error),
  });
  const olderToken = query.data?.olderToken;
  return {
    data: query.data?.items,
    error: query.error ?? older.error,
    isFetching: older.isPending,
    refetch() {
      older.reset();
      return query.refetch();
    },
    hasMore: !!olderToken,
    loadMore: () => olderToken && older.mutate(olderToken),
  };
}

/** The newest page after what was read before it, unless there is a gap between the two. */
function extend<Item extends { id: string }>(newest: Stretch<Item>, known?: Stretch<Item>) {
  const joint = known?.items.findIndex((item) => item.id === newest.items[0]?.id) ?? -1;
  if (!known || joint < 0 || !newest.olderToken) return newest;
  return { ...known, items: [...known.items.slice(0, joint), ...newest.items] };
}

// Each key begins with its RPC's name, which is how `refresh` finds it.
const turnsKey = (place: Place) => [rpc.listTurns.name, "history", place.roomId, place.threadId];

export interface History {
  messages: Pages<ChatMessage>;
  turns: Pages<Turn>;
}

export function useHistory({ roomId, threadId }: Place): History {
  const key = [rpc.listMessages.name, "history", roomId, threadId];
  const messages = useStretch(key, async (pageToken) => {
    const request = { roomId, threadId, pageToken, newestFirst: true, pageSize: MESSAGES_IN_PAGE };
    const page = await call(rpc.listMessages, request);
    return { items: page.messages.reverse(), olderToken: page.nextPageToken };
  });
  const turns = useStretch(turnsKey({ roomId, threadId }), async (pageToken) => {
    const page = await call(rpc.listTurns, {
      roomId,
      threadId,
      pageToken,
      pageSize: TURNS_IN_PAGE,
    });
    return { items: page.turns.reverse(), olderToken: page.nextPageToken };
  });

  // The turns must reach back past the messages.
  const oldest = turns.data?.find((turn) => turn.messageId)?.messageId;
  const fallsShort = messages.data?.some((message) => message.id === oldest);
  const wanted = fallsShort && turns.hasMore && !turns.isFetching && !turns.error && oldest;
  const loadTurns = useEffectEvent(turns.loadMore);
  useEffect(() => {
    if (wanted) loadTurns();
  }, [wanted]);
  return { messages, turns };
}

/** Keeps a turn that has changed, which may be too old for the newest page to bring. */
export function noteTurn(turn: Turn): void {
  queryClient.setQueryData<Stretch<Turn>>(
    turnsKey(turn),
    (known) =>
      known && { ...known, items: known.items.map((old) => (old.id === turn.id ? turn : old)) },
  );
}
