"""Between rows and protos, whose columns and fields have the same names."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched
from typing import Any

import sqlalchemy as sa
from google.protobuf.message import Message

from hivecorp_runtime.db.sql import matching

_LISTS = frozenset({"roles", "tags"})
_IDS_AT_ONCE = 500
# Few enough that a scan of the longest texts fits in memory.
ROWS_AT_ONCE = 130


class Rows[M: Message]:
    """Reads and writes one table as protos."""

    def __init__(
        self, table: sa.Table, kind: Callable[..., M], without: Iterable[str] = ()
    ) -> None:
        self._table = table
        self._kind = kind
        skipped = {"company", "position", *without}
        self._names = [str(column.name) for column in table.c if column.name not in skipped]
        self._times = [name for name in self._names if name.endswith("_time")]
        self._lists = [name for name in self._names if name in _LISTS]
        self.select = sa.select(*(table.c[name] for name in self._names)).where(
            table.c.company == sa.bindparam("company")
        )
        """Takes the parameter `company`. Columns that are added to it are left out of the proto."""
        self._key = [column.name for column in table.primary_key if column.name != "company"]
        self._update = table.update().where(matching(table, "company", *self._key))
        if "id" in table.c:
            self._by_id = self.select.where(table.c.id.in_(sa.bindparam("ids", expanding=True)))

    def read(self, row: Sequence[Any]) -> M:
        fields = dict(zip(self._names, row, strict=False))
        for name in self._times:
            seconds, micros = divmod(fields[name], 1_000_000)
            fields[name] = {"seconds": seconds, "nanos": micros * 1000}
        for name in self._lists:
            fields[name] = None if fields[name] == "[]" else json.loads(fields[name])
        return self._kind(**fields)

    def values(self, item: M, names: Iterable[str] = ()) -> dict[str, Any]:
        row = {name: getattr(item, name) for name in names or self._names}
        for name, value in row.items():
            if name in _LISTS:
                row[name] = json.dumps(list(value))
            elif name in self._times:
                row[name] = value.seconds * 1_000_000 + value.nanos // 1000
        return row

    def each(self, conn: sa.Connection, company: str, ids: Iterable[str]) -> Iterator[M]:
        """Those that exist, in no order."""
        for batch in batched(ids, _IDS_AT_ONCE):
            with conn.execute(self._by_id, {"company": company, "ids": batch}) as rows:
                yield from map(self.read, rows)

    def get(self, conn: sa.Connection, company: str, ids: Iterable[str]) -> dict[str, M]:
        return {item.id: item for item in self.each(conn, company, ids)}  # type: ignore[attr-defined]

    def scan(
        self,
        conn: sa.Connection,
        company: str,
        *conditions: sa.ColumnElement[bool],
        by: Sequence[sa.Column[Any]],
        after: Sequence[Any] | None = None,
    ) -> Iterator[tuple[Sequence[Any], M]]:
        """Each item with its key, in the order of a unique key, read as they are needed."""
        query = self.select.add_columns(*(column.label(None) for column in by)).where(*conditions)
        while True:
            chunk = query.order_by(*by).limit(ROWS_AT_ONCE)
            if after is not None:
                chunk = chunk.where(sa.tuple_(*by) > tuple(after))
            rows = conn.execute(chunk, {"company": company}).all()
            for row in rows:
                after = row[-len(by) :]
                yield after, self.read(row)
            if len(rows) < ROWS_AT_ONCE:
                return

    def insert(self, conn: sa.Connection, company: str, items: Sequence[M]) -> None:
        if items:
            rows = [self.values(item) | {"company": company} for item in items]
            conn.execute(self._table.insert(), rows)

    def update(
        self, conn: sa.Connection, company: str, items: Sequence[M], names: Iterable[str] = ()
    ) -> None:
        """Writes the named fields of the items, or all of their fields."""
        changed = [name for name in names or self._names if name not in self._key]
        rows = [
            self.values(item, changed)
            | {"is_company": company}
            | {f"is_{name}": getattr(item, name) for name in self._key}
            for item in items
        ]
        if rows:
            conn.execute(self._update, rows)
