"""The memory service's speed, beside an earlier commit's in the same run."""

import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from against_release import install, parse_arguments, row
from memory import fresh, timed

from hive.memory.v1.memory_pb2 import Embedder, GetEmbedderRequest
from hivecorp_testing.checks import eventually

IMPORTED = 1000
ROUNDS = 3


def embed_import(bench, room, said):
    bench.append(room, said)
    while bench.search(room, "x").pending_embeddings:
        time.sleep(0.25)


def first_search(bench, query):
    bench.process.stop()
    bench.process.start()
    wait_for_embedder(bench)
    return timed(bench.search, "50000", query)


def wait_for_embedder(bench):
    eventually(lambda: bench.stub.GetEmbedder(GetEmbedderRequest()).state == Embedder.READY, 600)


def compare(measure, benches, milliseconds, rounds):
    """The two take turns, so that whatever else slows the machine slows both."""
    times = [[milliseconds(bench, each) for bench in benches] for each in rounds]
    now, then = np.median(times, axis=0)
    row(measure, f"{now:,.1f} ms, {then / now:.2f} times as fast", f"{then:,.1f} ms")


def main():
    arguments = parse_arguments(__doc__)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        commands = ["hive-memory", install(arguments.commit, folder / "old") / "hive-memory"]
        benches = [stack.enter_context(fresh(arguments.data, each)) for each in commands]
        said = benches[0].lines("locomo/messages.jsonl")
        asked = [each["query"] for each in benches[0].lines("locomo/queries.jsonl")][:150]
        for bench in benches:
            wait_for_embedder(bench)

        def embed(bench, number):
            part = said[number * IMPORTED : (number + 1) * IMPORTED]
            return timed(embed_import, bench, f"import {number}", part)

        def search(bench, query):
            return timed(bench.search, "600", query)

        print(f"\n## Memory against {arguments.commit}\n")
        row("measure", "now", arguments.commit)
        row("---", "---", "---")
        compare(f"embedding an import of {IMPORTED:,} messages", benches, embed, range(ROUNDS))
        for bench in benches:
            bench.copy_template({"600": 600, "50000": 50_000})
        compare("a search of 600 messages", benches, search, asked)
        compare("the first search of 50,000 after a restart", benches, first_search, asked[:ROUNDS])


if __name__ == "__main__":
    main()
