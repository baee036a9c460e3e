"""Fits the weights in the memory service's signals.py, and scores them on rooms left out.

Usage: memory_fit.py DATA_DIR [--cache FILE] [--ablate]

The weights maximise the likelihood of the evidence under a softmax of the scores. LoCoMo's
questions alone would teach that a message's own words matter little, so three other kinds of search
are mixed in: the company's chat, a few words quoted from one message, and Korean documents posted
as messages. HIVE_EMBEDDER names the model; each needs a cache of its own.
"""

import argparse
import pickle
import random
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from hivecorp_memory.search import shelving
from hivecorp_memory.search.messages.candidates import choose_candidates
from hivecorp_memory.search.messages.query import parse_query
from hivecorp_memory.search.messages.ranking import signal_values
from hivecorp_memory.search.messages.signals import SIGNALS
from hivecorp_memory.search.times import SECOND
from hivecorp_memory.store.messages import IndexedRow
from hivecorp_search import text
from hivecorp_search.embedder import load_model
from hivecorp_search.english import FUNCTION_WORDS
from hivecorp_search.index import Index
from hivecorp_search.settings import EmbedderSettings
from hivecorp_search.vectors import Calibration, quantize
from hivecorp_testing.data_sets import COMPANY, lines

QUOTES_PER_ROOM = 30
RIDGE = 0.3
CHAT_IMPORTANCE = 8
"""How many of LoCoMo's questions one of the company's counts for, since it has far fewer."""
# Set by hand and not fitted. Other signals would absorb these on this data, and yet a message's own
# words and meaning, and the very day that was named, must decide between otherwise equal messages.
HELD = {"words": 1.0, "meaning": 0.1, "date": 1.0}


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
        self._calibration = Calibration(self._model)

    def of(self, texts):
        if new := list(set(texts) - self._known.keys()):
            self._known.update(zip(new, self._model.encode(new, urgent=False), strict=True))
        return quantize(np.array([self._known[each] for each in texts]))

    def of_query(self, query):
        return self._calibration.as_query(self.of([query])[0])

    def save(self):
        if self._cache:
            self._cache.write_bytes(pickle.dumps(self._known))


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
    index, now = Index(), datetime.now(UTC).isoformat()
    entries = [
        shelving.message_entry(
            IndexedRow(
                id=each["id"],
                sequence=sequence,
                kind=0,
                create_time=int(datetime.fromisoformat(each.get("time", now)).timestamp() * SECOND),
                caused_by="",
                author=each.get("author", ""),
                roles="[]",
                text=each["text"],
            )
        )
        for sequence, each in enumerate(said)
    ]
    index.add(entries)
    for entry in entries:
        parts = text.to_embed(entry.text, entry.split(entry.text))
        index.set_vectors({entry.id: vectors.of(parts).tobytes()})
    for query in queries:
        parsed = parse_query(query["query"], index, index.live, UTC)
        vector = vectors.of_query(parsed.topic)
        candidates = choose_candidates(index, parsed, vector, index.live, 10)
        evidence = index.with_ids(query["expected"])[candidates.slots] / len(query["expected"])
        yield Search(room, query.get("category", "document"), signal_values(candidates).T, evidence)


def fit(training, without=()):
    """Newton's method on a convex loss, in short steps at first."""
    used = np.array([signal.name not in without for signal in SIGNALS])
    weights = np.array([HELD.get(signal.name, 0.0) for signal in SIGNALS]) * used
    free = (weights == 0) & used
    for step in (0.1, 0.2, 0.3, 0.5, 0.7, 1, 1, 1, 1):
        gradient, hessian = RIDGE * weights, RIDGE * np.eye(len(weights))
        for search in training:
            scores = search.signals @ weights
            odds = np.exp(scores - scores.max())
            chances, mass = odds / odds.sum(), search.evidence.sum()
            importance = CHAT_IMPORTANCE if search.kind == "chat" else 1
            centred = search.signals - chances @ search.signals
            gradient -= importance * search.evidence @ centred
            hessian += importance * mass * (centred.T * chances) @ centred
        weights[free] -= step * np.linalg.solve(hessian[free][:, free], gradient[free])
    return weights


def gather(data, vectors):
    found = []
    for folder in (data / "locomo", COMPANY):
        rooms, asked = defaultdict(list), defaultdict(list)
        for message in lines(folder / "messages.jsonl"):
            rooms[message["room"]].append(message)
        for query in lines(folder / "queries.jsonl"):
            asked[query["room"]].append(query)
        for room, said in rooms.items():
            found += searches(room, said, asked[room] + quotes(said), vectors)
    for name in ("allganize-ko", "autorag-ko"):
        said, queries = (lines(data / name / f"{part}.jsonl") for part in ("documents", "queries"))
        found += searches(name, said, queries, vectors)
    vectors.save()
    return found


def left_out_recalls(found, without=()):
    """By kind of search, each one's recall at five depths, with its room left out of the fit."""
    rooms = list(dict.fromkeys(search.room for search in found))
    recalls = defaultdict(list)
    for left_out in (rooms[::2], rooms[1::2]):
        weights = fit([search for search in found if search.room not in left_out], without)
        for search in (search for search in found if search.room in left_out):
            reached = search.evidence[np.argsort(-search.signals @ weights)].cumsum()[
                [0, 4, 9, 19, 49]
            ]
            recalls[search.kind].append(reached)
            if search.kind not in ("quote", "document", "chat"):
                recalls["all of LoCoMo"].append(reached)
    return recalls


def ablate(found):
    print("| without | LoCoMo recall@10 | company chat recall@5 |\n| --- | --- | --- |")
    for name in ["nothing", *(signal.name for signal in SIGNALS)]:
        recalls = left_out_recalls(found, without=[name])
        locomo, chat = np.mean(recalls["all of LoCoMo"], 0)[2], np.mean(recalls["chat"], 0)[1]
        print(f"| {name} | {locomo:.3f} | {chat:.3f} |", flush=True)


def report(found):
    recalls = left_out_recalls(found)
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
    parser.add_argument("--ablate", action="store_true", help="leave out each signal in turn")
    arguments = parser.parse_args()
    found = gather(arguments.data, Vectors(arguments.cache))
    (ablate if arguments.ablate else report)(found)
