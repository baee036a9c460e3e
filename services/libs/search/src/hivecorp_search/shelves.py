"""Shelves: indexes that are derived from SQL, cached, and caught up before every search."""

import asyncio
import time
from collections import OrderedDict, defaultdict
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import batched
from typing import Any

import sqlalchemy as sa
from prometheus_client import Counter, Gauge

from hivecorp_runtime.background import every
from hivecorp_runtime.db.database import Database
from hivecorp_runtime.settings import MIB
from hivecorp_search import text
from hivecorp_search.embedder import Embedder, State, open_embedder
from hivecorp_search.index import Entry, Index
from hivecorp_search.settings import EmbedderSettings
from hivecorp_search.store import ShelfKey, ShelfTables, digest

BACKLOG = Gauge("hive_embedding_backlog", "Items that wait for a vector.", ["service"])
EMBEDDED = Counter("hive_embedded_items", "Items that this replica embedded.", ["service"])
CACHE_BYTES = Gauge("hive_index_cache_bytes", "The size of the cached indexes.", ["service"])
CACHE_SHELVES = Gauge("hive_index_cache_shelves", "How many indexes are cached.", ["service"])
LOOKUPS = Counter(
    "hive_index_cache_lookups", "Indexes found cached (hit) or built (miss).", ["service", "result"]
)

type Load = Callable[[sa.Connection, ShelfKey, Sequence[str]], Iterable[Entry]]
"""Reads the entries that have these ids, 1,000 at most, with the texts that `put` was given."""

_CHUNK = 1000
_PASSAGES_AT_ONCE = 64
_COUNT_BACKLOG_SECONDS = 5
_SETTLE_SECONDS = 0.15
# Raise it when the way in which texts are split changes, and the stored vectors are made again.
_PASSAGE_FORMAT = 2


@dataclass
class _Copy:
    index: Index = field(default_factory=Index)
    origin: tuple[str, str] = ("", "")
    """The shelf's epoch, and the model whose vectors the index has."""
    revision: int = 0
    nbytes: int = 0
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


class Shelves:
    """Call `put`, or `tables.remove` or `tables.drop`, in the transaction that changes the rows."""

    def __init__(
        self,
        service: str,
        database: Database,
        tables: ShelfTables,
        load: Load,
        embedder: Embedder,
        budget: int,
    ) -> None:
        self.tables = tables
        self.embedder = embedder
        self.wake: Callable[[], object] = lambda: None
        self._service = service
        self._database = database
        self._load = load
        self._budget = budget
        self._copies: OrderedDict[ShelfKey, _Copy] = OrderedDict()
        self._nbytes = 0
        self._counted = 0.0

    def put(self, conn: sa.Connection, key: ShelfKey, texts: Mapping[str, str]) -> None:
        """Notes, by id, the items whose text, labels or numbers are new or changed."""
        self.tables.put(conn, key, texts)
        self.wake()

    async def open(self, key: ShelfKey) -> Index:
        """The shelf's index, with every write that was acknowledged before this call."""
        return await self.read(key, lambda _, index: index)

    async def read[T](self, key: ShelfKey, work: Callable[[sa.Connection, Index], T]) -> T:
        """Like `open`, and runs some brief work on the index in the same transaction."""
        # Shielded, so that a build outlives an impatient caller and serves the next one.
        return await asyncio.shield(self._read(key, work))

    def pending(self, index: Index) -> int:
        """How many of the index's items wait for a vector; 0 if search goes by words alone."""
        if self.embedder.state in (State.OFF, State.FAILED):
            return 0
        with index.lock:
            return int((index.live & ~index.embedded).sum())

    def forget(self, key: ShelfKey) -> None:
        """Frees this replica's copy of a shelf that was dropped."""
        if key in self._copies:
            self._nbytes -= self._copies.pop(key).nbytes

    async def embed_backlog(self) -> None:
        # A write is usually followed by a search, which should have the processor first.
        await asyncio.sleep(_SETTLE_SECONDS)
        if self.embedder.state is State.FAILED and self._model:
            await self.embedder.recover()
        while True:
            model = self._model
            if time.monotonic() > self._counted + _COUNT_BACKLOG_SECONDS:
                self._counted = time.monotonic()
                backlog = await self._database.read(self.tables.backlog, model or "?")
                BACKLOG.labels(self._service).set(backlog)
            if self.embedder.state is not State.READY or not model:
                return
            claimed: defaultdict[ShelfKey, list[str]] = defaultdict(list)
            for row in await self._database.write(self.tables.claim, model):
                claimed[ShelfKey(row.company, row.shelf)].append(row.id)
            if not sum([await self._embed(key, ids, model) for key, ids in claimed.items()]):
                return

    @property
    def _model(self) -> str:
        return self.embedder.model_id and f"{self.embedder.model_id}.{_PASSAGE_FORMAT}"

    async def _embed(self, key: ShelfKey, ids: list[str], model: str) -> int:
        def read(conn: sa.Connection) -> list[tuple[Entry, list[str]]]:
            found = self._load(conn, key, ids)
            return [(each, text.to_embed(each.text, each.split(each.text))) for each in found]

        entries = await self._database.read(read)
        vectors: list[bytes] = []
        for batch in batched((part for _, parts in entries for part in parts), _PASSAGES_AT_ONCE):
            vectors += [vector.tobytes() for vector in await self.embedder.passages(batch)]
        rest = iter(vectors)
        made = [
            (entry.id, digest(entry.text), b"".join(next(rest) for _ in parts))
            for entry, parts in entries
        ]
        if made:
            await self._database.write(self.tables.save_vectors, key, model, made)
            EMBEDDED.labels(self._service).inc(len(made))
        return len(made)

    async def _read[T](self, key: ShelfKey, work: Callable[[sa.Connection, Index], T]) -> T:
        def run(conn: sa.Connection) -> tuple[int, T]:
            return self._catch_up(conn, key, copy), work(conn, copy.index)

        copy = self._copies.setdefault(key, _Copy())
        self._copies.move_to_end(key)
        async with copy.turn:
            before = copy.index
            nbytes, result = await self._database.read(run)
            LOOKUPS.labels(self._service, "hit" if copy.index is before else "miss").inc()
            if self._copies.get(key) is copy:
                self._nbytes += nbytes - copy.nbytes
                copy.nbytes = nbytes
            while self._nbytes > self._budget and len(self._copies) > 1:
                self.forget(next(iter(self._copies)))
            CACHE_BYTES.labels(self._service).set(self._nbytes)
            CACHE_SHELVES.labels(self._service).set(len(self._copies))
            return result

    def _catch_up(self, conn: sa.Connection, key: ShelfKey, copy: _Copy) -> int:
        epoch, revision = self.tables.head(conn, key)
        origin = (epoch, self._model)
        mostly_gone = len(copy.index.ids) > 2 * len(copy.index.slots) + _CHUNK
        # A revision that went back means that the database was restored from a backup.
        if origin != copy.origin or revision < copy.revision or mostly_gone:
            copy.index, copy.origin, copy.revision = Index(), origin, 0
        if revision > copy.revision:
            with copy.index.lock:
                self._apply(conn, key, copy.index, copy.revision, origin[1])
            copy.revision = revision
        with copy.index.lock:
            return copy.index.nbytes

    def _apply(
        self, conn: sa.Connection, key: ShelfKey, index: Index, after: int, model: str
    ) -> None:
        """Applies what is newer than `after`. If it fails half way, it can be run again."""
        rows = self.tables.changes(conn, key, after)
        for row in rows:
            if row.model is None:
                index.remove(row.id)
        rows = [row for row in rows if row.model is not None]
        written: list[Any] = sorted((row.written, row.id) for row in rows if row.written > after)
        for ids in batched((item for _, item in written), _CHUNK):
            entries = {entry.id: entry for entry in self._load(conn, key, ids)}
            index.add([entries[item] for item in ids if item in entries])
        for row in rows:
            if row.id in index.slots and (row.model == model != "" or row.written <= after):
                index.set_vectors(row.id, row.vectors if row.model == model else None)


@asynccontextmanager
async def open_shelves(
    service: str, settings: EmbedderSettings, database: Database, tables: ShelfTables, load: Load
) -> AsyncIterator[Shelves]:
    """The service's shelves, whose items are embedded in the background while this is open."""
    async with open_embedder(settings) as embedder:
        shelves = Shelves(service, database, tables, load, embedder, settings.index_cache_mib * MIB)
        if embedder.state is State.OFF:
            yield shelves
            return
        loop = asyncio.get_running_loop()
        async with every(1, shelves.embed_backlog, f"{service} embedding") as wake:
            shelves.wake = lambda: loop.call_soon_threadsafe(wake.set)
            yield shelves
