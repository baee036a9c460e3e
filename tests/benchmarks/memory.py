"""Recall, speed and scale of the memory service, through gRPC with default settings.

Usage: memory.py DATA_DIR [--only PART] [--chart FILE]
"""

import argparse
import sqlite3
import tempfile
import time
from collections import defaultdict
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import batched
from pathlib import Path

import grpc
import numpy as np
from memory_baselines import Bm25, Library
from memory_chart import chart

from hive.memory.v1 import memory_pb2 as pb
from hive.memory.v1.memory_pb2_grpc import MemoryServiceStub
from hivecorp_testing.data_sets import lines
from hivecorp_testing.processes import Process

DEPTHS = (5, 10, 20)
TEMPLATE = 1000
"""The messages that are really embedded, of which the large rooms are copies."""


class Bench:
    def __init__(self, data, folder, process, stub):
        self.data, self.folder, self.process, self.stub = data, folder, process, stub
        self.curves = {}

    def lines(self, name):
        return lines(self.data / name)

    def append(self, room, said):
        """Returns the data set's id for each of Hive's."""
        ids = {}
        for batch in batched(said, 1000):
            messages = [
                pb.ChatMessage(
                    author=m["author"],
                    text=m["text"],
                    create_time=datetime.fromisoformat(m["time"]),
                )
                for m in batch
            ]
            stored = self.stub.AppendMessages(
                pb.AppendMessagesRequest(room_id=room, messages=messages)
            )
            ids |= {new.id: old["id"] for new, old in zip(stored.messages, batch, strict=True)}
        return ids

    def search(self, room, query, limit=10):
        return self.stub.SearchMessages(
            pb.SearchMessagesRequest(room_id=room, query=query, limit=limit)
        )

    def wait(self, room=None):
        """Until the room, or the company's memories, have all their vectors."""
        while (
            self.search(room, "x")
            if room
            else self.stub.SearchMemories(pb.SearchMemoriesRequest(query="x"))
        ).pending_embeddings:
            time.sleep(1)
        embedder = self.stub.GetEmbedder(pb.GetEmbedderRequest())
        assert embedder.state == pb.Embedder.READY, embedder

    def copy_template(self, rooms):
        """Makes each room, of a given size, from the template's rows and vectors, and restarts."""
        self.append("template", self.lines("locomo/messages.jsonl")[:TEMPLATE])
        self.wait("template")
        self.process.stop()
        with closing(sqlite3.connect(self.folder / "memory.db")) as db, db:
            db.executescript(f"PRAGMA synchronous=OFF; {READ_TEMPLATE}")
            for room, size in rooms.items():
                for offset in range(0, size, TEMPLATE):
                    for statement in COPY:
                        db.execute(statement, {"room": room, "offset": offset, "size": size})
                for statement in FINISH:
                    db.execute(statement, {"room": room, "size": size})
        self.process.start()
        self.wait("template")


READ_TEMPLATE = """CREATE TEMP TABLE t AS SELECT m.*, i.digest, i.size, i.model, i.vectors
    FROM messages m JOIN shelf_items i ON i.company = m.company AND i.shelf = 'room:template'
    AND i.id = m.id ORDER BY m.sequence"""
NEW_ID = "printf('%s-%07d', :room, sequence + :offset)"
COPY = (
    f"""INSERT INTO messages (company, id, room_id, sequence, kind, create_time, caused_by,
        principal, author, roles, text)
    SELECT company, {NEW_ID}, :room, sequence + :offset, kind, create_time + :offset * 3600000000,
        '', principal, author, roles, text FROM t WHERE sequence + :offset <= :size""",
    f"""INSERT INTO shelf_items (company, shelf, id, revision, written, write_time, digest, size,
        lease_time, model, vectors)
    SELECT company, 'room:' || :room, {NEW_ID}, sequence + :offset, sequence + :offset, 0, digest,
        size, 0, model, vectors FROM t WHERE sequence + :offset <= :size""",
)
FINISH = (
    "INSERT INTO rooms VALUES ('default', :room, :size, :size, 0, 0)",
    "INSERT INTO shelves VALUES ('default', 'room:' || :room, 'copied', :size)",
)


def row(measure, figure):
    print(f"| {measure} | {figure} |", flush=True)


def timed(call, *arguments):
    started = time.perf_counter()
    call(*arguments)
    return (time.perf_counter() - started) * 1000


def share(found, query):
    return len(set(found) & set(query["expected"])) / len(set(query["expected"]))


def recall(bench):
    rooms, queries, ids = defaultdict(list), bench.lines("locomo/queries.jsonl"), {}
    for message in bench.lines("locomo/messages.jsonl"):
        rooms[message["room"]].append(message)
    for room, said in rooms.items():
        ids |= bench.append(room, said)
    for room in rooms:
        bench.wait(room)

    def curve(rankings):
        pairs = list(zip(rankings, queries, strict=True))
        return [np.mean([share(found[:k], query) for found, query in pairs]) for k in range(1, 21)]

    def recalls(name):
        return " / ".join(f"{bench.curves[name][k - 1]:.3f}" for k in DEPTHS)

    hive = [
        [ids[hit.message.id] for hit in bench.search(q["room"], q["query"], 20).results]
        for q in queries
    ]
    bm25 = {room: Bm25(said) for room, said in rooms.items()}
    bench.curves["Hive"] = curve(hive)
    bench.curves["BM25"] = curve([bm25[q["room"]].search(q["query"]) for q in queries])
    row("LoCoMo recall@5 / @10 / @20: Hive", recalls("Hive"))
    row("LoCoMo recall@5 / @10 / @20: BM25", recalls("BM25"))
    for kind in sorted({query["category"] for query in queries}):
        of_kind = [
            share(found[:10], q)
            for found, q in zip(hive, queries, strict=True)
            if q["category"] == kind
        ]
        row(f"recall@10, {kind} ({len(of_kind)} questions)", f"{np.mean(of_kind):.3f}")

    shares, sizes = [], []
    for query in queries:
        request = pb.AssembleContextRequest(
            room_id=query["room"], query=query["query"], max_tokens=4000
        )
        context = bench.stub.AssembleContext(request)
        shares.append(share([ids[each.id] for each in (*context.recalled, *context.recent)], query))
        sizes.append(context.estimated_tokens)
    figure = f"{np.mean(shares):.3f}, in {np.mean(sizes):.0f} tokens on average"
    row("LoCoMo evidence in a 4,000-token context", figure)

    theirs = {}
    for room, said in rooms.items():
        with Library(said, bench.folder / f"{room}.db") as library:
            theirs |= {
                n: library.search(q["query"]) for n, q in enumerate(queries) if q["room"] == room
            }
    bench.curves["synaptic-memory"] = curve([theirs[n] for n in range(len(queries))])
    row("LoCoMo recall@5 / @10 / @20: synaptic-memory", recalls("synaptic-memory"))


def korean(bench):
    for name in ("allganize-ko", "autorag-ko"):
        documents, queries = (
            bench.lines(f"{name}/{part}.jsonl") for part in ("documents", "queries")
        )
        memories = [
            pb.Memory(content=each["text"], source=each["id"], room_id=name) for each in documents
        ]
        bench.stub.BatchCreateMemories(pb.BatchCreateMemoriesRequest(memories=memories))
        bench.wait()

        def hive(query, room=name):
            found = bench.stub.SearchMemories(pb.SearchMemoriesRequest(query=query, room_id=room))
            return [hit.memory.source for hit in found.results]

        row(f"{name} MRR@10: Hive", f"{mrr(hive, queries):.3f}")
        row(f"{name} MRR@10: BM25", f"{mrr(Bm25(documents).search, queries):.3f}")
        with Library(documents, bench.folder / f"{name}.db") as library:
            row(f"{name} MRR@10: synaptic-memory", f"{mrr(library.search, queries):.3f}")


def mrr(search, queries):
    def reciprocal(query):
        ranks = (
            n
            for n, found in enumerate(search(query["query"])[:10], 1)
            if found in query["expected"]
        )
        return 1 / next(ranks, np.inf)

    return np.mean([reciprocal(query) for query in queries])


def speed(bench):
    said = bench.lines("locomo/messages.jsonl")
    asked = [
        q["query"] for q in bench.lines("locomo/queries.jsonl") if q["room"] == said[0]["room"]
    ][:100]
    bench.copy_template({"600": 600, "1000": 1000, "6000": 6000, "100000": 100_000})
    cold = timed(bench.search, "100000", asked[0])

    # In turns of ten queries each, so that all see the same machine.
    times = defaultdict(list)
    with Library(said[:600], bench.folder / "speed.db") as library:
        for batch in batched(asked, 10):
            times["library"] += [timed(library.search, query, 10) for query in batch]
            for room in ("600", "6000", "100000"):
                times[room] += [timed(bench.search, room, query) for query in batch]
    theirs, small, medium, large = (np.median(each) for each in times.values())
    figure = f"{small:.1f} ms; the library {theirs:.0f} ms; {theirs / small:.1f} times faster"
    row("median search, 600 messages", figure)
    for size, median in (("6,000", medium), ("100,000", large)):
        figure = f"{median:.1f} ms; {median / small:.1f} times slower"
        row(f"median search, {size} messages", figure)
    row("first search of a cold room of 100,000", f"{cold / 1000:.1f} s")

    appends = [
        [timed(bench.append, room, [each]) for room in ("1000", "100000")] for each in said[:100]
    ]
    small, large = np.median(appends, axis=0)
    figure = f"{large:.1f} ms against {small:.1f} ms; {large / small:.2f} times"
    row("appending at 100,000 against 1,000", figure)

    bench.wait("1000")
    bench.wait("100000")
    quiet = np.percentile([timed(bench.search, "600", query) for query in asked * 2], 95)
    bench.append("import", said)
    busy = np.percentile([timed(bench.search, "600", query) for query in asked * 2], 95)
    assert bench.search("import", "x").pending_embeddings, "the import was embedded too soon"
    figure = f"{busy:.1f} ms against {quiet:.1f} ms; {busy / quiet:.1f} times"
    row("p95 search while an import is embedded", figure)


def scale(bench):
    rooms = {f"room-{number}": 1000 for number in range(500)}
    bench.copy_template(rooms)
    asked = [query["query"] for query in bench.lines("locomo/queries.jsonl")]
    cold = [timed(bench.search, room, query) for room, query in zip(rooms, asked, strict=False)]
    status = Path(f"/proc/{bench.process.popen.pid}/status").read_text()
    peak = int(status.split("VmHWM:")[1].split()[0]) / 2**20
    row("peak memory, 500,000 messages in 500 rooms", f"{peak:.2f} GiB")
    row("first search of a cold room of 1,000, median", f"{np.median(cold):.0f} ms")


@contextmanager
def fresh(data, command="hive-memory"):
    with (
        tempfile.TemporaryDirectory() as folder,
        Process(command, data_dir=folder, log_level="error") as process,
        grpc.insecure_channel(process.address) as channel,
    ):
        yield Bench(data, Path(folder), process, MemoryServiceStub(channel))


PARTS = {part.__name__: part for part in (recall, korean, speed, scale)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--chart", type=Path, help="draw the recall curves in this SVG file")
    arguments = parser.parse_args()
    print("| measure | figure |\n| --- | --- |", flush=True)
    for name in [arguments.only] if arguments.only else PARTS:
        with fresh(arguments.data) as bench:
            PARTS[name](bench)
            if arguments.chart and bench.curves:
                arguments.chart.write_text(chart(bench.curves))
