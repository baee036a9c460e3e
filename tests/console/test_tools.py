"""The Tools screen: sources, repositories, who may run what, retrieval and the audit log."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from playwright.sync_api import expect

from hive.tools.v1.tools_pb2 import Execution, Grant, Tool
from hivecorp_testing.checks import eventually
from hivecorp_testing.git import GitServer, Origin
from hivecorp_testing.model import call
from hivecorp_testing.programs import ROOT
from hivecorp_testing.registry import WebServer
from hivecorp_testing.tokens import SECRET, bearer, token

pytestmark = [pytest.mark.integration, pytest.mark.xdist_group("console-tools")]

ORDER_ID = [{"name": "orderId", "in": "path", "required": True, "schema": {"type": "integer"}}]
ORDER = {"type": "object", "properties": {"orderId": {"type": "integer"}}}
ORDERS = {"200": {"content": {"application/json": {"schema": {"type": "array", "items": ORDER}}}}}
PATHS = {
    "/orders": {
        "get": {"operationId": "listOrders", "summary": "List orders", "responses": ORDERS}
    },
    "/orders/{orderId}": {
        "parameters": ORDER_ID,
        "delete": {"operationId": "deleteOrder", "summary": "<b>Erase</b> an order"},
    },
    "/orders/{orderId}/cancel": {
        "parameters": ORDER_ID,
        "post": {"operationId": "cancelOrder", "summary": "Cancel an order"},
    },
}


def document(paths=PATHS, description=""):
    info = {"title": "가게 API", "description": description}
    return json.dumps({"openapi": "3.0.3", "info": info, "paths": paths}, ensure_ascii=False)


@pytest.fixture
def shop():
    with WebServer() as shop:
        yield shop


def add_source(hive, shop, source_id="shop", paths=PATHS):
    api = {"document": document(paths), "base_url": shop.url}
    hive.call("CreateSource", source={"id": source_id, "openapi": api})


def grant(hive, role, pattern, **terms):
    return hive.call("CreateGrant", grant={"role": role, "tool_pattern": pattern} | terms)


def grants_of(hive, role):
    own = [each for each in hive.call("ListGrants").grants if each.role == role]
    return [(each.tool_pattern, each.max_risk, each.approval) for each in own]


def run(hive, name, role, room="ops", **arguments):
    text = json.dumps(arguments)
    return hive.call("ExecuteTool", name=name, role=role, room_id=room, arguments_json=text)


def put_secret(tmp_path, name, value):
    (tmp_path / "data/secrets").mkdir(exist_ok=True)
    (tmp_path / f"data/secrets/default.{name}").write_text(value)


def cells(tab, tool):
    return tab.get_by_role("row").filter(has=tab.link(tool)).get_by_role("cell")


def test_source_is_imported_from_a_file_granted_and_called_with_its_secret(
    hive, visit, shop, tmp_path
):
    put_secret(tmp_path, "shop-key", "s3cret")
    broken = {"/x": {"post": {"requestBody": {"$ref": "missing.yaml#/x"}}}}
    file = tmp_path / "Shop.openapi.json"
    file.write_text(document(PATHS | broken, "긴 설명 " * 10_000), encoding="utf-16")
    tab = visit(hive, "/tools/sources")
    tab.button("Add the first source").click()
    with tab.expect_file_chooser() as chooser:
        tab.button("Choose a file").click()
    chooser.value.set_files(file)
    expect(tab.field("Name")).to_have_value("shop")
    tab.field("Base URL").fill(shop.url)
    tab.button("Add a credential").click()
    tab.field("Secret's name").fill("shop-key")
    tab.shows("HIVE_SECRET_SHOP_KEY")
    tab.field("Sent as").select_option(label="API key in a header")
    tab.field("Header").fill("X-Key")
    tab.field("Text before the secret").fill("Key ")
    tab.field("Fixed headers").fill("From ops")
    tab.button("Import").click()
    tab.shows("Write “From ops” as “Name: value”.")
    assert "긴 설명" not in tab.evaluate("JSON.stringify(sessionStorage)")
    tab.check()
    tab.field("Fixed headers").fill("From: ops:1")
    tab.button("Import").click()

    expect(tab.dialog("shop")).to_contain_text("skipped POST /x")
    tab.shows("Added 3")
    tab.check()
    tab.link("Grant to a role").click()
    tab.dialog("Add grant").get_by_label("Role").fill("Support")
    tab.field("Approval").select_option(label="Runs unasked")
    expect(tab.get_by_role("alert")).to_contain_text("shop__deleteOrder")
    tab.check()
    tab.field("Highest risk").select_option(label="Reads and writes")
    tab.shows("It covers 2 tools.")
    expect(tab.get_by_role("alert")).to_have_count(0)
    tab.button("Add").click()
    tab.shows("Granted")

    assert grants_of(hive, "Support") == [("shop__*", Tool.WRITE, Grant.ALLOW)]
    assert run(hive, "shop__listOrders", "Support").state == Execution.SUCCEEDED
    assert (shop.last.headers["X-Key"], shop.last.headers["From"]) == ("Key s3cret", "ops:1")


def test_edit_of_a_source_keeps_its_secret_and_reports_what_changed(start, visit, shop, tmp_path):
    server = [str(ROOT / "services/tools/tests/mcp_server.py"), "notes"]
    local = {"command": sys.executable, "args": server, "companies": ["default"]}
    hive = start(mcp_servers={"notes": local})
    put_secret(tmp_path, "shop", "s3cret")
    api = {"document": document(), "base_url": shop.url}
    hive.call(
        "CreateSource", source={"id": "shop", "openapi": api, "credential": {"secret": "shop"}}
    )
    grant(hive, "CTO", "shop__*")
    tab = visit(hive, "/tools/sources?id=shop&edit=source", failing_calls=["CreateSource"])
    tab.field("New version of the document").fill(document({"/orders": PATHS["/orders"]}))
    tab.button("Save and sync").click()
    expect(tab.get_by_role("list", name="Removed")).to_contain_text("shop__cancelOrder")
    run(hive, "shop__listOrders", "CTO")
    assert shop.last.headers["Authorization"] == "Bearer s3cret"
    tab.button("Sync").click()
    tab.shows("No tool changed.")
    tab.button("Delete source").click()
    tab.button("Delete").click()
    tab.shows("No sources yet")

    tab.button("Add source").click()
    tab.field("Name").fill("notes")
    tab.field("Kind").select_option(label="Local MCP server")
    tab.field("Server").fill("nots")
    tab.button("Import").click()
    expect(tab.get_by_role("alert")).to_contain_text("HIVE_MCP_SERVERS")
    tab.field("Server").fill("notes")
    tab.button("Import").click()
    tab.shows("No role has these tools yet")
    assert [each.id for each in hive.call("ListSources").sources] == ["builtin", "notes"]


def test_matrix_is_right_on_every_page_and_follows_an_override(hive, visit, shop):
    many = {f"/{n}": {"get": {"operationId": f"get{n:03}"}} for n in range(120)}
    add_source(hive, shop, "erp", many)
    add_source(hive, shop)
    grant(hive, "CTO", "*__*")
    grant(hive, "Support", "erp__*9", approval="ASK")
    grant(hive, "Support", "shop__*", max_risk="WRITE", approval="ALLOW")
    tab = visit(hive, "/tools")
    none = "Not granted"
    roles = ["CTO", "Developer", "PM", "Support"]
    expect(tab.get_by_role("columnheader")).to_have_text(["Tool", "Risk", *roles])
    expect(cells(tab, "web_search")).to_have_text(["Read", *["Unavailable"] * 4])
    expect(tab.link("erp__get119")).to_have_count(0)
    for last in ("erp__get049", "erp__get099"):
        tab.link(last).wait_for()
        tab.button("Show more").scroll_into_view_if_needed()
    expect(cells(tab, "erp__get119")).to_have_text(["Read", "Runs", none, none, "Asks"])
    expect(cells(tab, "erp__get118")).to_have_text(["Read", "Runs", none, none, none])
    tab.field("Find a tool by name").fill("ORDER")
    expect(tab.link("erp__get000")).to_have_count(0)
    expect(cells(tab, "shop__deleteOrder")).to_have_text(["Dangerous", "Asks", none, none, none])
    tab.check()

    tab.link("shop__deleteOrder").click()
    drawer = tab.dialog("shop__deleteOrder")
    for text in ("<b>Erase</b> an order", "whole number", "Too risky for this grant"):
        expect(drawer).to_contain_text(text)
    tab.check()
    tab.button("Schema").click()
    tab.shows('"type": "integer"')
    tab.button("Edit").click()
    tab.field("Risk").select_option(label="Write")
    tab.get_by_role("checkbox", name="Turn it off").check()
    tab.button("Save").click()
    tab.shows("Saved")
    tab.go_back()
    tab.go_back()
    expect(cells(tab, "shop__deleteOrder")).to_have_text(["Write", "Off", none, none, "Off"])
    tool = hive.call("GetTool", name="shop__deleteOrder")
    assert (tool.risk, tool.disabled) == (Tool.WRITE, True)


def test_changed_grant_is_one_version_or_the_other_whichever_call_fails(hive, visit):
    grant(hive, "Support", "file_read", approval="ASK")
    old, new = ("file_read", 0, Grant.ASK), ("file_write", 0, Grant.ASK)
    tab = visit(hive, "/tools/grants?role=Support", failing_calls=["CreateGrant", "DeleteGrant"])
    tab.button("Change file_read for Support").click()
    pattern = tab.dialog("Change grant").get_by_label("Tools", exact=True)
    pattern.fill("file write")
    tab.button("Save").click()
    tab.shows("no tool's name can fit")
    assert grants_of(hive, "Support") == [old]
    pattern.fill("file_write")

    def lose_answer(route):
        route.fetch()
        route.abort()

    def save_while(rpc, failure):
        fails = [failure]
        tab.route(f"**/{rpc}", lambda route: fails.pop()(route) if fails else route.continue_())
        with tab.expect_event("requestfailed", lambda request: request.url.endswith(rpc)):
            tab.button("Save").click()

    for rpc, failure in (
        ("CreateGrant", lose_answer),
        ("DeleteGrant", lambda route: route.abort()),
    ):
        save_while(rpc, failure)
        expect(tab.dialog("Change grant").get_by_role("alert")).to_contain_text("isn't answering")
        assert grants_of(hive, "Support") == [old]
    save_while("DeleteGrant", lose_answer)
    expect(tab.dialog("Change grant")).to_have_count(0)
    assert grants_of(hive, "Support") == [new]
    tab.check()

    tab.button("Delete file_write for Support").click()
    tab.button("Delete").click()
    expect(tab.link("file_write")).to_have_count(0)
    assert grants_of(hive, "Support") == []


def test_repository_is_added_while_the_page_says_so_and_then_edited_and_deleted(
    hive, visit, tmp_path, started
):
    put_secret(tmp_path, "git", "t0ken")
    origin = started.enter_context(GitServer(Origin(tmp_path, {"a.txt": "a"}), "t0ken"))
    serve, released = origin.answer, Event()
    started.callback(released.set)
    tab = visit(hive, "/tools/repositories?edit=new", failing_calls=["CreateRepository"])
    tab.field("Name").fill("shop")
    tab.field("URL").fill(origin.url)
    tab.field("Check command").fill("make test")
    tab.field("Rooms").fill("eng, 개발-*")
    tab.button("Add").click()
    tab.shows("wants a credential")
    tab.check()
    tab.field("Secret's name").fill("git")
    origin.answer = lambda request: released.wait() and serve(request)
    tab.button("Add").click()
    tab.shows("Fetching shop")
    tab.keyboard.press("Escape")
    expect(tab.get_by_role("dialog")).to_have_count(0)
    tab.shows("Fetching shop")
    released.set()

    tab.link("shop").click()
    tab.button("Edit").click()
    expect(tab.field("Branch")).to_have_value("main")
    tab.field("Check command").fill("")
    tab.get_by_role("checkbox", name="Ask before shell commands").check()
    tab.button("Save").click()
    tab.shows("Nothing is checked before a merge")
    stored = hive.call("GetRepository", id="shop")
    assert (stored.rooms, stored.credential.secret) == (["eng", "개발-*"], "git")
    assert (stored.check_command, stored.ask_for_shell) == ("", True)
    tab.button("Delete repository").click()
    tab.shows("not merged is lost")
    tab.button("Delete").click()
    tab.shows("No repositories yet")
    assert not hive.call("ListRepositories").repositories


def test_audit_log_shows_who_decided_and_settles_calls_that_wait_or_run(hive, visit, team, shop):
    add_source(hive, shop)
    grant(hive, "Support", "shop__*")
    run(hive, "shop__listOrders", "Support", "고객")
    team.chat = [call("shell_exec", command="./deploy.sh")]
    hive.chat("Ship it", room_id="ops")
    [waiting] = hive.call("ListExecutions", state="AWAITING_APPROVAL").executions
    tab = visit(hive, "/tools/audit")
    tab.link("shop__listOrders").wait_for()
    tab.check()
    tab.field("State").select_option(label="Waiting")
    expect(tab.link("shop__listOrders")).to_have_count(0)
    tab.link("shell_exec").click()
    turn = tab.link("Open the turn").get_attribute("href")
    assert turn == f"/chat?room=ops&turn={waiting.turn_id}"
    tab.check()
    tab.field("Reason").fill("금요일에는 안 됩니다")
    tab.button("Deny").click()
    expect(tab.dialog("shell_exec")).to_contain_text("Decided bylocalReason금요일에는 안 됩니다")
    assert hive.call("GetExecution", id=waiting.id).state == Execution.DENIED

    released = Event()
    shop.answer = lambda request: released.wait(120) and None
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run, hive, "shop__listOrders", "Support", "창고")
        eventually(lambda: len(shop.requests) == 2)
        tab.goto("/tools/audit?room=창고&role=Support&tool=listord")
        tab.shows("needs a tool's whole name")
        tab.link("shop__listOrders").click()
        tab.get_by_role("table").get_by_role("link").click()
        tab.button("Stop").click()
        tab.dialog("Stop this call?").get_by_role("button", name="Stop").click()
        tab.shows("stopped while it ran")
        released.set()
        assert running.result().state == Execution.CANCELLED


def test_member_tries_a_task_in_korean_and_is_offered_only_their_own(start, visit, shop):
    hive = start(auth_secret=SECRET, source_private_hosts=["127.0.0.1"])
    hive.metadata = bearer(admin=True)
    add_source(hive, shop)
    grant(hive, "Support", "shop__*", max_risk="WRITE")
    grant(hive, "CTO", "shop__*")
    asked = run(hive, "shop__cancelOrder", "Support", orderId=2**53 + 1)
    member = token(roles=["support"], rooms=["ops"])
    tab = visit(hive, "/tools/try", token=member, locale="ko-KR")
    tab.field("역할").select_option("Support")
    tab.field("할 일").fill("주문 취소해줘")
    tab.field("할 일").press("Enter")
    found = tab.get_by_role("list", name="찾은 도구").get_by_role("listitem")
    expect(found.first).to_contain_text("요청과 일치합니다먼저 호출:shop__listOrders")
    ranked = hive.call("RetrieveForTask", task="주문 취소해줘", role="Support").results
    expect(found).to_contain_text([each.tool.name for each in ranked])
    tab.check()

    tab.link("역할별 도구").click()
    tab.field("소스").select_option("shop")
    expect(cells(tab, "shop__cancelOrder")).to_have_text(["쓰기", "승인 필요"])
    expect(tab.link("shop__deleteOrder")).to_have_count(0)
    tab.link("권한").click()
    tab.link("shop__*").wait_for()
    expect(tab.get_by_role("main").get_by_role("button")).to_have_count(0)
    tab.goto("/tools/sources")
    tab.shows("관리자 전용입니다")
    tab.goto(f"/tools/audit?id={asked.id}")
    expect(tab.dialog("shop__cancelOrder")).to_contain_text("9007199254740993")
    tab.shows("승인 권한이 없습니다")
