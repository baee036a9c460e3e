"""How well FindContradictions tells memories that disagree from those that don't, and its cost.

Usage: growth_contradictions.py [DATA_DIR] [--scale]

With DATA_DIR it also counts the pairs among the Korean documents, where none is expected. With
--scale it times a search of large companies instead.
"""

import argparse
import random
import re
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import batched, product
from pathlib import Path

import numpy as np
from growth import chat_times, seconds

from hive.memory.v1.memory_pb2 import Embedder
from hivecorp_memory.settings import MemorySettings
from hivecorp_search.korean import has_hangul
from hivecorp_testing.checks import eventually
from hivecorp_testing.data_sets import COMPANY, lines
from hivecorp_testing.model import ScriptedModel
from hivecorp_testing.processes import Process
from hivecorp_testing.work import Work

HERE = Path(__file__).parent
EMBEDDERS = {"none": "none", "default": MemorySettings.model_fields["embedder"].default}
SIZES = [(10_000, "none"), (10_000, "default"), (100_000, "none")]
IDLE_CHATS = 40
GAP = timedelta(hours=2)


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
    """Their ids. Undated ones are two hours apart, so that their times don't rule a pair out."""
    memories = list(memories)
    start = datetime.now(UTC) - len(memories) * GAP
    dated = ({"create_time": start + n * GAP} | each for n, each in enumerate(memories))
    batches = (hive.call("BatchCreateMemories", memories=each) for each in batched(dated, 500))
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


def store_notes(hive, memories):
    given = [
        {name: each[name] for name in ("type", "title", "content")}
        | {"create_time": datetime.fromisoformat(each["time"])}
        for each in memories
    ]
    return store(hive, given)


def company(hive):
    memories = lines(COMPANY / "memories.jsonl")
    ids = dict(zip((each["id"] for each in memories), store_notes(hive, memories), strict=True))
    queries = [each for each in lines(COMPANY / "queries.jsonl") if not each["room"]]
    true = {(ids[old], ids[new]) for q in queries for old in q["stale"] for new in q["expected"]}
    return true, found_pairs(hive), ""


def small_company(hive, name, *, with_outdated=True):
    """A fact's first note is outdated by its later ones. Without it, no pair is right."""
    memories = lines(HERE / "contradictions" / f"{name}.jsonl")
    first = {each["fact"]: each for each in reversed(memories) if "fact" in each}
    if not with_outdated:
        store_notes(hive, [each for each in memories if each not in first.values()])
        return set(), found_pairs(hive), ""
    ids = store_notes(hive, memories)
    true, same_language = set(), set()
    for memory_id, memory in zip(ids, memories, strict=True):
        if (older := first.get(memory.get("fact"), memory)) is not memory:
            true.add(pair := (ids[memories.index(older)], memory_id))
            if has_hangul(older["content"]) == has_hangul(memory["content"]):
                same_language.add(pair)
    found = found_pairs(hive)
    kinds = {"one language": same_language, "across languages": true - same_language}
    detail = ", ".join(f"{kind} {len(each & found)}/{len(each)}" for kind, each in kinds.items())
    return true, found, detail


def filler(hive):
    """Notes of a few forms, each about a thing of its own."""
    chance = random.Random(0)
    latin = [
        "".join(each).title() for each in product("bdklmnrst", "aeiou", ["lon", "rix", "vent"])
    ]
    korean = [
        "".join(each)
        for each in product("가나다라마바사아자", "람솔빛온결", ["상사", "물산", "식품"])
    ]
    forms = [
        ("{0}", "{0} pays {2} dollars a month. Invoices go out on the {3}th."),
        ("", "{0} moved to the annual plan and now has {2} seats."),
        ("Call with {0}", "They no longer need the export. Follow up in {3} days."),
        ("{1} 계약", "{1}의 월 이용료는 {2}만 원이다. 청구일은 {3}일이다."),
        ("", "{1} 납품 수량을 {2}개로 변경했다."),
        ("", "Order {4} has {2} items and ships in {3} days."),
    ]
    memories = []
    for number, names in enumerate(zip(latin, korean, strict=True)):
        for title, content in chance.sample(forms, 3):
            slots = (*names, chance.randint(20, 90), chance.randint(4, 20), 1000 + number)
            memories.append({"title": title.format(*slots), "content": content.format(*slots)})
    store(hive, memories)
    return set(), found_pairs(hive), f"{len(memories)} memories"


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
        "sentences, development": partial(labelled, name="development"),
        "sentences, held out": partial(labelled, name="held_out"),
        "company, development": company,
        "school, development": partial(small_company, name="school_development"),
        "school, outdated notes left out": partial(
            small_company, name="school_development", with_outdated=False
        ),
        "bakery, held out": partial(small_company, name="bakery_held_out"),
        "bakery, outdated notes left out": partial(
            small_company, name="bakery_held_out", with_outdated=False
        ),
        "templated notes, development": filler,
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
    said = lines(COMPANY / "memories.jsonl")
    words = [word.strip(".,") for each in said for word in each["content"].split()]
    for _ in range(count):
        text = " ".join(chance.choices(words, k=chance.randint(5, 14)))
        yield {"content": f"{text} is {chance.randint(2, 90)} days."}


def scale():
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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--scale", action="store_true")
    arguments = parser.parse_args()
    print()
    if arguments.scale:
        scale()
    else:
        quality(arguments.data)
