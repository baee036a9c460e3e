"""The rows of links. Writers hold `companies.lock`."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from hive.memory.v1.memory_pb2 import Link
from hivecorp_memory.store.rows import Cursor, Rows
from hivecorp_memory.store.tables import links, memories
from hivecorp_runtime.db import sql

rows = Rows(links, Link)

_KEY = (links.c.source_id, links.c.target_id, links.c.kind)
_IDS = sa.bindparam("ids", expanding=True, type_=links.c.source_id.type)
_FROM_IDS = rows.select.where(links.c.source_id.in_(_IDS)).order_by(*_KEY)
# Two selects, so that each uses its index.
_STRONGEST = (
    sa.union(
        rows.select.where(links.c.source_id.in_(_IDS), links.c.weight > 0),
        rows.select.where(links.c.target_id.in_(_IDS), links.c.weight > 0),
    )
    .order_by(sa.desc("weight"), "source_id", "target_id", "kind")
    .limit(sa.bindparam("limit"))
)
_DELETE = links.delete().where(sql.matching(links, "company", "source_id", "target_id", "kind"))


class LinkKey(NamedTuple):
    source_id: str
    target_id: str
    kind: int


def key(link: Link) -> LinkKey:
    return LinkKey(link.source_id, link.target_id, link.kind)


def ends(some_links: Iterable[Link]) -> set[str]:
    """The ids of the memories that the links join."""
    return {end for link in some_links for end in (link.source_id, link.target_id)}


def among(conn: sa.Connection, company: str, ids: Collection[str]) -> list[Link]:
    """The links that have both ends among the ids."""
    outgoing = rows.fetch(conn, company, _FROM_IDS, ids=list(ids))
    return [link for link in outgoing if link.target_id in ids]


def strongest(conn: sa.Connection, company: str, ids: Collection[str], limit: int) -> list[Link]:
    """The heaviest links that have an end among the ids."""
    return list(rows.fetch(conn, company, _STRONGEST, ids=list(ids), limit=limit))


def latest_in_force(conn: sa.Connection, company: str, kind: int, limit: int) -> list[Link]:
    """The latest links of a kind that have a weight, and no archived memory at either end."""
    query = rows.select.where(links.c.kind == kind, links.c.weight > 0)
    for end in (links.c.source_id, links.c.target_id):
        is_end = (memories.c.company == links.c.company) & (memories.c.id == end)
        query = query.where(sa.exists().where(is_end, ~memories.c.archived))
    query = query.order_by(links.c.create_time.desc(), *_KEY).limit(limit)
    return list(rows.fetch(conn, company, query))


def scan(
    conn: sa.Connection,
    company: str,
    after: Cursor | None,
    *,
    memory_id: str = "",
    learned_only: bool = False,
) -> Iterator[tuple[Cursor, Link]]:
    """The links after a cursor, each with its own. `memory_id` keeps those from or to a memory."""
    conditions: list[sa.ColumnElement[bool]] = []
    if learned_only:
        conditions.append(links.c.learned)
    if memory_id:
        conditions.append((links.c.source_id == memory_id) | (links.c.target_id == memory_id))
    return rows.scan(conn, company, *conditions, order_by=_KEY, after=after)


def delete(conn: sa.Connection, company: str, unwanted: Sequence[Link]) -> None:
    keys = [
        {
            "is_company": company,
            "is_source_id": link.source_id,
            "is_target_id": link.target_id,
            "is_kind": link.kind,
        }
        for link in unwanted
    ]
    if keys:
        conn.execute(_DELETE, keys)


def delete_touching(conn: sa.Connection, company: str, ids: Collection[str]) -> None:
    """Deletes the links from and to the memories."""
    for end in (links.c.source_id, links.c.target_id):
        conn.execute(links.delete().where(links.c.company == company, end.in_(ids)))
