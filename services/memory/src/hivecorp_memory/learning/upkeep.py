"""Upkeep: promoting, fading, archiving and pruning. It never deletes a memory.

The result depends on the time and the counts alone, so ten runs do no more than one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import sqlalchemy as sa
import structlog
from prometheus_client import Counter

from hive.memory.v1.memory_pb2 import ConsolidateResponse, Memory
from hivecorp_memory import graph
from hivecorp_memory.search import shelving
from hivecorp_memory.settings import MemorySettings
from hivecorp_memory.store import companies, links, memories, tables
from hivecorp_runtime.db import sql
from hivecorp_runtime.db.database import Database

log = structlog.get_logger(__name__)

CHANGES = Counter("hive_upkeep_changes", "Memories and links that upkeep changed.", ["change"])

_FADING_TYPES = (Memory.LESSON, Memory.KNOWLEDGE)
_HALF_LIVES = {Memory.L0: 1, Memory.L1: 2, Memory.L2: 4}  # times HIVE_FADE_DAYS
_ARCHIVE_BELOW = 0.1
_PRUNE_BELOW = 0.05  # a learned link's weight, times the vitality of its weaker end
_REPORTED_IDS = 1000
_DAY = 86_400_000_000


@dataclass(frozen=True)
class _Run:
    company: str
    fade_days: float
    storing: bool
    vitality: dict[str, float] = field(default_factory=dict)
    """Of the memories seen so far, which a dry run can't read back."""


async def run_due(database: Database, settings: MemorySettings) -> None:
    """Runs the upkeep of each company that no replica has seen to lately."""
    not_since = sql.from_now(-settings.upkeep_seconds)
    while company := await database.write(companies.claim_for_upkeep, not_since):
        await run(database, settings, company, storing=True)


async def run(
    database: Database, settings: MemorySettings, company: str, *, storing: bool
) -> ConsolidateResponse:
    """Works in short transactions, so that the company's writes never wait for long."""
    this, report = _Run(company, settings.fade_days, storing), ConsolidateResponse()
    transaction = database.write if storing else database.read
    counts = dict.fromkeys(("promoted", "demoted", "faded", "archived", "pruned"), 0)
    for step in (_tend_memories, _prune_links):
        after: Any = None
        while True:
            after, part = await transaction(step, this, after)
            counts = {name: count + getattr(part, name) for name, count in counts.items()}
            report.promoted_ids.extend(
                part.promoted_ids[: _REPORTED_IDS - len(report.promoted_ids)]
            )
            report.archived_ids.extend(
                part.archived_ids[: _REPORTED_IDS - len(report.archived_ids)]
            )
            if after is None:
                break
    for name, count in counts.items():
        setattr(report, name, count)
        CHANGES.labels(name).inc(count if storing else 0)
    if storing and any(counts.values()):
        log.info("upkeep done", company=company, **counts)
    return report


def _tend_memories(conn: sa.Connection, this: _Run, after: Any) -> tuple[Any, ConsolidateResponse]:
    if this.storing:
        companies.lock(conn, this.company)
    found = memories.scan(conn, this.company, after or 0, archived=False, rows=memories.brief)
    batch = list(islice(found, graph.CASCADE_BATCH))
    tended, changed, report = [memory for _, memory in batch], [], ConsolidateResponse()
    for memory, level in zip(tended, graph.levels(tended), strict=True):
        old_level, old_vitality = memory.level, memory.vitality
        memory.level = level
        freshness = _freshness(memory, this.fade_days)
        memory.vitality = this.vitality[memory.id] = min(old_vitality, freshness)
        memory.archived = freshness < _ARCHIVE_BELOW
        report.demoted += level < old_level
        report.faded += memory.vitality < old_vitality
        if level > old_level:
            report.promoted_ids.append(memory.id)
        if memory.archived:
            report.archived_ids.append(memory.id)
        if memory.archived or (level, memory.vitality) != (old_level, old_vitality):
            changed.append(memory)
    report.promoted, report.archived = len(report.promoted_ids), len(report.archived_ids)
    if this.storing:
        memories.brief.update(conn, this.company, changed, ["level", "vitality", "archived"])
        tables.shelves.remove(conn, shelving.memories_key(this.company), report.archived_ids)
    return _next(batch), report


def _freshness(memory: Memory, fade_days: float) -> float:
    if not fade_days or memory.type not in _FADING_TYPES or memory.level not in _HALF_LIVES:
        return 1
    days = max(sql.now() - memory.active_time.ToMicroseconds(), 0) / _DAY
    # Rounded, or every run would rewrite every row.
    return round(float(0.5 ** (days / (fade_days * _HALF_LIVES[memory.level]))), 2)


def _prune_links(conn: sa.Connection, this: _Run, after: Any) -> tuple[Any, ConsolidateResponse]:
    if this.storing:
        companies.lock(conn, this.company)
    found = links.scan(conn, this.company, after, learned_only=True)
    batch = list(islice(found, graph.CASCADE_BATCH))
    weak = [
        link
        for _, link in batch
        if link.weight * min(this.vitality.get(end, 1) for end in (link.source_id, link.target_id))
        < _PRUNE_BELOW
    ]
    if this.storing:
        links.delete(conn, this.company, weak)
    return _next(batch), ConsolidateResponse(pruned=len(weak))


def _next(batch: Sequence[tuple[Any, object]]) -> Any:
    return batch[-1][0] if len(batch) == graph.CASCADE_BATCH else None
