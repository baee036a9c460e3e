// What a conversation lists: the room's messages, with each turn's own gathered into its answer.

import { type Turn, Turn_State } from "hivecorp-client/agent";
import { type ChatMessage, ChatMessage_Kind } from "hivecorp-client/memory";
import { milliseconds } from "@/lib/format";

type Content =
  | { kind: "message"; message: ChatMessage }
  /** A message that the room doesn't have: its turn is queued, or ended before it began. */
  | { kind: "question"; turn: Turn }
  | { kind: "answer"; turn: Turn; notes: ChatMessage[] }
  /** Tool notes of no turn that is known here. */
  | { kind: "notes"; notes: ChatMessage[] };

export type Entry = Content & { key: string; time: number };

export function isFinal(turn: Turn): boolean {
  return turn.state >= Turn_State.COMPLETED;
}

interface Thread {
  messages: ChatMessage[];
  turns: Turn[];
  /** Whether the messages go back to the first. */
  isWhole: boolean;
  /** Whether this tab saw the turn run. Its messages may then be still to come. */
  wasWatched(turn: Turn): boolean;
}

/** Oldest first. An answer follows its question until it has a reply, and then stands at that. */
export function listEntries({ messages, turns, isWhole, wasWatched }: Thread): Entry[] {
  const turnOf = new Map(turns.filter((turn) => turn.messageId).map((it) => [it.messageId, it]));
  const answers = new Map<Turn, Entry & { kind: "answer" }>();
  const entries: Entry[] = [];
  const answerOf = (turn: Turn, time: number) => {
    const known = answers.get(turn);
    if (known) return known;
    const answer: Entry = { kind: "answer", key: turn.id, time, turn, notes: [] };
    answers.set(turn, answer);
    entries.push(answer);
    return answer;
  };

  for (const message of messages) {
    const time = milliseconds(message.createTime);
    const isNote = message.kind === ChatMessage_Kind.TOOL && !message.unverified;
    const isReply = message.kind === ChatMessage_Kind.AGENT && !message.unverified;
    const cause = turnOf.get(message.causedBy);
    const last = entries.at(-1);
    if (cause && isNote) {
      answerOf(cause, time).notes.push(message);
    } else if (cause && isReply && isReplyOf(cause, message) && !message.withheld) {
      const answer = answerOf(cause, time);
      answer.time = time;
      entries.push(...entries.splice(entries.lastIndexOf(answer), 1));
    } else if (isNote && last?.kind === "notes") {
      last.notes.push(message);
    } else if (isNote) {
      entries.push({ kind: "notes", key: message.id, time, notes: [message] });
    } else {
      const turn = turnOf.get(message.id);
      entries.push({ kind: "message", key: message.id, time, message });
      if (turn) answerOf(turn, time);
    }
  }

  const since = isWhole ? 0 : milliseconds(messages[0]?.createTime);
  for (const turn of turns.filter((each) => !answers.has(each))) {
    const time = milliseconds(turn.createTime);
    const pair: Entry[] = [
      { kind: "question", key: `${turn.id}/question`, time, turn },
      { kind: "answer", key: turn.id, time, turn, notes: [] },
    ];
    if (isFinal(turn) && !turn.messageId) {
      const end = milliseconds(turn.endTime);
      const after = entries.findLastIndex((entry) => entry.time <= end);
      if (end >= since) entries.splice(after + 1, 0, ...pair);
    } else if (!isFinal(turn) || (wasWatched(turn) && time >= since)) {
      // The two lists are read apart, so the message may be here before its turn knows its id.
      const early = entries.findLastIndex((entry) => isQuestionOf(turn, entry, turnOf));
      if (early < 0) entries.push(...pair);
      else entries.splice(early + 1, 0, ...pair.slice(1));
    }
  }
  return entries;
}

/** The room's copy of a reply may end with a note, such as that it was cut off. */
function isReplyOf(turn: Turn, message: ChatMessage): boolean {
  if (message.author !== turn.agentId) return false;
  if (!isFinal(turn)) return true;
  return !!turn.reply && (message.excerpt || message.text.trim().startsWith(turn.reply.trim()));
}

function isQuestionOf(turn: Turn, entry: Entry, turnOf: Map<string, Turn>): boolean {
  if (turn.messageId || entry.kind !== "message" || turnOf.has(entry.message.id)) return false;
  const { author, text } = entry.message;
  const isSame = author === turn.author && text === (turn.subject || turn.text);
  return isSame && entry.time >= milliseconds(turn.createTime);
}
