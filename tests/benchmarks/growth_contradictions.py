"""How well FindContradictions tells memories that disagree from those that don't, and its cost.

Usage: growth_contradictions.py [DATA_DIR] [--only PART]

With DATA_DIR it also counts the pairs among the Korean documents, where none is expected.
"""

import argparse
import json
import random
import re
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from itertools import batched
from pathlib import Path

import numpy as np
from growth import chat_times, seconds

from hive.memory.v1.memory_pb2 import Embedder
from hivecorp_memory.settings import MemorySettings
from hivecorp_testing.checks import eventually
from hivecorp_testing.model import ScriptedModel
from hivecorp_testing.processes import Process
from hivecorp_testing.work import Work

HERE = Path(__file__).parent
EMBEDDERS = {"none": "none", "default": MemorySettings.model_fields["embedder"].default}
SIZES = [(10_000, "none"), (10_000, "default"), (100_000, "none")]
IDLE_CHATS = 40


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@contextmanager
def fresh(embedder, **settings):
    settings |= {"embedder": embedder, "growth_search_hours": 0, "log_level": "error"}
    with (
        tempfile.TemporaryDirectory() as folder,
        Process("hive-local", data_dir=folder, **settings) as process,
        Work(process.address) as hive,
    ):
        if embedder != "none":
            eventually(lambda: hive.call("GetEmbedder").state == Embedder.READY, seconds=600)
        yield hive


def store(hive, memories):
    """Their ids."""
    batches = (hive.call("BatchCreateMemories", memories=each) for each in batched(memories, 500))
    return [memory.id for batch in batches for memory in batch.memories]


def wait_for_vectors(hive):
    while hive.call("SearchMemories", query="x").pending_embeddings:
        time.sleep(0.5)


def pages(hive):
    wait_for_vectors(hive)
    token = ""
    while True:
        page = hive.call("FindContradictions", page_token=token)
        yield page
        if not (token := page.next_page_token):
            return


def found_pairs(hive):
    return {(pair.older.id, pair.newer.id) for page in pages(hive) for pair in page.pairs}


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def labelled(hive, name):
    """Each pair has a room of its own, so that it meets no other."""
    cases = lines(HERE / "contradictions" / f"{name}.jsonl")
    memories = []
    for number, case in enumerate(cases):
        for written in (case["older"], case["newer"]):
            title, _, content = written.rpartition("\n")
            memories.append({"title": title, "content": content, "room_id": f"pair-{number}"})
    ids = list(batched(store(hive, memories), 2))
    true = {pair for pair, case in zip(ids, cases, strict=True) if case["contradicts"]}
    found = found_pairs(hive)
    kinds = {pair: case["kind"] for pair, case in zip(ids, cases, strict=True)}
    hits, totals = (Counter(kinds[pair] for pair in each) for each in (true & found, true))
    return true, found, ", ".join(f"{kind} {hits[kind]}/{n}" for kind, n in totals.items())


def company(hive):
    memories = lines(HERE / "company/memories.jsonl")
    given = [
        {name: each[name] for name in ("type", "title", "content")}
        | {"create_time": datetime.fromisoformat(each["time"])}
        for each in memories
    ]
    ids = dict(zip((each["id"] for each in memories), store(hive, given), strict=True))
    queries = [each for each in lines(HERE / "company/queries.jsonl") if not each["room"]]
    true = {(ids[old], ids[new]) for q in queries for old in q["stale"] for new in q["expected"]}
    return true, found_pairs(hive), ""


def documents(hive, path, *, as_notes):
    """With no source, so that nothing but their words keeps a document's parts apart."""
    texts = [each["text"] for each in lines(path)]
    if as_notes:
        sentences = (each for text in texts for each in re.split(r"(?<=다\.)\s+", text))
        texts = [" ".join(each.split()) for each in sentences if 10 < len(each) < 200][:2000]
    store(hive, [{"content": text} for text in texts])
    return set(), found_pairs(hive), f"{len(texts):,} memories"


def quality(data):
    sets = {
        "development": lambda hive: labelled(hive, "development"),
        "held out": lambda hive: labelled(hive, "held_out"),
        "company": company,
    }
    for name in ("allganize-ko", "autorag-ko") if data else ():
        path = data / name / "documents.jsonl"
        sets[name] = lambda hive, path=path: documents(hive, path, as_notes=False)
        sets[f"{name}, by sentence"] = lambda hive, path=path: documents(hive, path, as_notes=True)
    row("set", "embedder", "precision", "recall", "detail")
    row(*["---"] * 5)
    for name, measure in sets.items():
        for label, embedder in EMBEDDERS.items():
            with fresh(embedder) as hive:
                true, found, detail = measure(hive)
            right = len(true & found)
            row(name, label, f"{right}/{len(found)}", f"{right}/{len(true)}", detail)


def made_up_notes(count):
    """Each is new, in the company's own words, and ends in a value."""
    chance = random.Random(count)
    said = lines(HERE / "company/memories.jsonl")
    words = [word.strip(".,") for each in said for word in each["content"].split()]
    for _ in range(count):
        text = " ".join(chance.choices(words, k=chance.randint(5, 14)))
        yield {"content": f"{text} is {chance.randint(2, 90)} days."}


def scale(_):
    """The larger company goes by words alone, as embedding it takes too long."""
    row("memories", "embedder", "FindProposals", "a chat meanwhile, median", "p95")
    row(*["---"] * 5)
    for size, label in SIZES:
        with (
            ScriptedModel(lambda _: "Noted.", record=False) as model,
            fresh(EMBEDDERS[label], **model.settings) as hive,
            ThreadPoolExecutor() as pool,
        ):
            store(hive, made_up_notes(size))
            wait_for_vectors(hive)
            idle = chat_times(hive, lambda times: len(times) < IDLE_CHATS)
            search = pool.submit(seconds, hive.call, "FindProposals")
            busy = chat_times(hive, lambda _, search=search: not search.done())
            idle += chat_times(hive, lambda times: len(times) < IDLE_CHATS)
        during, alone = (1000 * np.percentile(each, [50, 95]) for each in (busy, idle))
        ratios = (
            f"{a / b:.2f} times ({a:.0f} ms, {b:.0f} ms)"
            for a, b in zip(during, alone, strict=True)
        )
        row(f"{size:,}", label, f"{search.result():.0f} s", *ratios)


PARTS = {part.__name__: part for part in (quality, scale)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--only", choices=PARTS)
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else PARTS:
        print()
        PARTS[name](arguments.data)
