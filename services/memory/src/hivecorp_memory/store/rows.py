"""Reads and writes tables whose rows are API messages. Each column is named after its field."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import batched
from typing import cast

import sqlalchemy as sa
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from hive.memory.v1.memory_pb2 import ChatMessage, Memory, Room
from hivecorp_runtime.db import sql

type Cursor = Sequence[str | int]
"""A row's place in a scan: its values in the columns that the scan is ordered by."""

ROWS_AT_ONCE = 130
"""Few enough that a scan of the longest texts fits in memory."""
_IDS_AT_ONCE = 500


class Rows[M: Message]:
    """One table as messages of one type.

    A Timestamp is stored as microseconds and a repeated field as a JSON list. `without` names the
    columns to leave out. `company` is always left out, since no message has it.
    """

    def __init__(
        self, table: sa.Table, message_type: type[M], without: Collection[str] = ()
    ) -> None:
        self._table = table
        self._message_type = message_type
        left_out = {"company", *without}
        self._names = [str(column.name) for column in table.c if column.name not in left_out]
        fields = [message_type.DESCRIPTOR.fields_by_name[name] for name in self._names]
        self._times = {each.name for each in fields if each.message_type is Timestamp.DESCRIPTOR}
        self._lists = {each.name for each in fields if each.is_repeated}
        self._key = [column.name for column in table.primary_key if column.name != "company"]

        columns = [table.c[name] for name in self._names]
        self.select = sa.select(*columns).where(table.c.company == sa.bindparam("company"))
        """All of one company's rows. Narrow it with `where`, and run it with `fetch`."""
        self._update = table.update().where(sql.matching(table, "company", *self._key))

    def fetch(
        self, conn: sa.Connection, company: str, query: sa.Executable, **parameters: object
    ) -> Iterator[M]:
        """Runs a query that was built on `select`. Rows become messages as they are needed."""
        rows = conn.execute(query, {"company": company, **parameters}).all()
        return map(self._to_message, rows)

    def scan(
        self,
        conn: sa.Connection,
        company: str,
        *conditions: sa.ColumnElement[bool],
        order_by: Sequence[sa.ColumnElement[str] | sa.ColumnElement[int]],
        after: Cursor | None,
        descending: bool = False,
    ) -> Iterator[tuple[Cursor, M]]:
        """Each message with its cursor, read in chunks. `order_by` must be a unique key."""
        cursor_columns = [column.label(None) for column in order_by]
        query = self.select.add_columns(*cursor_columns).where(*conditions)
        order = [column.desc() for column in order_by] if descending else order_by
        query = query.order_by(*order).limit(ROWS_AT_ONCE)
        key = sa.tuple_(*order_by)
        while True:
            chunk = query
            if after is not None:
                chunk = query.where(key < tuple(after) if descending else key > tuple(after))
            rows = conn.execute(chunk, {"company": company}).all()
            for row in rows:
                after = row[len(self._names) :]
                yield after, self._to_message(row[: len(self._names)])
            if len(rows) < ROWS_AT_ONCE:
                return

    def insert(self, conn: sa.Connection, company: str, items: Sequence[M]) -> None:
        if items:
            conn.execute(self._table.insert(), [self.to_row(company, item) for item in items])

    def update(
        self, conn: sa.Connection, company: str, items: Sequence[M], fields: Sequence[str] = ()
    ) -> None:
        """Writes the named fields of the items, or all of their fields."""
        if not items:
            return
        changed = [name for name in fields or self._names if name not in self._key]
        rows = []
        for item in items:
            key = {f"is_{name}": getattr(item, name) for name in self._key}
            rows.append({"is_company": company, **key, **self._to_columns(item, changed)})
        conn.execute(self._update, rows)

    def to_row(self, company: str, item: M) -> dict[str, object]:
        return {"company": company, **self._to_columns(item, self._names)}

    def _to_columns(self, item: M, names: Iterable[str]) -> Mapping[str, object]:
        columns = {}
        for name in names:
            value = getattr(item, name)
            if name in self._lists:
                value = json.dumps(list(value))
            elif name in self._times:
                value = value.seconds * 1_000_000 + value.nanos // 1000
            columns[name] = value
        return columns

    def _to_message(self, row: Iterable[object]) -> M:
        fields = dict(zip(self._names, row, strict=True))
        for name in self._times:
            seconds, microseconds = divmod(cast(int, fields[name]), 1_000_000)
            fields[name] = {"seconds": seconds, "nanos": microseconds * 1000}
        for name in self._lists:
            encoded = cast(str, fields.pop(name))
            if encoded != "[]":  # most are empty, and parsing takes time
                fields[name] = json.loads(encoded)
        return self._message_type(**fields)


class RowsById[M: Memory | ChatMessage | Room](Rows[M]):
    """A table whose messages have an id."""

    def __init__(
        self, table: sa.Table, message_type: type[M], without: Collection[str] = ()
    ) -> None:
        super().__init__(table, message_type, without)
        self._with_ids = self.select.where(table.c.id.in_(sa.bindparam("ids", expanding=True)))

    def stream(self, conn: sa.Connection, company: str, ids: Iterable[str]) -> Iterator[M]:
        """Those that exist, in no order and one at a time, as their texts may be long."""
        for batch in batched(ids, _IDS_AT_ONCE):
            with conn.execute(self._with_ids, {"company": company, "ids": batch}) as rows:
                yield from map(self._to_message, rows)

    def get(self, conn: sa.Connection, company: str, ids: Iterable[str]) -> dict[str, M]:
        """Those that exist, by id."""
        return {item.id: item for item in self.stream(conn, company, ids)}

    def find(self, conn: sa.Connection, company: str, item_id: str) -> M | None:
        return self.get(conn, company, [item_id]).get(item_id)
