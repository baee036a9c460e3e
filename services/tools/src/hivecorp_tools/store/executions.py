"""Executions. Each change of state is one guarded UPDATE, so only one replica can make it."""

import json
from collections.abc import Collection, Iterator
from typing import NamedTuple

import sqlalchemy as sa

from hive.tools.v1.tools_pb2 import ExecuteToolRequest, Execution, ListExecutionsRequest
from hivecorp_client.plans import summarize_call
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import NotFound, quoted
from hivecorp_tools.store.tables import executions

type ExecutionState = Execution.State.ValueType

UNKNOWN_OUTCOME = (
    "The service stopped while this call ran, so it may or may not have had its effect. "
    "Check before calling it again."
)
DENIED_BY_PERSON = "A person denied this call, so it did not run."
"""How the output of such a call has begun in every release, which is all that marks it."""
_NOT_APPROVED_IN_TIME = "Nobody approved this call in time, so it did not run."
_OUTPUT_EXPIRED = "The output of this call has expired, and is no longer stored."
# For each state that can lapse, the state that follows and its output.
_AFTER_LAPSE = {
    Execution.AWAITING_APPROVAL: (Execution.EXPIRED, _NOT_APPROVED_IN_TIME),
    Execution.RUNNING: (Execution.OUTCOME_UNKNOWN, UNKNOWN_OUTCOME),
}
_LEASE_SECONDS = 10
_BATCH = 50
_BRIEF_CHARACTERS = 300

_c = executions.c


class ExecutionKey(NamedTuple):
    company: str
    id: str


class ExecutionRow(NamedTuple):
    company: str
    id: str
    state: ExecutionState
    tool_name: str
    tool_version: str
    granted: bool
    role: str
    room_id: str
    thread_id: str
    repository_id: str
    turn_id: str
    author: str
    principal: str
    claims_json: str
    decider: str
    decision_reason: str
    create_time: int
    expire_time: int | None
    decide_time: int | None
    end_time: int | None
    truncated: bool
    arguments_json: str
    output: str
    output_expired: bool

    @property
    def key(self) -> ExecutionKey:
        return ExecutionKey(self.company, self.id)

    @property
    def requester(self) -> Caller:
        """Who called ExecuteTool, with the rights that they had then."""
        return Caller.from_claims(json.loads(self.claims_json))

    def to_message(self, *, brief: bool = False) -> Execution:
        length = _BRIEF_CHARACTERS if brief else None
        is_denied = self.state == Execution.DENIED
        message = Execution(
            id=self.id,
            tool_name=self.tool_name,
            arguments_json=self.arguments_json[:length],
            state=self.state,
            output=self.output[:length],
            output_expired=self.output_expired,
            truncated=self.truncated,
            role=self.role,
            room_id=self.room_id,
            thread_id=self.thread_id,
            repository_id=self.repository_id,
            turn_id=self.turn_id,
            author=self.author,
            principal=self.principal,
            decider=self.decider,
            decision_reason=self.decision_reason,
            denied_by_person=is_denied and self.output.startswith(DENIED_BY_PERSON),
        )
        # Only a call that was put to a person has all its arguments.
        if self.expire_time and not brief:
            message.summary = summarize_call(self.tool_name, self.arguments_json)
        for timestamp, microseconds in [
            (message.create_time, self.create_time),
            (message.expire_time, self.expire_time),
            (message.decide_time, self.decide_time),
            (message.end_time, self.end_time),
        ]:
            if microseconds:
                timestamp.FromMicroseconds(microseconds)
        return message


class LapsedRow(NamedTuple):
    tool_name: str
    state: ExecutionState


_SELECT = sql.select(ExecutionRow, executions)
_INSERT = executions.insert().returning(*_SELECT.selected_columns)


def add_running(
    conn: sa.Connection, caller: Caller, request: ExecuteToolRequest, tool_version: str
) -> ExecutionRow:
    """Stores an execution whose lease this replica holds."""
    lease_end = sql.from_now(_LEASE_SECONDS)
    return _add(conn, caller, request, tool_version, Execution.RUNNING, lapse_time=lease_end)


def add_awaiting_approval(
    conn: sa.Connection,
    caller: Caller,
    request: ExecuteToolRequest,
    tool_version: str,
    seconds: float,
) -> ExecutionRow:
    state = Execution.AWAITING_APPROVAL
    expiry = sql.from_now(seconds)
    return _add(conn, caller, request, tool_version, state, expire_time=expiry, lapse_time=expiry)


def add_not_granted(
    conn: sa.Connection,
    caller: Caller,
    request: ExecuteToolRequest,
    tool_version: str,
    refusal: str,
) -> ExecutionRow:
    columns = {"granted": False, "output": refusal, "end_time": sql.now()}
    return _add(conn, caller, request, tool_version, Execution.DENIED, **columns)


def get(conn: sa.Connection, key: ExecutionKey) -> ExecutionRow:
    if row := sql.first(conn, ExecutionRow, _SELECT.where(_has_key(key))):
        return row
    raise NotFound(
        f"there is no execution {quoted(key.id)}; ListExecutions shows what there is",
        reason="EXECUTION_NOT_FOUND",
    )


def whole_output(conn: sa.Connection, key: ExecutionKey) -> str | None:
    """The text that the output was cut from. It may be megabytes, so ExecutionRow lacks it."""
    text: str | None = conn.scalar(sa.select(_c.whole_output).where(_has_key(key)))
    return text


def id_for_request(conn: sa.Connection, caller: Caller, request_id: str) -> str | None:
    """The id of the caller's latest execution with this request id."""
    query = sa.select(sa.func.max(_c.id)).where(
        _c.company == caller.company, _c.principal == caller.user, _c.request_id == request_id
    )
    execution_id: str | None = conn.scalar(query)
    return execution_id


def change_state(
    conn: sa.Connection,
    key: ExecutionKey,
    old: ExecutionState,
    new: ExecutionState,
    /,
    **columns: object,
) -> bool:
    """Changes the state and the columns if the state is still `old`. Returns whether it was."""
    if new == Execution.RUNNING:
        columns["lapse_time"] = sql.from_now(_LEASE_SECONDS)
    else:
        columns |= {"lapse_time": None, "end_time": sql.now()}
    update = executions.update().where(_has_key(key), _c.state == old).values(state=new, **columns)
    return bool(conn.execute(update).rowcount)


def renew_leases(conn: sa.Connection, keys: Collection[ExecutionKey]) -> set[ExecutionKey]:
    """Extends the leases. Returns those of the executions that were cancelled or purged."""
    is_given = sa.tuple_(_c.company, _c.id).in_(list(keys))
    running = executions.update().where(is_given, _c.state == Execution.RUNNING)
    conn.execute(running.values(lapse_time=sql.from_now(_LEASE_SECONDS)))
    wanted = sql.select(ExecutionKey, executions).where(is_given, _c.state != Execution.CANCELLED)
    return set(keys) - set(sql.rows(conn, ExecutionKey, wanted))


def waiting_turns(conn: sa.Connection, turns: Collection[tuple[str, str]]) -> set[tuple[str, str]]:
    """Those of the turns, each a company and a turn id, with a call that awaits approval."""
    query = sa.select(_c.company, _c.turn_id).where(
        _c.state == Execution.AWAITING_APPROVAL,
        sa.tuple_(_c.company, _c.turn_id).in_(list(turns)),
    )
    return {(company, turn_id) for company, turn_id in conn.execute(query)}


def any_lapsed(conn: sa.Connection) -> bool:
    return bool(conn.scalar(sa.select(sa.exists().where(_c.lapse_time < sql.now()))))


def end_lapsed(conn: sa.Connection, key: ExecutionKey | None = None) -> list[LapsedRow]:
    """Ends every execution, or the one with this key, whose approval or lease has run out."""
    ended = []
    for old, (new, output) in _AFTER_LAPSE.items():
        update = executions.update().where(_c.lapse_time < sql.now(), _c.state == old)
        if key:
            update = update.where(_has_key(key))
        update = update.values(state=new, output=output, lapse_time=None, end_time=sql.now())
        ended += sql.rows(conn, LapsedRow, update.returning(_c.tool_name, _c.state))
    return ended


def newest_first(
    conn: sa.Connection, company: str, request: ListExecutionsRequest, before_id: str
) -> Iterator[ExecutionRow]:
    """The executions that fit the request's filters, read in batches as they are consumed."""
    filters = {
        "role_key": request.role.casefold(),
        "tool_name": request.tool_name,
        "room_id": request.room_id,
        "state": request.state,
        "turn_id": request.turn_id,
    }
    conditions = [_c[column] == value for column, value in filters.items() if value]
    if request.HasField("start_time"):
        conditions.append(_c.id > sql.first_id_at("exec", request.start_time.ToMicroseconds()))
    query = _SELECT.where(_c.company == company, *conditions).order_by(_c.id.desc()).limit(_BATCH)
    while True:
        batch = query.where(_c.id < before_id) if before_id else query
        rows = sql.rows(conn, ExecutionRow, batch)
        if not rows:
            return
        yield from rows
        before_id = rows[-1].id


def expire_outputs(conn: sa.Connection, ended_before: int, limit: int) -> int:
    """Drops up to `limit` outputs, and returns how many. Only these states hold a tool's."""
    due = sa.select(_c.company, _c.id).where(
        _c.output_expired == sa.false(),
        _c.state.in_([Execution.SUCCEEDED, Execution.FAILED, Execution.OUTCOME_UNKNOWN]),
        _c.end_time < ended_before,
    )
    batch = due.limit(limit).with_for_update(skip_locked=True)
    update = executions.update().where(sa.tuple_(_c.company, _c.id).in_(batch))
    expired = update.values(output=_OUTPUT_EXPIRED, whole_output=None, output_expired=True)
    return conn.execute(expired).rowcount


def purge(conn: sa.Connection, company: str, room_id: str) -> list[ExecutionKey]:
    delete = executions.delete().where(_c.company == company, _c.room_id == room_id)
    return sql.rows(conn, ExecutionKey, delete.returning(_c.company, _c.id))


def _add(
    conn: sa.Connection,
    caller: Caller,
    request: ExecuteToolRequest,
    tool_version: str,
    state: ExecutionState,
    **columns: object,
) -> ExecutionRow:
    values = {
        "company": caller.company,
        "id": sql.new_id("exec"),
        "state": state,
        "tool_name": request.name,
        "tool_version": tool_version,
        "granted": True,
        "arguments_json": request.arguments_json.strip() or "{}",
        "role": request.role,
        "role_key": request.role.casefold(),
        "room_id": request.room_id,
        "thread_id": request.thread_id,
        "repository_id": request.repository_id,
        "turn_id": request.turn_id,
        "author": request.author,
        "request_id": request.request_id,
        "principal": caller.user,
        "claims_json": json.dumps(caller.to_claims()),
        "create_time": sql.now(),
        "decider": "",
        "decision_reason": "",
        "output": "",
        "truncated": False,
    }
    [row] = sql.rows(conn, ExecutionRow, _INSERT, values | columns)
    return row


def _has_key(key: ExecutionKey) -> sa.ColumnElement[bool]:
    return sa.and_(_c.company == key.company, _c.id == key.id)
