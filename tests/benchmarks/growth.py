"""Finding proposals in a short history and a long one, and chatting meanwhile. It needs no data."""

import copy
import itertools
import json
import random
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil
import sqlalchemy as sa

from hive.agent.v1.agent_pb2 import Rating
from hive.memory.v1.memory_pb2 import Embedder
from hive.work.v1.growth_pb2 import Proposal
from hivecorp_agent.store.tables import turns
from hivecorp_runtime.db import sql
from hivecorp_testing.checks import eventually
from hivecorp_testing.data_sets import COMPANY, lines
from hivecorp_testing.model import ScriptedModel
from hivecorp_testing.processes import Process
from hivecorp_testing.work import Work
from hivecorp_tools.store.tables import executions

FEW, MANY = 10_000, 100_000
DAYS, ROOMS = 80, 200
ROUNDS = 3
IDLE_CHATS = 40
CORRECTION = "Refunds go through the finance desk, never straight to the card."


def made_up_history(turn_row, call_row, count):
    """Rows like these two. Each text is new, a third are questions, and 1 in 50 is corrected."""
    chance = random.Random(count)
    words = [
        word.strip("?.")
        for each in lines(COMPANY / "messages.jsonl")
        for word in each["text"].split()
    ]
    start = sql.from_now(-DAYS * 86_400)

    def text():
        return " ".join(chance.choices(words, k=chance.randint(5, 14)))

    for number in range(count):
        when = start + number * DAYS * 86_400 * 10**6 // count
        turn = copy.deepcopy(turn_row["turn"])
        turn.id, turn.room_id = sql.first_id_at("turn", when), f"room-{chance.randrange(ROOMS)}"
        turn.text = f"What is {text()}?" if number % 3 == 0 else f"{text()}."
        turn.reply = " ".join(text() for _ in range(6))
        turn.create_time.FromMicroseconds(when)
        if number % 50 == 0:
            comment = CORRECTION if count - number <= 150 else text()
            turn.rating.CopyFrom(Rating(verdict=Rating.BAD, comment=comment, principal="local"))
        place = {"room_id": turn.room_id}
        yield turns, turn_row | place | {"id": turn.id, "root_id": turn.id, "turn": turn}
        if number % 2:
            call = {"id": sql.first_id_at("exec", when), "turn_id": turn.id, "create_time": when}
            yield executions, call_row | place | call


def fill(data_dir, count):
    engines = {
        table: sa.create_engine(f"sqlite:///{data_dir}/{name}.db")
        for table, name in ((turns, "agent"), (executions, "tools"))
    }
    with engines[turns].begin() as agent, engines[executions].begin() as tools:
        turn_row = agent.execute(turns.select()).one()._asdict()
        call_row = tools.execute(executions.select()).one()._asdict()
        for batch in itertools.batched(made_up_history(turn_row, call_row, count), 5000):
            for conn, table in ((agent, turns), (tools, executions)):
                conn.execute(table.insert(), [row for its, row in batch if its is table])
    for engine in engines.values():
        engine.dispose()


@contextmanager
def company(model, count):
    with (
        tempfile.TemporaryDirectory() as folder,
        Process("hive-local", data_dir=folder, growth_search_hours=0, **model.settings) as local,
        Work(local.address) as hive,
    ):
        memories = [{"content": each["content"]} for each in lines(COMPANY / "memories.jsonl")]
        hive.call("BatchCreateMemories", memories=memories)
        hive.turn("Who owns billing?")
        search = json.dumps({"query": "billing"})
        hive.call("ExecuteTool", name="knowledge_search", role="CTO", arguments_json=search)
        local.stop()
        fill(folder, count)
        local.start()
        eventually(lambda: hive.call("GetEmbedder").state == Embedder.READY, seconds=600)
        eventually(lambda: not hive.call("SearchMemories", query="billing").pending_embeddings)
        hive.process = psutil.Process(local.popen.pid)
        yield hive


def seconds(work, *args, **kwargs):
    started = time.perf_counter()
    work(*args, **kwargs)
    return time.perf_counter() - started


def chat_times(hive, go_on):
    """Each in a room of its own, with a pause between them as a person would leave."""
    times = []
    while go_on(times):
        times.append(seconds(hive.turn, "Tell me who owns billing.", room_id=sql.new_id("room")))
        time.sleep(random.uniform(0.1, 0.2))
    return times


def main():
    with (
        ScriptedModel(lambda _: "Noted.", record=False) as model,
        company(model, FEW) as few,
        company(model, MANY) as many,
        ThreadPoolExecutor() as pool,
    ):
        rounds = [
            [seconds(each.call, "FindProposals") for each in (few, many)] for _ in range(ROUNDS)
        ]
        for hive in (few, many):
            found = hive.call("ListProposals").proposals
            lessons = [each.change.lesson for each in found if each.origin == Proposal.CORRECTION]
            assert CORRECTION in [each.content for each in lessons]
        resident = [each.process.memory_info().rss / 2**20 for each in (few, many)]

        idle = chat_times(many, lambda times: len(times) < IDLE_CHATS)
        search = pool.submit(many.call, "FindProposals")
        busy = chat_times(many, lambda _: not search.done())
        search.result()
        idle += chat_times(many, lambda times: len(times) < IDLE_CHATS)
        metrics = statistics.median(seconds(many.call, "GetMetrics") for _ in range(ROUNDS))

    print("\n## Growth\n\n| measure | figure |\n| --- | --- |")
    medians = map(statistics.median, zip(*rounds, strict=True))
    for name, (short, long) in {"the first search": rounds[0], "the median one": medians}.items():
        figure = f"{long / short:.1f} times ({long:.1f} s, {short:.1f} s)"
        print(f"| {name}, in {MANY:,} turns against {FEW:,} | {figure} |")
    for name, percent in (("median", 50), ("p95", 95)):
        during, alone = (1000 * statistics.quantiles(x, n=100)[percent - 1] for x in (busy, idle))
        figure = f"{during / alone:.2f} times ({during:.0f} ms, {alone:.0f} ms)"
        print(f"| a chat during the longer search against none, {name} of {len(busy)} | {figure} |")
    print(f"| resident MiB afterwards | {resident[1]:.0f}, against {resident[0]:.0f} |")
    print(f"| `GetMetrics` over {MANY:,} turns | {metrics:.1f} s |")


if __name__ == "__main__":
    main()
