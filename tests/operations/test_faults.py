"""Kills, outages, restarts and a full disk. With `pytest -s`, each test prints its figures."""

import random
import signal
import subprocess
import time
from contextlib import contextmanager

import psycopg
import pytest

from hive.agent.v1 import agent_pb2 as agent
from hive.memory.v1 import memory_pb2 as memory
from hivecorp_client import Hive
from hivecorp_testing.checks import eventually, refused
from hivecorp_testing.cluster import cluster
from hivecorp_testing.load import load
from hivecorp_testing.model import ScriptedModel
from hivecorp_testing.postgres import Postgres
from hivecorp_testing.processes import Process, is_serving
from hivecorp_testing.programs import program
from hivecorp_testing.stack import Stubs
from hivecorp_testing.workloads import Writers, batch, stored_batches, with_a_tool_call

# A test here starts up to 21 processes in a row, which takes minutes on a busy machine. Each wait
# has a limit of its own, so a hang still fails early.
pytestmark = [pytest.mark.integration, pytest.mark.timeout(1800)]


def test_twenty_kills_lose_no_acknowledged_write(storage):
    rng = random.Random(1)
    with (
        Process("hive-memory", embedder="none", **storage) as server,
        Stubs(server.address) as stubs,
    ):
        writers = Writers(stubs)
        with load(writers, threads=8):
            for _ in range(20):
                writers.wait_for(rng.randrange(10, 60))
                server.stop(signal.SIGKILL)
                server.start()
        stored = stored_batches(server.address)
    assert writers.acknowledged <= stored
    assert writers.failures["UNAVAILABLE"] >= 20
    print(f"{len(writers.acknowledged)} batches acknowledged, {len(stored)} stored")


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_services_outlast_a_restart_of_postgresql(tmp_path, mode):
    with (
        Postgres() as postgres,
        ScriptedModel(with_a_tool_call) as model,
        cluster(data_dir=tmp_path, database_url=postgres.url(), **model.settings) as services,
        Stubs(**services.addresses) as stubs,
        Hive(**services.addresses, patience=90) as hive,
    ):
        writers, replies = Writers(stubs), []

        def chat(thread, round_):
            replies.append(hive.ask(f"room{thread}", f"t{thread}r{round_}"))

        with load(writers, threads=4, pause=0.01), load(chat, threads=3):
            writers.wait_for(30)
            eventually(lambda: replies)
            postgres.stop(mode)
            eventually(lambda: not any(is_serving(each.address) for each in services.everyone))
            assert all(is_serving(each.address, "liveness") for each in services.everyone)
            with refused("UNAVAILABLE", "database"):
                stubs.chat("anyone there?")

            postgres.start()
            started = time.monotonic()
            eventually(lambda: all(is_serving(each.address) for each in services.everyone))
            recovery = time.monotonic() - started
            writers.wait_for(30)

        assert set(writers.failures) == {"UNAVAILABLE"}
        assert writers.acknowledged <= stored_batches(services.addresses["memory_address"])
        assert set(replies) == {"It is stored now."}
    print(f"{writers.failures.total()} calls UNAVAILABLE; healthy again after {recovery:.1f} s")


def test_rolling_restart_of_every_service_fails_no_turn(tmp_path, postgres):
    with (
        postgres.database() as url,
        ScriptedModel(with_a_tool_call) as model,
        cluster(2, data_dir=tmp_path, database_url=url, **model.settings) as services,
        Hive(**services.addresses) as hive,
    ):
        asked = []

        def chat(thread, round_):
            assert hive.ask(f"room{thread}", f"t{thread}r{round_}") == "It is stored now."
            asked.append(f"t{thread}r{round_}")

        with load(chat, threads=8):
            for process in services.everyone:
                goal = len(asked) + 16
                eventually(lambda goal=goal: len(asked) >= goal)
                assert process.stop() == 0
                process.start()
                time.sleep(2)  # for the others to reconnect, as a readiness period would allow

        turns = list(hive.items(agent.ListTurnsRequest()))
        assert [(t.state, list(t.notices)) for t in turns] == [(agent.Turn.COMPLETED, [])] * len(
            asked
        )
        lessons = [each.content.split()[-1] for each in hive.items(memory.ListMemoriesRequest())]
        assert sorted(lessons) == sorted(asked)
    print(f"{len(asked)} turns over {len(services.everyone)} restarts")


@contextmanager
def small_disk(folder):
    """A 24 MiB file system. Mounting it takes root."""
    folder.mkdir()
    subprocess.run([program("mount"), "-t", "tmpfs", "-o", "size=24m", "tmpfs", folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run([program("umount"), "--lazy", folder], check=True)


@pytest.fixture(params=["sqlite", "postgresql"])
def cramped(request, tmp_path):
    """A small disk, and the settings that put the tables on it."""
    if request.param == "sqlite":
        with small_disk(tmp_path / "disk") as disk:
            yield disk, {"data_dir": disk}
        return
    with Postgres() as postgres, small_disk(postgres.folder / "disk") as disk:
        (disk / "tables").mkdir()
        subprocess.run(["chown", "--reference", postgres.folder, disk / "tables"], check=True)
        with psycopg.connect(postgres.url(), autocommit=True) as conn:
            conn.execute(f"CREATE TABLESPACE small LOCATION '{disk}/tables'")
            conn.execute("ALTER DATABASE postgres SET default_tablespace = small")
        yield disk, {"data_dir": tmp_path, "database_url": postgres.url()}
        postgres.stop()


def test_full_disk_is_a_clear_error_and_loses_nothing(cramped):
    disk, settings = cramped
    rng, acknowledged = random.Random(1), set()
    (disk / "other").write_bytes(bytes(8 * 2**20))
    with (
        Process("hive-memory", embedder="none", **settings) as server,
        Stubs(server.address) as hive,
    ):
        with refused("RESOURCE_EXHAUSTED", "disk is full"):
            for key in (f"k{n}" for n in range(1000)):
                hive.memory.AppendMessages(request := batch(key, f" {rng.randbytes(20_000).hex()}"))
                acknowledged.add(key)
        assert acknowledged
        assert stored_batches(server.address) == acknowledged

        (disk / "other").unlink()
        hive.memory.AppendMessages(request)
        server.stop(signal.SIGKILL)
        assert stored_batches(server.start().address) == acknowledged | {key}
