"""Who runs which turn, and when.

    QUEUED ──claim──▶ RUNNING ──save──▶ gone from the queue
       ▲                 │ save
       └──wake── AWAITING_APPROVAL

Every claim raises the row's epoch, and a write under an older one is refused. So a replica that
was taken for dead, or whose turn was cancelled, can't add to the turn.
"""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from hive.agent.v1.agent_pb2 import Turn, TurnEvent
from hivecorp_agent.store import agents, turns
from hivecorp_agent.store.tables import queue
from hivecorp_agent.store.turns import Saved
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.db.sql import matching
from hivecorp_runtime.errors import ResourceExhausted

_SECOND = 1_000_000
_LONGEST_LOOK = 30 * _SECOND

_IS_HELD = matching(queue, "company", "turn_id", "epoch") & (queue.c.state == Turn.RUNNING)
_CHANGE_HELD = queue.update().where(_IS_HELD)
_REMOVE_HELD = queue.delete().where(_IS_HELD)
_LINE = queue.select().where(matching(queue, "company", "room_id")).order_by(queue.c.position)
_LINE = _LINE.with_for_update()
_HAS_LIVE_LEASE = (queue.c.state == Turn.RUNNING) & (queue.c.due > sa.bindparam("now"))
_ROOMS_WITH_WORK = (
    sa.select(queue.c.company, queue.c.room_id)
    .where(queue.c.state != Turn.AWAITING_APPROVAL)
    .group_by(queue.c.company, queue.c.room_id)
    .having(sa.func.count().filter(_HAS_LIVE_LEASE) == 0)
    .order_by(sa.func.min(queue.c.since))
    .limit(sa.bindparam("most"))
)


@dataclass(frozen=True)
class Lease:
    """The right to run a root turn and what it delegates, with all that is stored of them."""

    turn_id: str
    epoch: int
    caller: Caller
    traceparent: str
    tree: list[Saved]
    cancelled: bool = False
    taken_over: bool = False
    crashes: int = 0


@dataclass
class Changes:
    """What a running turn stores in one transaction."""

    created: list[Saved] = field(default_factory=list)
    changed: list[Saved] = field(default_factory=list)
    sequences: dict[str, int] = field(default_factory=dict)
    """For turns that only gained events."""
    events: list[tuple[str, TurnEvent]] = field(default_factory=list)
    toolboxes: dict[tuple[str, str], list[str]] = field(default_factory=dict)
    tokens: int = 0


def enqueue(
    conn: sa.Connection,
    caller: Caller,
    saved: Saved,
    traceparent: str,
    max_queued: int,
    lease_seconds: float | None,
) -> Lease | None:
    """Stores a new turn. Given `lease_seconds`, it claims the turn too if the room is free."""
    turn, now = saved.turn, sql.now()
    in_room = _room(conn, caller.company, turn.room_id)
    ahead = sum(row.state != Turn.AWAITING_APPROVAL for row in in_room)
    if ahead > max_queued:
        raise ResourceExhausted(
            f"{ahead} turns are ahead in this room; wait for them, or raise HIVE_MAX_QUEUED_TURNS",
            reason="ROOM_QUEUE_FULL",
            retry_after=2,
        )
    claimed = lease_seconds is not None and not ahead
    turn.state = Turn.RUNNING if claimed else Turn.QUEUED
    started = TurnEvent(turn_id=turn.id, sequence=1, create_time=turn.create_time)
    started.started.agent_id, started.started.turns_ahead = turn.agent_id, ahead
    turns.put(conn, caller.company, saved, new=True)
    turns.add_events(conn, caller.company, [(saved.role, started)])
    row = {
        "company": caller.company,
        "turn_id": turn.id,
        "room_id": turn.room_id,
        "position": in_room[-1].position + 1 if in_room else 0,
        "state": turn.state,
        "since": now,
        "due": sql.from_now(lease_seconds or 0),
        "epoch": 0,
        "crashes": 0,
        "cancelled": False,
        "caller": json.dumps(caller.to_claims()),
        "traceparent": traceparent,
    }
    conn.execute(queue.insert(), row)
    return Lease(turn.id, 0, _caller(row["caller"]), traceparent, [saved]) if claimed else None


def rooms_with_work(conn: sa.Connection, limit: int) -> list[tuple[str, str]]:
    """The companies and rooms in which a claim may succeed, the longest waiting first."""
    rooms = conn.execute(_ROOMS_WITH_WORK, {"now": sql.now(), "most": limit})
    return [(company, room_id) for company, room_id in rooms]


def claim(conn: sa.Connection, company: str, room_id: str, lease_seconds: float) -> Lease | None:
    """Takes the room's turn if its replica has let it go, or else the next one in line."""
    in_room = _room(conn, company, room_id)
    running = [row for row in in_room if row.state == Turn.RUNNING]
    if any(row.due > sql.now() for row in running):
        return None
    ready = running or [row for row in in_room if row.state == Turn.QUEUED]
    return _take(conn, ready[0], lease_seconds, cancelled=ready[0].cancelled) if ready else None


def claim_to_cancel(
    conn: sa.Connection, company: str, room_id: str, turn_id: str, seconds: float
) -> Lease | None:
    """Takes a root turn from whoever has it. None if it has finished."""
    for row in _room(conn, company, room_id):
        if row.turn_id == turn_id:
            return _take(conn, row, seconds, cancelled=True)
    return None


def unfinished(conn: sa.Connection, company: str, room_id: str) -> list[str]:
    """The room's root turns, the last in line first."""
    query = sa.select(queue.c.turn_id).filter_by(company=company, room_id=room_id)
    return list(conn.scalars(query.order_by(queue.c.position.desc())))


def save(conn: sa.Connection, lease: Lease, changes: Changes) -> bool:
    """False, and nothing is stored, if the lease is no longer this one."""
    company, now = lease.caller.company, sql.now()
    state = next((s.turn.state for s in changes.changed if s.turn.id == lease.turn_id), None)
    if state in turns.FINAL:
        fence = conn.execute(_REMOVE_HELD, _key(lease))
    elif state == Turn.AWAITING_APPROVAL:
        paused = {"state": state, "since": now, "due": now + _SECOND}
        fence = conn.execute(_CHANGE_HELD, _key(lease) | paused)
    else:  # this changes nothing, but keeps a claim out until the end of the transaction
        fence = conn.execute(_CHANGE_HELD, _key(lease) | {"epoch": lease.epoch})
    if not fence.rowcount:
        return False
    for saved in changes.created:
        turns.put(conn, company, saved, new=True)
    for saved in changes.changed:
        turns.put(conn, company, saved, new=False)
    for turn_id, sequence in changes.sequences.items():
        turns.change(conn, company, turn_id, last_sequence=sequence)
    turns.add_events(conn, company, changes.events)
    for (room_id, agent_id), names in changes.toolboxes.items():
        agents.keep_toolbox(conn, company, room_id, agent_id, names)
    if changes.tokens:
        turns.spend(conn, company, changes.tokens)
    return True


def renew(conn: sa.Connection, leases: Sequence[Lease], seconds: float) -> set[tuple[str, int]]:
    """Returns the turn and the epoch of each lease that no other claim has taken."""
    due = sql.from_now(seconds)
    conn.execute(_CHANGE_HELD, [_key(lease) | {"due": due} for lease in leases])
    renewed = conn.execute(sa.select(queue.c.turn_id, queue.c.epoch).filter_by(due=due))
    return {(turn_id, epoch) for turn_id, epoch in renewed}


def release(conn: sa.Connection, leases: Sequence[Lease]) -> None:
    """Lets any replica go on with the turns at once."""
    conn.execute(_CHANGE_HELD, [_key(lease) | {"due": 0} for lease in leases])


def paused_and_due(conn: sa.Connection, limit: int) -> list[tuple[Caller, Turn]]:
    """Paused turns whose executions should be looked at; the longer a pause, the less often."""
    now, found = sql.now(), []
    query = queue.select().filter_by(state=Turn.AWAITING_APPROVAL).where(queue.c.due <= now)
    query = query.order_by(queue.c.due).limit(limit).with_for_update(skip_locked=True)
    for row in conn.execute(query).all():
        _change(conn, row, due=now + min(_LONGEST_LOOK, (now - row.since) // 10))
        caller = _caller(row.caller)
        found.append((caller, turns.get(conn, caller, row.turn_id).turn))
    return found


def wake(conn: sa.Connection, caller: Caller, turn: Turn, decided: Collection[str]) -> None:
    """Puts a root turn back in line, if it still waits for one of these executions."""
    for row in _room(conn, caller.company, turn.room_id):
        if row.turn_id == turn.id and row.state == Turn.AWAITING_APPROVAL:
            turn = turns.get(conn, caller, turn.id).turn
            if any(each.execution_id in decided for each in turn.pending_approvals):
                _move(conn, row, turn, Turn.QUEUED)


def _room(conn: sa.Connection, company: str, room_id: str) -> Sequence[Any]:
    """The room's line, which nobody else can change until this transaction ends."""
    sql.lock(conn, "room", company, room_id)
    return conn.execute(_LINE, {"is_company": company, "is_room_id": room_id}).all()


def _take(conn: sa.Connection, row: Any, seconds: float, *, cancelled: bool) -> Lease:
    tree = turns.tree(conn, row.company, row.turn_id)
    root = next(saved.turn for saved in tree if saved.turn.id == row.turn_id)
    taken_over = row.state == Turn.RUNNING and 0 < row.due <= sql.now()
    epoch, crashes = row.epoch + 1, row.crashes + taken_over
    held = {"epoch": epoch, "crashes": crashes, "cancelled": cancelled}
    _move(conn, row, root, Turn.RUNNING, due=sql.from_now(seconds), **held)
    caller = _caller(row.caller)
    return Lease(row.turn_id, epoch, caller, row.traceparent, tree, cancelled, taken_over, crashes)


def _move(
    conn: sa.Connection, row: Any, turn: Turn, state: Turn.State.ValueType, **values: object
) -> None:
    now = sql.now()
    waited = max(0, now - row.since) / _SECOND
    if row.state == Turn.QUEUED:
        turn.timings.queue_seconds += waited
    elif row.state == Turn.AWAITING_APPROVAL:
        turn.timings.approval_seconds += waited
    turn.state = state
    turn.ClearField("pending_approvals")
    turns.change(conn, row.company, turn.id, state=state, turn=turn.SerializeToString())
    _change(conn, row, state=state, since=now, **values)


def _change(conn: sa.Connection, row: Any, **values: object) -> None:
    conn.execute(queue.update().filter_by(company=row.company, turn_id=row.turn_id), values)


def _key(lease: Lease) -> dict[str, object]:
    return {
        "is_company": lease.caller.company,
        "is_turn_id": lease.turn_id,
        "is_epoch": lease.epoch,
    }


def _caller(claims: object) -> Caller:
    return Caller.from_claims(json.loads(str(claims)))
