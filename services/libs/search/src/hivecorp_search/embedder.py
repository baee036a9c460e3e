"""The process's embedder. It loads in the background, and search goes by words until it works."""

import asyncio
import enum
import threading
import time
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import batched

import numpy as np
import structlog

from hivecorp_runtime.errors import Unavailable
from hivecorp_runtime.retry import Backoff
from hivecorp_runtime.tasks import gather
from hivecorp_search.conversion import Progress, is_prepared, prepare
from hivecorp_search.models import EmbeddingModel, EndpointModel, LocalModel
from hivecorp_search.settings import DEFAULT_MODEL, EARLIER_DEFAULT_MODEL, EmbedderSettings
from hivecorp_search.vectors import Calibration, QueryVector, Vectors, quantize

log = structlog.get_logger(__name__)

_PASSAGES_IN_A_BATCH = 32
_QUIET_SECONDS = 0.1
_FIRST_RETRY_SECONDS = 2
_LONGEST_RETRY_SECONDS = 300


class State(enum.Enum):
    OFF = enum.auto()
    LOADING = enum.auto()
    READY = enum.auto()
    FAILED = enum.auto()


class Embedder:
    """Turns texts into vectors with the model that `load` returns. Without `load` it is off."""

    def __init__(self, load: Callable[[Progress], EmbeddingModel] | None) -> None:
        self.state = State.LOADING if load else State.OFF
        self.detail = ""
        """The progress while loading, or why it failed."""
        self._model: EmbeddingModel | None = None
        self._calibration: Calibration | None = None
        self._running_queries: dict[str, asyncio.Task[QueryVector | None]] = {}
        self._last_query_time = 0.0
        self._closed = threading.Event()
        self._query_threads = ThreadPoolExecutor(4, "embed-query")
        self._background_threads = ThreadPoolExecutor(2, "embed")
        if load:
            # A daemon, because a download must not keep the process from stopping.
            threading.Thread(target=self._load, args=[load], name="embed-load", daemon=True).start()

    @property
    def model_id(self) -> str:
        """Empty until the model has loaded."""
        return self._model.id if self._model else ""

    @property
    def model_name(self) -> str:
        """Empty until the model has loaded."""
        return self._model.name if self._model else ""

    async def query(self, text: str) -> QueryVector | None:
        """The text's vector, or None if search must go by words for now."""
        text = " ".join(text.split())
        if self.state is not State.READY or not text:
            return None
        self._last_query_time = time.monotonic()
        # A turn asks memory and tools the same thing at once, and in one process once is enough.
        if text not in self._running_queries:
            self._running_queries[text] = asyncio.create_task(self._query(text))
        return await asyncio.shield(self._running_queries[text])

    def as_query(self, vector: Vectors | None) -> QueryVector | None:
        """A stored vector as a query, to find what is like its text."""
        if vector is None or not self._calibration:
            return None
        return self._calibration.as_query(vector)

    async def passages(self, texts: Sequence[str]) -> Vectors:
        """The vectors of texts to be stored. Raises Unavailable.

        They take one core while queries are coming in, and otherwise two.
        """
        # Batches of like lengths take equally long, and waste little on padding.
        batches = list(batched(sorted(dict.fromkeys(texts), key=len), _PASSAGES_IN_A_BATCH))
        vectors: dict[str, Vectors] = {}

        async def encode(batch: Sequence[str]) -> None:
            encoded = await self._encode(self._background_threads, batch)
            vectors.update(zip(batch, encoded, strict=True))

        while batches:
            cores = 2 if time.monotonic() > self._last_query_time + _QUIET_SECONDS else 1
            await gather(*map(encode, batches[:cores]))
            del batches[:cores]
        return np.array([vectors[text] for text in texts])

    async def recover(self) -> None:
        """After a failure, tries the model once more, and is READY again if that works."""
        with suppress(Unavailable):
            await self.passages(["hello"])

    def close(self) -> None:
        self._closed.set()
        for threads in (self._query_threads, self._background_threads):
            threads.shutdown(wait=False, cancel_futures=True)

    async def _query(self, text: str) -> QueryVector | None:
        try:
            vectors = await self._encode(self._query_threads, [text])
            return self.as_query(vectors[0])
        except Unavailable:
            return None
        finally:
            del self._running_queries[text]

    async def _encode(self, threads: ThreadPoolExecutor, texts: Sequence[str]) -> Vectors:
        assert self._model
        job = partial(self._model.encode, texts, urgent=threads is self._query_threads)
        try:
            vectors = await asyncio.get_running_loop().run_in_executor(threads, job)
        except Exception as error:
            self._set_failed(error)
            raise Unavailable(self.detail, reason="EMBEDDER_UNAVAILABLE") from error
        self._set_ready()
        return quantize(vectors)

    def _load(self, load: Callable[[Progress], EmbeddingModel]) -> None:
        backoff = Backoff(_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS)
        while not self._closed.is_set():
            started = time.monotonic()
            try:
                model = load(self._report_progress)
                self._calibration = Calibration(model)
                self._model = model
            except Exception as error:
                self._set_failed(error)
                # An attempt that was slow to fail, such as a download, earns as long a pause.
                attempt_seconds = min(time.monotonic() - started, _LONGEST_RETRY_SECONDS)
                self._closed.wait(max(backoff.pause_or_raise(error), attempt_seconds))
            else:
                self._set_ready()
                return

    def _report_progress(self, progress: str) -> None:
        if self.state is State.LOADING and progress != self.detail:
            self.detail = progress
            log.info("preparing the embedding model; search goes by words", progress=progress)

    def _set_ready(self) -> None:
        if self.state is not State.READY:
            self.state = State.READY
            self.detail = ""
            log.info("the embedder is ready")

    def _set_failed(self, error: Exception) -> None:
        self.detail = f"{_cause(error)}; check HIVE_EMBEDDER, or set it to none"
        if self.state is not State.FAILED:
            self.state = State.FAILED
            log.warning("the embedder failed; search goes by words", cause=self.detail)


def load_model(settings: EmbedderSettings, progress: Progress) -> EmbeddingModel:
    if settings.embedder.startswith(("http://", "https://")):
        key = settings.embedder_api_key.get_secret_value() if settings.embedder_api_key else ""
        return EndpointModel(settings.embedder, settings.embedder_model, key)
    return LocalModel(settings.embedder, prepare(settings.embedder, settings.models, progress))


def _load_model_or_earlier_default(
    settings: EmbedderSettings, progress: Progress
) -> EmbeddingModel:
    """An upgraded machine that can't fetch the new default goes on with the model that it has."""
    try:
        return load_model(settings, progress)
    except Exception as error:
        is_default = settings.embedder == DEFAULT_MODEL
        if not is_default or not is_prepared(EARLIER_DEFAULT_MODEL, settings.models):
            raise
        log.warning(
            "the default embedding model can't be fetched; using the earlier one until a restart",
            cause=_cause(error),
        )
    return load_model(settings.model_copy(update={"embedder": EARLIER_DEFAULT_MODEL}), progress)


def _cause(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0][:300]
    return f"{type(error).__name__}: {first_line}"


@dataclass
class _SharedEmbedder:
    embedder: Embedder
    users: int = 0


_shared: dict[object, _SharedEmbedder] = {}  # by the settings that choose the model


@asynccontextmanager
async def open_embedder(settings: EmbedderSettings) -> AsyncIterator[Embedder]:
    """Services of one process that have the same settings share one loaded model."""
    key = (settings.embedder, settings.embedder_model, settings.embedder_api_key, settings.models)
    if key not in _shared:
        off = settings.embedder.lower() == "none"
        load = None if off else partial(_load_model_or_earlier_default, settings)
        _shared[key] = _SharedEmbedder(Embedder(load))
    shared = _shared[key]
    shared.users += 1
    try:
        yield shared.embedder
    finally:
        shared.users -= 1
        if not shared.users:
            del _shared[key]
            shared.embedder.close()
