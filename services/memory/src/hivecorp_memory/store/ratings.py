"""How often each user has rated each memory. Writers hold `companies.lock`."""

from collections.abc import Collection

import sqlalchemy as sa

from hivecorp_memory.store.tables import ratings
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql


def add(
    conn: sa.Connection, caller: Caller, memory_ids: Collection[str], success: bool, limit: int
) -> set[str]:
    """Adds a rating to those memories that have fewer than `limit` like it, and returns them."""
    if not memory_ids:
        return set()
    first = {"company": caller.company, "principal": caller.user, "success": success, "times": 1}
    insert = sql.insert(conn.dialect.name, ratings).values(
        [first | {"memory_id": memory_id} for memory_id in memory_ids]
    )
    upsert = insert.on_conflict_do_update(
        index_elements=ratings.primary_key,
        set_={"times": ratings.c.times + 1},
        where=ratings.c.times < limit,
    )
    return set(conn.scalars(upsert.returning(ratings.c.memory_id)))


def delete(conn: sa.Connection, company: str, memory_ids: Collection[str]) -> None:
    conn.execute(
        ratings.delete().where(ratings.c.company == company, ratings.c.memory_id.in_(memory_ids))
    )
