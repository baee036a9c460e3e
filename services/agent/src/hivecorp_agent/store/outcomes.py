"""How each agent's turns ended, day by day, counted from the turns themselves."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import sqlalchemy as sa

from hive.agent.v1.agent_pb2 import DailyOutcomes, ListOutcomesRequest, Rating, Turn
from hivecorp_agent.store import days
from hivecorp_agent.store.tables import turns
from hivecorp_agent.store.turns import FINAL, first_id_at
from hivecorp_runtime.api.paging import Page
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql

_ROWS_AT_ONCE = 200
_LIMITS = ("step_limit", "token_limit", "time_limit", "daily_budget")
# The fields of DailyOutcomes.
_FIELD_OF_STATE = {Turn.COMPLETED: "completed", Turn.FAILED: "failed", Turn.CANCELLED: "cancelled"}
_FIELD_OF_VERDICT = {Rating.GOOD: "rated_good", Rating.BAD: "rated_bad"}


class _TurnRow(NamedTuple):
    role: str
    turn: Turn


def list_page(
    conn: sa.Connection, caller: Caller, request: ListOutcomesRequest
) -> tuple[list[DailyOutcomes], str]:
    first_day = days.parse(request.first_day, "first_day") if request.first_day else 0
    page = Page(request, caller, (0, ""))
    ended = _ended_turns(conn, caller, request, max(first_day, page.after[0]))
    return page.fill((key, counts) for key, counts in _count(ended) if key > page.after)


def _ended_turns(
    conn: sa.Connection, caller: Caller, request: ListOutcomesRequest, first_day: int
) -> Iterator[Turn]:
    """Those that fit the request and that the caller may read, the oldest first."""
    query = sql.select(_TurnRow, turns).filter_by(company=caller.company, parent_id="")
    if request.last_day:
        day_after = days.parse(request.last_day, "last_day") + 1
        query = query.where(turns.c.id < first_id_at(day_after * days.MICROSECONDS))
    if request.room_id:
        query = query.filter_by(room_id=request.room_id)
    query = query.order_by(turns.c.id).limit(_ROWS_AT_ONCE)

    after = first_id_at(first_day * days.MICROSECONDS)
    while rows := sql.rows(conn, _TurnRow, query.where(turns.c.id > after)):
        for role, turn in rows:
            if turn.HasField("isolation"):
                continue
            is_wanted = turn.state in FINAL and request.agent_id.casefold() in ("", turn.agent_id)
            if is_wanted and caller.may_enter(turn.room_id) and caller.may_act_as(role):
                yield turn
        after = rows[-1].turn.id


def _count(ended: Iterator[Turn]) -> Iterator[tuple[tuple[int, str], DailyOutcomes]]:
    """A day's turns are read only once the page needs that day."""
    for day, of_day in groupby(ended, _day_of):
        counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for turn in of_day:
            is_limited = turn.state == Turn.FAILED and turn.stop_reason in _LIMITS
            counts[turn.agent_id]["limited" if is_limited else _FIELD_OF_STATE[turn.state]] += 1
            if turn.rating.verdict in _FIELD_OF_VERDICT:
                counts[turn.agent_id][_FIELD_OF_VERDICT[turn.rating.verdict]] += 1
        for agent_id in sorted(counts):
            outcomes = DailyOutcomes(day=days.to_text(day), agent_id=agent_id, **counts[agent_id])
            yield (day, agent_id), outcomes


def _day_of(turn: Turn) -> int:
    """By its id, whose order this must follow. `create_time` is a moment later."""
    return int(turn.id.removeprefix("turn_")[:14], 16) // days.MICROSECONDS
