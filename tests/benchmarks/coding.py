"""Clones, searches and a long turn, in a generated repository of 5,000 files. It needs no data."""

import itertools
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from hivecorp_testing.git import Origin, Thread, git
from hivecorp_testing.model import ScriptedModel, call
from hivecorp_testing.processes import Process
from hivecorp_testing.registry import connected, state
from hivecorp_testing.stack import Stubs

FILES = 5000
WORDS = ["order", "price", "total", "refund", "stock", "cart", "user", "coupon", "tax", "parcel"]
PATTERNS = {
    "a rare name": "parcel_4321_",
    "a regular expression": r"def refund_\d+7_1\(",
    "a Korean word": "부가세",
    "a word in every file": "return",
}


def generate():
    """Files of about 4 kB, and 200 of 10 kB for the long turn to read."""
    rng, files = random.Random(0), {}
    for number in range(FILES):
        functions = (
            f"def {rng.choice(WORDS)}_{number}_{each}({rng.choice(WORDS)}):\n"
            f"    return {rng.choice(WORDS)} * {rng.random()}\n\n"
            for each in range(200)
        )
        text = "".join(functions)[: 10_000 if number < 200 else 4000]
        files[path_of(number)] = text + ("\n# 부가세 계산\n" if number % 500 == 499 else "\n")
    return files


def path_of(number):
    return f"package_{number % 100}/module_{number}.py"


def row(measure, figure):
    print(f"| {measure} | {figure} |", flush=True)


def compare(measure, ours, baseline, name, rounds):
    """Times the two by turns, and prints the medians."""
    times = {ours: [], baseline: []}
    for number in range(rounds + 1):
        for work, seconds in times.items():
            started = time.perf_counter()
            work(number)
            seconds.append(time.perf_counter() - started)
    own, other = (statistics.median(seconds[1:]) * 1000 for seconds in times.values())
    row(measure, f"{own:.0f} ms; {own / other:.1f} times {name} ({other:.0f} ms)")


def clones(registry, origin, folder):
    compare(
        "a new thread's clone, without setup",
        lambda number: Thread(registry, str(number)).open(),
        lambda number: git(folder, "clone", origin.url, f"clone-{number}"),
        "`git clone`",
        rounds=7,
    )


def searches(registry, folder):
    for kind, pattern in PATTERNS.items():

        def search(_, pattern=pattern):
            found = Thread(registry, "0").run("file_search", pattern=pattern)
            assert state(found) == "SUCCEEDED" and ".py:" in found.output, found.output

        def grep(_, pattern=pattern):
            command = ["git", "grep", "-nP", pattern]
            subprocess.run(command, cwd=folder / "clone-0", capture_output=True, check=True)

        compare(f"`file_search` for {kind}", search, grep, "`git grep`", rounds=21)


def long_turn(hive, model):
    steps = itertools.count()
    model.script = lambda _: (
        call("file_read", path=path_of(n)) if (n := next(steps)) < 200 else "Done."
    )
    turn = hive.turn("Read it all", agent_id="developer", repository_id="shop")
    assert turn.reply == "Done.", turn.error
    sizes = [len(request.raw) / 1000 for request in model.requests]
    early, late = sizes[49], sizes[199]
    growth = f"{late / early - 1:+.0%} ({late:.0f} kB, {early:.0f} kB)"
    row("the prompt at step 200 against step 50", growth)
    least, most = min(sizes[49:]), max(sizes[49:])
    row("its least and its most between them", f"{least:.0f} kB, {most:.0f} kB")
    usage = turn.usage
    sent = usage.input_tokens + usage.cache_creation_input_tokens + usage.cache_read_input_tokens
    row(
        "bytes of all the turn's prompts that the cache has",
        f"{usage.cache_read_input_tokens / sent:.0%}",
    )


def main():
    with tempfile.TemporaryDirectory() as name, ScriptedModel() as model:
        folder = Path(name)
        origin = Origin(folder / "origins", generate())
        with (
            Process("hive-local", data_dir=folder / "data", **model.settings) as local,
            connected(local.address) as registry,
            Stubs(local.address) as hive,
        ):
            registry.CreateRepository(repository={"id": "shop", "url": origin.url})
            registry.wait_for_vectors()
            print("\n## Repositories\n\n| measure | figure |\n| --- | --- |")
            clones(registry, origin, folder)
            searches(registry, folder)
            long_turn(hive, model)


if __name__ == "__main__":
    main()
