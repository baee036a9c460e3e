"""Replicas and a database that hang, and a failover, with tokens on."""

import signal
import threading
import time
from collections import defaultdict

import pytest

from hive.agent.v1 import agent_pb2 as agent
from hive.memory.v1 import memory_pb2 as memory
from hivecorp_client import Hive
from hivecorp_testing.checks import eventually, refused
from hivecorp_testing.cluster import cluster
from hivecorp_testing.load import load
from hivecorp_testing.model import Reply, ScriptedModel
from hivecorp_testing.postgres import Postgres
from hivecorp_testing.processes import frozen, is_serving
from hivecorp_testing.stack import Stubs
from hivecorp_testing.tokens import SECRET, bearer, token
from hivecorp_testing.workloads import Writers, batch, stored_batches, with_a_tool_call

pytestmark = [pytest.mark.integration, pytest.mark.timeout(900)]

ROOMS = 4


class Chats:
    """Turn after turn in each of a few rooms. One that fails raises."""

    def __init__(self, hive):
        self._hive = hive
        self.answered = defaultdict(int)

    def __call__(self, thread, round_):
        reply = self._hive.ask(f"room{thread}", f"t{thread}r{round_}", timeout=240)
        assert reply == "It is stored now."
        self.answered[thread] += 1

    def wait_for(self, more):
        """Until every room has had that many more answers, so none of them is stuck."""
        goals = {room: self.answered[room] + more for room in range(ROOMS)}
        eventually(lambda: all(self.answered[room] >= goals[room] for room in goals), seconds=75)


def wait_for_health(services, expected):
    eventually(lambda: all(is_serving(each.address) == expected for each in services.everyone))
    assert all(is_serving(each.address, "liveness") for each in services.everyone)


def test_freezing_one_of_two_replicas_of_any_service_fails_no_turn(tmp_path, postgres):
    with (
        postgres.database() as url,
        ScriptedModel(with_a_tool_call) as model,
        cluster(
            2, data_dir=tmp_path, database_url=url, auth_secret=SECRET, **model.settings
        ) as services,
        Hive(**services.addresses, token=token()) as hive,
    ):
        chats = Chats(hive)
        with load(chats, threads=ROOMS):
            for replica, _ in services.processes.values():
                chats.wait_for(2)
                with frozen(replica.popen.pid):
                    chats.wait_for(3)
            chats.wait_for(2)

        turns = list(hive.items(agent.ListTurnsRequest()))
        assert len(turns) == sum(chats.answered.values())
        assert {turn.state for turn in turns} == {agent.Turn.COMPLETED}
        assert [notice for turn in turns for notice in turn.notices] == []
        lessons = [each.content for each in hive.items(memory.ListMemoriesRequest())]
        assert len(set(lessons)) == len(lessons)
        # The calls that the tools replica had begun when it froze have an unknown outcome.
        assert len(lessons) >= len(turns) - ROOMS


def test_frozen_postgresql_is_unavailable_and_keeps_no_service_from_stopping(tmp_path):
    with (
        Postgres() as postgres,
        ScriptedModel([Reply("Under way", hold=threading.Event())]) as model,
        cluster(
            data_dir=tmp_path, database_url=postgres.url(), auth_secret=SECRET, **model.settings
        ) as services,
        Stubs(**services.addresses) as stubs,
    ):
        turn = stubs.start("hi", metadata=bearer())
        next(event for event in turn if event.HasField("text_delta"))
        with postgres.frozen():
            # One is told to stop before it has noticed, and the others after.
            *others, busy = services.everyone
            began = time.monotonic()
            busy.popen.send_signal(signal.SIGTERM)
            calls = [
                stubs.memory.AppendMessages.future(batch(f"k{n}"), timeout=60, metadata=bearer())
                for n in range(50)
            ]
            for call in calls:
                with refused("UNAVAILABLE", "database"):
                    call.result()
            assert busy.popen.wait(timeout=90) == 0
            seconds = time.monotonic() - began
            assert [process.stop() for process in others] == [0, 0]
    print(f"calls refused and the agent stopped {seconds:.1f} s into the freeze")


def test_services_follow_a_failover_and_lose_no_acknowledged_write(tmp_path):
    with Postgres() as primary, Postgres(standby_of=primary) as standby:
        primary.execute("ALTER SYSTEM SET synchronous_standby_names = '*'")
        primary.execute("SELECT pg_reload_conf()")
        url = f"postgresql://hive@127.0.0.1:{primary.port},127.0.0.1:{standby.port}/postgres"
        with (
            ScriptedModel(with_a_tool_call) as model,
            cluster(
                data_dir=tmp_path, database_url=url, auth_secret=SECRET, **model.settings
            ) as services,
            Stubs(**services.addresses) as stubs,
            Hive(**services.addresses, token=token(), patience=90) as hive,
        ):
            writers, chats = Writers(stubs, bearer(sub="writer")), Chats(hive)
            with load(writers, threads=4, pause=0.05), load(chats, threads=ROOMS):
                chats.wait_for(1)
                with primary.frozen():
                    wait_for_health(services, False)
                    with refused("UNAVAILABLE", "database"):
                        stubs.memory.AppendMessages(batch("refused"), metadata=bearer())

                    standby.promote()
                    wait_for_health(services, True)
                    writers.wait_for(30)
                    chats.wait_for(2)

            assert set(writers.failures) == {"UNAVAILABLE"}
            stored = stored_batches(services.addresses["memory_address"], token())
            assert writers.acknowledged <= stored
