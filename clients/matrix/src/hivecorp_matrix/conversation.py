"""What the bot does about each event in a room. Any step may be repeated after a restart."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import structlog

from hive.agent.v1.agent_pb2 import ApprovalRequired, Turn
from hivecorp_client import Hive, HiveError
from hivecorp_matrix import rendering
from hivecorp_matrix.agents import choose_agent
from hivecorp_matrix.attachments import UnreadableFile, read_attachment
from hivecorp_matrix.events import MARK, Event, Mark, body_of, text_at, value_at
from hivecorp_matrix.homeserver import Homeserver
from hivecorp_matrix.member_client import MemberClient, is_outage
from hivecorp_matrix.settings import MatrixSettings, Member
from hivecorp_matrix.store import SentRow, Store, Thread

log = structlog.get_logger()

_THUMBS = {"👍": True, "👎": False}
_DECISIONS = _THUMBS | {rendering.APPROVE: True, rendering.DENY: False}
_QUOTE_CHARACTERS = 2_000
_DAY_MS = 86_400_000
_ASK_OPERATOR = "Whoever runs this bot can change that in HIVE_MATRIX_USERS."
_ENCRYPTED = (
    "This room is encrypted and I have no keys, so I can't read or answer anything here. "
    "Encryption can't be turned off again: create a room without it and invite me there."
)


@dataclass(frozen=True)
class Conversation:
    """Handles the events of one room."""

    settings: MatrixSettings
    store: Store
    homeserver: Homeserver
    hive: Hive
    room_id: str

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
                await self._send([rendering.plain(_ENCRYPTED)], Mark(key))
            case "message" if event.addressed and member:
                await self._answer(event, member)
            case "message" | "loop":
                await self._handle_without_turn(event, member)
            case "edit":
                await self._edit(event)
            case "redaction":
                await self._redact(event)
            case "reaction":
                await self._react(event, member)

    async def _handle_without_turn(self, event: Event, member: Member | None) -> None:
        """Stores a message that gets no answer, and says why if it asked for one."""
        if member:
            await self._add_to_history(event, member)
        elif self.settings.guest_history and self.store.company(self.room_id):
            await self._add_to_history(event, self._identity(event.sender))
        if event.kind == "loop":
            text = "That was many quick exchanges. In case you are a bot, I'll rest for a minute."
            await self._notify(event, text)
        elif event.addressed:
            text = f"I don't take requests from {event.sender} in this room. {_ASK_OPERATOR}"
            await self._notify(event, text, f"{self.room_id} guest {event.sender}")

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
        message_id = await self._as(writer).append(event, text, event.id)
        self.store.save(
            replace(self.latest(event), message_id=message_id, writer=writer.user or "")
        )
        return problem

    async def _answer(self, event: Event, member: Member) -> None:
        """Starts a turn. What an earlier attempt saved in the event is not done again."""
        if not event.agent_id:
            if event.file_name:
                if problem := await self._add_to_history(event, member):
                    return await self._notify(event, f"I can't read {event.file_name}: {problem}.")
                if not event.text:
                    return await self._notify(
                        event, f"I've read {event.file_name}. Ask me about it."
                    )
            if refusal := await self._save_request(event, member):
                return await self._decline(event, member, refusal)
        event = self.latest(event)
        if not event.turn_id:
            try:
                turn_id = await self._as(member).start(event)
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
        agents = await self._as_bot().agents()
        earlier = self.store.question_for(self.room_id, event.target)
        default_ids = [earlier.agent_id if earlier else "", self.settings.agent]
        agent, text = choose_agent(event.text, agents, member, default_ids)
        if not (agent and member.may_act_as(agent.role)):
            return (
                f"Your roles don't let you ask {agent.id if agent else 'anyone'}. {_ASK_OPERATOR}"
            )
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
        await self._notify(event, why)
        if not event.file_name:
            await self._add_to_history(event, member)

    async def follow(self, question: Event) -> bool:
        """Posts a turn's answer, or else its approval prompts. Returns whether it still waits."""
        bot = self._as_bot()
        while (turn := await bot.turn(question.turn_id)).state in (Turn.QUEUED, Turn.RUNNING):
            async with self.homeserver.typing(self.room_id):
                await bot.wait(turn.id)
        if turn.state == Turn.AWAITING_APPROVAL:
            for approval in turn.pending_approvals:
                await self._ask_approval(question, approval)
            return True
        if turn.state == Turn.COMPLETED or turn.reply:  # at its step limit, it has a report
            pieces = rendering.answer(turn, with_name=turn.agent_id != self.settings.agent)
            await self._send(pieces, Mark(f"{question.id} answer", question.id), question)
        else:
            await self._notify(question, f"I have no answer: {turn.error.message}")
        return False

    async def _ask_approval(self, question: Event, approval: ApprovalRequired) -> None:
        key = f"{question.id} {approval.execution_id}"
        pieces = rendering.approval_prompt(approval)
        if not pieces:
            text = (
                f"{approval.agent_id} asks to run {approval.tool_name} with more than I can show "
                f"here. Decide on {approval.execution_id} with `hive approvals`."
            )
            return await self._notify(question, text, key)
        # Only a reaction to the last piece decides.
        await self._send(pieces[:-1], Mark(f"{key} start"), question)
        mark = Mark(key, question.id, approval.execution_id)
        prompt_id = await self._send(pieces[-1:], mark, question)
        for emoji in (rendering.APPROVE, rendering.DENY):
            relation = {"rel_type": "m.annotation", "event_id": prompt_id, "key": emoji}
            await self._send([{"m.relates_to": relation}], Mark(key + emoji), kind="m.reaction")

    async def _react(self, event: Event, member: Member | None) -> None:
        """A reaction to an approval prompt is a decision, and one to an answer is a rating."""
        sent = self.store.sent(event.target)
        question = self.store.question_for(self.room_id, event.target)
        if not (sent and question):
            return
        if sent.execution_id:
            if event.text in _DECISIONS:
                await self._decide(event, member, question, sent)
        elif event.text in _THUMBS and member and await self._may_act_on(question, member):
            await self._as(member).rate(question.turn_id, _THUMBS[event.text])

    async def _decide(
        self, reaction: Event, member: Member | None, question: Event, prompt: SentRow
    ) -> None:
        if not (member and member.approve and await self._may_act_on(question, member)):
            text = f"{reaction.sender} may not decide on this. {_ASK_OPERATOR}"
            return await self._notify(question, text, f"{prompt.key} {reaction.sender}")
        approved = _DECISIONS[reaction.text]
        try:
            async with self.homeserver.typing(self.room_id):
                await self._as(member).decide(question.turn_id, prompt.execution_id, approved)
        except HiveError as error:
            if is_outage(error):
                raise
            await self._notify(question, f"That changed nothing: {error.message}", reaction.id)

    async def _may_act_on(self, question: Event, member: Member) -> bool:
        """Whether the member has the role of the agent that was asked."""
        # Hive checks the same, but not when it runs without authentication.
        roles = {agent.id: agent.role for agent in await self._as_bot().agents()}
        return member.may_act_as(roles.get(question.agent_id, "*"))

    async def _edit(self, event: Event) -> None:
        """Puts the new text in the place of the old. An edit never starts a turn."""
        original = self.store.event(self.room_id, event.target)
        if not (original and original.writer and original.sender == event.sender):
            return
        writer = self._as(self._identity(original.writer))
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
            turn = await self._as_bot().cancel(original.turn_id)
            message_ids.append(turn.message_id)
        for message_id in filter(None, message_ids):
            await self._as(self._identity(original.writer)).delete(message_id)
        self.store.save(replace(original, message_id="", writer=""))

    async def report_outage(self, event: Event) -> None:
        """Tells the first person who is kept waiting."""
        for each in [event, *self.store.events(Thread(self.room_id, event.thread_id), "new")]:
            if each.addressed and not each.turn_id and self.settings.member(each.sender):
                text = "Hive can't take this right now. I'll answer as soon as it can."
                return await self._notify(each, text, f"{each.id} outage")

    async def report_refusal(self, event: Event, error: HiveError) -> None:
        if event.addressed:
            await self._notify(event, f"I can't answer: {error.message}")

    def latest(self, event: Event) -> Event:
        """The event with all that earlier steps have saved in it."""
        return self.store.event(self.room_id, event.id) or event

    def _identity(self, user: str, roles: tuple[str, ...] = ()) -> Member:
        """An identity in the room's company, for calls that no member makes."""
        return Member(user=user, company=self.store.company(self.room_id) or "", roles=roles)

    def _as(self, member: Member) -> MemberClient:
        return MemberClient(self.settings, self.hive, member, self.room_id)

    def _as_bot(self) -> MemberClient:
        """The bot's own client, which follows turns. It starts none, and may not approve."""
        return self._as(self._identity(self.homeserver.bot_id, ("*",)))

    async def _notify(self, about: Event, text: str, key: str = "") -> None:
        """Replies with a plain notice, once for each key."""
        content = rendering.plain(text[:_QUOTE_CHARACTERS])
        await self._send([content], Mark(key or f"{about.id} note"), about)

    async def _send(
        self,
        pieces: Sequence[rendering.Content],
        mark: Mark,
        reply_to: Event | None = None,
        kind: str = "m.room.message",
    ) -> str | None:
        """Sends the pieces that have not been sent yet, and returns the id of the last."""
        recipient = reply_to.sender if reply_to else ""
        event_id = None
        for number, content in enumerate(pieces):
            piece_mark = replace(mark, key=f"{mark.key} {number}", to=recipient)
            event_id = self.store.sent_id(piece_mark.key)
            if not event_id:
                content = content | {MARK: asdict(piece_mark)}
                if reply_to:
                    content["m.relates_to"] = _relation(reply_to)
                event_id = await self.homeserver.send(self.room_id, kind, content, piece_mark.key)
                self.store.add_sent(event_id, piece_mark)
        return event_id


def _relation(event: Event) -> rendering.Content:
    thread = {"rel_type": "m.thread", "event_id": event.thread} if event.thread else {}
    return thread | {"m.in_reply_to": {"event_id": event.id}}
