"""Opening a turn: asking memory and tools what the model should know and have."""

import asyncio
import time
from collections.abc import Iterable
from dataclasses import dataclass

import sqlalchemy as sa
import structlog

from hive.agent.v1.agent_pb2 import Agent, Notice, Recall, Turn
from hive.memory.v1.memory_pb2 import AssembleContextRequest, AssembleContextResponse, Memory
from hive.tools.v1.tools_pb2 import RetrieveForTaskRequest, RetrieveForTaskResponse
from hivecorp_agent.dependencies import World
from hivecorp_agent.prompt import build as prompt
from hivecorp_agent.prompt import tools as toolbox
from hivecorp_agent.prompt.build import Prompt, excerpt
from hivecorp_agent.store import agents
from hivecorp_agent.turn import posting as room
from hivecorp_agent.turn.state import LiveTurn
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import HiveError

log = structlog.get_logger(__name__)

_EXCERPT = 160
_EXCHANGE_CHARACTERS = 500


@dataclass(frozen=True)
class AtHand:
    """What this service's own database adds to a prompt."""

    colleagues: dict[str, str]
    tool_names: list[str]


@dataclass(frozen=True)
class Opening:
    prompt: Prompt
    reads: list[str]
    recalled: Recall
    notices: list[Notice]


async def open_turn(turn: LiveTurn) -> None:
    world, caller, agent, record = turn.world, turn.caller, turn.agent, turn.record

    async def post_and_assemble() -> AssembleContextResponse:
        if not record.parent_turn_id:
            await room.post_message(turn)
        return await _assemble(world, caller, agent, record, turn.progress.before_sequence)

    started = time.monotonic()
    with turn.timed("context_seconds"):
        kept = await turn.read(_at_hand, caller, record)
        context, tools = await asyncio.gather(
            post_and_assemble(), _retrieve(world, caller, agent, record, kept)
        )
    opening = _combine(world, agent, record, kept, context, tools)
    opening.recalled.seconds = time.monotonic() - started

    turn.progress.prompt, turn.progress.reads = opening.prompt, opening.reads
    record.knowledge_ids.extend(memory.id for memory in context.knowledge)
    record.memory_ids.extend(memory.id for memory in (*context.knowledge, *context.standing))
    if tools is not None and (names := toolbox.to_keep(opening.prompt.tools)) != kept.tool_names:
        turn.journal.keep_toolbox(record.room_id, agent.id, names)
    turn.emit(recalled=opening.recalled)
    for notice in opening.notices:
        turn.notify(notice.reason, notice.message)


async def preview(world: World, caller: Caller, agent: Agent, turn: Turn) -> Opening:
    """What `open_turn` would come to, with nothing stored."""
    started = time.monotonic()
    kept = await world.database.read(_at_hand, caller, turn)
    context, tools = await asyncio.gather(
        _assemble(world, caller, agent, turn, before=0), _retrieve(world, caller, agent, turn, kept)
    )
    opening = _combine(world, agent, turn, kept, context, tools)
    opening.recalled.seconds = time.monotonic() - started
    return opening


def _at_hand(conn: sa.Connection, caller: Caller, turn: Turn) -> AtHand:
    colleagues = agents.roster(conn, caller)
    colleagues.pop(turn.agent_id, None)
    return AtHand(colleagues, agents.toolbox(conn, caller.company, turn.room_id, turn.agent_id))


async def _assemble(
    world: World, caller: Caller, agent: Agent, turn: Turn, before: int
) -> AssembleContextResponse:
    request = AssembleContextRequest(
        role=agent.role,
        room_id=turn.room_id,
        query=turn.text,
        max_tokens=agent.limits.context_tokens,
        before_sequence=before,
    )
    return await world.memory.assemble_context(caller, request)


async def _retrieve(
    world: World, caller: Caller, agent: Agent, turn: Turn, kept: AtHand
) -> RetrieveForTaskResponse | None:
    """None if the tools service is away."""
    latest = await world.memory.latest_texts(caller, agent.role, turn.room_id)
    # The turn's own message may or may not be in the room yet.
    exchange = [text[:_EXCHANGE_CHARACTERS] for text in latest if text != turn.text][-2:]
    request = RetrieveForTaskRequest(
        task=turn.text,
        context="\n".join(exchange),
        role=agent.role,
        runnable_only=True,
        tool_names=[*toolbox.ALWAYS, *kept.tool_names],
    )
    try:
        return await world.tools.retrieve_for_task(caller, request)
    except HiveError as error:
        log.warning("answering without tools", turn=turn.id, reason=error.reason)
        return None


def _combine(
    world: World,
    agent: Agent,
    turn: Turn,
    kept: AtHand,
    context: AssembleContextResponse,
    tools: RetrieveForTaskResponse | None,
) -> Opening:
    built = prompt.build(agent, turn, context, has_tools=tools is not None)
    recalled, reads = _summary(context), []
    if tools is not None:
        own = toolbox.own_tools(kept.colleagues if agent.limits.max_depth else {})
        built.tools = toolbox.choose(own, tools, world.settings.max_offered_tools)
        if more := toolbox.not_offered(built.tools, tools):
            built.preface = f"find_tools can also get you {', '.join(more)}. {built.preface}"
        found = [*(result.tool for result in tools.results), *tools.named_tools]
        reads = [toolbox.FIND_TOOLS, *toolbox.reads(found)]
        recalled.tools.extend(Recall.Tool(name=r.tool.name, reason=r.reason) for r in tools.results)
    return Opening(built, reads, recalled, _notices(context, has_tools=tools is not None))


def _notices(context: AssembleContextResponse, has_tools: bool) -> list[Notice]:
    notices = []
    if not has_tools:
        message = "the tools service is unavailable, so the agent answers without tools"
        notices.append(Notice(reason="TOOLS_UNAVAILABLE", message=message))
    if context.omitted_standing:
        message = (
            f"{context.omitted_standing} standing memories did not fit the prompt; shorten them, "
            "or raise the agent's limits.context_tokens or HIVE_CONTEXT_TOKENS"
        )
        notices.append(Notice(reason="STANDING_OMITTED", message=message))
    return notices


def _summary(context: AssembleContextResponse) -> Recall:
    def brief(memories: Iterable[Memory]) -> list[Recall.Memory]:
        return [
            Recall.Memory(
                id=memory.id,
                type=Memory.Type.Name(memory.type),
                title=excerpt(memory.title, _EXCERPT),
                excerpt=excerpt(memory.content, _EXCERPT),
            )
            for memory in memories
        ]

    return Recall(
        standing=brief(context.standing),
        knowledge=brief(context.knowledge),
        messages=[
            Recall.Message(
                id=m.id,
                author=m.author,
                excerpt=excerpt(m.text, _EXCERPT),
                create_time=m.create_time,
            )
            for m in context.recalled
        ],
        recent_messages=len(context.recent),
        omitted_standing=context.omitted_standing,
        estimated_tokens=context.estimated_tokens,
    )
