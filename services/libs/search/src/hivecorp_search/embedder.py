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

import numpy as np
import structlog
from numpy.typing import NDArray

from hivecorp_runtime.errors import Unavailable
from hivecorp_runtime.retry import Backoff
from hivecorp_search.conversion import Progress, prepare
from hivecorp_search.models import EmbeddingModel, EndpointModel, Floats, LocalModel
from hivecorp_search.settings import EmbedderSettings

log = structlog.get_logger(__name__)

type Vectors = NDArray[np.int8]
"""Unit vectors times SCALE. Their products are exact, so every replica ranks alike."""

SCALE = 400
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
        self._running_queries: dict[str, asyncio.Task[Vectors | None]] = {}
        self._closed = threading.Event()
        self._query_threads = ThreadPoolExecutor(4, "embed-query")
        self._background_thread = ThreadPoolExecutor(1, "embed")
        if load:
            # A daemon, because a download must not keep the process from stopping.
            threading.Thread(target=self._load, args=[load], name="embed-load", daemon=True).start()

    @property
    def model_id(self) -> str:
        """Empty until the model has loaded."""
        return self._model.id if self._model else ""

    async def query(self, text: str) -> Vectors | None:
        """The text's vector, or None if search must go by words for now."""
        text = " ".join(text.split())
        if self.state is not State.READY or not text:
            return None
        # A turn asks memory and tools the same thing at once, and in one process once is enough.
        if text not in self._running_queries:
            self._running_queries[text] = asyncio.create_task(self._query(text))
        return await asyncio.shield(self._running_queries[text])

    def as_query(self, vector: Vectors) -> Vectors:
        """Adjusts a text's vector for use as a query; see `without_small_talk`."""
        return without_small_talk(self._model, vector) if self._model else vector

    async def passages(self, texts: Sequence[str]) -> Vectors:
        """The vectors of texts to be stored. Batches run one at a time. Raises Unavailable."""
        return await self._encode(self._background_thread, texts)

    async def recover(self) -> None:
        """After a failure, tries the model once more, and is READY again if that works."""
        with suppress(Unavailable):
            await self.passages(["hello"])

    def close(self) -> None:
        self._closed.set()
        for threads in (self._query_threads, self._background_thread):
            threads.shutdown(wait=False, cancel_futures=True)

    async def _query(self, text: str) -> Vectors | None:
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
                self._model = load(self._report_progress)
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
        cause = str(error).strip().partition("\n")[0][:300]
        self.detail = f"{type(error).__name__}: {cause}; check HIVE_EMBEDDER, or set it to none"
        if self.state is not State.FAILED:
            self.state = State.FAILED
            log.warning("the embedder failed; search goes by words", cause=self.detail)


def quantize(vectors: Floats) -> Vectors:
    """Scales each vector to the length SCALE and rounds it to int8."""
    lengths = np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    scaled: Floats = np.rint(vectors / lengths * SCALE)
    return np.clip(scaled, -127, 127).astype(np.int8)


def without_small_talk(model: EmbeddingModel, vector: Vectors) -> Vectors:
    """The vector less its component in the direction of small talk.

    The default model puts casual Korean nearer to "ㅋㅋ" and "네" than to its own subject.
    """
    if model.small_talk is None:
        return vector
    return quantize(vector - np.dot(vector, model.small_talk) * model.small_talk)


def load_model(settings: EmbedderSettings, progress: Progress) -> EmbeddingModel:
    if settings.embedder.startswith(("http://", "https://")):
        key = settings.embedder_api_key.get_secret_value() if settings.embedder_api_key else ""
        return EndpointModel(settings.embedder, settings.embedder_model, key)
    return LocalModel(prepare(settings.embedder, settings.models, progress))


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
        _shared[key] = _SharedEmbedder(Embedder(None if off else partial(load_model, settings)))
    shared = _shared[key]
    shared.users += 1
    try:
        yield shared.embedder
    finally:
        shared.users -= 1
        if not shared.users:
            del _shared[key]
            shared.embedder.close()
