"""Dropping the events of old turns. A turn keeps its record, and its `finished` event."""

from collections.abc import Sequence
from itertools import batched
from typing import NamedTuple

import sqlalchemy as sa

from hive.agent.v1.agent_pb2 import Turn
from hivecorp_agent.store.tables import events, turns
from hivecorp_agent.store.turns import first_id_at
from hivecorp_runtime.db import sql
from hivecorp_runtime.db.database import Database

_TURNS_AT_ONCE = 50


class _TurnKey(NamedTuple):
    company: str
    turn_id: str


class _EndRow(NamedTuple):
    turn: Turn
    last_sequence: int


async def expire_events(database: Database, seconds: float) -> None:
    """For the turns that ended longer ago than that."""
    cutoff = sql.from_now(-seconds)
    candidates = await database.read(_begun_before, cutoff)
    for keys in batched(candidates, _TURNS_AT_ONCE):
        await database.write(_expire, keys, cutoff)
    if candidates:
        await database.scrub()


def _begun_before(conn: sa.Connection, cutoff: int) -> list[_TurnKey]:
    """The turns that still have their first event."""
    query = sql.select(_TurnKey, events).filter_by(sequence=1)
    return sql.rows(conn, _TurnKey, query.where(events.c.turn_id < first_id_at(cutoff)))


def _expire(conn: sa.Connection, keys: Sequence[_TurnKey], cutoff: int) -> None:
    for key in keys:
        query = sql.select(_EndRow, turns).filter_by(company=key.company, id=key.turn_id)
        row = sql.first(conn, _EndRow, query)
        if row and 0 < row.turn.end_time.ToMicroseconds() < cutoff:
            of_turn = events.delete().filter_by(**key._asdict())
            conn.execute(of_turn.where(events.c.sequence < row.last_sequence))
