"""What a proposal says, who may see it and decide on it, and the calls that read and add one."""

from collections.abc import Iterable

import sqlalchemy as sa

from hive.agent.v1.agent_pb2 import Agent, Limits
from hive.work.v1 import growth_pb2 as pb
from hive.work.v1.growth_pb2 import Change, Evidence, Instruction, LimitChange, NewMemory, Proposal
from hivecorp_runtime.api.paging import Page
from hivecorp_runtime.api.validation import required
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import InvalidArgument, PermissionDenied, quoted
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.store import proposals
from hivecorp_work.store.proposals import ProposalRow
from hivecorp_work.text import check_length, one_line

TEXT_CHARACTERS = 2000
"""Of a lesson, a reason, a comment and a piece of evidence."""
TITLE_CHARACTERS = 200
EVIDENCE_KEPT = 20
_INSTRUCTION_CHARACTERS = 500
_NEW_MEMORIES = ("lesson", "answer")
_LIMITS = [field.name for field in Limits.DESCRIPTOR.fields]


def lesson(content: str, title: str = "", room_id: str = "") -> Change:
    check_length(required(content, "the lesson"), TEXT_CHARACTERS, "the lesson")
    check_length(title, TITLE_CHARACTERS, "the lesson's title")
    return Change(lesson=NewMemory(title=title.strip(), content=content.strip(), room_id=room_id))


def instruction(agent: Agent, text: str) -> Change:
    line = instruction_line(text)
    if line in map(str.strip, agent.instructions.split("\n")):
        raise InvalidArgument(f"the instructions of {agent.id} have this line already")
    added = Instruction(agent_id=agent.id, role=agent.role, text=line)
    return Change(instruction=added, etag=agent.etag)


def instruction_line(text: str) -> str:
    line = required(" ".join(text.split()), "the instruction")
    check_length(line, _INSTRUCTION_CHARACTERS, "the instruction")
    return line


def limit(agent: Agent, name: str, value: int) -> Change:
    if name not in _LIMITS:
        raise InvalidArgument(f"there is no limit {quoted(name)}; use one of {', '.join(_LIMITS)}")
    old_value = getattr(agent.limits, name)
    if value in (0, old_value):
        raise InvalidArgument(f"{name} would be {value}; give a new value, above zero")
    changed = LimitChange(
        agent_id=agent.id, role=agent.role, name=name, value=value, old_value=old_value
    )
    return Change(limit=changed, etag=agent.etag)


def title_of(proposal: Proposal) -> str:
    change = proposal.change
    match change.WhichOneof("kind"):
        case "lesson":
            title = f"Learn {_scope(change.lesson)}: {change.lesson.content}"
        case "answer":
            title = f"Write an answer {_scope(change.answer)}: {change.answer.title}"
        case "retire":
            [older] = (each for each in proposal.evidence if each.id == change.retire.memory_id)
            title = f"Retire the older memory: {older.subject or older.text}"
        case "instruction":
            title = f"Tell {change.instruction.agent_id}: {change.instruction.text}"
        case "limit":
            title = f"Set {change.limit.name} of {change.limit.agent_id} to {change.limit.value:,}"
        case "add_grant":
            title = f"Let {change.add_grant.role} run {change.add_grant.tool_pattern} unasked"
        case _:
            title = f"Take {change.remove_grant.tool_pattern} from {change.remove_grant.role}"
    return one_line(title, TITLE_CHARACTERS)


def _scope(memory: NewMemory) -> str:
    return f"for #{memory.room_id}" if memory.room_id else "for the company"


def add(conn: sa.Connection, company: str, proposal: Proposal, finding: str = "") -> None:
    proposal.title = title_of(proposal)
    proposals.add(conn, company, proposal, finding)


def has_new_evidence(
    evidence: Iterable[Evidence], earlier: Iterable[Proposal], needed: int
) -> bool:
    """Whether that much of it is newer than every decision on the earlier proposals."""
    decisions = (each for proposal in earlier for each in proposal.decisions)
    decided = max((each.create_time.ToMicroseconds() for each in decisions), default=None)
    if decided is None:
        return True
    return sum(each.create_time.ToMicroseconds() > decided for each in evidence) >= needed


def role_of(change: Change) -> str:
    """The role whose agent or grants it changes. Empty for a change to memory."""
    parts = (change.instruction, change.limit, change.add_grant, change.remove_grant)
    return next((part.role for part in parts if part.role), "")


def may_see(caller: Caller, proposal: Proposal) -> bool:
    role = role_of(proposal.change)
    return (
        all(map(caller.may_enter, proposals.rooms_of(proposal)))
        and all(_has_a_role(caller, each) for each in proposal.evidence)
        and (not role or caller.may_act_as(role))
    )


def _has_a_role(caller: Caller, evidence: Evidence) -> bool:
    return not evidence.roles or any(map(caller.may_act_as, evidence.roles))


def may_decide(caller: Caller, change: Change) -> bool:
    """As the service that owns the target has it. A rejection never reaches that service."""
    if caller.via:
        return False
    anyone_may = change.WhichOneof("kind") in _NEW_MEMORIES
    return anyone_may or caller.admin or caller.user == change.retire.writer


def require_decider(caller: Caller, change: Change) -> None:
    if caller.via:
        raise PermissionDenied("only a person may decide on a proposal", reason="APPROVER_REQUIRED")
    if not may_decide(caller, change):
        writer = f"{change.retire.writer} or " if change.retire.writer else ""
        raise PermissionDenied(
            f"only {writer}an admin may make this change, and so decide on it",
            reason="ADMIN_REQUIRED",
        )


def visible(conn: sa.Connection, caller: Caller, proposal_id: str) -> ProposalRow:
    row = proposals.get(conn, caller.company, required(proposal_id, "id"))
    if not may_see(caller, row.proposal):
        raise proposals.not_found(proposal_id)
    return row


def shown(caller: Caller, proposal: Proposal) -> Proposal:
    """Changes it into what this caller is sent."""
    proposal.may_decide = may_decide(caller, proposal.change)
    if proposal.state == Proposal.APPLIED and proposal.change.WhichOneof("kind") in _NEW_MEMORIES:
        # Undoing archives the memory, which only its writer or an admin may.
        proposal.may_decide &= caller.admin or caller.user == proposal.decisions[-1].principal
    for pair in proposal.trial.pairs:
        if not (caller.may_enter(pair.room_id) and caller.may_act_as(pair.role)):
            proposals.keep_only_outcomes(pair)
    return proposal


def get(conn: sa.Connection, caller: Caller, proposal_id: str) -> Proposal:
    return shown(caller, visible(conn, caller, proposal_id).proposal)


def list_page(
    conn: sa.Connection, caller: Caller, request: pb.ListProposalsRequest
) -> pb.ListProposalsResponse:
    def is_wanted(proposal: Proposal) -> bool:
        is_of_room = not request.room_id or request.room_id in proposals.rooms_of(proposal)
        return is_of_room and may_see(caller, proposal)

    page = Page(request, caller, "~")  # sorts after every id
    rows = proposals.newest_first(conn, caller.company, request.state, page.after)
    wanted = filter(is_wanted, (row.proposal for row in rows))
    found, token = page.fill((each.id, shown(caller, each)) for each in wanted)
    return pb.ListProposalsResponse(proposals=found, next_page_token=token)


async def create(deps: Dependencies, caller: Caller, request: pb.CreateProposalRequest) -> str:
    if proposal_id := await deps.database.read(deps.request_ids.replay, caller, request):
        return proposal_id
    check_length(request.proposal.reason, TEXT_CHARACTERS, "proposal.reason")
    change = await _checked(deps, caller, request.proposal.change)

    def store(conn: sa.Connection) -> str:
        if proposal_id := deps.request_ids.replay(conn, caller, request):
            return proposal_id
        reason = request.proposal.reason.strip()
        new = Proposal(origin=Proposal.PERSON, principal=caller.user, change=change, reason=reason)
        add(conn, caller.company, new)
        deps.request_ids.record(conn, caller, request, new.id)
        return new.id

    return await deps.database.write(store)


async def _checked(deps: Dependencies, caller: Caller, given: Change) -> Change:
    async def agent(agent_id: str) -> Agent:
        return await deps.agent.get_agent(caller, required(agent_id, "the change's agent_id"))

    match given.WhichOneof("kind"):
        case "lesson":
            if given.lesson.room_id:
                caller.require_room(given.lesson.room_id)
            return lesson(given.lesson.content, given.lesson.title, given.lesson.room_id)
        case "instruction":
            return instruction(await agent(given.instruction.agent_id), given.instruction.text)
        case "limit":
            return limit(await agent(given.limit.agent_id), given.limit.name, given.limit.value)
    raise InvalidArgument("proposal.change must be a lesson, an instruction or a limit")
