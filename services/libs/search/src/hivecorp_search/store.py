"""The two tables that record every change to a shelf and hold its items' vectors.

Each change raises the shelf's revision, so a replica can ask for what changed after the revision
that it last saw.
"""

import hashlib
import secrets
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from hivecorp_runtime.db import sql

_BATCH_ITEMS = 64
_BATCH_CHARACTERS = 8000
# A lease lasts this long, and a second more for every so many characters in the batch.
_LEASE_SECONDS = 30
_LEASE_CHARACTERS_PER_SECOND = 1000


class ShelfKey(NamedTuple):
    company: str
    shelf: str


class ShelfRow(NamedTuple):
    epoch: str
    """Random, so that a shelf that was dropped and made again is not taken for the old one."""
    revision: int


class ChangeRow(NamedTuple):
    """An item that was written, removed or given its vectors."""

    id: str
    written: int
    """The revision at which the item was last written or removed. Embedding it leaves this."""
    model: str | None
    """The model that made its vectors. Empty if it has none yet, and None if it was removed."""
    vectors: bytes | None


class BacklogRow(NamedTuple):
    """An item that waits for its vectors."""

    company: str
    shelf: str
    id: str
    size: int
    """The length of its text, in characters."""


class ItemVectors(NamedTuple):
    id: str
    digest: str
    """The digest of the text that was embedded."""
    vectors: bytes


class ShelfTables:
    """The SQL for shelves. Statements are built once, since every write and search runs some."""

    def __init__(self, shelves: sa.Table, items: sa.Table) -> None:
        self._shelves = shelves
        self._items = items
        the_shelf = sql.matching(shelves, "company", "shelf")
        on_the_shelf = sql.matching(items, "company", "shelf")

        self._select_shelf = sql.select(ShelfRow, shelves).where(the_shelf)
        self._delete_shelf = shelves.delete().where(the_shelf)
        self._raise_revision = (
            shelves.update()
            .where(the_shelf)
            .values(revision=shelves.c.revision + sa.bindparam("by"))
            .returning(shelves.c.revision)
        )
        self._select_ids = sa.select(items.c.id).where(
            on_the_shelf, items.c.id.in_(sa.bindparam("ids"))
        )
        self._select_changes = sql.select(ChangeRow, items).where(
            on_the_shelf, items.c.revision > sa.bindparam("after")
        )
        self._select_backlog = _backlog_queries(items)
        self._upsert_item = {name: _item_upsert(name, items) for name in ("sqlite", "postgresql")}
        self._update_item = items.update().where(on_the_shelf, sql.matching(items, "id", "digest"))
        self._delete_items = items.delete().where(on_the_shelf)

    def put(self, conn: sa.Connection, key: ShelfKey, texts: Mapping[str, str]) -> None:
        """Notes that the items are new or changed. One whose text is the same keeps its vectors."""
        items = [
            {"id": item_id, "digest": digest(text), "size": len(text), "model": ""}
            for item_id, text in texts.items()
        ]
        self._write(conn, key, items)

    def remove(self, conn: sa.Connection, key: ShelfKey, ids: Collection[str]) -> None:
        """Leaves a tombstone for each item, with nothing of its content."""
        tombstones = [
            {"id": item_id, "digest": "", "size": 0, "model": None}
            for item_id in dict.fromkeys(ids)
        ]
        self._write(conn, key, tombstones)

    def drop(self, conn: sa.Connection, key: ShelfKey) -> None:
        """Removes the shelf. One of the same name that is made later has a new epoch."""
        conn.execute(self._delete_shelf, _parameters(key))
        conn.execute(self._delete_items, _parameters(key))

    def compact(self, conn: sa.Connection, key: ShelfKey, removed_before: int) -> None:
        """Deletes the shelf's tombstones if one is that old. Replicas then build it again."""
        items = self._items.c
        is_tombstone = (sql.matching(self._items, "company", "shelf"), items.model.is_(None))
        any_old = sa.exists().where(*is_tombstone, items.write_time < removed_before)
        if conn.scalar(sa.select(any_old), _parameters(key)):
            the_shelf = self._shelves.update().where(
                sql.matching(self._shelves, "company", "shelf")
            )
            conn.execute(the_shelf.values(epoch=secrets.token_hex(8)), _parameters(key))
            conn.execute(self._items.delete().where(*is_tombstone), _parameters(key))

    def version(self, conn: sa.Connection, key: ShelfKey) -> ShelfRow:
        """The shelf's epoch and revision, which are empty and 0 if there is no such shelf."""
        row = sql.first(conn, ShelfRow, self._select_shelf, _parameters(key))
        return row or ShelfRow(epoch="", revision=0)

    def known(self, conn: sa.Connection, key: ShelfKey, ids: Collection[str]) -> set[str]:
        """Those of the ids that are on the shelf or have a tombstone there."""
        return set(conn.scalars(self._select_ids, _parameters(key, ids=list(ids))))

    def changes(self, conn: sa.Connection, key: ShelfKey, after: int) -> list[ChangeRow]:
        """The items that changed after that revision, in no order."""
        return sql.rows(conn, ChangeRow, self._select_changes, _parameters(key, after=after))

    def claim(self, conn: sa.Connection, model: str) -> list[BacklogRow]:
        """Leases a batch of the items that lack this model's vectors."""
        batch = []
        characters = 0
        for row in self._unleased_backlog(conn, model):
            if characters >= _BATCH_CHARACTERS:
                break
            batch.append(row)
            characters += row.size
        # Only PostgreSQL has replicas. On SQLite a lease would only delay the work after a crash.
        if batch and conn.dialect.name == "postgresql":
            until = sql.from_now(_LEASE_SECONDS + characters / _LEASE_CHARACTERS_PER_SECOND)
            columns = self._items.c
            keys = [(row.company, row.shelf, row.id) for row in batch]
            in_batch = sa.tuple_(columns.company, columns.shelf, columns.id).in_(keys)
            conn.execute(self._items.update().where(in_batch).values(lease_time=until))
        return batch

    def save_vectors(
        self, conn: sa.Connection, key: ShelfKey, model: str, items: Sequence[ItemVectors]
    ) -> None:
        """Stores each item's vectors and ends its lease, unless its text has changed meanwhile."""
        revisions = self._take_revisions(conn, key, len(items))
        if revisions is None:
            return  # the shelf was dropped meanwhile
        updates = [
            _parameters(key, is_id=item.id, is_digest=item.digest)
            | {"model": model, "vectors": item.vectors, "revision": revision, "lease_time": 0}
            for item, revision in zip(items, revisions, strict=True)
        ]
        conn.execute(self._update_item, updates)

    def count_backlog(self, conn: sa.Connection, model: str) -> int:
        """How many items, on all shelves, lack this model's vectors."""
        count = sa.select(sa.func.count())
        # Two ranges, because neither database uses an index for "not equal".
        below = conn.scalar(count.where(self._items.c.model < model)) or 0
        above = conn.scalar(count.where(self._items.c.model > model)) or 0
        return below + above

    def _unleased_backlog(self, conn: sa.Connection, model: str) -> list[BacklogRow]:
        parameters = {"now": sql.now(), "model": model}
        for query in self._select_backlog:
            if rows := sql.rows(conn, BacklogRow, query, parameters):
                return rows
        return []

    def _write(
        self, conn: sa.Connection, key: ShelfKey, items: Sequence[Mapping[str, object]]
    ) -> None:
        """Stores the items' rows, each under a new revision, and makes the shelf if it is new."""
        if not items:
            return
        while (revisions := self._take_revisions(conn, key, len(items))) is None:
            insert = sql.insert(conn.dialect.name, self._shelves).on_conflict_do_nothing()
            conn.execute(insert, {**key._asdict(), "epoch": secrets.token_hex(8), "revision": 0})
        common = {**key._asdict(), "write_time": sql.now(), "lease_time": 0, "vectors": None}
        rows = [
            {**common, **item, "revision": revision, "written": revision}
            for item, revision in zip(items, revisions, strict=True)
        ]
        conn.execute(self._upsert_item[conn.dialect.name], rows)

    def _take_revisions(self, conn: sa.Connection, key: ShelfKey, count: int) -> range | None:
        """The shelf's next `count` revisions, or None if there is no such shelf.

        This locks the shelf's row, so revisions are committed in their order.
        """
        last = conn.scalar(self._raise_revision, _parameters(key, by=count))
        if last is None:
            return None
        return range(last - count + 1, last + 1)


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()


def _parameters(key: ShelfKey, **more: object) -> dict[str, object]:
    return {"is_company": key.company, "is_shelf": key.shelf, **more}


def _backlog_queries(items: sa.Table) -> list[sa.Executable]:
    """The queries for unleased items that lack the vectors of `model`, the most urgent first."""
    unleased = (
        sql.select(BacklogRow, items)
        .where(items.c.lease_time < sa.bindparam("now"))
        .limit(_BATCH_ITEMS)
        .with_for_update(skip_locked=True)
    )
    return [
        # The newest go first, so that today's messages don't wait for an import.
        unleased.where(items.c.model == "").order_by(items.c.write_time.desc()),
        # Then another model's, as two ranges: neither database uses an index for "not equal".
        unleased.where(items.c.model > "", items.c.model < sa.bindparam("model")),
        unleased.where(items.c.model > sa.bindparam("model")),
    ]


def _item_upsert(dialect: str, items: sa.Table) -> sa.Insert:
    """Stores an item's row, but keeps the vectors of a text that is the same."""
    insert = sql.insert(dialect, items)
    old, new = items.c, insert.excluded
    always = {name: new[name] for name in ("revision", "written", "write_time", "size")}
    if_text_changed = {
        name: sa.case((old.digest == new.digest, old[name]), else_=new[name])
        for name in ("digest", "model", "vectors", "lease_time")
    }
    return insert.on_conflict_do_update(
        index_elements=items.primary_key, set_={**always, **if_text_changed}
    )


def shelf_tables(metadata: sa.MetaData) -> ShelfTables:
    """Declares the tables. A change to them needs a migration in each service that has them."""
    shelves = sa.Table(
        "shelves",
        metadata,
        sa.Column("company", sql.Text, primary_key=True),
        sa.Column("shelf", sql.Text, primary_key=True),
        sa.Column("epoch", sql.Text, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
    )
    items = sa.Table(
        "shelf_items",
        metadata,
        sa.Column("company", sql.Text, primary_key=True),
        sa.Column("shelf", sql.Text, primary_key=True),
        sa.Column("id", sql.Text, primary_key=True),
        # The shelf's revision at the last change to this row, and at the last change to the item.
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("written", sa.BigInteger, nullable=False),
        sa.Column("write_time", sa.BigInteger, nullable=False),
        sa.Column("digest", sql.Text, nullable=False),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("lease_time", sa.BigInteger, nullable=False),
        # Whose vectors these are: empty while there are none, and NULL in a tombstone.
        sa.Column("model", sql.Text),
        sa.Column("vectors", sa.LargeBinary),
        sa.Index("shelf_items_by_revision", "company", "shelf", "revision"),
        sa.Index("shelf_items_by_model", "model", "write_time"),
    )
    return ShelfTables(shelves, items)
