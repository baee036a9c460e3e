"""A turn's time and the bytes that it writes, beside an earlier commit's in the same run."""

import argparse
import json
import re
import sqlite3
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from agent import RULES, Bench, wait_for_embedder

from hive.memory.v1.memory_pb2 import BatchCreateMemoriesRequest
from hive.tools.v1.tools_pb2 import CreateGrantRequest, ExecuteToolRequest
from hivecorp_testing.model import ScriptedModel, call
from hivecorp_testing.processes import Process
from hivecorp_testing.programs import ROOT
from hivecorp_testing.stack import Stubs

FIRST_RELEASE = "e48c9ad"
NO_LIMITS = {"turn_max_steps": 101, "turn_max_tokens": 2_000_000_000, "turn_max_seconds": 3600}


def install(commit, folder):
    """Returns the folder of that commit's commands."""
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, folder], check=True)
    subprocess.run(["git", "-C", folder, "checkout", "--quiet", commit], check=True)
    subprocess.run(["make", "--silent", "-C", folder, "setup"], check=True)
    return folder / ".venv/bin"


def add_rules(bench, contents):
    rules = [{"type": "RULE", "content": content} for content in contents]
    bench.hive.memory.BatchCreateMemories(BatchCreateMemoriesRequest(memories=rules))


def settle(bench, room_id):
    while bench.pending(room_id):
        time.sleep(0.01)


def turn_milliseconds(benches):
    """The two take turns, so that whatever else slows the machine slows both."""
    times = [[] for _ in benches]
    for bench in benches:
        add_rules(bench, RULES)
        bench.fill("speed", bench.talk)
    for question in benches[0].questions[:65]:
        for bench, own in zip(benches, times, strict=True):
            own.append(bench.turn(question, "speed"))
            settle(bench, "speed")
    return [statistics.median(own[5:]) * 1000 for own in times]


def written(process):
    """All that the process has written to files, by Linux's count."""
    return int(re.search(r"wchar: (\d+)", Path(f"/proc/{process.popen.pid}/io").read_text())[1])


def megabytes_a_turn(bench, process, steps, turns):
    """The mean of several turns, since only some of them meet a checkpoint of SQLite's log."""
    bench.model.script = lambda r: call("file_read", path="big") if r.step < steps else "Done."
    before = written(process)
    for n in range(turns):
        room_id = f"{steps} steps {n}"
        bench.turn("Read it.", room_id)
        settle(bench, room_id)
    return (written(process) - before) / turns / 1e6


def write_big_file(bench):
    grant = {"role": "Writer", "tool_pattern": "file_write", "approval": "ALLOW"}
    bench.hive.tools.CreateGrant(CreateGrantRequest(grant=grant))
    arguments = json.dumps({"path": "big", "content": "0123456789abcde\n" * 2048})
    request = ExecuteToolRequest(name="file_write", arguments_json=arguments, role="Writer")
    execution = bench.hive.tools.ExecuteTool(request)
    assert execution.state == execution.SUCCEEDED, execution.output


def kept_kilobytes(bench, turns=50):
    """How much the agent's database grows with each one-step turn."""

    def size():
        query = """SELECT page_size * (page_count - freelist_count)
            FROM pragma_page_size, pragma_page_count, pragma_freelist_count"""
        with closing(sqlite3.connect(bench.folder / "agent.db")) as database:
            return database.execute(query).fetchone()[0]

    add_rules(bench, [f"Rule {n}: {'keep it so ' * 14}" for n in range(300 - len(RULES))])
    bench.model.script = lambda _: "Noted."
    bench.turn("Hello.", "rules")
    before = size()
    for _ in range(turns):
        bench.turn("Hello.", "rules")
    return (size() - before) / turns / 1000


def row(measure, *figures):
    print(f"| {measure} | {' | '.join(figures)} |", flush=True)


def parse_arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("--commit", default=FIRST_RELEASE)
    return parser.parse_args()


def main():
    arguments = parse_arguments(__doc__)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        model = stack.enter_context(ScriptedModel(record=False))
        benches, processes = [], []
        old = install(arguments.commit, folder / "old") / "hive-local"
        for n, command in enumerate(["hive-local", old]):
            data_dir = folder / f"data {n}"
            settings = {"data_dir": data_dir, "log_level": "error"} | NO_LIMITS | model.settings
            processes.append(stack.enter_context(Process(command, **settings)))
            hive = stack.enter_context(Stubs(processes[-1].address))
            wait_for_embedder(hive)
            benches.append(Bench(arguments.data, data_dir, hive, model))

        print(f"\n## Against {arguments.commit}\n")
        row("measure", "now", arguments.commit)
        row("---", "---", "---")
        now, then = turn_milliseconds(benches)
        measure = "a whole turn in a 600-message room (medians)"
        row(measure, f"{now:.0f} ms, {then / now:.2f} times as fast", f"{then:.0f} ms")

        figures = []
        for bench, process in zip(benches, processes, strict=True):
            write_big_file(bench)
            short = megabytes_a_turn(bench, process, steps=10, turns=10)
            long = megabytes_a_turn(bench, process, steps=100, turns=3)
            figures.append(f"{long / short:.1f} times ({long:.0f} MB, {short:.1f} MB)")
        row("bytes written by a turn of 100 steps against one of 10", *figures)
        row(
            "stored for each turn, with 300 rules",
            *(f"{kept_kilobytes(b):.1f} kB" for b in benches),
        )


if __name__ == "__main__":
    main()
