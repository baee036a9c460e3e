"""AssembleContext: standing memories, then recent messages, then what the query calls up."""

import asyncio
import re
from functools import partial
from itertools import chain

import sqlalchemy as sa

from hive.memory.v1.memory_pb2 import (
    AssembleContextRequest,
    AssembleContextResponse,
    ChatMessage,
    Memory,
)
from hivecorp_client.rendering import render_memories
from hivecorp_memory.access import Reader
from hivecorp_memory.context.budget import Budget, take_recent
from hivecorp_memory.context.recall import Recall
from hivecorp_memory.search import excerpts, shelving
from hivecorp_memory.search.messages import search
from hivecorp_memory.settings import MemorySettings
from hivecorp_memory.store import memories, messages
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db.database import Database
from hivecorp_search import text
from hivecorp_search.shelves import Shelves

_RECALLED_TOKENS = 3000
_WORD = re.compile(r"""[^\s.,;:!?'"()]+""")


async def assemble(
    db: Database,
    shelves: Shelves,
    settings: MemorySettings,
    request: AssembleContextRequest,
    caller: Caller,
) -> AssembleContextResponse:
    reader = Reader.of(caller, request.role, request.room_id)
    query = request.query.strip() or request.role or " ".join(sorted(reader.roles or ()))
    query = text.normalize(text.shorten(query))
    knowledge, (room, asked, zone) = await asyncio.gather(
        shelves.open(shelving.memories_key(caller.company)),
        search.open_room(shelves, settings, reader, request.room_id, query),
    )

    context = AssembleContextResponse(time_zone=zone)
    total = request.max_tokens or settings.context_tokens
    budget = Budget(total)
    query_vector, topic_vector, _ = await asyncio.gather(
        shelves.embedder.query(query if knowledge.slots else ""),
        shelves.embedder.query(asked.topic if room.slots else ""),
        db.read(_take_stable_parts, reader, request, context, budget),
    )

    def take_what_is_called_up(conn: sa.Connection) -> None:
        recall = Recall(conn, shelves.embedder, reader, request, knowledge, room, context.recent)
        recalled = recall.messages(asked, topic_vector)
        _take_knowledge(context, budget, recall.memories(query, query_vector), recalled)
        _take_recalled(context, budget, recalled, max(_RECALLED_TOKENS, total // 6))

    await db.read(take_what_is_called_up)
    context.text = render_memories([*context.standing, *context.knowledge])
    context.estimated_tokens = total - budget.tokens
    return context


def _take_stable_parts(
    conn: sa.Connection,
    reader: Reader,
    request: AssembleContextRequest,
    context: AssembleContextResponse,
    budget: Budget,
) -> None:
    """What doesn't depend on the query goes first, so that the query can't change it."""
    for memory in filter(reader.sees, memories.standing(conn, reader.company, request.room_id)):
        if budget.take(memory):
            context.standing.append(memory)
        else:
            context.omitted_standing += 1
    latest = messages.scan_room(
        conn, reader.company, request.room_id, before=request.before_sequence, backwards=True
    )
    context.recent.extend(take_recent(budget, filter(reader.sees, latest)))


def _take_knowledge(
    context: AssembleContextResponse,
    budget: Budget,
    found: list[Memory],
    recalled: list[list[ChatMessage]],
) -> None:
    """Leaves up to half of the budget for the recalled messages."""
    if not found:
        return
    keeping = min(budget.tokens // 2, sum(map(excerpts.cost, chain(*recalled))))
    known = {_gist(memory.title, memory.content) for memory in context.standing}
    for memory in found:
        gist = _gist(memory.title, memory.content)
        if gist not in known and budget.take(memory, keeping=keeping):
            known.add(gist)
            context.knowledge.append(memory)


def _take_recalled(
    context: AssembleContextResponse, budget: Budget, recalled: list[list[ChatMessage]], most: int
) -> None:
    """A larger room has more that seems relevant, and `most` keeps prompts from growing with it."""
    take = partial(budget.take, keeping=max(0, budget.tokens - most))
    chosen: dict[str, ChatMessage] = {}
    said = set()
    for group in recalled:
        # With its partner, because "Yes" to one question is no copy of "Yes" to another.
        gist = _gist(*(f"{each.author} {each.text}" for each in group))
        new = [each for each in group if each.id not in chosen]
        if gist not in said and (take(*new) or take(*(new := new[:1]))):
            said.add(gist)
            chosen |= {each.id: each for each in new}
    context.recalled.extend(sorted(chosen.values(), key=lambda message: message.sequence))


def _gist(*parts: str) -> tuple[str, ...]:
    """The same for texts that differ only in case, punctuation, spacing and articles.

    Anything looser would take "the timeout is 5s" for a copy of "the timeout is 30s".
    """
    words = _WORD.findall(text.normalize(" ".join(parts)).casefold())
    return tuple(word for word in words if word not in ("a", "an", "the"))
