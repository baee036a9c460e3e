"""AssembleContext fills a token budget in four steps.

Standing memories come first, but leave the newest messages their place, and recent messages come
second. Neither depends on the query, so the start of a prompt stays the same from turn to turn.
What is left goes to the memories, and then to the older messages, that a search for the query
finds.
"""

import re
from collections.abc import Iterator
from itertools import chain, islice
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from hive.memory.v1.memory_pb2 import (
    AssembleContextRequest,
    AssembleContextResponse,
    ChatMessage,
    Memory,
)
from hivecorp_client.rendering import render_memories
from hivecorp_memory.access import Reader
from hivecorp_memory.context.budget import NEWEST_MESSAGES, Budget, saving_for, take_recent
from hivecorp_memory.context.recall import ContextSearch, is_wanted
from hivecorp_memory.dependencies import Dependencies
from hivecorp_memory.search import excerpts, shelving
from hivecorp_memory.search.messages.search import open_room
from hivecorp_memory.store import memories as memory_store
from hivecorp_memory.store import messages as message_store
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.tasks import gather
from hivecorp_search import text
from hivecorp_search.follow_up import is_pleasantry, says_nothing

# Recalled messages may take this many tokens, or a sixth of the budget if that is more. A larger
# room has more that seems relevant, and without a limit prompts would grow with it.
_RECALLED_TOKENS = 3000
_WORD = re.compile(r"""[^\s.,;:!?'"()]+""")
_ARTICLES = ("a", "an", "the")


async def assemble_context(
    deps: Dependencies, request: AssembleContextRequest, caller: Caller
) -> AssembleContextResponse:
    reader = Reader.of(caller, request.role, request.room_id)
    query_text = _query_text(request, reader)
    memory_index, room = await gather(
        deps.shelves.open(shelving.memories_key(caller.company)),
        open_room(deps, reader, request.room_id, query_text),
    )

    context = AssembleContextResponse(time_zone=room.time_zone)
    max_tokens = request.max_tokens or deps.settings.context_tokens
    budget = Budget(max_tokens)

    def add_standing_and_recent(conn: sa.Connection) -> None:
        history = _history_newest_first(conn, reader, request)
        newest = list(islice(history, NEWEST_MESSAGES))
        with saving_for(budget, newest):
            _add_standing(conn, context, budget, reader, request)
        context.recent.extend(take_recent(budget, chain(newest, history)))

    searches = not is_pleasantry(query_text)
    # By meaning, a query that says nothing of its own would find only others like it.
    by_meaning = searches and not says_nothing(query_text)
    # An empty shelf needs no vector, and the embedder spends no time on an empty text.
    memory_vector, message_vector, _ = await gather(
        deps.shelves.embedder.query(query_text if by_meaning and memory_index.slots else ""),
        deps.shelves.embedder.query(room.query.topic if by_meaning and room.index.slots else ""),
        deps.database.read(add_standing_and_recent),
    )

    def add_search_results(conn: sa.Connection) -> None:
        search = ContextSearch(
            conn=conn,
            deps=deps,
            reader=reader,
            request=request,
            memory_index=memory_index,
            room_index=room.index,
            recent=context.recent,
            zone=ZoneInfo(room.time_zone),
            tokens=budget.tokens,
        )
        messages = search.messages(room.query, message_vector)
        memories = search.memories(query_text, memory_vector)
        _add_knowledge(context, budget, memories, messages)
        _add_recalled(context, budget, messages, max(_RECALLED_TOKENS, max_tokens // 6))

    if searches:
        await deps.database.read(add_search_results)
    context.text = render_memories([*context.standing, *context.knowledge], room.time_zone)
    context.estimated_tokens = max_tokens - budget.tokens
    return context


def _query_text(request: AssembleContextRequest, reader: Reader) -> str:
    """The request's query or, if it has none, the names of the reader's roles."""
    roles = request.role or " ".join(sorted(reader.roles or ()))
    return text.normalize(text.shorten(request.query.strip() or roles))


def _add_standing(
    conn: sa.Connection,
    context: AssembleContextResponse,
    budget: Budget,
    reader: Reader,
    request: AssembleContextRequest,
) -> None:
    standing = memory_store.standing(conn, reader.company, request.room_id)
    for memory in filter(reader.may_read, standing):
        if not is_wanted(memory, request):
            continue
        if budget.spend([memory]):
            context.standing.append(memory)
        else:
            context.omitted_standing += 1


def _history_newest_first(
    conn: sa.Connection, reader: Reader, request: AssembleContextRequest
) -> Iterator[ChatMessage]:
    if request.without_messages:
        return iter(())
    newest_first = message_store.scan_room(
        conn,
        reader.company,
        request.room_id,
        request.thread_id,
        before=request.before_sequence,
        newest_first=True,
    )
    return (each for each in newest_first if reader.may_read(each) and not each.withheld)


def _add_knowledge(
    context: AssembleContextResponse,
    budget: Budget,
    memories: list[Memory],
    message_groups: list[list[ChatMessage]],
) -> None:
    """Adds the memories that fit, leaving up to half of the budget for the messages."""
    if not memories:
        return
    message_tokens = sum(excerpts.cost(message) for message in chain(*message_groups))
    reserve = min(budget.tokens // 2, message_tokens)
    seen = {_duplicate_key(memory.title, memory.content) for memory in context.standing}
    for memory in memories:
        key = _duplicate_key(memory.title, memory.content)
        if key not in seen and budget.spend([memory], reserve=reserve):
            seen.add(key)
            context.knowledge.append(memory)


def _add_recalled(
    context: AssembleContextResponse,
    budget: Budget,
    groups: list[list[ChatMessage]],
    max_tokens: int,
) -> None:
    """Adds the groups that fit. Of one that doesn't, it tries the first message alone."""
    reserve = max(0, budget.tokens - max_tokens)
    chosen: dict[str, ChatMessage] = {}
    seen = set()
    for group in groups:
        # Whole groups are compared, because "Yes" to one question is no copy of "Yes" to another.
        key = _duplicate_key(*(f"{message.author} {message.text}" for message in group))
        if key in seen:
            continue
        new = [message for message in group if message.id not in chosen]
        if not budget.spend(new, reserve=reserve):
            new = new[:1]
            if not budget.spend(new, reserve=reserve):
                continue
        seen.add(key)
        chosen.update((message.id, message) for message in new)
    context.recalled.extend(sorted(chosen.values(), key=lambda message: message.sequence))


def _duplicate_key(*texts: str) -> tuple[str, ...]:
    """A key that is equal for texts that differ only in case, punctuation, spacing and articles.

    Anything looser would take "the timeout is 5s" for a copy of "the timeout is 30s".
    """
    words = _WORD.findall(text.normalize(" ".join(texts)).casefold())
    return tuple(word for word in words if word not in _ARTICLES)
