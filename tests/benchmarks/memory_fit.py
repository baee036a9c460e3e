"""Fits the weights in the memory service's signals.py, and scores them on rooms left out.

Usage: memory_fit.py DATA_DIR [--cache FILE]

The weights maximise the likelihood of the evidence under a softmax of the scores. LoCoMo's
questions alone would teach that a message's own words matter little, so two other kinds of search
are mixed in: a few words quoted from one message, and Korean documents posted as messages.
"""

import argparse
import json
import pickle
import random
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from hive.memory.v1.memory_pb2 import ChatMessage
from hivecorp_memory.search import shelving
from hivecorp_memory.search.messages.candidates import choose_candidates
from hivecorp_memory.search.messages.query import parse_query
from hivecorp_memory.search.messages.ranking import signal_values
from hivecorp_memory.search.messages.signals import SIGNALS
from hivecorp_search import text
from hivecorp_search.embedder import load_model, quantize, without_small_talk
from hivecorp_search.english import FUNCTION_WORDS
from hivecorp_search.index import Index
from hivecorp_search.settings import EmbedderSettings

QUOTES_PER_ROOM = 30
RIDGE = 0.3
# Set by hand and not fitted. Other signals would absorb these on this data, and yet a message's own
# words and meaning, and the very day that was named, must decide between otherwise equal messages.
HELD = {"words": 1.0, "meaning": 1.0, "date": 1.0}


@dataclass
class Search:
    room: str
    kind: str
    signals: np.ndarray
    """A row for each message."""
    evidence: np.ndarray
    """Each message's share of the expected answer."""


class Vectors:
    def __init__(self, cache):
        self._cache, self._model = cache, load_model(EmbedderSettings(), print)
        self._known = pickle.loads(cache.read_bytes()) if cache and cache.exists() else {}

    def of(self, texts):
        if new := list(set(texts) - self._known.keys()):
            self._known.update(zip(new, self._model.encode(new, urgent=False), strict=True))
        return quantize(np.array([self._known[each] for each in texts]))

    def of_query(self, query):
        return without_small_talk(self._model, self.of([query])[0])

    def save(self):
        if self._cache:
            self._cache.write_bytes(pickle.dumps(self._known))


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def quotes(said):
    """Searches for three adjacent words of a message, which no other message has."""
    chance, made = random.Random(0), []
    while len(made) < QUOTES_PER_ROOM:
        message = chance.choice(said)
        words = [
            w for w in message["text"].split() if w.isalpha() and w.lower() not in FUNCTION_WORDS
        ]
        at = chance.randrange(max(len(words) - 2, 1))
        quote = words[at : at + 3]
        if len(quote) == 3 and sum(all(w in each["text"] for w in quote) for each in said) == 1:
            made.append(
                {"query": " ".join(quote), "expected": [message["id"]], "category": "quote"}
            )
    return made


def searches(room, said, queries, vectors):
    index, now = Index(), datetime.now(UTC)
    entries = [
        shelving.message_entry(
            ChatMessage(
                id=each["id"],
                author=each.get("author", ""),
                text=each["text"],
                create_time=datetime.fromisoformat(each["time"]) if "time" in each else now,
            )
        )
        for each in said
    ]
    index.add(entries)
    for entry in entries:
        parts = text.to_embed(entry.text, entry.split(entry.text))
        index.set_vectors(entry.id, vectors.of(parts).tobytes())
    for query in queries:
        parsed = parse_query(query["query"], index, index.live, UTC)
        vector = vectors.of_query(parsed.topic)
        candidates = choose_candidates(index, parsed, vector, index.live, 10)
        evidence = index.with_ids(query["expected"])[candidates.slots] / len(query["expected"])
        yield Search(room, query.get("category", "document"), signal_values(candidates).T, evidence)


def fit(training):
    """Newton's method on a convex loss, in short steps at first."""
    weights = np.array([HELD.get(signal.name, 0.0) for signal in SIGNALS])
    free = weights == 0
    for step in (0.1, 0.2, 0.3, 0.5, 0.7, 1, 1, 1, 1):
        gradient, hessian = RIDGE * weights, RIDGE * np.eye(len(weights))
        for search in training:
            scores = search.signals @ weights
            odds = np.exp(scores - scores.max())
            chances, mass = odds / odds.sum(), search.evidence.sum()
            centred = search.signals - chances @ search.signals
            gradient -= search.evidence @ centred
            hessian += mass * (centred.T * chances) @ centred
        weights[free] -= step * np.linalg.solve(hessian[free][:, free], gradient[free])
    return weights


def gather(data, vectors):
    rooms, asked, found = defaultdict(list), defaultdict(list), []
    for message in lines(data / "locomo/messages.jsonl"):
        rooms[message["room"]].append(message)
    for query in lines(data / "locomo/queries.jsonl"):
        asked[query["room"]].append(query)
    for room, said in rooms.items():
        found += searches(room, said, asked[room] + quotes(said), vectors)
    for name in ("allganize-ko", "autorag-ko"):
        said, queries = (lines(data / name / f"{part}.jsonl") for part in ("documents", "queries"))
        found += searches(name, said, queries, vectors)
    vectors.save()
    return found


def report(found):
    rooms = list(dict.fromkeys(search.room for search in found))
    recalls = defaultdict(list)
    for left_out in (rooms[::2], rooms[1::2]):
        weights = fit([search for search in found if search.room not in left_out])
        for search in (search for search in found if search.room in left_out):
            reached = search.evidence[np.argsort(-search.signals @ weights)].cumsum()[
                [0, 4, 9, 19, 49]
            ]
            recalls[search.kind].append(reached)
            if search.kind not in ("quote", "document"):
                recalls["all of LoCoMo"].append(reached)
    print(
        "| left out of the fit | searches | recall@1 | @5 | @10 | @20 | @50 |\n"
        + "| --- " * 7
        + "|"
    )
    for kind, rows in sorted(recalls.items()):
        print(f"| {kind} | {len(rows)} | {' | '.join(f'{x:.3f}' for x in np.mean(rows, 0))} |")
    print("\nFitted on everything:")
    for signal, weight in zip(SIGNALS, fit(found), strict=True):
        print(f"    {signal.name}: {weight:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, help="a file in which to keep vectors between runs")
    arguments = parser.parse_args()
    report(gather(arguments.data, Vectors(arguments.cache)))
