"""One room, as the bot acts in it: its calls to Hive, and its messages, each sent once."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from hivecorp_client import Hive
from hivecorp_matrix import rendering
from hivecorp_matrix.events import MARK, Event, Mark
from hivecorp_matrix.homeserver import Homeserver
from hivecorp_matrix.member_client import MemberClient
from hivecorp_matrix.settings import MatrixSettings, Member
from hivecorp_matrix.store import Store

ASK_OPERATOR = "Whoever runs this bot can change that in HIVE_MATRIX_USERS."
_NOTICE_CHARACTERS = 2_000


@dataclass(frozen=True)
class Room:
    settings: MatrixSettings
    store: Store
    homeserver: Homeserver
    hive: Hive
    room_id: str

    def latest(self, event: Event) -> Event:
        """The event with all that earlier steps have saved in it."""
        return self.store.event(self.room_id, event.id) or event

    def identity(self, user: str, roles: tuple[str, ...] = ()) -> Member:
        """An identity in the room's company, for calls that no member makes."""
        return Member(user=user, company=self.store.company(self.room_id) or "", roles=roles)

    def as_member(self, member: Member) -> MemberClient:
        return MemberClient(self.settings, self.hive, member, self.room_id)

    def as_bot(self) -> MemberClient:
        """The bot's own client, which follows turns. It starts none, and may not approve."""
        return self.as_member(self.identity(self.homeserver.bot_id, ("*",)))

    async def may_act_on(self, question: Event, member: Member) -> bool:
        """Whether the member has the role of the agent that was asked."""
        # Hive checks the same, but not when it runs without authentication.
        roles = {agent.id: agent.role for agent in await self.as_bot().agents()}
        return member.may_act_as(roles.get(question.agent_id, "*"))

    async def notify(self, about: Event, text: str, key: str = "") -> None:
        """Replies with a plain notice, once for each key."""
        content = rendering.plain(text[:_NOTICE_CHARACTERS])
        await self.send([content], Mark(key or f"{about.id} note"), about)

    async def offer(self, event_id: str, emojis: Sequence[str], key: str) -> None:
        """Reacts to one of the bot's own messages, so that a person needs only one click."""
        for emoji in emojis:
            relation = {"rel_type": "m.annotation", "event_id": event_id, "key": emoji}
            await self.send([{"m.relates_to": relation}], Mark(key + emoji), kind="m.reaction")

    async def send(
        self,
        pieces: Sequence[rendering.Content],
        mark: Mark,
        reply_to: Event | None = None,
        kind: str = "m.room.message",
    ) -> str:
        """Sends the pieces that have not been sent yet, and returns the id of the last."""
        recipient = reply_to.sender if reply_to else ""
        event_id = None
        for number, content in enumerate(pieces):
            piece_mark = replace(mark, key=f"{mark.key} {number}", to=recipient)
            event_id = self.store.sent_id(piece_mark.key)
            if not event_id:
                content = content | {MARK: asdict(piece_mark)}
                if reply_to and reply_to.kind != "work":  # which is no event of Matrix's
                    content["m.relates_to"] = _relation(reply_to)
                event_id = await self.homeserver.send(self.room_id, kind, content, piece_mark.key)
                self.store.add_sent(event_id, piece_mark)
        return event_id or ""


def _relation(event: Event) -> rendering.Content:
    thread = {"rel_type": "m.thread", "event_id": event.thread} if event.thread else {}
    # Clients don't show a reaction as a message, so the reply is to what was reacted to.
    target = event.target if event.kind == "reaction" else event.id
    return thread | {"m.in_reply_to": {"event_id": target}}
