"""The two ways to turn texts into vectors: a model in this process, or an endpoint."""

import hashlib
import json
import os
from collections.abc import Sequence
from itertools import batched
from pathlib import Path
from typing import Protocol

import httpx2
import numpy as np
from numpy.typing import NDArray

from hivecorp_search.conversion import MANIFEST

type Floats = NDArray[np.float32]


class EmbeddingModel(Protocol):
    id: str
    """Differs between any two models whose vectors must not be compared."""
    name: str

    def encode(self, texts: Sequence[str], *, urgent: bool) -> Floats:
        """One row for each text. `urgent` means that a caller is waiting."""


class LocalModel:
    """A model that `conversion.prepare` converted, run in this process by CTranslate2."""

    # Small batches of like lengths waste little on padding and stay in the processor's cache.
    _BATCH = 8

    def __init__(self, name: str, folder: Path) -> None:
        # Slow to import, and a service that runs no model never needs them.
        import ctranslate2
        from tokenizers import Tokenizer, Truncation

        manifest = json.loads((folder / MANIFEST).read_bytes())
        self.name = name
        self.id: str = manifest["fingerprint"]
        self._pools_first_token = manifest["first_token"]
        tokenizer = Tokenizer.from_file(folder / "tokenizer.json")
        tokenizer.padding = None
        tokenizer.truncation = Truncation(manifest["max_tokens"])
        self._tokenizer = tokenizer.compile()
        # The workers share the weights. Background work takes two, and queries have the others.
        workers = min(os.cpu_count() or 1, 3) + 2
        self._encoder = ctranslate2.Encoder(str(folder), intra_threads=1, inter_threads=workers)

    def encode(self, texts: Sequence[str], *, urgent: bool) -> Floats:
        tokens = [self._tokenizer.encode(text).ids for text in texts]
        shortest_first = sorted(range(len(texts)), key=lambda number: len(tokens[number]))
        vectors = {}
        for batch in batched(shortest_first, self._BATCH):
            output = self._encoder.forward_batch([tokens[number] for number in batch])
            for number, states in zip(batch, np.array(output.last_hidden_state), strict=True):
                # The states after the text's own tokens are padding.
                pooled_tokens = 1 if self._pools_first_token else len(tokens[number])
                vectors[number] = states[:pooled_tokens].mean(axis=0)
        return np.array([vectors[number] for number in range(len(texts))], np.float32)


class EndpointModel:
    """A model behind an OpenAI-style embeddings endpoint."""

    _BATCH = 32

    def __init__(self, url: str, model: str, key: str) -> None:
        url = url.rstrip("/")
        self._url = url if "/embeddings" in url else f"{url}/embeddings"
        self.name = model
        self._client = httpx2.Client(headers={"authorization": f"Bearer {key}"} if key else {})
        self._dimensions = len(self._post(["hello"], timeout=30)[0])
        self.id = hashlib.sha256(f"{url} {model} {self._dimensions}".encode()).hexdigest()[:16]

    def encode(self, texts: Sequence[str], *, urgent: bool) -> Floats:
        timeout = 2 if urgent else 20
        batches = batched(texts, self._BATCH)
        vectors = np.concatenate([self._encode_batch(batch, timeout) for batch in batches])
        if vectors.shape != (len(texts), self._dimensions) or not np.isfinite(vectors).all():
            raise ValueError("the endpoint's vectors are malformed or have changed in size")
        return vectors

    def _encode_batch(self, texts: Sequence[str], timeout: float) -> Floats:
        """Gives a text that the endpoint refuses a zero vector, so that it holds up no others."""
        try:
            return self._post(texts, timeout)
        except httpx2.HTTPStatusError as error:
            if error.response.status_code not in (400, 413, 422):
                raise
        if len(texts) > 1:  # one at a time, to find which was refused
            return np.concatenate([self._encode_batch([text], timeout) for text in texts])
        self._post(["hello"], timeout)  # raises if the text was not the cause
        return np.zeros((1, self._dimensions), np.float32)

    def _post(self, texts: Sequence[str], timeout: float) -> Floats:
        body = {"model": self.name, "input": list(texts)}
        response = self._client.post(self._url, json=body, timeout=timeout).raise_for_status()
        rows = sorted(response.json()["data"], key=lambda row: row.get("index", 0))
        return np.array([row["embedding"] for row in rows], np.float32)
