// A message on its way. It is kept with its request id until Hive has answered, so neither a lost
// connection nor a reload loses it or sends it twice.

import type { Recall } from "hivecorp-client/agent";
import { follow } from "hivecorp-client/browser";
import { useEffect, useEffectEvent, useState } from "react";
import { agents, call, hasReason, isTransient, newId, rpc } from "@/api/calls";
import { token, transport } from "@/api/transport";
import { useDraft } from "@/lib/draft";
import { sleep } from "@/lib/timing";
import type { Place } from "./history";
import { refreshThread } from "./watch";

export interface Letter {
  text: string;
  agentId: string;
  repositoryId: string;
  /** The turn under way that should read it. */
  steers?: string;
}

interface Outgoing extends Letter {
  requestId: string;
  /** It went back to the composer, and may or may not have arrived. */
  returned?: boolean;
}

/** What an agent would have been given, had there been a model. */
export interface Unanswered {
  agentId: string;
  recalled: Recall | undefined;
}

export interface Outbox {
  /** What is typed. A message that can't be sent comes back here. */
  text: string;
  setText(text: string): void;
  sending: Letter | undefined;
  send(letter: Letter): void;
  error: Error | undefined;
  unanswered: Unanswered | undefined;
}

const RETRY_MS = 2_000;
const RETRIES = 15;
const NOT_STEERED = ["TURN_ENDED", "ROLE_NOT_ALLOWED", "TOO_MANY_MESSAGES", "TOO_LONG"];

/** By request id. They go on when the person leaves the thread. */
const deliveries = new Map<string, Promise<Unanswered | undefined>>();
token.subscribe(() => deliveries.clear());

export function useOutbox({ roomId, threadId }: Place): Outbox {
  const [text = "", setText] = useDraft<string>("message", roomId, threadId);
  const [outgoing, setOutgoing] = useDraft<Outgoing>("outgoing", roomId, threadId);
  const [outcome, setOutcome] = useState<{ error?: Error; unanswered?: Unanswered }>({});
  const sending = outgoing?.returned ? undefined : outgoing;

  const giveBack = useEffectEvent((message: Outgoing, error: Error) => {
    setText([message.text, text].filter(Boolean).join("\n"));
    setOutgoing({ ...message, returned: true });
    setOutcome({ error });
  });
  useEffect(() => {
    if (!sending) return;
    const { requestId } = sending;
    const delivery = deliveries.get(requestId) ?? deliverPatiently({ roomId, threadId }, sending);
    deliveries.set(requestId, delivery);
    let isHere = true;
    delivery
      .finally(() => deliveries.delete(requestId))
      .then(
        (unanswered) => {
          setOutgoing(undefined);
          setOutcome({ unanswered });
        },
        (error: Error) => isHere && giveBack(sending, error),
      );
    return () => {
      isHere = false;
    };
  }, [sending, roomId, threadId, setOutgoing]);

  const send = (letter: Letter) => {
    if (sending) return;
    const fields = ["text", "agentId", "repositoryId"] as const;
    const isRepeat = outgoing && fields.every((field) => outgoing[field] === letter[field]);
    setOutgoing(isRepeat ? { ...outgoing, returned: false } : { ...letter, requestId: newId() });
    setOutcome({});
  };
  return { text, setText, sending, send, error: outcome.error, unanswered: outcome.unanswered };
}

async function deliverPatiently(place: Place, message: Outgoing): Promise<Unanswered | undefined> {
  const sender = token.get();
  for (let retries = 0; ; retries++) {
    try {
      const unanswered = await deliver(place, message);
      await refreshThread();
      return unanswered;
    } catch (error) {
      if (!isTransient(error) || retries === RETRIES) throw error;
      await sleep(retries && RETRY_MS);
      // It would go out in another person's name. If it is the same one, the thread sends it anew.
      if (token.get() !== sender) throw error;
    }
  }
}

async function deliver(place: Place, message: Outgoing): Promise<Unanswered | undefined> {
  const { text, agentId, repositoryId, requestId, steers } = message;
  if (steers) {
    try {
      await agents.steerTurn({ turnId: steers, text, requestId: `${requestId}/steer` });
      return;
    } catch (error) {
      if (!NOT_STEERED.some((reason) => hasReason(error, reason))) throw error;
    }
  }
  const request = { ...place, text, agentId, repositoryId, requestId };
  try {
    // The first event says that the turn is stored. The conversation watches it like any other.
    const events = follow(
      agents,
      (to) => agents.chat(request, to),
      0,
      new AbortController().signal,
    );
    await events.next();
    await events.return();
    return;
  } catch (error) {
    if (!hasReason(error, "MODEL_NOT_CONFIGURED")) throw error;
  }
  const { recalled } = await call(rpc.previewTurn, request);
  const messages = [{ text, threadId: place.threadId }];
  const append = { roomId: place.roomId, messages, requestId };
  await transport.unary(rpc.appendMessages, undefined, undefined, undefined, append);
  return { agentId, recalled };
}
