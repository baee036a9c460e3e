"""Whether a bilingual company's knowledge reaches the prompt, through gRPC with default settings.

Usage: company.py [DATA_DIR]

With DATA_DIR it measures again with allganize-ko's documents stored among the memories.
"""

import argparse
from collections import defaultdict
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from memory import fresh, share

from hive.memory.v1 import memory_pb2 as pb
from hivecorp_testing.data_sets import COMPANY, lines


def store(bench, memories):
    """Returns the data set's id for each of Hive's."""
    new = [
        pb.Memory(
            type=each["type"],
            title=each["title"],
            content=each["content"],
            create_time=datetime.fromisoformat(each["time"]),
        )
        for each in memories
    ]
    stored = bench.stub.BatchCreateMemories(pb.BatchCreateMemoriesRequest(memories=new))
    bench.wait()
    return {new.id: old["id"] for new, old in zip(stored.memories, memories, strict=True)}


def documents(bench):
    """allganize-ko's documents, with dates spread over the company's own."""
    times = sorted(
        datetime.fromisoformat(each["time"]) for each in lines(COMPANY / "memories.jsonl")
    )
    found = bench.lines("allganize-ko/documents.jsonl")
    step = timedelta(days=(times[-1] - times[0]).days / len(found))
    return [
        {"id": each["id"], "type": "KNOWLEDGE", "title": "", "content": each["text"]}
        | {"time": (times[0] + number * step).isoformat()}
        for number, each in enumerate(found)
    ]


def measure_memories(bench, ids):
    figures = defaultdict(list)
    for query in (each for each in lines(COMPANY / "queries.jsonl") if not each["room"]):
        request = pb.AssembleContextRequest(query=query["query"], max_tokens=4000)
        context = bench.stub.AssembleContext(request)
        if not query["expected"]:
            figures["tokens for a question with no answer"].append(context.estimated_tokens)
            continue
        known = {ids[memory.id] for memory in context.knowledge}
        figures["in context"].append(share(known, query))
        figures[f"in context: {query['category']}"].append(share(known, query))
        figures["tokens for a question with an answer"].append(context.estimated_tokens)
        if query["stale"]:
            is_misled = known & set(query["stale"]) and not known & set(query["expected"])
            figures["misled"].append(bool(is_misled))
        found = bench.stub.SearchMemories(pb.SearchMemoriesRequest(query=query["query"], limit=5))
        first_five = [ids[result.memory.id] for result in found.results]
        figures["search recall@5"].append(share(first_five, query))
    return figures


def measure_chat(bench):
    ids, messages = {}, lines(COMPANY / "messages.jsonl")
    for room in {message["room"] for message in messages}:
        ids |= bench.append(room, [each for each in messages if each["room"] == room])
        bench.wait(room)
    recalls = []
    queries = lines(COMPANY / "queries.jsonl")
    for query in (each for each in queries if each["room"] and each["expected"]):
        found = bench.search(query["room"], query["query"], 5)
        recalls.append(share([ids[result.message.id] for result in found.results], query))
    return {"chat recall@5": recalls}


def report(heading, figures):
    print(f"\n## {heading}\n\n| measure | questions | mean |\n| --- | --- | --- |")
    for name, values in sorted(figures.items()):
        digits = 0 if name.startswith("tokens") else 3
        print(f"| {name} | {len(values)} | {np.mean(values):.{digits}f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, nargs="?")
    data = parser.parse_args().data
    with fresh(data) as bench:
        ids = store(bench, lines(COMPANY / "memories.jsonl"))
        report("The company", measure_memories(bench, ids) | measure_chat(bench))
        if data:
            ids |= store(bench, documents(bench))
            report("With allganize-ko's documents too", measure_memories(bench, ids))


if __name__ == "__main__":
    main()
