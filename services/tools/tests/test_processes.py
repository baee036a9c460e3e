"""Kills, stops and replicas, with real processes."""

import signal
import threading

import pytest

from hive.tools.v1 import tools_pb2 as pb
from hivecorp_testing.checks import eventually, refused
from hivecorp_testing.processes import Process
from hivecorp_testing.registry import connected, state, tools_service

pytestmark = pytest.mark.integration

PAY = pb.ExecuteToolRequest(name="bank__pay", role="ops", request_id="r")


@pytest.fixture
def bank(api, openapi):
    release = threading.Event()
    api.answer = lambda _: release.wait(90) and "paid"
    yield openapi({"POST /pay": {"operationId": "pay"}}), release
    release.set()


def test_tool_whose_process_is_killed_has_an_unknown_outcome_and_never_reruns(storage, api, bank):
    with (
        Process("hive-tools", embedder="none", **storage) as process,
        connected(process.address) as registry,
    ):
        registry.add_api("bank", bank[0], api.url)
        call = registry.stub.ExecuteTool.future(PAY)
        eventually(lambda: api.requests)
        process.stop(signal.SIGKILL)
        assert call.exception()
    with tools_service(**storage) as registry:
        result = registry.stub.ExecuteTool(PAY, timeout=60)
    assert state(result) == "OUTCOME_UNKNOWN"
    assert len(api.requests) == 1


@pytest.mark.parametrize(("grace", "outcome"), [(60, "SUCCEEDED"), (0.2, "OUTCOME_UNKNOWN")])
def test_sigterm_gives_a_running_tool_the_grace_time(tmp_path, api, bank, grace, outcome):
    settings = {"data_dir": tmp_path, "embedder": "none", "shutdown_grace_seconds": grace}
    with Process("hive-tools", **settings) as process, connected(process.address) as registry:
        registry.add_api("bank", bank[0], api.url)
        call = registry.stub.ExecuteTool.future(PAY)
        eventually(lambda: api.requests)
        call.cancel()
        process.popen.terminate()
        eventually(lambda: "stopping" in process.log)
        if outcome == "SUCCEEDED":
            bank[1].set()
        assert process.popen.wait(60) == 0
    with tools_service(**settings) as registry:
        assert [state(each) for each in registry.ListExecutions().executions] == [outcome]


def test_two_replicas_behave_as_one(postgres, start, api, bank, documents):
    with (
        postgres.database() as url,
        tools_service(database_url=url) as one,
        tools_service(database_url=url) as two,
    ):
        assert len(one.ListGrants().grants) == len(two.ListGrants().grants) == 24
        assert "shop__cancelOrder" not in two.find("cancel my order")
        one.add_api("shop", documents["shop"], api.url)
        assert two.find("cancel my order")[0] == "shop__cancelOrder"
        assert one.find("cancel my order") == two.find("cancel my order")
        two.DeleteGrant(id=one.ListGrants(role="ops").grants[-1].id)
        assert "shop__cancelOrder" not in one.find("cancel my order")

        waiting = one.run("shell_exec", {"command": "true"}, "CTO")
        two.ResolveExecution(id=waiting.id, decision="DENY")
        with refused("FAILED_PRECONDITION"):
            one.approve(waiting)

        two.add_api("bank", bank[0], api.url)
        calls = [each.stub.ExecuteTool.future(PAY) for each in (one, two, one, two)]
        eventually(lambda: api.requests)
        two.CancelExecution(execute_request_id="r")
        assert {(c.result().id, state(c.result())) for c in calls} == {
            (calls[0].result().id, "CANCELLED")
        }
        assert len(api.requests) == 1


def test_cancel_on_another_replica_stops_the_tool(postgres, api, bank):
    with (
        postgres.database() as url,
        tools_service(database_url=url) as one,
        tools_service(database_url=url) as two,
    ):
        one.add_api("bank", bank[0], api.url)
        call = one.stub.ExecuteTool.future(PAY)
        eventually(lambda: api.requests)
        two.CancelExecution(execute_request_id="r")
        assert state(call.result(timeout=30)) == "CANCELLED"


def test_tool_that_outlasts_a_lease_keeps_it(registry, api, bank):
    registry.add_api("bank", bank[0], api.url)
    threading.Timer(13, bank[1].set).start()
    assert state(registry.stub.ExecuteTool(PAY)) == "SUCCEEDED"
