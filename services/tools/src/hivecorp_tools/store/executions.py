"""Executions. Every change of state is one guarded UPDATE, so it happens once among replicas."""

import json
from collections.abc import Collection, Iterator
from typing import Any

import sqlalchemy as sa

from hive.tools.v1.tools_pb2 import ExecuteToolRequest, Execution, ListExecutionsRequest
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import NotFound, quoted
from hivecorp_tools.store.tables import executions

type ExecutionRow = Any
type State = Execution.State.ValueType
type Key = tuple[str, str]
"""A company and an execution's id."""

LEASE_SECONDS = 10
_LAPSED = {
    Execution.AWAITING_APPROVAL: (
        Execution.EXPIRED,
        "Nobody approved this call in time, so it did not run.",
    ),
    Execution.RUNNING: (
        Execution.OUTCOME_UNKNOWN,
        "The service stopped while this call ran, so it may or may not have had its effect. "
        "Check before calling it again.",
    ),
}
UNKNOWN_OUTCOME = _LAPSED[Execution.RUNNING][1]

_c = executions.c
_BATCH = 50


def add(
    conn: sa.Connection, caller: Caller, request: ExecuteToolRequest, **values: Any
) -> ExecutionRow:
    row = {
        "company": caller.company,
        "id": sql.new_id("exec"),
        "tool_name": request.name,
        "arguments_json": request.arguments_json.strip() or "{}",
        "role": request.role,
        "role_key": request.role.casefold(),
        "room_id": request.room_id,
        "turn_id": request.turn_id,
        "author": request.author,
        "request_id": request.request_id,
        "principal": caller.user,
        "claims_json": json.dumps(caller.to_claims()),
        "create_time": sql.now(),
        "truncated": False,
    } | dict.fromkeys(["decider", "decision_reason", "output", "tool_version"], "")
    return conn.execute(executions.insert().returning(executions), row | values).one()


def get(conn: sa.Connection, key: Key) -> ExecutionRow:
    if row := conn.execute(executions.select().where(_is(key))).first():
        return row
    raise NotFound(
        f"there is no execution {quoted(key[1])}; ListExecutions shows what there is",
        reason="EXECUTION_NOT_FOUND",
    )


def id_for_request(conn: sa.Connection, caller: Caller, request_id: str) -> str | None:
    own = (_c.company == caller.company, _c.principal == caller.user, _c.request_id == request_id)
    return conn.scalar(sa.select(sa.func.max(_c.id)).where(*own))  # type: ignore[no-any-return]


def move(conn: sa.Connection, key: Key, old: State, new: State, /, **values: Any) -> bool:
    """Changes the state if it still is `old`, and says whether it did."""
    if new == Execution.RUNNING:
        values["lapse_time"] = sql.from_now(LEASE_SECONDS)
    else:
        values |= {"lapse_time": None, "end_time": sql.now()}
    update = executions.update().where(_is(key), _c.state == old).values(state=new, **values)
    return bool(conn.execute(update).rowcount)


def renew(conn: sa.Connection, keys: Collection[Key]) -> set[Key]:
    """Extends the leases, and returns those of the executions that were cancelled or purged."""
    ours = sa.tuple_(_c.company, _c.id).in_(list(keys))
    running = executions.update().where(ours, _c.state == Execution.RUNNING)
    conn.execute(running.values(lapse_time=sql.from_now(LEASE_SECONDS)))
    wanted = sa.select(_c.company, _c.id).where(ours, _c.state != Execution.CANCELLED)
    return set(keys) - {(row.company, row.id) for row in conn.execute(wanted)}


def any_lapsed(conn: sa.Connection) -> bool:
    return bool(conn.scalar(sa.select(sa.exists().where(_c.lapse_time < sql.now()))))


def end_lapsed(conn: sa.Connection, key: Key | None = None) -> list[ExecutionRow]:
    """Ends what has waited or been silent for too long: one execution, or all."""
    ended: list[ExecutionRow] = []
    for old, (new, output) in _LAPSED.items():
        update = executions.update().where(_c.lapse_time < sql.now(), _c.state == old)
        update = update.values(state=new, output=output, lapse_time=None, end_time=sql.now())
        update = update.where(_is(key)) if key else update
        ended += conn.execute(update.returning(_c.tool_name, _c.state)).all()
    return ended


def newest_first(
    conn: sa.Connection, company: str, request: ListExecutionsRequest, before: str
) -> Iterator[ExecutionRow]:
    filters = {
        "company": company,
        "role_key": request.role.casefold(),
        "tool_name": request.tool_name,
        "room_id": request.room_id,
        "state": request.state,
        "turn_id": request.turn_id,
    }
    query = executions.select().where(*(_c[name] == to for name, to in filters.items() if to))
    query = query.order_by(_c.id.desc()).limit(_BATCH)
    while rows := conn.execute(query.where(_c.id < before) if before else query).all():
        yield from rows
        before = rows[-1].id


def purge(conn: sa.Connection, company: str, room_id: str) -> list[str]:
    delete = executions.delete().where(_c.company == company, _c.room_id == room_id)
    return list(conn.scalars(delete.returning(_c.id)))


def requester(row: ExecutionRow) -> Caller:
    return Caller.from_claims(json.loads(row.claims_json))


def to_message(row: ExecutionRow) -> Execution:
    message = Execution()
    for field in Execution.DESCRIPTOR.fields:
        value = getattr(row, field.name)
        if not field.message_type:
            setattr(message, field.name, value)
        elif value:
            getattr(message, field.name).FromMicroseconds(value)
    return message


def _is(key: Key) -> sa.ColumnElement[bool]:
    return sa.and_(_c.company == key[0], _c.id == key[1])
