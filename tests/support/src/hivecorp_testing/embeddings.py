"""An OpenAI-style embeddings endpoint on loopback, for tests that must download no model."""

import json
import re
import threading
import zlib

import numpy as np

from hivecorp_testing.registry import Answer, WebServer


class EmbeddingServer(WebServer):
    """`with EmbeddingServer(synonyms={"car": "vehicle"}) as server:`, then `embedder=server.url`.

    A text's vector is the sum of a random one for each of its words, and a word shares its
    synonym's. `seed` makes it another model. Clear `open` to hold the requests that have
    `held_word` in them (by default all), or set `status` or `refused_word` to fail some.
    `shared` is the weight of a direction that every vector has, as in many real models.
    """

    def __init__(self, size=128, seed=0, synonyms=None, shared=0):
        super().__init__(self._answer)
        self.url += "/v1"
        self.size, self.seed, self.synonyms = size, seed, synonyms or {}
        self.shared = shared
        self.texts, self.authorization = [], None
        self.status, self.refused_word, self.held_word = 200, None, ""
        self.open = threading.Event()
        self.open.set()

    def __exit__(self, *details):
        self.open.set()
        super().__exit__(*details)

    def _answer(self, request):
        texts = json.loads(request.body)["input"]
        self.authorization = request.headers["authorization"]
        self.texts += texts
        if any(self.held_word in text for text in texts):
            self.open.wait()
        if self.refused_word and any(self.refused_word in text for text in texts):
            return Answer({}, 400)
        data = [{"index": n, "embedding": self._vector(text)} for n, text in enumerate(texts)]
        return Answer({"data": data}, self.status)

    def _vector(self, text):
        vector = np.zeros(self.size)
        for word in re.findall(r"\w+", text.lower()):
            seed = zlib.crc32(self.synonyms.get(word, word).encode())
            vector += np.random.default_rng([self.seed, seed]).normal(size=self.size)
        direction = np.full(self.size, self.size**-0.5)
        return (vector + self.shared * np.linalg.norm(vector) * direction).tolist()
