"""What a turn costs in time and in prompt, on a real hive-local with a scripted model."""

import argparse
import asyncio
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import batched, cycle, islice
from pathlib import Path

from synaptic import EdgeKind, NodeKind, SynapticGraph
from synaptic.backends.sqlite import SQLiteBackend

from hive.agent.v1.agent_pb2 import PreviewTurnRequest, Turn
from hive.memory.v1 import memory_pb2 as memory
from hive.tools.v1 import tools_pb2 as tools
from hivecorp_testing import model_rules
from hivecorp_testing.data_sets import lines
from hivecorp_testing.model import Reply, ScriptedModel
from hivecorp_testing.processes import Process
from hivecorp_testing.stack import Stubs

ROOM_MESSAGES = 600
RULES = ["No deploys on Friday.", "Every change is reviewed.", "Answer briefly."]


class Bench:
    def __init__(self, data, folder, hive, model):
        self.data, self.folder, self.hive, self.model = data, folder, hive, model
        self.messages = lines(data / "locomo/messages.jsonl")
        rooms = [each["room"] for each in self.messages]
        room = next(each for each in rooms if rooms.count(each) >= ROOM_MESSAGES)
        self.talk = [each for each in self.messages if each["room"] == room][:ROOM_MESSAGES]
        queries = lines(data / "locomo/queries.jsonl")
        self.questions = [each["query"] for each in queries if each["room"] == room]

    def fill(self, room_id, messages, embedded=True):
        said = [{"author": each["author"], "text": each["text"]} for each in messages]
        for batch in batched(said, 1000):
            request = memory.AppendMessagesRequest(room_id=room_id, messages=batch)
            self.hive.memory.AppendMessages(request)
        while embedded and self.pending(room_id):
            time.sleep(0.2)

    def pending(self, room_id):
        request = memory.SearchMessagesRequest(room_id=room_id, query="anything")
        return self.hive.memory.SearchMessages(request).pending_embeddings

    def turn(self, text, room_id):
        """The seconds from the call to the end of its stream."""
        started = time.perf_counter()
        turn = self.hive.turn(text, room_id=room_id)
        assert turn.state == Turn.COMPLETED, turn.error
        return time.perf_counter() - started


def wait_for_embedder(hive):
    ask = memory.GetEmbedderRequest()
    while (embedder := hive.memory.GetEmbedder(ask)).state == memory.Embedder.LOADING:
        time.sleep(0.5)
    assert embedder.state == memory.Embedder.READY, embedder.detail


def row(measure, figure):
    print(f"| {measure} | {figure} |", flush=True)


def speed(bench):
    async def library():
        backend = SQLiteBackend(str(bench.folder / "library.db"))
        await backend.connect()
        graph, before = SynapticGraph(backend), None
        for each in bench.talk:
            node = await graph.add(each["author"], each["text"], kind=NodeKind.CONCEPT)
            if before:
                await graph.link(before.id, node.id, kind=EdgeKind.CAUSED)
            before = node
        return backend, graph

    bench.fill("speed", bench.talk)
    searches, turns = [], []
    with asyncio.Runner() as runner:
        backend, graph = runner.run(library())
        for question in bench.questions[:65]:
            started = time.perf_counter()
            runner.run(graph.search(question, limit=10))
            searches.append(time.perf_counter() - started)
            turns.append(bench.turn(question, "speed"))
            # Or the library's next search would share the cores with Hive's embedding.
            while bench.pending("speed"):
                time.sleep(0.01)
        runner.run(backend.close())
    search, turn = (statistics.median(times[5:]) * 1000 for times in (searches, turns))
    row(
        f"a whole turn in a {ROOM_MESSAGES}-message room, over one library search (medians)",
        f"{turn / search:.2f} ({turn:.0f} ms, {search:.0f} ms)",
    )


def repeated_share(requests):
    """Of all the bytes sent, those that repeat the request before up to one of its breakpoints."""
    repeated = total = 0
    breakpoints = set()
    for request in requests:
        prompt = list(model_rules.prefixes(request))
        repeated += max((size for _, digest, size in prompt if digest in breakpoints), default=0)
        total += prompt[-1][2]
        breakpoints = {digest for block, digest, _ in prompt if "cache_control" in block}
    return repeated / total


def cache(bench):
    def converse(room_id, texts):
        """The model answers with lines of the same conversation."""
        replies = cycle(each["text"] for each in bench.talk[1::2])
        bench.model.script = lambda _: next(replies)
        bench.model.requests.clear()
        for text in islice(texts, 50):
            bench.turn(text, room_id)
        return repeated_share(bench.model.requests)

    measure = "prompt bytes that repeat up to a cache breakpoint over 50 turns"
    share = converse("new", (each["text"] for each in bench.talk[::2]))
    row(f"{measure}, in a new room", f"{share:.0%}")
    bench.fill("old", bench.talk)
    share = converse("old", bench.questions)
    measure = f"the same, with each turn asking about {ROOM_MESSAGES} earlier messages"
    row(measure, f"{share:.0%}")

    # Tools come first in a prompt, so this is the hard case.
    document = (bench.data / "restbench-tmdb/openapi.json").read_text()
    source = {"id": "films", "openapi": {"document": document, "base_url": bench.model.url}}
    count = bench.hive.tools.CreateSource(tools.CreateSourceRequest(source=source)).tool_count
    grant = {"role": "CTO", "tool_pattern": "films__*"}
    bench.hive.tools.CreateGrant(tools.CreateGrantRequest(grant=grant))
    probe = tools.RetrieveForTaskRequest(task="anything", role="CTO")
    while bench.hive.tools.RetrieveForTask(probe).pending_embeddings:
        time.sleep(0.2)
    share = converse("talk", (each["text"] for each in bench.talk[::2]))
    row(f"the same in a new room, with {count} more tools granted", f"{share:.0%}")
    tasks = (each["query"] for each in lines(bench.data / "restbench-tmdb/queries.jsonl"))
    share = converse("tasks", tasks)
    row("the same, with each turn another task for those tools", f"{share:.0%}")
    bench.hive.tools.DeleteSource(tools.DeleteSourceRequest(id="films"))


def rooms(bench, count=100, turns_each=5):
    def talk(n):
        results = []
        for question in islice(cycle(bench.questions), n, n + turns_each):
            started = time.perf_counter()
            turn = bench.hive.turn(question, room_id=f"room {n}")
            results.append((turn.state == Turn.COMPLETED, time.perf_counter() - started - 1))
        return results

    for n in range(count):
        bench.fill(f"room {n}", bench.messages[n * 10 : n * 10 + 10], embedded=n == count - 1)
    bench.model.script = lambda _: Reply("That is noted.", delay=1)
    started = time.perf_counter()
    with ThreadPoolExecutor(count) as threads:
        results = [each for room in threads.map(talk, range(count)) for each in room]
    seconds = time.perf_counter() - started
    failed = sum(not completed for completed, _ in results)
    overheads = [overhead for _, overhead in results]
    measure = f"{count} rooms at once, with a model that takes a second: failed turns"
    row(measure, f"{failed} of {len(results)}")
    row("their throughput", f"{len(results) / seconds:.0f} turns a second")
    median, p95 = statistics.median(overheads), statistics.quantiles(overheads, n=20)[-1]
    row("their time beyond the model's second, median and p95", f"{median:.2f} s, {p95:.2f} s")


def size(bench):
    """Both rooms end in the same 1,000 messages, and are asked the same questions."""
    bench.fill("1,000", bench.messages[:1000])
    bench.fill("10,000", [*islice(cycle(bench.messages[1000:]), 9000), *bench.messages[:1000]])

    def mean_bytes(room_id):
        requests = (PreviewTurnRequest(room_id=room_id, text=q) for q in bench.questions[:50])
        previews = map(bench.hive.agent.PreviewTurn, requests)
        return statistics.mean(len(each.request_json.encode()) for each in previews)

    small, large = mean_bytes("1,000"), mean_bytes("10,000")
    row(
        "prompt size at 10,000 messages against 1,000",
        f"{large / small - 1:+.1%} ({large / 1000:.1f} kB, {small / 1000:.1f} kB)",
    )


def main():
    parts = {part.__name__: part for part in (speed, cache, rooms, size)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        ScriptedModel() as model,
        Process("hive-local", data_dir=folder, **model.settings) as local,
        Stubs(local.address) as hive,
    ):
        wait_for_embedder(hive)
        rules = [{"type": "RULE", "content": rule} for rule in RULES]
        hive.memory.BatchCreateMemories(memory.BatchCreateMemoriesRequest(memories=rules))
        bench = Bench(arguments.data, Path(folder), hive, model)
        print("\n## Agent\n\n| measure | figure |\n| --- | --- |")
        for name, part in parts.items():
            if arguments.only in (None, name):
                part(bench)


if __name__ == "__main__":
    main()
