"""What a detector hands back."""

from collections.abc import Iterable
from dataclasses import dataclass

from hive.agent.v1.agent_pb2 import Turn
from hive.tools.v1.tools_pb2 import Execution
from hive.work.v1.growth_pb2 import Change, Evidence, Proposal
from hivecorp_work.growth.proposals import EVIDENCE_KEPT, TEXT_CHARACTERS, TITLE_CHARACTERS
from hivecorp_work.text import both_ends, one_line

type Kind = Evidence.Kind.ValueType


@dataclass(frozen=True)
class Finding:
    """Its texts may quote only the `latest` evidence, as that decides who sees the proposal."""

    origin: Proposal.Origin.ValueType
    change: Change
    reason: str
    evidence: list[Evidence]
    needed: int
    """How much evidence must be newer than a person's last decision, to propose it again."""
    key: str = ""
    """Names it from one search to the next. Without one, shared evidence does."""


def latest(evidence: Iterable[Evidence]) -> list[Evidence]:
    """What a proposal keeps, oldest first."""
    return sorted(evidence, key=lambda each: each.create_time.ToMicroseconds())[-EVIDENCE_KEPT:]


def of_turn(kind: Kind, turn: Turn, text: str, author: str = "") -> Evidence:
    return Evidence(
        kind=kind,
        id=turn.id,
        text=both_ends(text, TEXT_CHARACTERS),
        subject=one_line(turn.subject or turn.text, TITLE_CHARACTERS),
        author=author,
        room_id=turn.room_id,
        roles=[turn.role],
        create_time=turn.create_time,
    )


def of_execution(kind: Kind, execution: Execution, text: str) -> Evidence:
    """For one that a person decided on."""
    return Evidence(
        kind=kind,
        id=execution.id,
        text=both_ends(text, TEXT_CHARACTERS),
        subject=execution.tool_name,
        author=execution.decider,
        room_id=execution.room_id,
        roles=[execution.role or "*"],
        create_time=execution.decide_time,
    )
