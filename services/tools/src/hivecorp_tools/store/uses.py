"""Recorded uses of tools. Their tasks are on a shelf of their own, to be matched with new ones."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from hivecorp_runtime.db import sql
from hivecorp_search.index import Entry
from hivecorp_search.shelves import Shelves
from hivecorp_search.store import ShelfKey
from hivecorp_tools.store.tables import learned_relations, tool_uses

SHELF = "uses"
MAX_USES = 20_000
"""Of one company. The oldest give way."""
MAX_USES_OF_SAME_TOOLS = 50
"""Keeps a tool that is used all day from pushing out the uses of the others."""

_c = tool_uses.c
_relations = learned_relations.c
_IDS_AT_ONCE = 1000
_TOMBSTONE_SECONDS = 7 * 86_400


class UseRow(NamedTuple):
    id: str
    room_id: str
    tool_names: str
    task: str


class PassedValue(NamedTuple):
    """A call of `tool` took as its `argument` a value that `provider` had returned."""

    tool: str
    provider: str
    argument: str


class LearnedRelationRow(NamedTuple):
    tool: str
    provider: str
    argument: str
    uses: int


class _Scope:
    """The queries that keep the uses which have the same values in these columns to a limit."""

    def __init__(self, *columns: str) -> None:
        is_within = sql.matching(tool_uses, *columns)
        self.count = sa.select(sa.func.count()).where(is_within)
        oldest_first = sa.select(_c.id).where(is_within).order_by(_c.create_time)
        self.oldest = oldest_first.limit(sa.bindparam("surplus"))


_OF_COMPANY, _OF_SAME_TOOLS = _Scope("company"), _Scope("company", "tool_names")
_DELETE = tool_uses.delete().where(
    sql.matching(tool_uses, "company"), _c.id.in_(sa.bindparam("ids"))
)
_DELETE_RELATIONS = learned_relations.delete().where(
    sql.matching(learned_relations, "company"), _relations.use_id.in_(sa.bindparam("ids"))
)


def shelf_of(company: str) -> ShelfKey:
    return ShelfKey(company, SHELF)


def put(
    conn: sa.Connection, shelves: Shelves, company: str, use: UseRow, passed: Iterable[PassedValue]
) -> None:
    """Stores a use in place of any with its id, and removes those that are then past a limit."""
    sql.lock(conn, SHELF, company)
    sql.put(conn, tool_uses, company=company, create_time=sql.now(), **use._asdict())
    if use.task:
        shelves.put(conn, shelf_of(company), {use.id: use.task})
    else:
        shelves.tables.remove(conn, shelf_of(company), [use.id])
    conn.execute(_DELETE_RELATIONS, {"is_company": company, "ids": [use.id]})
    for value in passed:
        sql.put(conn, learned_relations, company=company, use_id=use.id, **value._asdict())

    for scope, limit in ((_OF_SAME_TOOLS, MAX_USES_OF_SAME_TOOLS), (_OF_COMPANY, MAX_USES)):
        parameters = {"is_company": company, "is_tool_names": use.tool_names}
        surplus = conn.execute(scope.count, parameters).scalar_one() - limit
        if surplus > 0:
            oldest = conn.scalars(scope.oldest, parameters | {"surplus": surplus}).all()
            remove(conn, shelves, company, oldest)


def remove(conn: sa.Connection, shelves: Shelves, company: str, ids: Sequence[str]) -> None:
    sql.lock(conn, SHELF, company)
    for statement in (_DELETE, _DELETE_RELATIONS):
        conn.execute(statement, {"is_company": company, "ids": list(ids)})
    shelves.tables.remove(conn, shelf_of(company), ids)
    shelves.tables.compact(conn, shelf_of(company), sql.from_now(-_TOMBSTONE_SECONDS))


def purge(conn: sa.Connection, shelves: Shelves, company: str, room_id: str) -> None:
    of_room = sa.select(_c.id).where(_c.company == company, _c.room_id == room_id)
    while ids := conn.scalars(of_room.limit(_IDS_AT_ONCE)).all():
        remove(conn, shelves, company, ids)


def by_id(conn: sa.Connection, company: str, ids: Collection[str]) -> list[UseRow]:
    query = sql.select(UseRow, tool_uses).where(_c.company == company, _c.id.in_(ids))
    return sql.rows(conn, UseRow, query)


def relations_of(
    conn: sa.Connection, company: str, tool_names: Collection[str]
) -> list[LearnedRelationRow]:
    """The providers that these tools have taken values from, and in how many uses."""
    pair = (_relations.tool, _relations.provider)
    query = sa.select(*pair, sa.func.min(_relations.argument), sa.func.count())
    query = query.where(_relations.company == company, _relations.tool.in_(tool_names))
    return sql.rows(conn, LearnedRelationRow, query.group_by(*pair).order_by(*pair))


def load_entries(conn: sa.Connection, key: ShelfKey, ids: Sequence[str]) -> list[Entry]:
    return [Entry(row.id, row.task) for row in by_id(conn, key.company, ids)]
