"""The tool `ask_agent`."""

from pydantic import Field

from hive.agent.v1 import agent_pb2 as pb
from hivecorp_client.calls import with_request_id
from hivecorp_client.errors import HiveError
from hivecorp_client.mcp_server.following import UNFINISHED_TURN, describe_turn, follow_turn
from hivecorp_client.mcp_server.session import Session
from hivecorp_client.mcp_server.tool import (
    Arguments,
    Progress,
    RepositoryId,
    RequestId,
    Result,
    RoomId,
    ServedTool,
    ThreadId,
    WaitSeconds,
)

_DEFAULT_AGENT = "cto"
_LATEST_TURNS = 10
_REPEATED = "This same message was under way already. To send it again, give a new `request_id`."


class AskArguments(Arguments):
    text: str = Field(min_length=1, description="The question or task, with all that it needs.")
    agent_id: str = Field("", description="Who answers, such as cto, developer or pm.")
    room_id: RoomId = ""
    thread_id: ThreadId = ""
    repository_id: RepositoryId = ""
    # Many clients give up on a call after a minute.
    wait_seconds: WaitSeconds = 50
    request_id: RequestId = ""


async def _ask_agent(session: Session, given: AskArguments, progress: Progress) -> Result:
    request = pb.ChatRequest(
        room_id=session.require_room(),
        text=given.text,
        agent_id=given.agent_id or await default_agent(session),
        author=session.author,
        thread_id=given.thread_id,
        repository_id=given.repository_id,
        request_id=given.request_id,
    )
    earlier_id = "" if given.request_id else await _same_turn_under_way(session, request)
    turn_id = earlier_id or await _start(session, request)
    turn = await follow_turn(session, turn_id, given.wait_seconds, progress, past_pause=False)
    return describe_turn(turn, _REPEATED if earlier_id else "")


async def _agents(session: Session) -> list[pb.Agent]:
    """Those whose role the token has."""
    page = await session.connection.call(session.services.agent.ListAgents, pb.ListAgentsRequest())
    return list(page.agents)


async def default_agent(session: Session) -> str:
    """The usual one, unless the token or the connection's role leaves only others."""
    agents = await _agents(session)
    of_role = [agent for agent in agents if agent.role.casefold() == session.role.casefold()]
    ids = [agent.id for agent in of_role or agents]
    return ids[0] if ids and _DEFAULT_AGENT not in ids else _DEFAULT_AGENT


async def _start(session: Session, request: pb.ChatRequest) -> str:
    try:
        return await session.connection.start_turn(with_request_id(request))
    except HiveError as error:
        if error.reason not in ("AGENT_NOT_FOUND", "ROLE_NOT_ALLOWED"):
            raise
        ids = ", ".join(agent.id for agent in await _agents(session)) or "none"
        message = f"{error.message}. The agents that you may ask: {ids}"
        raise HiveError(error.code, message, error.reason) from None


async def _same_turn_under_way(session: Session, request: pb.ChatRequest) -> str:
    """The id of the turn that a client started before it gave up waiting, if there is one."""
    query = pb.ListTurnsRequest(
        room_id=request.room_id, thread_id=request.thread_id, page_size=_LATEST_TURNS
    )
    page = await session.connection.call(session.services.agent.ListTurns, query)
    wanted = (request.text, request.agent_id.casefold(), request.author, request.repository_id)
    for turn in page.turns:
        is_same = (turn.text, turn.agent_id, turn.author, turn.repository_id) == wanted
        if is_same and turn.principal == session.caller.user and turn.state in UNFINISHED_TURN:
            return turn.id
    return ""


ASK_AGENT = ServedTool(
    name="ask_agent",
    title="Ask one of the company's agents",
    description=(
        "Put a question or a task to one of the company's agents, which answers in the room with "
        "its own memory and tools. It costs model tokens, so look things up with search_memory. If "
        "the turn is slow or waits for a person's approval, get_execution gets the answer later."
    ),
    arguments=AskArguments,
    run=_ask_agent,
    read_only=False,
    destructive=True,
    open_world=True,
)
