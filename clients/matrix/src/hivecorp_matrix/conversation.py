"""What the bot does about each event in a room. Any step may be repeated after a restart."""

from dataclasses import replace

import structlog

from hive.agent.v1.agent_pb2 import Turn
from hivecorp_client import HiveError
from hivecorp_matrix import approvals, board, rendering
from hivecorp_matrix.agents import choose_agent
from hivecorp_matrix.attachments import UnreadableFile, read_attachment
from hivecorp_matrix.decisions import APPROVAL_EMOJIS, THUMBS
from hivecorp_matrix.events import Event, Mark, body_of, text_at, value_at
from hivecorp_matrix.member_client import is_outage
from hivecorp_matrix.room import ASK_OPERATOR, Room
from hivecorp_matrix.settings import Member
from hivecorp_matrix.store import Thread

log = structlog.get_logger()

_QUOTE_CHARACTERS = 2_000
_DAY_MS = 86_400_000
_ENCRYPTED = (
    "This room is encrypted and I have no keys, so I can't read or answer anything here. "
    "Encryption can't be turned off again: create a room without it and invite me there."
)


class Conversation(Room):
    """Handles the events of one room."""

    async def handle(self, event: Event) -> None:
        company = self.store.company(self.room_id)
        member = self.settings.member(event.sender, company)
        if member and not company:
            self.store.set_company(self.room_id, member.company)
        match event.kind:
            case "invite":
                log.info("invited", room_id=self.room_id, by=event.sender, accepted=bool(member))
                if member:
                    await self.homeserver.join(self.room_id)
                else:
                    await self.homeserver.leave(self.room_id)
            case "encrypted":
                key = f"{self.room_id} encrypted {event.time_ms // _DAY_MS}"  # once a day
                await self.send([rendering.plain(_ENCRYPTED)], Mark(key))
            case "message" if event.addressed and member:
                await self._handle_request(event, member)
            case "message" | "loop":
                await self._handle_without_turn(event, member)
            case "edit":
                await self._edit(event)
            case "redaction":
                await self._redact(event)
            case "reaction":
                await self._react(event, member)
            case "work":
                await board.post(self, event)

    async def _handle_request(self, event: Event, member: Member) -> None:
        """A reply to a task that waits or to a prompt decides. Any other message is a question."""
        sent = self.store.sent(event.target)
        question = self.store.question_for(self.room_id, event.target)
        if not (sent and question):
            await self._answer(event, member)
        elif question.is_stopped_task:
            await board.resolve(self, event, member, question)
            await self._add_to_history(event, member)
        elif sent.execution_id and await approvals.is_decision(self, event, question, sent):
            await approvals.decide(self, self.latest(event), member, question, sent)
            await self._add_to_history(event, member)
        else:
            await self._answer(event, member)

    async def _handle_without_turn(self, event: Event, member: Member | None) -> None:
        """Stores a message that gets no answer, and says why if it asked for one."""
        if member:
            await self._add_to_history(event, member)
        elif self.settings.guest_history and self.store.company(self.room_id):
            await self._add_to_history(event, self.identity(event.sender))
        if event.kind == "loop":
            text = "That was many quick exchanges. In case you are a bot, I'll rest for a minute."
            await self.notify(event, text)
        elif event.addressed:
            text = f"I don't take requests from {event.sender} in this room. {ASK_OPERATOR}"
            await self.notify(event, text, f"{self.room_id} guest {event.sender}")

    async def _add_to_history(self, event: Event, writer: Member) -> UnreadableFile | None:
        """Stores a message with its file's text. If the file can't be read, it returns why."""
        text = event.text
        problem = None
        if event.file_name:
            try:
                file = await read_attachment(self.homeserver, event, self.settings.max_file_bytes)
                text = f"[attached {event.file_name}] {text}".strip() + f"\n{file}"
            except UnreadableFile as error:
                text = f"[attached {event.file_name}, which can't be read: {error}] {text}".strip()
                problem = error
        message_id = await self.as_member(writer).append(event, text, event.id)
        self.store.save(
            replace(self.latest(event), message_id=message_id, writer=writer.user or "")
        )
        return problem

    async def _answer(self, event: Event, member: Member) -> None:
        """Starts a turn. What an earlier attempt saved in the event is not done again."""
        if not event.agent_id:
            if event.file_name:
                if problem := await self._add_to_history(event, member):
                    return await self.notify(event, f"I can't read {event.file_name}: {problem}.")
                if not event.text:
                    return await self.notify(
                        event, f"I've read {event.file_name}. Ask me about it."
                    )
            if refusal := await self._save_request(event, member):
                return await self._decline(event, member, refusal)
        event = self.latest(event)
        if not event.turn_id:
            try:
                turn_id = await self.as_member(member).start(event)
            except HiveError as error:
                if is_outage(error):
                    raise
                return await self._decline(event, member, f"I can't answer: {error.message}")
            self.store.save(replace(event, turn_id=turn_id, writer=member.user or ""))
            log.info("turn started", room_id=self.room_id, event_id=event.id, turn_id=turn_id)

    async def _save_request(self, event: Event, member: Member) -> str | None:
        """Saves the agent and the exact text to send, or returns why the member may not ask.

        Hive accepts a repeated request id only with the same request, so these must not change.
        """
        agents = await self.as_bot().agents()
        earlier = self.store.question_for(self.room_id, event.target)
        default_ids = [earlier.agent_id if earlier else "", self.settings.agent]
        agent, text = choose_agent(event.text, agents, member, default_ids)
        if not (agent and member.may_act_as(agent.role)):
            return f"Your roles don't let you ask {agent.id if agent else 'anyone'}. {ASK_OPERATOR}"
        quoted = [event.target]
        if event.thread_id and not self.store.has_turn(Thread(self.room_id, event.thread_id)):
            quoted.insert(0, event.thread_id)  # a thread's root is in the main line's history
        quotes = [await self._quote(each) for each in dict.fromkeys(quoted) if each]
        text = "".join([*quotes, text])
        self.store.save(replace(self.latest(event), agent_id=agent.id, text=text))
        return None

    async def _quote(self, event_id: str) -> str:
        """A message as a Markdown quote, in its latest version, or "" if it can't be seen."""
        source = await self.homeserver.event(self.room_id, event_id)
        edited = value_at(source, "unsigned", "m.relations", "m.replace")
        text = text_at(edited, "content", "m.new_content", "body") or body_of(source.get("content"))
        if not text:
            return ""
        lines = f"{source['sender']} wrote: {text[:_QUOTE_CHARACTERS]}".splitlines()
        return "".join(f"> {line}\n" for line in lines) + "\n"

    async def _decline(self, event: Event, member: Member, why: str) -> None:
        await self.notify(event, why)
        if not event.file_name:
            await self._add_to_history(event, member)

    async def follow(self, question: Event) -> bool:
        """Posts a turn's answer, or else its approval prompts. Returns whether it still waits."""
        bot = self.as_bot()
        while (turn := await bot.turn(question.turn_id)).state in (Turn.QUEUED, Turn.RUNNING):
            async with self.homeserver.typing(self.room_id):
                await bot.wait(turn.id)
        if turn.state == Turn.AWAITING_APPROVAL:
            for approval in turn.pending_approvals:
                await approvals.ask(self, question, approval)
            return True
        if turn.state == Turn.COMPLETED or turn.reply:  # at its step limit, it has a report
            pieces = rendering.answer(turn, with_name=turn.agent_id != self.settings.agent)
            await self.send(pieces, Mark(f"{question.id} answer", question.id), question)
        else:
            await self.notify(question, f"I have no answer: {turn.error.message}")
        return False

    async def _react(self, event: Event, member: Member | None) -> None:
        """A reaction to a prompt or to a task that waits decides, and one to an answer rates."""
        sent = self.store.sent(event.target)
        question = self.store.question_for(self.room_id, event.target)
        if not (sent and question):
            return
        if question.is_stopped_task:
            await board.resolve(self, event, member, question)
        elif sent.execution_id:
            if event.text in APPROVAL_EMOJIS:
                await approvals.decide(self, event, member, question, sent)
        elif (
            event.text in THUMBS
            and question.turn_id
            and member
            and await self.may_act_on(question, member)
        ):
            await self.as_member(member).rate(question.turn_id, THUMBS[event.text])

    async def _edit(self, event: Event) -> None:
        """Puts the new text in the place of the old. An edit never starts a turn."""
        original = self.store.event(self.room_id, event.target)
        if not (original and original.writer and original.sender == event.sender):
            return
        writer = self.as_member(self.identity(original.writer))
        message_id = await writer.append(event, f"[edited] {event.text}", event.id)
        if original.message_id not in ("", message_id):
            await writer.delete(original.message_id)
        for each in (original, event):  # Either may be redacted.
            self.store.save(replace(each, message_id=message_id, writer=original.writer))

    async def _redact(self, event: Event) -> None:
        """Deletes a message from the history, and cancels the turn that it started."""
        original = self.store.event(self.room_id, event.target)
        if not (original and original.writer):
            return
        message_ids = [original.message_id]
        if original.turn_id:
            turn = await self.as_bot().cancel(original.turn_id)
            message_ids.append(turn.message_id)
        for message_id in filter(None, message_ids):
            await self.as_member(self.identity(original.writer)).delete(message_id)
        self.store.save(replace(original, message_id="", writer=""))

    async def report_outage(self, event: Event) -> None:
        """Tells the first person who is kept waiting."""
        for each in [event, *self.store.events(Thread.of(event), "new")]:
            if each.addressed and not each.turn_id and self.settings.member(each.sender):
                text = "Hive can't take this right now. I'll answer as soon as it can."
                return await self.notify(each, text, f"{each.id} outage")

    async def report_refusal(self, event: Event, error: HiveError) -> None:
        if event.addressed:
            await self.notify(event, f"I can't answer: {error.message}")
