"""The work service beside the others: absent, as replicas, with a service away, and in a purge."""

import time
from contextlib import ExitStack, contextmanager

import pytest
from structlog.testing import capture_logs

from hivecorp_agent import service as agent
from hivecorp_local.stack import LocalSettings
from hivecorp_memory import service as memory
from hivecorp_testing.checks import eventually, refused
from hivecorp_testing.model import Reply, call
from hivecorp_testing.programs import free_port
from hivecorp_testing.servers import running
from hivecorp_tools import service as tools
from hivecorp_work import service as work

BOARD_TOOLS = {"sprint_start", "schedule_create", "task_create", "task_list"}


@pytest.fixture
def serve(storage, model, team):
    """`with serve(module, ...) as address:` runs those services on one port."""

    @contextmanager
    def serve(*services, port=0, **own):
        here = f"127.0.0.1:{port}"
        peers = {"memory_address": here, "tools_address": here, "agent_address": here}
        usual = {"embedder": "none", "shutdown_grace_seconds": 0} | storage | model.settings
        settings = LocalSettings(port=port, **usual | peers | own)
        with running(settings, lambda _: [each.open_service(settings) for each in services]) as at:
            yield at

    return serve


def test_installation_without_it_offers_none_of_its_tools(serve, connect, team, model):
    with serve(memory, tools, agent, port=free_port()) as address:
        hive = connect(address)
        team.chat = [call("task_list")]
        hive.turn("List the tasks, and start a sprint")
        assert not BOARD_TOOLS & set(model.requests[0].tool_names)
        assert "there is no work service" in model.requests[1].results[0]
        hive.call("PurgeRoom", room_id="demo")


def test_replicas_run_each_task_and_each_schedule_once(serve, connect, team, model, travel):
    forever = {"work_lease_seconds": 10**8, "turn_lease_seconds": 10**8}
    with ExitStack() as opened:
        core = opened.enter_context(serve(memory, tools, agent, port=free_port(), **forever))
        peers = {f"{name}_address": core for name in ("memory", "tools", "agent")} | forever
        one, other = (
            connect(core, work_address=opened.enter_context(serve(work, **peers))) for _ in range(2)
        )
        titles = [f"T{n}" for n in range(6)]
        sprint, *_ = one.plan(*titles)
        report = other.closed(sprint).report
        assert [len(team.told(title)) for title in titles] == [1] * 6
        eventually(lambda: report in one.said())
        assert len(one.said()) == len(set(one.said())) == 14

        schedule = {"room_id": "ops", "cron": "0 0 1 1 *", "text": "New year"}
        due = other.call("CreateSchedule", schedule=schedule).next_run_time.seconds
        travel(due - int(time.time()))
        eventually(lambda: one.events("REPLY", "ops"))
        assert len(one.call("ListTurns", room_id="ops").turns) == 1


def test_attempt_waits_out_the_tools_service_at_its_start_and_in_a_call(
    serve, connect, team, model, gate
):
    team.attempts["Research"] = [[Reply(call("store_knowledge", content="A fact"), hold=gate)]]
    port, tools_port = free_port(), free_port()
    settings = {"tools_address": f"127.0.0.1:{tools_port}", "peer_wait_seconds": 0}
    with (
        capture_logs() as logs,
        serve(memory, agent, work, port=port, turn_lease_seconds=1, **settings) as address,
    ):
        hive = connect(address)

        def wait_for_interruption():
            logs.clear()
            eventually(lambda: any(line["event"] == "turn interrupted" for line in logs))

        task = hive.add("Research")
        wait_for_interruption()
        with serve(tools, port=tools_port, memory_address=address):
            eventually(lambda: model.requests)
        gate.set()
        wait_for_interruption()
        with serve(tools, port=tools_port, memory_address=address):
            assert len(hive.reaches(task, "DONE").attempts) == 1
        assert [each.content for each in hive.call("ListMemories").memories] == ["A fact"]
        assert "knowledge_search" in model.requests[0].tool_names


def test_purge_stops_a_rooms_work_and_leaves_nothing_of_it(stored, storage, team, model, gate):
    team.attempts["tangerine"] = [[Reply("Working", hold=gate)]]
    kept = stored.add("Kept", room_id="ops", state="BACKLOG")
    _, task, _ = stored.plan("tangerine", {"title": "Next", "after": [1]}, goal="tangerine")
    schedule = {"room_id": "eng", "cron": "0 0 29 2 *", "text": "tangerine"}
    stored.call("CreateSchedule", schedule=schedule)
    eventually(lambda: model.requests and len(stored.said()) == 2)
    last = stored.call("ListWorkEvents").events[0].sequence

    stored.call("PurgeRoom", room_id="eng")
    eventually(lambda: model.requests[0].abandoned)
    with refused("NOT_FOUND"):
        stored.get(task)
    for name in ("ListTasks", "ListSprints", "ListSchedules", "ListWorkEvents", "ListTurns"):
        assert not stored.call(name, room_id="eng").ListFields(), name
    assert not [
        path for path in storage["data_dir"].glob("work.db*") if b"tangerine" in path.read_bytes()
    ]
    stored.edit(kept, title="Still here")
    assert stored.call("ListWorkEvents").events[0].sequence > last
