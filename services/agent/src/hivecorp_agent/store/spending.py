"""What each agent has used in each room, day by day."""

import json
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

import sqlalchemy as sa

from hive.agent.v1.agent_pb2 import DailyUsage, ListUsageRequest, Usage
from hivecorp_agent.store import days
from hivecorp_agent.store.tables import daily_usage
from hivecorp_client.usage import TOKEN_KINDS, token_counts, total_tokens, unpriced_tokens
from hivecorp_runtime.api.paging import Page
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql

_ROWS_AT_ONCE = 1000


class Spender(NamedTuple):
    room_id: str
    agent_id: str
    role: str


class Spent(NamedTuple):
    tokens: int
    dollars: float


class _UsageRow(NamedTuple):
    day: int
    room_id: str
    agent_id: str
    role: str
    input_tokens: int
    output_tokens: int
    cache_read_input_tokens: int
    cache_creation_input_tokens: int
    total_tokens: int
    unpriced_tokens: int
    priced_cost_usd: float


def add(conn: sa.Connection, company: str, spent: Iterable[tuple[Spender, Usage]]) -> None:
    rows = [
        _UsageRow(
            day=days.today(),
            room_id=spender.room_id,
            agent_id=spender.agent_id,
            role=spender.role,
            **token_counts(usage),
            total_tokens=total_tokens(usage),
            unpriced_tokens=unpriced_tokens(usage),
            priced_cost_usd=usage.cost_usd,
        )
        for spender, usage in spent
        if total_tokens(usage)
    ]
    _add_rows(conn, company, rows)


def today(conn: sa.Connection, company: str) -> Spent:
    query = sa.select(
        sa.cast(sa.func.coalesce(sa.func.sum(daily_usage.c.total_tokens), 0), sa.BigInteger),
        sa.func.coalesce(sa.func.sum(daily_usage.c.priced_cost_usd), 0),
    ).filter_by(company=company, day=days.today())
    return Spent._make(conn.execute(query).one())


def forget_room(conn: sa.Connection, company: str, room_id: str) -> None:
    """The room's name goes. What it used still counts, in the totals and against the budget."""
    query = sql.select(_UsageRow, daily_usage).filter_by(company=company, room_id=room_id)
    rows = sql.rows(conn, _UsageRow, query)
    conn.execute(daily_usage.delete().filter_by(company=company, room_id=room_id))
    _add_rows(conn, company, [row._replace(room_id="") for row in rows])


def list_page(
    conn: sa.Connection, caller: Caller, request: ListUsageRequest
) -> tuple[list[DailyUsage], str]:
    key = [daily_usage.c[name] for name in ("day", *Spender._fields)]
    query = sql.select(_UsageRow, daily_usage).filter_by(company=caller.company)
    if request.first_day:
        query = query.where(daily_usage.c.day >= days.parse(request.first_day, "first_day"))
    if request.last_day:
        query = query.where(daily_usage.c.day <= days.parse(request.last_day, "last_day"))
    if request.room_id:
        query = query.filter_by(room_id=request.room_id)
    if request.agent_id:
        query = query.filter_by(agent_id=request.agent_id.casefold())
    query = query.order_by(*key).limit(_ROWS_AT_ONCE)

    def readable(after: str) -> Iterator[tuple[str, DailyUsage]]:
        while rows := sql.rows(
            conn, _UsageRow, query.where(sa.tuple_(*key) > tuple(json.loads(after)))
        ):
            for row in rows:
                after = json.dumps(row[: len(key)])
                if caller.may_enter(row.room_id) and caller.may_act_as(row.role):
                    yield after, _to_message(row)

    page = Page(request, caller, json.dumps([0, "", "", ""]))
    return page.fill(readable(page.after))


def _add_rows(conn: sa.Connection, company: str, rows: list[_UsageRow]) -> None:
    if rows:
        values = [row._asdict() | {"company": company} for row in rows]
        conn.execute(_insert_or_add(conn.dialect.name), values)


@cache
def _insert_or_add(dialect: str) -> sa.Insert:
    new = sql.insert(dialect, daily_usage)
    sums = {
        each.name: each + new.excluded[each.name] for each in daily_usage.c if not each.primary_key
    }
    return new.on_conflict_do_update(index_elements=daily_usage.primary_key, set_=sums)


def _to_message(row: _UsageRow) -> DailyUsage:
    usage = Usage(**{kind: getattr(row, kind) for kind in TOKEN_KINDS})
    if not row.unpriced_tokens:
        usage.cost_usd = row.priced_cost_usd
    return DailyUsage(
        day=days.to_text(row.day),
        room_id=row.room_id,
        agent_id=row.agent_id,
        usage=usage,
        total_tokens=row.total_tokens,
        unpriced_tokens=row.unpriced_tokens,
        priced_cost_usd=row.priced_cost_usd,
    )
