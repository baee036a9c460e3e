"""Two memories that seem to contradict each other: retire the older."""

import hashlib
import json
from collections.abc import Sequence
from functools import partial

from hive.memory.v1.memory_pb2 import FindContradictionsRequest, FindContradictionsResponse, Memory
from hive.work.v1.growth_pb2 import Change, Evidence, Proposal, Retirement
from hivecorp_work.clients.pages import pages
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.growth.detectors.finding import Finding
from hivecorp_work.growth.history import History, Pace
from hivecorp_work.growth.proposals import TEXT_CHARACTERS, TITLE_CHARACTERS
from hivecorp_work.text import both_ends, one_line

type Pair = FindContradictionsResponse.Pair

_STANDING_TYPES = (Memory.RULE, Memory.CULTURE, Memory.PREFERENCE)
_REASON = (
    "These two seem to contradict each other, and an agent may be given either. Applying archives "
    "the older, whole, and keeps the newer. If the older is right, or both are, reject this."
)


async def detect(deps: Dependencies, history: History) -> list[Finding]:
    pace = Pace()
    pairs: list[Pair] = []
    fetch = partial(deps.memory.find_contradictions, history.reader)
    async for page in pages(fetch, FindContradictionsRequest()):
        pairs += page.pairs
        if page.next_page_token:
            await pace.rest_if_due()
    return [_finding(pair.older, pair.newer) for pair in _against_the_newest(pairs)]


def _against_the_newest(pairs: Sequence[Pair]) -> list[Pair]:
    """One pair for each older memory, and none whose newer one is out of date itself.

    So applying one proposal never makes another stale, and a fact that changed and changed back
    doesn't give way to the version in between.
    """
    outdated = {pair.older.id for pair in pairs}
    current = [pair for pair in pairs if pair.newer.id not in outdated]
    current.sort(key=lambda pair: (pair.newer.create_time.ToMicroseconds(), pair.newer.id))
    return list({pair.older.id: pair for pair in current}.values())


def _finding(older: Memory, newer: Memory) -> Finding:
    retirement = Retirement(
        memory_id=older.id,
        kept_id=newer.id,
        kept_etag=newer.etag,
        writer="" if older.type in _STANDING_TYPES else older.principal,
    )
    # Not the etags, which archiving and restoring change too.
    said = hashlib.sha256(json.dumps([older.content, newer.content]).encode()).hexdigest()[:16]
    evidence = [_evidence(older), _evidence(newer)]
    return Finding(
        origin=Proposal.CONTRADICTION,
        change=Change(retire=retirement, etag=older.etag),
        reason=_REASON,
        evidence=evidence,
        # Only an edit, which makes a new key, brings it back: a memory can be dated in the future.
        needed=len(evidence) + 1,
        key=f"{older.id} {newer.id} {said}",
    )


def _evidence(memory: Memory) -> Evidence:
    return Evidence(
        kind=Evidence.MEMORY,
        id=memory.id,
        text=both_ends(memory.content, TEXT_CHARACTERS),
        subject=one_line(memory.title, TITLE_CHARACTERS),
        author=memory.principal,
        room_id=memory.room_id,
        # A memory for `*` is for everyone, but evidence for `*` needs every role.
        roles=[] if "*" in memory.roles else memory.roles,
        create_time=memory.create_time,
    )
