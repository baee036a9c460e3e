"""Upkeep promotes, fades and archives memories, and prunes weak learned links.

It never deletes a memory. The result depends only on the time and on the counts of uses and
ratings, so running it again changes nothing.
"""

from dataclasses import dataclass, field
from itertools import islice

import sqlalchemy as sa
import structlog
from prometheus_client import Counter

from hive.memory.v1.memory_pb2 import ConsolidateResponse, Link, Memory
from hivecorp_memory import graph
from hivecorp_memory.dependencies import Dependencies
from hivecorp_memory.search import shelving
from hivecorp_memory.store import companies, tables
from hivecorp_memory.store import links as link_store
from hivecorp_memory.store import memories as memory_store
from hivecorp_memory.store.rows import Cursor
from hivecorp_runtime.db import sql

log = structlog.get_logger(__name__)

CHANGES = Counter("hive_upkeep_changes", "Memories and links that upkeep changed.", ["change"])

_FADING_TYPES = (Memory.LESSON, Memory.KNOWLEDGE)
_HALF_LIVES = {Memory.L0: 1, Memory.L1: 2, Memory.L2: 4}  # times HIVE_FADE_DAYS
_ARCHIVE_BELOW = 0.1
_ARCHIVER = "(upkeep)"
_PRUNE_BELOW = 0.05  # a learned link's weight, times the vitality of its weaker end
_BATCH_SIZE = graph.MAX_CASCADE_MEMORIES
_MAX_REPORTED_IDS = 1000
_MICROSECONDS_PER_DAY = 86_400_000_000


@dataclass(frozen=True)
class _UpkeepRun:
    company: str
    fade_days: float
    dry_run: bool
    vitality: dict[str, float] = field(default_factory=dict)
    """Each memory's new vitality, by id. Pruning needs it, and a dry run doesn't store it."""


async def run_due(deps: Dependencies) -> None:
    """Runs the upkeep of each company that has had none for HIVE_UPKEEP_SECONDS."""
    last_run_before = sql.from_now(-deps.settings.upkeep_seconds)
    while company := await deps.database.write(companies.claim_for_upkeep, last_run_before):
        await run(deps, company, dry_run=False)


async def run(deps: Dependencies, company: str, *, dry_run: bool) -> ConsolidateResponse:
    """Works in short transactions, so that the company's writes never wait for long."""
    upkeep = _UpkeepRun(company, deps.settings.fade_days, dry_run)
    transaction = deps.database.read if dry_run else deps.database.write
    report = ConsolidateResponse()

    position: int | None = 0
    while position is not None:
        batch_report, position = await transaction(_update_memories, upkeep, position)
        _add_to_report(report, batch_report)

    cursor: Cursor | None = None
    while True:
        pruned, cursor = await transaction(_prune_links, upkeep, cursor)
        report.pruned += pruned
        if cursor is None:
            break

    if not dry_run:
        _publish(company, report)
    return report


def _update_memories(
    conn: sa.Connection, upkeep: _UpkeepRun, after: int
) -> tuple[ConsolidateResponse, int | None]:
    """Does one batch of memories. Returns what changed, and where to go on if there may be more."""
    company = upkeep.company
    if not upkeep.dry_run:
        companies.lock(conn, company)
    found = memory_store.scan(conn, company, after, with_archived=False, with_text=False)
    batch = dict(islice(found, _BATCH_SIZE))  # by position
    memories = list(batch.values())

    report = ConsolidateResponse()
    changed = []
    for memory, level in zip(memories, graph.levels(memories), strict=True):
        old_level, old_vitality = memory.level, memory.vitality
        memory.level = level
        vitality_by_age = _vitality_by_age(memory, upkeep.fade_days)
        memory.vitality = min(old_vitality, vitality_by_age)
        memory.archived = vitality_by_age < _ARCHIVE_BELOW
        upkeep.vitality[memory.id] = memory.vitality

        if level > old_level:
            report.promoted += 1
            report.promoted_ids.append(memory.id)
        elif level < old_level:
            report.demoted += 1
        if memory.vitality < old_vitality:
            report.faded += 1
        if memory.archived:
            memory.archived_by = _ARCHIVER
            report.archived += 1
            report.archived_ids.append(memory.id)
        if memory.archived or level != old_level or memory.vitality != old_vitality:
            changed.append(memory)

    if not upkeep.dry_run:
        fields = ["level", "vitality", "archived", "archived_by"]
        memory_store.rows_without_text.update(conn, company, changed, fields)
        tables.shelves.remove(conn, shelving.memories_key(company), report.archived_ids)
    if len(batch) < _BATCH_SIZE:
        return report, None
    return report, max(batch)


def _vitality_by_age(memory: Memory, fade_days: float) -> float:
    """1 when the memory was last active, and half as much after each half-life since."""
    if not fade_days or memory.type not in _FADING_TYPES or memory.level not in _HALF_LIVES:
        return 1
    idle_days = max(sql.now() - memory.active_time.ToMicroseconds(), 0) / _MICROSECONDS_PER_DAY
    half_life_days = fade_days * _HALF_LIVES[memory.level]
    # Rounded, or every run would rewrite every row.
    return round(float(0.5 ** (idle_days / half_life_days)), 2)


def _prune_links(
    conn: sa.Connection, upkeep: _UpkeepRun, after: Cursor | None
) -> tuple[int, Cursor | None]:
    """Does one batch of links. Returns how many went, and where to go on if there may be more."""
    if not upkeep.dry_run:
        companies.lock(conn, upkeep.company)
    found = link_store.scan(conn, upkeep.company, after, learned_only=True)
    batch = list(islice(found, _BATCH_SIZE))
    weak = [link for _, link in batch if _is_weak(link, upkeep.vitality)]
    if not upkeep.dry_run:
        link_store.delete(conn, upkeep.company, weak)
    if len(batch) < _BATCH_SIZE:
        return len(weak), None
    last_cursor, _ = batch[-1]
    return len(weak), last_cursor


def _is_weak(link: Link, vitality: dict[str, float]) -> bool:
    weaker_end = min(vitality.get(link.source_id, 1), vitality.get(link.target_id, 1))
    return link.weight * weaker_end < _PRUNE_BELOW


def _add_to_report(report: ConsolidateResponse, batch: ConsolidateResponse) -> None:
    report.promoted += batch.promoted
    report.demoted += batch.demoted
    report.faded += batch.faded
    report.archived += batch.archived
    report.promoted_ids.extend(batch.promoted_ids)
    report.archived_ids.extend(batch.archived_ids)
    del report.promoted_ids[_MAX_REPORTED_IDS:]
    del report.archived_ids[_MAX_REPORTED_IDS:]


def _publish(company: str, report: ConsolidateResponse) -> None:
    """Adds the changes to the metrics and the log."""
    counts = {
        "promoted": report.promoted,
        "demoted": report.demoted,
        "faded": report.faded,
        "archived": report.archived,
        "pruned": report.pruned,
    }
    for change, count in counts.items():
        CHANGES.labels(change).inc(count)
    if any(counts.values()):
        log.info("upkeep done", company=company, **counts)
