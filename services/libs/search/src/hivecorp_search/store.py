"""The two tables that keep every replica's indexes in step, and hold the vectors."""

import hashlib
import secrets
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from hivecorp_runtime.db import sql

_BATCH_ITEMS, _BATCH_CHARACTERS = 64, 8000
_LEASE_SECONDS, _LEASE_CHARACTERS_PER_SECOND = 30, 1000


class ShelfKey(NamedTuple):
    company: str
    shelf: str


class ShelfTables:
    """Its statements are built once, since every write and every search runs some of them."""

    def __init__(self, shelves: sa.Table, items: sa.Table) -> None:
        self._shelves, self._items = shelves, items
        c, revision = items.c, shelves.c.revision
        the_shelf, on_shelf = (sql.matching(each, *ShelfKey._fields) for each in (shelves, items))
        self._head = sa.select(shelves.c.epoch, revision).where(the_shelf)
        self._drops = [shelves.delete().where(the_shelf), items.delete().where(on_shelf)]
        self._known = sa.select(c.id).where(on_shelf, c.id.in_(sa.bindparam("ids")))
        self._changes = sa.select(c.id, c.written, c.model, c.vectors).where(
            on_shelf, c.revision > sa.bindparam("after")
        )
        raised = shelves.update().where(the_shelf).values(revision=revision + sa.bindparam("by"))
        self._raise = raised.returning(revision)
        self._save_vectors = items.update().where(on_shelf, sql.matching(items, "id", "digest"))
        self._upserts = {name: _keeping_vectors(name, items) for name in ("sqlite", "postgresql")}

        free = sa.select(c.company, c.shelf, c.id, c.digest, c.size)
        free = free.where(c.lease_time < sa.bindparam("now"))
        free = free.limit(_BATCH_ITEMS).with_for_update(skip_locked=True)
        # The newest go first, so that today's talk doesn't wait for an import or a change of model.
        # The rest are two ranges, because neither database uses an index for "not equal".
        self._lacking = [
            free.where(c.model == "").order_by(c.write_time.desc()),
            free.where(c.model > "", c.model < sa.bindparam("model")),
            free.where(c.model > sa.bindparam("model")),
        ]

    def put(self, conn: sa.Connection, key: ShelfKey, texts: Mapping[str, str]) -> None:
        """Notes that the items are new or changed. One whose text is the same keeps its vectors."""
        self._write(conn, key, texts)

    def remove(self, conn: sa.Connection, key: ShelfKey, ids: Collection[str]) -> None:
        """Leaves a tombstone for each item, with nothing of its content."""
        self._write(conn, key, dict.fromkeys(ids))

    def drop(self, conn: sa.Connection, key: ShelfKey) -> None:
        """Removes the shelf. One of the same name that is made later has a new epoch."""
        for statement in self._drops:
            conn.execute(statement, _on(key))

    def head(self, conn: sa.Connection, key: ShelfKey) -> tuple[str, int]:
        """The shelf's epoch and revision."""
        epoch, revision = conn.execute(self._head, _on(key)).first() or ("", 0)
        return epoch, revision

    def known(self, conn: sa.Connection, key: ShelfKey, ids: Collection[str]) -> set[str]:
        """Those of the ids that are on the shelf or have a tombstone there."""
        return set(conn.scalars(self._known, _on(key, ids=list(ids))))

    def changes(self, conn: sa.Connection, key: ShelfKey, after: int) -> Sequence[Any]:
        return conn.execute(self._changes, _on(key, after=after)).all()

    def claim(self, conn: sa.Connection, model: str) -> list[Any]:
        """Leases a batch of the items that lack this model's vectors."""
        given = {"now": sql.now(), "model": model}
        found = (conn.execute(query, given).all() for query in self._lacking)
        batch, size = [], 0
        for row in next(filter(None, found), ()):
            if size < _BATCH_CHARACTERS:
                batch.append(row)
                size += row.size
        # Only PostgreSQL has replicas. On SQLite a lease would only delay the work after a crash.
        if batch and conn.dialect.name == "postgresql":
            c = self._items.c
            until = sql.from_now(_LEASE_SECONDS + size / _LEASE_CHARACTERS_PER_SECOND)
            claimed = sa.tuple_(c.company, c.shelf, c.id).in_([tuple(row[:3]) for row in batch])
            conn.execute(self._items.update().where(claimed).values(lease_time=until))
        return batch

    def save_vectors(
        self, conn: sa.Connection, key: ShelfKey, model: str, made: Sequence[tuple[str, str, bytes]]
    ) -> None:
        """Stores each (id, digest, vectors), unless the item's text has changed meanwhile."""
        last = conn.scalar(self._raise, _on(key, by=len(made)))
        if last is None:
            return
        common = _on(key, model=model, lease_time=0)
        conn.execute(
            self._save_vectors,
            [
                common | {"is_id": item, "is_digest": of, "vectors": vectors, "revision": number}
                for number, (item, of, vectors) in enumerate(made, last - len(made) + 1)
            ],
        )

    def backlog(self, conn: sa.Connection, model: str) -> int:
        count, column = sa.select(sa.func.count()), self._items.c.model
        return sum(conn.scalar(count.where(side)) or 0 for side in (column < model, column > model))

    def _write(self, conn: sa.Connection, key: ShelfKey, texts: Mapping[str, str | None]) -> None:
        if not texts:
            return
        # This locks the shelf's row, so revisions are committed in their order.
        while (last := conn.scalar(self._raise, _on(key, by=len(texts)))) is None:
            first = {**key._asdict(), "epoch": secrets.token_hex(8), "revision": 0}
            conn.execute(
                sql.insert(conn.dialect.name, self._shelves).on_conflict_do_nothing(), first
            )
        common = {**key._asdict(), "write_time": sql.now(), "lease_time": 0, "vectors": None}
        conn.execute(
            self._upserts[conn.dialect.name],
            [
                common
                | {"id": item, "revision": number, "written": number, "size": len(text or "")}
                | ({"digest": "", "model": None} if text is None else _pending(text))
                for number, (item, text) in enumerate(texts.items(), last - len(texts) + 1)
            ],
        )


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()


def _pending(text: str) -> dict[str, str]:
    return {"digest": digest(text), "model": ""}


def _on(key: ShelfKey, **more: object) -> dict[str, object]:
    return {"is_company": key.company, "is_shelf": key.shelf, **more}


def _keeping_vectors(dialect: str, items: sa.Table) -> sa.Insert:
    """Stores an item's row, but keeps the vectors of a text that is the same."""
    insert = sql.insert(dialect, items)
    old, new = items.c, insert.excluded
    changed: dict[str, Any] = {
        name: new[name] for name in ("revision", "written", "write_time", "size")
    }
    for name in ("digest", "model", "vectors", "lease_time"):
        changed[name] = sa.case((old.digest == new.digest, old[name]), else_=new[name])
    return insert.on_conflict_do_update(index_elements=items.primary_key, set_=changed)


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
