"""Opening a turn: asking memory what the model should know, and tools what it should have."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import sqlalchemy as sa
import structlog
from opentelemetry import trace

from hive.agent.v1.agent_pb2 import Agent, ChatRequest, Notice, PreviewTurnRequest, Recall, Turn
from hive.memory.v1.memory_pb2 import AssembleContextRequest, AssembleContextResponse, Memory
from hive.tools.v1.tools_pb2 import RetrieveForTaskRequest, RetrieveForTaskResponse, Workspace
from hivecorp_agent import agents
from hivecorp_agent.clients.busy import is_busy
from hivecorp_agent.dependencies import Dependencies
from hivecorp_agent.prompt import output_tools
from hivecorp_agent.prompt import tools as offered
from hivecorp_agent.prompt.build import build_prompt, render_standing
from hivecorp_agent.settings import AgentSettings
from hivecorp_agent.store import kept_tools
from hivecorp_agent.text import excerpt, subject_of
from hivecorp_agent.turn import isolation
from hivecorp_agent.turn.isolation import is_isolated
from hivecorp_agent.turn.journal import interrupt_on_database_error
from hivecorp_agent.turn.posting import post_message
from hivecorp_agent.turn.state import LiveTurn, Opening, new_turn
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import HiveError
from hivecorp_runtime.tasks import gather

log = structlog.get_logger(__name__)

_EXCERPT_CHARACTERS = 160
# Tool retrieval also reads the last exchange, so that "yes, do it" finds the right tool.
_EXCHANGE_MESSAGES, _EXCHANGE_CHARACTERS = 2, 500


@dataclass(frozen=True)
class StoredContext:
    """What this service's own database adds to a prompt."""

    colleagues: dict[str, str]
    """The agents that may be delegated to: each one's description, by its id."""
    kept_tools: list[str]
    """The tools that this agent was offered in the room's last turn."""


async def open_turn(deps: Dependencies, turn: LiveTurn) -> None:
    with turn.timed("context_seconds"):
        with interrupt_on_database_error():
            stored = await deps.database.read(_stored_context, turn.caller, turn.record)
        if not (turn.record.parent_turn_id or is_isolated(turn.record)):
            turn.attach_message(await post_message(deps, turn))
        workspace = None
        if turn.record.repository_id and is_isolated(turn.record):
            # Its caller has opened the clone at a commit. Opening one here would give the latest.
            workspace = await deps.tools.get_workspace(turn.caller, turn.record, turn.role)
        elif turn.record.repository_id:
            workspace = await deps.tools.open_workspace(turn.caller, turn.record, turn.role)
        opening = await _prepare(
            deps,
            turn.caller,
            turn.agent,
            turn.record,
            stored,
            workspace,
            turn.progress.before_sequence,
        )
    turn.open(opening)


async def reread_standing(deps: Dependencies, turn: LiveTurn) -> None:
    """For a turn that resumes, since its stored progress has no copy of the standing memories."""
    request = _context_request(turn.agent, turn.record, turn.progress.before_sequence)
    with turn.timed("context_seconds"):
        context = await deps.memory.assemble_context(turn.caller, request)
    turn.restore_standing(render_standing(context))


async def preview_turn(deps: Dependencies, caller: Caller, agent: Agent, turn: Turn) -> Opening:
    """`open_turn`, with no message appended and nothing stored."""
    stored = await deps.database.read(_stored_context, caller, turn)
    workspace = None
    if turn.repository_id:
        workspace = await deps.tools.get_workspace(caller, turn, agent.role)
    return await _prepare(deps, caller, agent, turn, stored, workspace, before_sequence=0)


def draft_turn(
    conn: sa.Connection,
    settings: AgentSettings,
    caller: Caller,
    request: ChatRequest | PreviewTurnRequest,
) -> tuple[Agent, Turn]:
    """The agent that would answer the request, and its turn, not yet stored."""
    agent = agents.get(conn, caller, request.agent_id or agents.DEFAULT_ID)
    agent = agents.with_defaults(agent, settings, in_repository=bool(request.repository_id))
    if request.HasField("isolation"):
        isolation.change_agent(agent, request.isolation)
    span = trace.get_current_span().get_span_context()
    turn = new_turn(
        agent,
        room_id=request.room_id,
        thread_id=request.thread_id,
        repository_id=request.repository_id,
        unattended=request.unattended,
        output_tools=request.output_tools,
        text=request.text,
        subject=request.subject.strip(),
        author=request.author.strip() or caller.user,
        principal=caller.user,
        trace_id=trace.format_trace_id(span.trace_id) if span.is_valid else "",
    )
    if request.HasField("isolation"):
        turn.isolation.CopyFrom(request.isolation)
    if request.max_tokens:
        agent.limits.max_tokens = min(agent.limits.max_tokens, request.max_tokens)
    return agent, turn


def _stored_context(conn: sa.Connection, caller: Caller, turn: Turn) -> StoredContext:
    colleagues = agents.descriptions(conn, caller)
    colleagues.pop(turn.agent_id, None)
    kept = kept_tools.get(conn, caller.company, turn.room_id, turn.agent_id)
    return StoredContext(colleagues, kept)


async def _prepare(
    deps: Dependencies,
    caller: Caller,
    agent: Agent,
    turn: Turn,
    stored: StoredContext,
    workspace: Workspace | None,
    before_sequence: int,
) -> Opening:
    started = time.monotonic()
    pinned = offered.pinned_for(turn, workspace)
    if is_isolated(turn):
        retrieving = _get_named_tools(deps, caller, agent, turn, pinned)
    else:
        wanted = [*offered.ALWAYS, *pinned, *stored.kept_tools]
        retrieving = _retrieve_tools(deps, caller, agent, turn, wanted, before_sequence)
    context, retrieved = await gather(
        deps.memory.assemble_context(caller, _context_request(agent, turn, before_sequence)),
        retrieving,
    )
    has_tools = retrieved is not None
    opening = Opening(
        prompt=build_prompt(
            agent, turn, isolation.with_lesson(context, turn), retrieved, workspace
        ),
        recalled=_summarise(context, retrieved, seconds=time.monotonic() - started),
        notices=_notices(context, has_tools),
        time_zone=context.time_zone,
        has_standing_of_room=any(memory.room_id for memory in context.standing),
    )
    if retrieved is None:
        return opening
    return _with_tools(opening, agent, turn, stored, retrieved, deps.settings.max_offered_tools)


def _context_request(agent: Agent, turn: Turn, before_sequence: int) -> AssembleContextRequest:
    request = AssembleContextRequest(
        role=agent.role,
        room_id=turn.room_id,
        thread_id=turn.thread_id,
        query=subject_of(turn),
        max_tokens=agent.limits.context_tokens,
        before_sequence=before_sequence,
    )
    if is_isolated(turn):
        isolation.narrow_context(request, turn.isolation)
    return request


async def _get_named_tools(
    deps: Dependencies, caller: Caller, agent: Agent, turn: Turn, names: Sequence[str]
) -> RetrieveForTaskResponse | None:
    """Those of the tools that the role has, and none that a search would add."""
    if not turn.repository_id:
        return RetrieveForTaskResponse()
    request = RetrieveForTaskRequest(
        task=subject_of(turn), role=agent.role, runnable_only=True, tool_names=names
    )
    retrieved = await deps.tools.retrieve_for_task(caller, request)
    return RetrieveForTaskResponse(named_tools=retrieved.named_tools)


async def _retrieve_tools(
    deps: Dependencies,
    caller: Caller,
    agent: Agent,
    turn: Turn,
    tool_names: list[str],
    before_sequence: int,
) -> RetrieveForTaskResponse | None:
    """None if the tools service is down and a person waits. A busy one is waited for."""
    said = await deps.memory.list_latest_texts(caller, agent.role, turn, before_sequence)
    request = RetrieveForTaskRequest(
        task=subject_of(turn),
        context="\n".join(text[:_EXCHANGE_CHARACTERS] for text in said[-_EXCHANGE_MESSAGES:]),
        role=agent.role,
        runnable_only=True,
        describe_sources=True,
        tool_names=tool_names,
    )
    try:
        return await deps.tools.retrieve_for_task(caller, request)
    except HiveError as error:
        if is_busy(error) or turn.unattended:
            raise
        log.warning("answering without tools", turn=turn.id, reason=error.reason)
        return None


def _with_tools(
    opening: Opening,
    agent: Agent,
    turn: Turn,
    stored: StoredContext,
    retrieved: RetrieveForTaskResponse,
    limit: int,
) -> Opening:
    colleagues = stored.colleagues if agent.limits.max_depth else {}
    pinned = opening.prompt.pinned
    own = [] if is_isolated(turn) else offered.own_tools(colleagues)
    own += map(output_tools.definition, turn.output_tools)
    tools = offered.choose(own, retrieved, limit, pinned)
    preface = opening.prompt.preface
    if left_out := offered.not_offered(tools, retrieved):
        preface = f"find_tools can also get you {', '.join(left_out)}. {preface}"
    to_keep = offered.names_to_keep(tools, pinned)
    return replace(
        opening,
        prompt=replace(opening.prompt, tools=tools, preface=preface),
        read_only_tools=(offered.FIND_TOOLS, *offered.read_only_names(retrieved)),
        tools_to_keep=None if is_isolated(turn) or to_keep == stored.kept_tools else to_keep,
    )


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


def _summarise(
    context: AssembleContextResponse, retrieved: RetrieveForTaskResponse | None, seconds: float
) -> Recall:
    """What the person is shown of the prompt, in the `recalled` event."""
    messages = [
        Recall.Message(
            id=message.id,
            author=message.author,
            excerpt=excerpt(message.text, _EXCERPT_CHARACTERS),
            create_time=message.create_time,
        )
        for message in context.recalled
    ]
    results = retrieved.results if retrieved else ()
    return Recall(
        standing=_summarise_memories(context.standing),
        knowledge=_summarise_memories(context.knowledge),
        messages=messages,
        tools=[Recall.Tool(name=result.tool.name, reason=result.reason) for result in results],
        recent_messages=len(context.recent),
        omitted_standing=context.omitted_standing,
        estimated_tokens=context.estimated_tokens,
        seconds=seconds,
    )


def _summarise_memories(memories: Iterable[Memory]) -> list[Recall.Memory]:
    return [
        Recall.Memory(
            id=memory.id,
            type=Memory.Type.Name(memory.type),
            title=excerpt(memory.title, _EXCERPT_CHARACTERS),
            excerpt=excerpt(memory.content, _EXCERPT_CHARACTERS),
        )
        for memory in memories
    ]
