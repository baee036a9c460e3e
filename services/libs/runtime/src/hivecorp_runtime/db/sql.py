"""The few things that a store needs in order to be written once for SQLite and PostgreSQL."""

import hashlib
import json
import re
import secrets
import time
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa
from google.protobuf.message import Message
from sqlalchemy.dialects import postgresql, sqlite

_ESCAPED = re.compile("\x01([\x01\x02])")


class Text(sa.TypeDecorator[str]):
    """Any text, NUL included, sorted by code point on both databases."""

    impl = sa.Text
    cache_ok = True

    def load_dialect_impl(self, dialect: sa.Dialect) -> sa.types.TypeEngine[str]:
        return sa.Text(collation="C") if dialect.name == "postgresql" else sa.Text()

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        # PostgreSQL refuses NUL, and SQLite's functions stop at it. This escape keeps the order.
        return value and value.replace("\x01", "\x01\x02").replace("\x00", "\x01\x01")

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> str | None:
        if value and "\x01" in value:
            return _ESCAPED.sub(lambda match: chr(ord(match[1]) - 1), value)
        return value


class Serialized[M: Message](sa.TypeDecorator[M]):
    """A protobuf message, stored as its bytes."""

    impl = sa.LargeBinary
    cache_ok = True

    def __init__(self, message_type: type[M]) -> None:
        super().__init__()
        self.message_type = message_type

    def process_bind_param(self, value: M | None, dialect: sa.Dialect) -> bytes | None:
        return None if value is None else value.SerializeToString()

    def process_result_value(self, value: bytes | None, dialect: sa.Dialect) -> M | None:
        return None if value is None else self.message_type.FromString(value)


def now() -> int:
    """Times are stored as microseconds since the epoch, in BigInteger columns."""
    return time.time_ns() // 1000


def from_now(seconds: float) -> int:
    return now() + int(seconds * 1_000_000)


def new_id(prefix: str) -> str:
    """An unguessable id that sorts by creation time, which keeps index inserts at one end."""
    return f"{prefix}_{now():014x}{secrets.token_hex(6)}"


def first_id_at(prefix: str, microseconds: int) -> str:
    """Sorts just before the ids that `new_id` makes from that time on."""
    return f"{prefix}_{max(microseconds, 0):014x}"


def select(row_type: type[NamedTuple], table: sa.Table) -> sa.Select[*tuple[Any, ...]]:
    """Selects the columns that are named by the row type's fields, for `rows` or `first`.

    That is how every store types its rows, unless the API has a message that is the row.
    """
    return sa.select(*(table.c[name] for name in row_type._fields))


def rows[R: NamedTuple](
    conn: sa.Connection,
    row_type: type[R],
    query: sa.Executable,
    parameters: Mapping[str, object] | None = None,
) -> list[R]:
    """Runs a query whose columns are the row type's fields, in their order."""
    return list(map(row_type._make, conn.execute(query, parameters).all()))


def first[R: NamedTuple](
    conn: sa.Connection,
    row_type: type[R],
    query: sa.Executable,
    parameters: Mapping[str, object] | None = None,
) -> R | None:
    row = conn.execute(query, parameters).first()
    return None if row is None else row_type._make(row)


def matching(table: sa.Table, *columns: str) -> sa.ColumnElement[bool]:
    """Each column equals the parameter `is_<column>`, for statements that are built only once.

    Building a statement takes several times as long as running it.
    """
    return sa.and_(*(table.c[name] == sa.bindparam(f"is_{name}") for name in columns))


def insert(dialect: str, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return (postgresql.insert if dialect == "postgresql" else sqlite.insert)(table)


def put(conn: sa.Connection, table: sa.Table, **row: object) -> None:
    """Stores a whole row, in place of any that has its key."""
    conn.execute(_upsert(conn.dialect.name, table), row)


@cache
def _upsert(dialect: str, table: sa.Table) -> sa.Insert:
    new = insert(dialect, table)
    values = {each.name: new.excluded[each.name] for each in table.c if not each.primary_key}
    return new.on_conflict_do_update(index_elements=table.primary_key, set_=values)


def lock(conn: sa.Connection, *key: str) -> None:
    """Makes writers with the same key take turns, until this transaction ends.

    SQLite has one writer at a time anyway.
    """
    if conn.dialect.name == "postgresql":
        number = int.from_bytes(hashlib.sha256(json.dumps(key).encode()).digest()[:8], signed=True)
        conn.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.literal(number, sa.BigInteger))))
