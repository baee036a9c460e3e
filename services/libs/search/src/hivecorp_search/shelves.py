"""A shelf is a set of items that are searched together, such as one room's messages.

The items are rows in the service's own tables. Each replica builds an index of a shelf from those
rows, caches it, and applies the latest changes to it before every search.
"""

import asyncio
import time
from collections import OrderedDict, defaultdict
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import batched, islice

import sqlalchemy as sa
from prometheus_client import Counter, Gauge

from hivecorp_runtime.background import every
from hivecorp_runtime.db.database import Database
from hivecorp_runtime.settings import MIB
from hivecorp_search import text
from hivecorp_search.embedder import Embedder, State, open_embedder
from hivecorp_search.index import Entry, Index
from hivecorp_search.settings import EmbedderSettings
from hivecorp_search.store import ItemVectors, ShelfKey, ShelfTables, digest

BACKLOG = Gauge("hive_embedding_backlog", "Items that wait for a vector.", ["service"])
EMBEDDED = Counter("hive_embedded_items", "Items that this replica embedded.", ["service"])
CACHE_BYTES = Gauge("hive_index_cache_bytes", "The size of the cached indexes.", ["service"])
CACHE_SHELVES = Gauge("hive_index_cache_shelves", "How many indexes are cached.", ["service"])
LOOKUPS = Counter(
    "hive_index_cache_lookups", "Indexes found cached (hit) or built (miss).", ["service", "result"]
)

type LoadEntries = Callable[[sa.Connection, ShelfKey, Sequence[str]], Iterable[Entry]]
"""Reads the entries that have these ids, 1,000 at most, with the texts that `put` was given."""

_ENTRIES_AT_ONCE = 1000
_CHARACTERS_INDEXED_AT_ONCE = 1_000_000
_COUNT_BACKLOG_SECONDS = 5
_PAUSE_AFTER_WRITE_SECONDS = 0.15
# An index is built again once its dead slots outnumber its live ones by this many.
_SPARE_DEAD_SLOTS = 1000
# Raise it when the way in which texts are split changes, and the stored vectors are made again.
_PASSAGE_FORMAT = 2


@dataclass
class _CachedShelf:
    """This replica's index of a shelf, and what it was built from."""

    index: Index = field(default_factory=Index)
    epoch: str = ""
    revision: int = 0
    model: str = ""
    """The model whose vectors the index has."""
    nbytes: int = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Lets one call at a time bring the index up to date."""


class Shelves:
    """A service's shelves: the cache of their indexes, and the work of embedding their items.

    Call `put`, `tables.remove` or `tables.drop` in the transaction that changes the items' rows.
    """

    def __init__(
        self,
        service: str,
        database: Database,
        tables: ShelfTables,
        load: LoadEntries,
        embedder: Embedder,
        max_cache_bytes: int,
    ) -> None:
        self.tables = tables
        self.embedder = embedder
        self.wake: Callable[[], object] = lambda: None
        """Has `embed_backlog` run now. It may be called from any thread."""
        self._service = service
        self._database = database
        self._load = load
        self._cache: OrderedDict[ShelfKey, _CachedShelf] = OrderedDict()  # last used at the end
        self._cache_bytes = 0
        self._max_cache_bytes = max_cache_bytes
        self._backlog_counted_at = 0.0

    def put(self, conn: sa.Connection, key: ShelfKey, texts: Mapping[str, str]) -> None:
        """Notes, by id, the items whose text, labels or numbers are new or changed."""
        self.tables.put(conn, key, texts)
        self.wake()

    async def open(self, key: ShelfKey) -> Index:
        """The shelf's index, with every write that was acknowledged before this call."""
        return await self.read(key, lambda _, index: index)

    async def read[T](self, key: ShelfKey, work: Callable[[sa.Connection, Index], T]) -> T:
        """Like `open`, and runs some brief work on the index in the same transaction."""
        # Shielded, so that a build outlives a caller that gave up and serves the next one.
        return await asyncio.shield(self._read(key, work))

    def pending(self, index: Index) -> int:
        """How many of the index's items wait for a vector; 0 if search goes by words alone."""
        if self.embedder.state in (State.OFF, State.FAILED):
            return 0
        with index.lock:
            return int((index.live & ~index.embedded).sum())

    def forget(self, key: ShelfKey) -> None:
        """Takes the shelf's index out of this replica's cache."""
        if key in self._cache:
            self._cache_bytes -= self._cache.pop(key).nbytes

    async def embed_backlog(self) -> None:
        """Embeds the items that lack vectors, a batch at a time, until none is left."""
        # A write is usually followed by a search, which should have the processor first.
        await asyncio.sleep(_PAUSE_AFTER_WRITE_SECONDS)
        if self.embedder.state is State.FAILED and self._model:
            await self.embedder.recover()
        while True:
            model = self._model
            await self._report_backlog(model)
            if self.embedder.state is not State.READY or not model:
                return
            claimed: defaultdict[ShelfKey, list[str]] = defaultdict(list)
            for row in await self._database.write(self.tables.claim, model):
                claimed[ShelfKey(row.company, row.shelf)].append(row.id)
            embedded = 0
            for key, ids in claimed.items():
                embedded += await self._embed(key, ids, model)
            if not embedded:
                return

    @property
    def _model(self) -> str:
        """What is stored with vectors to tell how they were made. Empty until the model loads."""
        if not self.embedder.model_id:
            return ""
        return f"{self.embedder.model_id}.{_PASSAGE_FORMAT}"

    async def _report_backlog(self, model: str) -> None:
        if time.monotonic() > self._backlog_counted_at + _COUNT_BACKLOG_SECONDS:
            self._backlog_counted_at = time.monotonic()
            # No item has the model "?", so until a model has loaded every item counts.
            backlog = await self._database.read(self.tables.count_backlog, model or "?")
            BACKLOG.labels(self._service).set(backlog)

    async def _embed(self, key: ShelfKey, ids: list[str], model: str) -> int:
        """Makes and stores the vectors of the items that still exist, and returns their number."""

        def read(conn: sa.Connection) -> list[tuple[Entry, list[str]]]:
            entries = self._load(conn, key, ids)
            return [(each, text.to_embed(each.text, each.split(each.text))) for each in entries]

        entries = await self._database.read(read)
        all_passages = [passage for _, passages in entries for passage in passages]
        remaining = (vector.tobytes() for vector in await self.embedder.passages(all_passages))

        items = []
        for entry, passages in entries:
            packed = b"".join(islice(remaining, len(passages)))
            items.append(ItemVectors(entry.id, digest(entry.text), packed))
        if items:
            await self._database.write(self.tables.save_vectors, key, model, items)
            EMBEDDED.labels(self._service).inc(len(items))
        return len(items)

    async def _read[T](self, key: ShelfKey, work: Callable[[sa.Connection, Index], T]) -> T:
        cached = self._cache.setdefault(key, _CachedShelf())
        self._cache.move_to_end(key)

        def run(conn: sa.Connection) -> tuple[int, T]:
            self._catch_up(conn, key, cached)
            with cached.index.lock:
                nbytes = cached.index.nbytes
            return nbytes, work(conn, cached.index)

        async with cached.lock:
            index_before = cached.index
            nbytes, result = await self._database.read(run)
            LOOKUPS.labels(self._service, "hit" if cached.index is index_before else "miss").inc()
            if self._cache.get(key) is cached:  # it may have been evicted meanwhile
                self._cache_bytes += nbytes - cached.nbytes
                cached.nbytes = nbytes
            self._trim_cache()
            return result

    def _trim_cache(self) -> None:
        while self._cache_bytes > self._max_cache_bytes and len(self._cache) > 1:
            least_recently_used = next(iter(self._cache))
            self.forget(least_recently_used)
        CACHE_BYTES.labels(self._service).set(self._cache_bytes)
        CACHE_SHELVES.labels(self._service).set(len(self._cache))

    def _catch_up(self, conn: sa.Connection, key: ShelfKey, cached: _CachedShelf) -> None:
        """Brings the index up to the shelf's revision, from the start if it can't be reused."""
        shelf = self.tables.version(conn, key)
        model = self._model
        live_slots = len(cached.index.slots)
        dead_slots = len(cached.index.ids) - live_slots
        if (
            shelf.epoch != cached.epoch
            or model != cached.model
            or shelf.revision < cached.revision  # the database was restored from a backup
            or dead_slots > live_slots + _SPARE_DEAD_SLOTS
        ):
            cached.index = Index()
            cached.epoch = shelf.epoch
            cached.revision = 0
            cached.model = model
        if shelf.revision > cached.revision:
            with cached.index.lock:
                self._apply_changes(conn, key, cached)
            cached.revision = shelf.revision

    def _apply_changes(self, conn: sa.Connection, key: ShelfKey, cached: _CachedShelf) -> None:
        """Applies what is newer than the index. If it fails half way, it can be run again."""
        index = cached.index
        present = []
        for row in self.tables.changes(conn, key, after=cached.revision):
            if row.model is None:
                index.remove(row.id)
            else:
                present.append(row)

        written = [row for row in present if row.written > cached.revision]
        written.sort(key=lambda row: row.written)
        for entries in self._entries_in_batches(conn, key, [row.id for row in written]):
            index.add(entries)

        vectors = {}
        for row in present:
            if row.id not in index.slots:
                continue
            if row.vectors and row.model == cached.model:
                vectors[row.id] = row.vectors
            elif row.written <= cached.revision:
                # The text is the same, but a replica with another model has embedded it again.
                index.drop_vectors(row.id)
        for ids in batched(vectors, _ENTRIES_AT_ONCE):
            index.set_vectors({item_id: vectors[item_id] for item_id in ids})

    def _entries_in_batches(
        self, conn: sa.Connection, key: ShelfKey, all_ids: Sequence[str]
    ) -> Iterator[list[Entry]]:
        """Those that exist, in order. Large batches are quicker to index, and take more memory."""
        batch: list[Entry] = []
        characters = 0
        for ids in batched(all_ids, _ENTRIES_AT_ONCE):
            entries = {entry.id: entry for entry in self._load(conn, key, ids)}
            for entry in filter(None, map(entries.get, ids)):
                batch.append(entry)
                characters += len(entry.text)
                if characters > _CHARACTERS_INDEXED_AT_ONCE:
                    yield batch
                    batch, characters = [], 0
        yield batch


@asynccontextmanager
async def open_shelves(
    service: str,
    settings: EmbedderSettings,
    database: Database,
    tables: ShelfTables,
    load: LoadEntries,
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
