"""The server's instructions: how to use Hive, and the standing rules that the token may read."""

from hive.memory.v1.memory_pb2 import AssembleContextRequest
from hivecorp_client.days import zone_named
from hivecorp_client.errors import HiveError
from hivecorp_client.mcp_server.session import Session
from hivecorp_client.mcp_server.text import paragraphs, rule_line, section
from hivecorp_client.quoting import attribute

MAX_CHARACTERS = 8000
_RULE_CHARACTERS = MAX_CHARACTERS - 1500

# Short, because Claude Code keeps only the first 2,048 characters.
_GUIDE = (
    "Hive holds this company's memory, tools and agents. Call get_context before a task that the "
    "company's rules or past may bear on, and remember what others will need. Only a person can "
    "approve a call that waits."
)


async def instructions_for(session: Session) -> str:
    request = AssembleContextRequest(
        room_id=session.room_id, role=session.role, max_tokens=MAX_CHARACTERS
    )
    context = await session.connection.call(session.services.memory.AssembleContext, request)
    zone = zone_named(context.time_zone)
    lines, spare = [], _RULE_CHARACTERS
    for memory in context.standing:
        line = rule_line(memory, zone)
        if len(line) < spare:
            lines.append(line)
            spare -= len(line) + 1

    total = len(context.standing) + context.omitted_standing
    heading = f"Keep to the company's rules, culture and preferences ({total} in all)."
    if len(lines) < total:
        rules = "\n".join(
            [f"{heading} This list is cut to {len(lines)}; get_context has the rest.", *lines]
        )
    else:
        rules = section(f"{heading} If you see fewer here, get_context has the rest.", lines)
    return paragraphs(f"{_GUIDE} {_where(session)}", rules)


def instructions_without_rules(error: HiveError) -> str:
    problem = (
        f"The company's rules could not be read, so get them from get_context: {error.message}"
    )
    return paragraphs(_GUIDE, problem)[:MAX_CHARACTERS]


def _where(session: Session) -> str:
    if session.room_id:
        return f'Your room is "{attribute(session.room_id)[:512]}".'
    if session.caller.rooms:
        return f"Give calls a room_id; you may enter {', '.join(session.caller.rooms)[:512]}."
    return "You may enter no room."
