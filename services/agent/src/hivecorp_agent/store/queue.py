"""Who runs which turn, and when. Each thread has a queue of its unfinished root turns.

    QUEUED ──claim──▶ RUNNING ──save──▶ gone from the queue
       ▲                 │ save
       └──wake── AWAITING_APPROVAL

Every claim raises the row's epoch, and a write under an older one is refused. So a replica that
was taken for dead, or whose turn was cancelled, can't add to the turn.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import NamedTuple

import sqlalchemy as sa

from hive.agent.v1.agent_pb2 import Started, Turn, TurnEvent, Usage
from hivecorp_agent.store import kept_tools, progress_parts, spending, standing, steering, turns
from hivecorp_agent.store.progress_parts import PartChanges, PartKey
from hivecorp_agent.store.spending import Spender
from hivecorp_agent.store.standing import StandingRow
from hivecorp_agent.store.tables import queue
from hivecorp_agent.store.turns import EventRow, TurnRow
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.db.sql import matching
from hivecorp_runtime.errors import ResourceExhausted

_SECOND = 1_000_000
_LONGEST_POLL = 30 * _SECOND


class QueueRow(NamedTuple):
    company: str
    turn_id: str
    room_id: str
    thread_id: str
    position: int
    state: Turn.State.ValueType
    since: int
    """When it entered this state."""
    due: int
    """RUNNING: when the lease ends. AWAITING_APPROVAL: when to poll its executions again."""
    epoch: int
    crashes: int
    """How often its lease has run out."""
    cancelled: bool
    caller: str
    """The claims of the person who started it, as JSON."""
    traceparent: str


class ThreadRow(NamedTuple):
    company: str
    room_id: str
    thread_id: str
    """Empty for the room's main line."""


class _LeaseRow(NamedTuple):
    turn_id: str
    epoch: int


@dataclass(frozen=True)
class Lease:
    """The right to run a root turn and what it delegates, with all that is stored of them."""

    turn_id: str
    epoch: int
    caller: Caller
    traceparent: str
    tree: list[TurnRow]
    parts: Mapping[str, Mapping[PartKey, bytes]] = field(default_factory=dict)
    """Of each turn's progress, by turn id."""
    cancelled: bool = False
    taken_over: bool = False
    crashes: int = 0

    @property
    def root(self) -> TurnRow:
        return next(row for row in self.tree if row.turn.id == self.turn_id)


@dataclass
class Changes:
    """What a running turn stores in one transaction."""

    created: list[TurnRow] = field(default_factory=list)
    updated: list[TurnRow] = field(default_factory=list)
    parts: dict[str, PartChanges] = field(default_factory=dict)
    """By turn id."""
    standing: list[StandingRow] = field(default_factory=list)
    last_sequences: dict[str, int] = field(default_factory=dict)
    """By turn id, for the turns that only gained events."""
    events: list[EventRow] = field(default_factory=list)
    kept_tools: dict[tuple[str, str], list[str]] = field(default_factory=dict)
    """By room and agent."""
    spent: list[tuple[Spender, Usage]] = field(default_factory=list)


_IS_HELD = matching(queue, "company", "turn_id", "epoch") & (queue.c.state == Turn.RUNNING)
_UPDATE_HELD = queue.update().where(_IS_HELD)
_DELETE_HELD = queue.delete().where(_IS_HELD)
_THREAD_QUEUE = (
    sql.select(QueueRow, queue)
    .where(matching(queue, "company", "room_id", "thread_id"))
    .order_by(queue.c.position)
    .with_for_update()
)
_HAS_LIVE_LEASE = (queue.c.state == Turn.RUNNING) & (queue.c.due > sa.bindparam("now"))
_WAITING_SINCE = sa.func.min(queue.c.since)
_THREADS_WITH_WORK = (
    sql.select(ThreadRow, queue)
    .where(queue.c.state != Turn.AWAITING_APPROVAL)
    .group_by(queue.c.company, queue.c.room_id, queue.c.thread_id)
    .having(sa.func.count().filter(_HAS_LIVE_LEASE) == 0)
    .order_by(
        sa.func.row_number().over(partition_by=queue.c.company, order_by=_WAITING_SINCE),
        _WAITING_SINCE,
    )
    .limit(sa.bindparam("most"))
)


def thread_of(company: str, turn: Turn) -> ThreadRow:
    return ThreadRow(company, turn.room_id, turn.thread_id)


def enqueue(
    conn: sa.Connection,
    caller: Caller,
    new: TurnRow,
    traceparent: str,
    max_queued: int,
    lease_seconds: float | None,
) -> Lease | None:
    """Stores a new turn. Given `lease_seconds`, it also claims it if its thread is free."""
    turn = new.turn
    in_thread = _lock_thread(conn, thread_of(caller.company, turn))
    ahead = sum(row.state != Turn.AWAITING_APPROVAL for row in in_thread)
    if ahead > max_queued:
        raise ResourceExhausted(
            f"{ahead} turns are ahead of this one; wait for them, or raise HIVE_MAX_QUEUED_TURNS",
            reason="ROOM_QUEUE_FULL",
            retry_after=2,
        )
    claimed = lease_seconds is not None and not ahead
    turn.state = Turn.RUNNING if claimed else Turn.QUEUED
    started = TurnEvent(
        turn_id=turn.id,
        sequence=1,
        create_time=turn.create_time,
        started=Started(agent_id=turn.agent_id, turns_ahead=ahead),
    )
    turns.insert(conn, caller.company, new)
    turns.add_events(conn, caller.company, [EventRow(new.role, started)])
    row = QueueRow(
        company=caller.company,
        turn_id=turn.id,
        room_id=turn.room_id,
        thread_id=turn.thread_id,
        position=in_thread[-1].position + 1 if in_thread else 0,
        state=turn.state,
        since=sql.now(),
        due=sql.from_now(lease_seconds or 0),
        epoch=0,
        crashes=0,
        cancelled=False,
        caller=json.dumps(caller.to_claims()),
        traceparent=traceparent,
    )
    conn.execute(queue.insert(), row._asdict())
    return Lease(turn.id, row.epoch, _caller(row), traceparent, [new]) if claimed else None


def threads_with_work(conn: sa.Connection, limit: int) -> list[ThreadRow]:
    """The threads in which a claim may succeed: by turns, each company's longest waiting one."""
    return sql.rows(conn, ThreadRow, _THREADS_WITH_WORK, {"now": sql.now(), "most": limit})


def claim(conn: sa.Connection, thread: ThreadRow, lease_seconds: float) -> Lease | None:
    """Takes the thread's running turn if its lease has ended, or else the next in the queue."""
    in_thread = _lock_thread(conn, thread)
    running = [row for row in in_thread if row.state == Turn.RUNNING]
    if any(row.due > sql.now() for row in running):
        return None
    ready = running or [row for row in in_thread if row.state == Turn.QUEUED]
    if not ready:
        return None
    return _take(conn, ready[0], lease_seconds, cancelled=ready[0].cancelled)


def claim_to_cancel(
    conn: sa.Connection, thread: ThreadRow, turn_id: str, lease_seconds: float
) -> Lease | None:
    """Takes a root turn from whoever has it. None if it has finished."""
    for row in _lock_thread(conn, thread):
        if row.turn_id == turn_id:
            return _take(conn, row, lease_seconds, cancelled=True)
    return None


def unfinished(conn: sa.Connection, company: str, room_id: str) -> list[Turn]:
    """The room's root turns, the last in each queue first."""
    query = sa.select(queue.c.turn_id).filter_by(company=company, room_id=room_id)
    ids = conn.scalars(query.order_by(queue.c.position.desc())).all()
    return [turns.read(conn, company, turn_id) for turn_id in ids]


def hold(conn: sa.Connection, company: str, root: Turn) -> Caller | None:
    """Locks the turn for this transaction. Returns who started it, or None if it has ended."""
    in_thread = _lock_thread(conn, thread_of(company, root))
    return next((_caller(row) for row in in_thread if row.turn_id == root.id), None)


def save(conn: sa.Connection, lease: Lease, changes: Changes) -> bool:
    """Returns False, and stores nothing, if the lease has been lost."""
    if not _update_if_held(conn, lease, changes):
        return False
    company = lease.caller.company
    for row in changes.created:
        turns.insert(conn, company, row)
    for row in changes.updated:
        turns.replace(conn, company, row)
        if row.turn.state in turns.FINAL:
            progress_parts.delete(conn, company, row.turn.id)
            steering.delete(conn, company, row.turn.id)
    for turn_id, parts in changes.parts.items():
        progress_parts.change(conn, company, turn_id, parts)
    for memories in changes.standing:
        standing.put(conn, company, memories)
    for turn_id, sequence in changes.last_sequences.items():
        turns.update(conn, company, turn_id, last_sequence=sequence)
    turns.add_events(conn, company, changes.events)
    # The room's other threads write these rows too. One order for all rules out a deadlock.
    for (room_id, agent_id), names in sorted(changes.kept_tools.items()):
        kept_tools.put(conn, company, room_id, agent_id, names)
    spending.add(conn, company, sorted(changes.spent, key=itemgetter(0)))
    return True


def renew(conn: sa.Connection, leases: Sequence[Lease], seconds: float) -> set[tuple[str, int]]:
    """Returns the turn and the epoch of each lease that no other claim has taken."""
    due = sql.from_now(seconds)
    conn.execute(_UPDATE_HELD, [_held(lease) | {"due": due} for lease in leases])
    return set(sql.rows(conn, _LeaseRow, sql.select(_LeaseRow, queue).filter_by(due=due)))


def release(conn: sa.Connection, leases: Sequence[Lease]) -> None:
    """Lets any replica go on with the turns at once."""
    conn.execute(_UPDATE_HELD, [_held(lease) | {"due": 0} for lease in leases])


def paused_and_due(conn: sa.Connection, limit: int) -> list[tuple[Caller, Turn]]:
    """Paused turns whose executions should be polled now; the longer a pause, the less often."""
    now, found = sql.now(), []
    query = (
        sql.select(QueueRow, queue)
        .where(queue.c.state == Turn.AWAITING_APPROVAL, queue.c.due <= now)
        .order_by(queue.c.due)
        .limit(limit)
        .with_for_update(skip_locked=True)
    )
    for row in sql.rows(conn, QueueRow, query):
        paused_for = now - row.since
        _update(conn, row, due=now + min(_LONGEST_POLL, paused_for // 10))
        caller = _caller(row)
        found.append((caller, turns.get(conn, caller, row.turn_id)))
    return found


def wake(conn: sa.Connection, caller: Caller, turn: Turn, decided: Collection[str]) -> None:
    """Queues a paused root turn again, if it still waits for one of these executions."""
    for row in _lock_thread(conn, thread_of(caller.company, turn)):
        if row.turn_id == turn.id and row.state == Turn.AWAITING_APPROVAL:
            turn = turns.get(conn, caller, turn.id)
            if any(each.execution_id in decided for each in turn.pending_approvals):
                _change_state(conn, row, turn, Turn.QUEUED)


def _lock_thread(conn: sa.Connection, thread: ThreadRow) -> list[QueueRow]:
    """The thread's queue, which nobody else can change until this transaction ends."""
    sql.lock(conn, "room", thread.company, thread.room_id)  # the lock that a purge takes
    which = {f"is_{name}": value for name, value in thread._asdict().items()}
    return sql.rows(conn, QueueRow, _THREAD_QUEUE, which)


def _update_if_held(conn: sa.Connection, lease: Lease, changes: Changes) -> bool:
    """Brings the queue's row in step with the root turn. False if the lease has been lost."""
    states = {row.turn.id: row.turn.state for row in changes.updated}
    state = states.get(lease.turn_id)
    if state in turns.FINAL:
        result = conn.execute(_DELETE_HELD, _held(lease))
    elif state == Turn.AWAITING_APPROVAL:
        paused = {"state": state, "since": sql.now(), "due": sql.from_now(1)}
        result = conn.execute(_UPDATE_HELD, _held(lease) | paused)
    else:  # this changes nothing, but keeps a claim out until the end of the transaction
        result = conn.execute(_UPDATE_HELD, _held(lease) | {"epoch": lease.epoch})
    return bool(result.rowcount)


def _take(conn: sa.Connection, row: QueueRow, lease_seconds: float, *, cancelled: bool) -> Lease:
    # A lease that was released has `due` 0. One that ran out means that its replica died.
    taken_over = row.state == Turn.RUNNING and 0 < row.due <= sql.now()
    tree = turns.tree(conn, row.company, row.turn_id)
    lease = Lease(
        turn_id=row.turn_id,
        epoch=row.epoch + 1,
        caller=_caller(row),
        traceparent=row.traceparent,
        tree=tree,
        parts=progress_parts.of_turns(conn, row.company, [each.turn.id for each in tree]),
        cancelled=cancelled,
        taken_over=taken_over,
        crashes=row.crashes + 1 if taken_over else row.crashes,
    )
    _change_state(
        conn,
        row,
        lease.root.turn,
        Turn.RUNNING,
        due=sql.from_now(lease_seconds),
        epoch=lease.epoch,
        crashes=lease.crashes,
        cancelled=cancelled,
    )
    return lease


def _change_state(
    conn: sa.Connection, row: QueueRow, turn: Turn, state: Turn.State.ValueType, **columns: object
) -> None:
    """Changes the turn and its row in the queue together, and counts the time that it waited."""
    now = sql.now()
    waited = max(0, now - row.since) / _SECOND
    if row.state == Turn.QUEUED:
        turn.timings.queue_seconds += waited
    elif row.state == Turn.AWAITING_APPROVAL:
        turn.timings.approval_seconds += waited
    turn.state = state
    turn.ClearField("pending_approvals")
    turns.update(conn, row.company, turn.id, state=state, turn=turn)
    _update(conn, row, state=state, since=now, **columns)


def _update(conn: sa.Connection, row: QueueRow, **columns: object) -> None:
    conn.execute(queue.update().filter_by(company=row.company, turn_id=row.turn_id), columns)


def _held(lease: Lease) -> dict[str, object]:
    """The parameters of `_IS_HELD`."""
    return {
        "is_company": lease.caller.company,
        "is_turn_id": lease.turn_id,
        "is_epoch": lease.epoch,
    }


def _caller(row: QueueRow) -> Caller:
    return Caller.from_claims(json.loads(row.caller))
