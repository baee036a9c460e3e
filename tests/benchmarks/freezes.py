"""Turns on two replicas of each service, while one replica after another is frozen."""

import statistics
import tempfile
import time
from contextlib import ExitStack, nullcontext

from hivecorp_client import Hive, HiveError
from hivecorp_testing.cluster import cluster
from hivecorp_testing.load import load
from hivecorp_testing.model import ScriptedModel
from hivecorp_testing.postgres import Postgres
from hivecorp_testing.processes import frozen
from hivecorp_testing.tokens import SECRET, token
from hivecorp_testing.workloads import with_a_tool_call

ROOMS = 4
SECONDS = 30


def measure(hive, name, fault):
    """The fault begins among running turns, and lasts until the last turn has ended."""
    turns = []

    def chat(thread, round_):
        began, failed = time.monotonic(), False
        try:
            hive.ask(f"{name}{thread}", f"{name}{thread}r{round_}")
        except HiveError:
            failed = True
        turns.append((time.monotonic() - began, failed))

    with ExitStack() as faults, load(chat, threads=ROOMS):
        time.sleep(5)
        faults.enter_context(fault)
        turns.clear()
        time.sleep(SECONDS)

    seconds, failures = zip(*turns, strict=True)
    p95 = statistics.quantiles(seconds, n=20, method="inclusive")[-1]
    times = " | ".join(f"{each:.1f}" for each in (statistics.median(seconds), p95, max(seconds)))
    print(f"| {name} | {sum(failures)} of {len(turns)} | {times} |", flush=True)


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        Postgres() as postgres,
        ScriptedModel(with_a_tool_call) as model,
        cluster(
            2, data_dir=folder, database_url=postgres.url(), auth_secret=SECRET, **model.settings
        ) as services,
        Hive(**services.addresses, token=token()) as hive,
    ):
        print("| frozen replica | failed turns | median s | p95 s | slowest s |")
        print("| --- | --- | --- | --- | --- |")
        measure(hive, "none", nullcontext())
        for name, (replica, _) in services.processes.items():
            measure(hive, name, frozen(replica.popen.pid))


if __name__ == "__main__":
    main()
