"""Making proposals of what a retrospective's model said, which is trusted in nothing."""

import hashlib
import json
import re
from collections.abc import Sequence
from contextlib import suppress

import sqlalchemy as sa

from hive.agent.v1.agent_pb2 import Agent, Turn
from hive.work.v1.growth_pb2 import Change, Evidence, Proposal
from hive.work.v1.work_pb2 import Sprint, Task
from hivecorp_runtime.errors import InvalidArgument
from hivecorp_work import access
from hivecorp_work.board import setbacks
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.growth import proposals
from hivecorp_work.growth.proposals import TEXT_CHARACTERS, TITLE_CHARACTERS
from hivecorp_work.growth.retrospective import message
from hivecorp_work.jobs import unless_refused
from hivecorp_work.store import proposals as store
from hivecorp_work.store.proposals import ProposalRow
from hivecorp_work.text import both_ends, one_line

# Control characters and those that show as nothing, by which a text could hide from its reader.
_HIDDEN = re.compile(
    "[\0-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e01ef]"
)


async def read(
    deps: Dependencies, company: str, sprint: Sprint, its_tasks: Sequence[Task], turn: Turn
) -> list[Proposal]:
    """The valid ones. Each has every task as evidence, since its text may come from any."""
    caller = access.acting_for(company, sprint.principal, sprint.room_id, *sprint.roles)
    evidence = [_evidence(sprint, task) for task in its_tasks]
    evidence.sort(key=lambda each: each.create_time.ToMicroseconds())
    found = []
    for tool in message.TOOLS:
        if tool.name not in turn.outputs:
            continue
        arguments = json.loads(turn.outputs[tool.name])
        given = {name: _HIDDEN.sub("", value).strip() for name, value in arguments.items()}
        agent_id, agent = given["agent_id"].casefold(), None
        if agent_id in message.agents_of(sprint, its_tasks):
            agent = await unless_refused(deps.agent.get_agent(caller, agent_id))
        if agent_id and not agent:
            continue
        title = one_line(given["title"] or its_tasks[0].title, TITLE_CHARACTERS)
        with suppress(InvalidArgument):
            proposal = Proposal(
                origin=Proposal.RETROSPECTIVE,
                sprint_id=sprint.id,
                change=_change(sprint, agent, title, given["text"]),
                reason=one_line(given["reason"], TEXT_CHARACTERS),
                evidence=evidence,
            )
            found.append(proposal)
    return found


def add_new(conn: sa.Connection, company: str, found: Sequence[Proposal]) -> int:
    """Stores those that repeat no other proposal, and returns how many."""
    store.lock(conn, company)
    rows, added = list(store.newest_first(conn, company)), 0
    for proposal in found:
        key = _key(proposal.change)
        # The stored key is of the first wording, which a person may have changed.
        same = [row.proposal for row in rows if key in (row.finding, _key(row.proposal.change))]
        if all(_may_follow(proposal, earlier) for earlier in same):
            proposals.add(conn, company, proposal, key)
            rows.append(ProposalRow(proposal, key, None))
            added += 1
    return added


def _change(sprint: Sprint, agent: Agent | None, title: str, text: str) -> Change:
    if agent:
        return proposals.instruction(agent, text)
    return proposals.lesson(text, title, sprint.room_id)


def _evidence(sprint: Sprint, task: Task) -> Evidence:
    has_check_output = any(each.HasField("check") for each in task.attempts)
    evidence = Evidence(
        kind=Evidence.TASK,
        id=task.id,
        text=both_ends(message.what_went_wrong(sprint, task), TEXT_CHARACTERS),
        subject=task.title,
        room_id=task.room_id,
        roles=dict.fromkeys(access.roles_of(task)) if has_check_output else (),
    )
    time = setbacks.last_setback(sprint, task) or sprint.create_time.ToMicroseconds()
    evidence.create_time.FromMicroseconds(time)
    return evidence


def _key(change: Change) -> str:
    """The same for the same words to the same room or agent, whatever their case and stops."""
    text = change.lesson.content or change.instruction.text
    words = [word.strip(".,;:!") for word in text.casefold().split()]
    parts = [change.lesson.room_id, change.instruction.agent_id, words]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _may_follow(proposal: Proposal, earlier: Proposal) -> bool:
    """Only one that was turned down, and on as much evidence again, all of it newer."""
    if earlier.state not in (Proposal.REJECTED, Proposal.REVERTED):
        return False
    return proposals.has_new_evidence(proposal.evidence, [earlier], max(1, len(earlier.evidence)))
