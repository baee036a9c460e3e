import json
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from prometheus_client import REGISTRY

from hive.tools.v1 import tools_pb2 as pb
from hivecorp_runtime.db import sql
from hivecorp_testing.checks import eventually, refused
from hivecorp_testing.registry import Answer, state, tools_service
from hivecorp_testing.tokens import SECRET, bearer
from hivecorp_tools.execution import retention

CANCEL = ("shop__cancelOrder", {"orderId": "7", "reason": "late"})


@pytest.fixture
def shop(stored, documents, api):
    """`ops` may run every tool, and `support` must ask before it writes."""
    stored.add_api("shop", documents["shop"], api.url)
    stored.CreateGrant(grant={"role": "support", "tool_pattern": "shop__*"})
    return stored


@pytest.fixture
def held(api):
    """The API answers once this is set."""
    release = threading.Event()
    api.answer = lambda _: release.wait(60) and "done"
    yield release
    release.set()


def begin(registry, **fields):
    request = pb.ExecuteToolRequest(
        name=CANCEL[0], arguments_json=json.dumps(CANCEL[1]), role="ops", **fields
    )
    return registry.stub.ExecuteTool.future(request)


def test_request_id_runs_the_tool_once_at_once_and_after_a_restart(storage, documents, api):
    with tools_service(**storage) as registry:
        registry.add_api("shop", documents["shop"], api.url)
        with ThreadPoolExecutor(6) as threads:
            results = list(threads.map(lambda _: registry.run(*CANCEL, request_id="r"), range(6)))
    with tools_service(**storage) as registry:
        results.append(registry.run(*CANCEL, request_id="r"))
        with refused("INVALID_ARGUMENT", "other content"):
            registry.run("shop__listOrders", request_id="r")
    assert all(result == results[0] for result in results)
    assert state(results[0]) == "SUCCEEDED"
    assert len(api.requests) == 1


def test_dropped_call_goes_on_and_its_repeat_gets_the_result(shop, api, held):
    call = begin(shop, request_id="r")
    eventually(lambda: api.requests)
    call.cancel()
    repeat = begin(shop, request_id="r")
    held.set()
    assert (state(repeat.result()), repeat.result().output) == ("SUCCEEDED", "done")
    assert len(api.requests) == 1


def test_approval_runs_the_stored_arguments_once(shop, api):
    waiting = shop.run(*CANCEL, role="support")
    assert (state(waiting), api.requests) == ("AWAITING_APPROVAL", [])

    def approve(_):
        try:
            return state(shop.approve(waiting))
        except grpc.RpcError as error:
            return error.code().name

    with ThreadPoolExecutor(4) as threads:
        assert sorted(threads.map(approve, range(4))) == ["FAILED_PRECONDITION"] * 3 + ["SUCCEEDED"]
    assert [(r.target, r.body) for r in api.requests] == [
        ("/orders/7/cancel", b'{"reason":"late"}')
    ]
    done = shop.GetExecution(id=waiting.id)
    assert done.decider == "local"
    times = [done.create_time, done.decide_time, done.end_time]
    assert times == sorted(times, key=lambda time: time.ToMicroseconds())


def test_denial_tells_the_model_why(shop, api):
    waiting = shop.run(*CANCEL, role="support")
    with refused("INVALID_ARGUMENT", "APPROVE or DENY"):
        shop.ResolveExecution(id=waiting.id)
    denied = shop.ResolveExecution(id=waiting.id, decision="DENY", reason="already shipped")
    assert state(denied) == "DENIED"
    assert "already shipped" in denied.output
    with refused("FAILED_PRECONDITION", "DENIED"):
        shop.approve(waiting)
    assert not api.requests


@pytest.mark.parametrize("change", ["grant", "address", "disabled", "deleted"])
def test_approval_does_not_outlive_the_grant_or_the_tool(shop, api, other_api, change):
    waiting = shop.run(*CANCEL, role="support")
    {
        "grant": lambda: shop.DeleteGrant(id=shop.ListGrants(role="support").grants[-1].id),
        "address": lambda: shop.UpdateSource(
            source={"id": "shop", "openapi": {"base_url": other_api.url}}
        ),
        "disabled": lambda: shop.UpdateTool(tool={"name": CANCEL[0], "disabled": True}),
        "deleted": lambda: shop.DeleteSource(id="shop"),
    }[change]()
    result = shop.approve(waiting)
    assert state(result) == "DENIED"
    assert "did not run" in result.output
    assert not api.requests + other_api.requests


def test_approval_expires(storage, start):
    registry = start(**storage, approval_seconds=0.01)
    first, second = (registry.run("shell_exec", {"command": "true"}, "CTO") for _ in range(2))
    eventually(lambda: state(registry.GetExecution(id=first.id)) == "EXPIRED")
    with refused("FAILED_PRECONDITION", "EXPIRED"):
        registry.approve(second)


def test_cancel_withdraws_a_waiting_call_and_stops_a_running_one(shop, api, held):
    waiting = shop.run(*CANCEL, role="support")
    assert state(shop.CancelExecution(id=waiting.id)) == "CANCELLED"
    with refused("FAILED_PRECONDITION"):
        shop.approve(waiting)

    call = begin(shop, request_id="r")
    eventually(lambda: api.requests)
    assert state(shop.CancelExecution(execute_request_id="r")) == "CANCELLED"
    assert "may have had some effect" in call.result().output

    held.set()
    done = shop.run(*CANCEL)
    assert shop.CancelExecution(id=done.id) == done


def test_cancel_that_overtakes_its_call_keeps_it_from_running(shop, api):
    for _ in range(2):
        with refused("NOT_FOUND"):
            shop.CancelExecution(execute_request_id="late")
    with refused("INVALID_ARGUMENT"):
        shop.run(*CANCEL, request_id="late")
    assert not api.requests


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        ('{"orderId": "7"}', "'reason' is a required property"),
        ('{"orderId": 7.5, "reason": "x"}', "orderId: 7.5 is not of type 'string'"),
        ('{"order": "7", "reason": "x"}', "Its arguments are: orderId, reason"),
        ('{"orderId": "7", "orderId": "8", "reason": "x"}', "same key twice"),
        ('["7"]', "JSON object"),
        ('{"orderId": ', "not valid JSON"),
        ('{"a":' * 100 + "1" + "}" * 100, "deeper than 64"),
    ],
    ids=range(7),
)
def test_bad_arguments_are_explained_and_store_nothing(registry, documents, api, text, saying):
    registry.add_api("shop", documents["shop"], api.url)
    with refused("INVALID_ARGUMENT", saying):
        registry.ExecuteTool(name=CANCEL[0], arguments_json=text, role="ops")
    assert not api.requests
    assert not registry.ListExecutions().executions


@pytest.mark.parametrize("call", [("shop__listOrders",), CANCEL])
def test_slow_tool_fails_at_the_time_limit_and_is_counted(start, documents, api, held, call):
    def failures():
        labels = {"tool": "imported", "state": "FAILED"}
        return REGISTRY.get_sample_value("hive_tool_outcomes_total", labels) or 0

    registry, before = start(tool_seconds=2), failures()
    registry.add_api("shop", documents["shop"], api.url)
    result = registry.run(*call)
    assert state(result) == "FAILED"
    assert "timed out" in result.output
    assert ("check before calling it again" in result.output) == (call == CANCEL)
    assert failures() == before + 1


def test_call_past_capacity_is_refused_before_anything_is_stored(start, documents, api, held):
    registry = start(max_running_tools=1)
    registry.add_api("shop", documents["shop"], api.url)
    call = begin(registry)
    eventually(lambda: api.requests)
    with refused("RESOURCE_EXHAUSTED", "HIVE_MAX_RUNNING_TOOLS"):
        registry.run(*CANCEL)
    held.set()
    assert [each.id for each in registry.ListExecutions().executions] == [call.result().id]


def test_executions_are_listed_newest_first_by_role_tool_room_state_and_turn(shop):
    first = shop.run("shop__listOrders", room_id="a", turn_id="t")
    second = shop.run(*CANCEL, role="Support", room_id="b")
    third = shop.run(*CANCEL, room_id="a")

    def listed(**filters):
        return [each.id for each in shop.ListExecutions(**filters).executions]

    assert listed(role="SUPPORT") == listed(state="AWAITING_APPROVAL") == [second.id]
    assert listed(tool_name=CANCEL[0]) == [third.id, second.id]
    assert listed(room_id="a") == [third.id, first.id]
    assert listed(turn_id="t") == [first.id]
    token = shop.ListExecutions(page_size=2).next_page_token
    assert listed(page_size=2, page_token=token) == [first.id]


def test_purge_leaves_no_copy_of_a_rooms_executions(shop, storage):
    gone = shop.run(CANCEL[0], {"orderId": "7", "reason": "heron"}, room_id="a", request_id="r")
    kept = shop.run(*CANCEL, room_id="b")
    assert shop.PurgeExecutions(room_id="a").purged_count == 1
    assert [each.id for each in shop.ListExecutions().executions] == [kept.id]
    with refused("NOT_FOUND"):
        shop.GetExecution(id=gone.id)
    with refused("NOT_FOUND"):
        shop.run(CANCEL[0], {"orderId": "7", "reason": "heron"}, room_id="a", request_id="r")
    assert not any(b"heron" in file.read_bytes() for file in storage["data_dir"].glob("tools.db*"))


def test_execution_is_for_its_company_room_and_role_and_an_approver(storage, start):
    registry = start(**storage, auth_secret=SECRET)

    def caller(**claims):
        return registry.calling_as(bearer(**claims))

    waiting = caller(sub="dev").run("shell_exec", {"command": "echo hi"}, "CTO", room_id="eng")
    for outsider, code in [
        (caller(company="rival", admin=True), "NOT_FOUND"),
        (caller(rooms=["hr"], approve=True), "PERMISSION_DENIED"),
        (caller(roles=["pm"], approve=True), "PERMISSION_DENIED"),
    ]:
        assert not outsider.ListExecutions().executions
        for call in (outsider.GetExecution, outsider.CancelExecution):
            with refused(code):
                call(id=waiting.id)
        with refused(code):
            outsider.approve(waiting)
    with refused("PERMISSION_DENIED", "approve"):
        caller(sub="dev").approve(waiting)
    done = caller(sub="ops-lead", approve=True).approve(waiting)
    assert (done.output, done.principal, done.decider) == ("hi\n", "dev", "ops-lead")


def test_call_made_with_all_of_a_users_roles_is_closed_to_their_token_with_fewer(start):
    registry = start(auth_secret=SECRET)
    wide = registry.calling_as(bearer(sub="dev", roles=["CTO", "PM"]))
    narrow = registry.calling_as(bearer(sub="dev", roles=["PM"], approve=True))
    call = {"name": "shell_exec", "arguments_json": '{"command": "true"}', "request_id": "r"}
    waiting = wide.ExecuteTool(**call)
    for attempt in (
        lambda: narrow.approve(waiting),
        lambda: narrow.GetExecution(id=waiting.id),
        lambda: narrow.ExecuteTool(**call),
    ):
        with refused("PERMISSION_DENIED", "the role of this call") as caught:
            attempt()
        assert "cto" not in caught.value.details().lower()
    assert wide.GetExecution(id=waiting.id) == waiting


def test_old_outputs_are_dropped_only_if_the_operator_says_so_and_the_record_stays(
    storage, documents, api, monkeypatch
):
    monkeypatch.setattr(retention, "_BATCH", 2)
    api.answer = lambda _: "heron"
    with tools_service(**storage) as registry:
        registry.add_api("shop", documents["shop"], api.url)
        with monkeypatch.context() as earlier:
            eight_days_ago = sql.from_now(-8 * 86_400)
            earlier.setattr(sql, "now", lambda: eight_days_ago)
            old = [registry.run(*CANCEL) for _ in range(4)]
            api.answer = lambda _: Answer("heron", 500)
            old.append(registry.run(*CANCEL))
            waiting = registry.run("store_knowledge", {"content": "A rule"})
            denied = registry.ResolveExecution(id=waiting.id, decision="DENY", reason="no")
        api.answer = lambda _: "egret"
        new = registry.run(*CANCEL)
    with tools_service(**storage) as registry:
        assert [registry.GetExecution(id=each.id) for each in old] == old

    with tools_service(**storage, output_retention_days=7) as registry:
        eventually(lambda: all(registry.GetExecution(id=each.id).output_expired for each in old))
        for before in old:
            after = registry.GetExecution(id=before.id)
            assert "has expired" in after.output
            after.output, after.output_expired = before.output, False
            assert after == before
        assert [registry.GetExecution(id=each.id) for each in (new, denied)] == [new, denied]
        reread = registry.run("knowledge_search", {"id": old[0].id})
        assert state(reread) == "FAILED"
        assert "has expired" in reread.output
        files = list(storage["data_dir"].glob("tools.db*"))
        eventually(lambda: not any(b"heron" in file.read_bytes() for file in files))
