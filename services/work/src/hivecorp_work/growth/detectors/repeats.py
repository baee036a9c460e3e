"""Finding what people said three times or more, in the same words or in others.

The same words are counted here, over the whole history. The memory service judges other words, and
is sent only a bounded number of wordings.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import sqlalchemy as sa

from hive.memory.v1.memory_pb2 import GroupTextsRequest
from hive.work.v1.growth_pb2 import Evidence, Proposal
from hivecorp_runtime.auth.identity import Caller
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.growth.history import paced
from hivecorp_work.store import proposals

TIMES = 3

_MOST_REPEATED = 500
_MOST_RECENT = 1000
_SUBJECTS_OF_WORDING = 20
_MOST_TEXTS, _MOST_BYTES = 5000, 2**20  # of the request
_MOST_GROUPS = 200


@dataclass(frozen=True, slots=True)
class Said[Source]:
    source: Source
    text: str
    subject: str | None = None
    """What it replies to, if it is a reply."""


type _BySubject[Source] = dict[str | None, list[Said[Source]]]


def wording(text: str) -> str:
    """The same for texts that differ only in case, spaces and the marks that end a sentence."""
    words = (word.rstrip(".!?~…") for word in text.casefold().split())
    return " ".join(filter(None, words))


def only_room(evidence: Iterable[Evidence]) -> str:
    """Empty unless all of it is from one room."""
    rooms = {each.room_id for each in evidence}
    return rooms.pop() if len(rooms) == 1 else ""


async def repeated[Source](
    deps: Dependencies,
    reader: Caller,
    origin: Proposal.Origin.ValueType,
    newest_first: Sequence[Said[Source]],
) -> list[list[Said[Source]]]:
    """The groups of at least TIMES, each with its most typical wording first."""
    by_wording: defaultdict[str, _BySubject[Source]] = defaultdict(dict)
    async for said in paced(newest_first):
        by_wording[wording(said.text)].setdefault(said.subject, []).append(said)
    # An open proposal keeps its group, however much has been said since.
    proposed = await deps.database.read(_proposed_wordings, reader.company, origin)
    request, sent = await _request(by_wording, await _choose(by_wording, proposed))
    if len(sent) < 2:
        return []

    groups = []
    async for group in paced((await deps.memory.group_texts(reader, request)).groups):
        subjects: defaultdict[str, dict[str | None, None]] = defaultdict(dict)
        for its_wording, subject in (sent[index] for index in group.indexes):
            subjects[its_wording][subject] = None
        members: list[Said[Source]] = []
        for its_wording, grouped in subjects.items():
            by_subject = by_wording[its_wording]
            holds_for_any = len(grouped) == _SUBJECTS_OF_WORDING
            members += chain(*(by_subject[s] for s in (by_subject if holds_for_any else grouped)))
        if len(members) >= TIMES:
            groups.append((min(group.indexes), members))
    return [members for _, members in sorted(groups, key=lambda each: each[0])[:_MOST_GROUPS]]


def _proposed_wordings(
    conn: sa.Connection, company: str, origin: Proposal.Origin.ValueType
) -> list[str]:
    rows = proposals.newest_first(conn, company, Proposal.OPEN)
    of_origin = (row.proposal for row in rows if row.proposal.origin == origin)
    return [wording(each.text) for proposal in of_origin for each in proposal.evidence]


async def _choose[Source](
    by_wording: dict[str, _BySubject[Source]], proposed: Sequence[str]
) -> list[str]:
    """The wordings to compare, the most needed first."""
    recent: list[str] = []
    frequent: list[str] = []
    async for its_wording, by_subject in paced(by_wording.items()):
        if sum(map(len, by_subject.values())) >= TIMES:
            frequent.append(its_wording)
        elif len(recent) < _MOST_RECENT:
            recent.append(its_wording)
    still_there = [each for each in proposed if each in by_wording]
    return list(dict.fromkeys([*still_there, *frequent[:_MOST_REPEATED], *recent]))


async def _request[Source](
    by_wording: dict[str, _BySubject[Source]], chosen: Sequence[str]
) -> tuple[GroupTextsRequest, list[tuple[str, str | None]]]:
    """The request, and the wording and subject of each of its texts."""
    request, size = GroupTextsRequest(), 0
    sent: list[tuple[str, str | None]] = []
    async for its_wording in paced(chosen):
        latest = list(by_wording[its_wording].values())[:_SUBJECTS_OF_WORDING]
        text = latest[0][0].text
        # A repeat goes several times, and so makes a group by itself unless it says nothing.
        for said in chain.from_iterable(repeats[:TIMES] for repeats in latest):
            size += len(f"{text}{said.subject or ''}".encode())
            if size > _MOST_BYTES or len(sent) == _MOST_TEXTS:
                return request, sent
            request.texts.append(text)
            if said.subject is not None:
                request.subjects.append(said.subject)
            sent.append((its_wording, said.subject))
    return request, sent
