"""The hive command's daily work, against real services."""

import json
import re

import pytest
import typer
from rich.cells import cell_len

from hivecorp_client.cli import app
from hivecorp_testing.model import Error, call
from hivecorp_testing.programs import free_port
from hivecorp_testing.registry import WebServer
from hivecorp_testing.stack import stack
from hivecorp_testing.tokens import SECRET

SHOP = """\
openapi: 3.0.3
info: {title: Shop, version: "1"}
paths:
  /orders:
    get:
      operationId: listOrders
      summary: 주문 목록 (list orders)
      responses: {"200": {description: OK}}
  /orders/{orderId}/cancel:
    post:
      operationId: cancelOrder
      summary: Cancel an order
      parameters: [{name: orderId, in: path, required: true, schema: {type: string}}]
      responses: {"200": {description: OK}}
"""
HOSTILE = "\x1b]0;title\x07\x1b[2J\x9b31m\r\u202e[bold red]x[/] :smile:"


@pytest.fixture
def shop(tmp_path):
    (path := tmp_path / "Shop API.yaml").write_text(SHOP)
    return path


@pytest.fixture
def api():
    with WebServer(lambda request: {"done": True}) as server:
        yield server


def commands(command=None, path=()):
    command = command or typer.main.get_command(app)
    for name, each in getattr(command, "commands", {}).items():
        yield (*path, name), each
        yield from commands(each, (*path, name))


def test_every_command_has_help_and_all_that_print_have_json(hive):
    for path, command in commands():
        text = hive(*path, "--help").out
        assert command.help, path
        prints_only_json = path in (("export",), ("mcp",))
        assert hasattr(command, "commands") or prints_only_json or "--json" in text, path


def test_completion_offers_commands_and_values(hive, monkeypatch):
    monkeypatch.setenv("_HIVE_COMPLETE", "complete_bash")
    for words, offered in [("hive mem", "memories"), ("hive memories add --type ru", "rule")]:
        monkeypatch.setenv("COMP_WORDS", words)
        monkeypatch.setenv("COMP_CWORD", str(words.count(" ")))
        assert hive().out.split() == [offered]


def test_memory_is_added_found_changed_archived_and_deleted(hive, services):
    added = hive(
        "memories", "add", "-", "-t", "Lesson", "--tag", "ops", "--json", stdin="금요일 배포 금지\n"
    )
    memory_id = added.json["id"]
    assert memory_id in hive("memories", "search", "금요일", "배포", "--explain").out
    hive("memories", "update", memory_id, "--title", "Deploys", "--tag", "", "--archive")
    shown = hive("memories", "show", memory_id, "--json").json
    assert (shown["title"], shown["tags"], shown["content"]) == ("Deploys", [], "금요일 배포 금지")
    assert hive("memories", "list").out == ""
    assert "lesson (archived)" in hive("memories", "list", "--archived").out
    assert "local" in re.search("archived_by.*", hive("memories", "show", memory_id).out)[0]
    hive("memories", "delete", memory_id)
    assert memory_id in hive("memories", "show", memory_id, code=1).err


def test_links_are_made_and_removed(hive, services):
    one, other = (hive("memories", "add", text, "--json").json["id"] for text in ("a", "b"))
    hive("memories", "link", one, other, "--kind", "depends-on")
    assert "depends_on" in hive("memories", "links", other).out
    hive("memories", "unlink", one, other)
    assert hive("memories", "links", other, "--json").json == []


def test_deleting_many_things_needs_a_yes(hive, services):
    hive("memories", "add", "Old", "--tag", "old")
    hive("memories", "add", "Kept")
    hive("chat", "hi", "--room", "eng")
    for command in [("memories", "delete", "--tag", "old"), ("rooms", "delete", "eng")]:
        assert "--yes" in hive(*command, code=2).err
    assert "eng" in hive("rooms", "list").out
    hive("memories", "delete", "--tag", "old", "--yes")
    hive("rooms", "delete", "eng", "--yes")
    assert [memory["content"] for memory in hive("memories", "list", "--json").json] == ["Kept"]
    assert hive("rooms", "list", "--json").json == hive("turns", "list", "--json").json == []


def test_columns_line_up_after_korean(hive, services):
    for room in ("운영팀 회의", "eng"):
        hive("memories", "add", "MEMORY", "--room", room)
    lines = hive("memories", "list").out.splitlines()
    assert len(lines) == 3
    assert len({cell_len(line.partition("MEMORY")[0]) for line in lines}) == 1


def test_stored_text_reaches_the_terminal_only_as_text(hive, services, model):
    model.script = [[HOSTILE, call("store_knowledge", type="RULE", content=HOSTILE)]]
    memory = hive("memories", "add", HOSTILE, "--title", HOSTILE, "-t", "rule", "--json").json
    assert memory["content"] == HOSTILE
    results = [
        hive("chat", HOSTILE, "--room", HOSTILE, "--author", HOSTILE, code=4),
        hive("memories", "list"),
        hive("memories", "show", memory["id"]),
        hive("memories", "show", memory["id"], "--json"),
        hive("memories", "show", HOSTILE, code=1),
        hive("rooms", "list"),
        hive("rooms", "show", HOSTILE),
        hive("approvals", "list"),
        hive("tools", "log"),
        hive("turns", "list"),
        hive("turns", "show"),
    ]
    for result in results:
        text = result.out + result.err
        assert "[bold red]x[/] :smile:" in text
        assert not re.search("[\x07\x1b\x9b\r\u202e]", text), text


def test_three_commands_lead_from_a_document_to_a_working_tool(hive, services, shop, api, tmp_path):
    (tmp_path / "data/secrets").mkdir(exist_ok=True)
    (tmp_path / "data/secrets/default.shop").write_text("a-key")
    added = hive(
        "sources",
        "add",
        "shop",
        shop,
        "--base-url",
        api.url,
        "--secret",
        "shop",
        "--auth",
        "header:X-Key",
    )
    assert added.out == "Added source shop with 2 tools\n"
    assert "2 tools, 1 of which ask first" in hive("grants", "add", "CTO", "shop__*").out
    found = hive("tools", "find", "cancel my order", "--role", "CTO").out
    assert re.search(r"shop__cancelOrder +write +shop__listOrders", found)

    assert json.loads(hive("tools", "run", "shop__listOrders", "--role", "CTO").out) == {
        "done": True
    }
    cancel = ("tools", "run", "shop__cancelOrder", '{"orderId": "7"}', "--json", "--role")
    assert "hive grants add" in hive(*cancel, "PM", code=1).err
    hive("approvals", "deny", hive(*cancel, "CTO", code=4).json["id"])
    hive("approvals", "approve", hive(*cancel, "CTO", code=4).json["id"])
    calls = [(each.method, each.target, each.headers["X-Key"]) for each in api.requests]
    assert calls == [("GET", "/orders", "a-key"), ("POST", "/orders/7/cancel", "a-key")]
    assert len(hive("tools", "log", "--state", "succeeded", "--json").json) == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp949"])
def test_document_as_saved_on_windows_gives_the_same_tools(hive, services, shop, encoding):
    shop.write_bytes(f"```yaml\n{SHOP}```\n".replace("\n", "\r\n").encode(encoding))
    hive("sources", "add", shop)
    assert "주문 목록" in hive("tools", "show", "shop_api__listOrders").out


def test_broken_document_is_refused_with_its_file_and_line(hive, services, shop):
    shop.write_text(SHOP.replace("    post:", "\tpost:"))
    assert re.search(r"Shop API.yaml: .*line 10", hive("sources", "add", shop, code=1).err)
    assert [source["id"] for source in hive("sources", "list", "--json").json] == ["builtin"]


def test_source_is_updated_overridden_and_removed(hive, services, shop, api):
    hive("sources", "add", "shop", "-", stdin=SHOP)
    hive("tools", "update", "shop__cancelOrder", "--risk", "dangerous")
    shop.write_text(SHOP.replace("listOrders", "findOrders").replace("/orders:", "/all:"))
    report = hive("sources", "update", "shop", shop).out
    assert "+ shop__findOrders" in report
    assert "- shop__listOrders" in report
    hive("sources", "update", "shop", "--base-url", api.url)
    assert api.url in hive("sources", "show", "shop").out
    assert "0 added, 0 changed, 0 removed" in hive("sources", "sync", "shop").out
    assert re.search("shop__cancelOrder +dangerous", hive("tools", "list", "--source", "shop").out)
    hive("sources", "delete", "shop")
    assert "shop" not in hive("tools", "list").out


def test_inline_tools_can_be_found(hive, services):
    tools = [
        {"name": "ring_bell", "description": "Ring the bell", "inputSchema": {"type": "object"}}
    ]
    hive("sources", "add", "desk", "-", "--inline", stdin=json.dumps(tools))
    assert "desk__ring_bell" in hive("tools", "find", "ring the bell").out


def test_grant_that_fits_no_tool_says_so_and_can_be_taken_back(hive, services):
    assert "No tool fits" in hive("grants", "add", "PM", "shop", "--allow").err
    grant = hive("grants", "list", "--role", "PM", "--json").json[-1]
    assert (grant["tool_pattern"], grant["approval"]) == ("shop", "ALLOW")
    hive("grants", "delete", grant["id"])
    assert grant["id"] not in hive("grants", "list").out


def test_agent_is_added_changed_and_deleted(hive, services):
    hive(
        "agents",
        "add",
        "qa",
        "--role",
        "QA",
        "--instructions",
        "-",
        "--limit",
        "max_steps=3",
        stdin="Doubt it.",
    )
    hive("agents", "update", "qa", "--limit", "max-seconds=60")
    limits = hive("agents", "show", "qa", "--json").json["limits"]
    assert (limits["max_steps"], limits["max_seconds"]) == (3, 60)
    assert "Doubt it." in hive("turns", "preview", "hi", "--agent", "qa", "--prompt").out
    hive("agents", "delete", "qa")
    assert "qa" not in hive("agents", "list").out


@pytest.mark.parametrize(
    "arguments",
    [
        ("memories", "add", "x", "--type", "policy"),
        ("memories", "update", "m1"),
        ("memories", "search", "x", "--limit", "99999999999"),
        ("agents", "add", "qa", "--role", "QA", "--limit", "max_steps=99999999999"),
        ("grants", "add", "CTO", "file_write", "--waive", "--ask"),
        ("growth", "--json", "list"),
        ("growth", "propose", "limit", "cto", "max_steps=many"),
        ("growth", "apply", "p1", "--text", " "),
        ("growth", "apply", "p1", "--text", "a", "--file", "a.txt"),
        ("growth", "trial", "p1", "--max-tasks", "4"),
        ("growth", "metrics", "--weeks", "54"),
        ("sources", "add", "shop"),
        ("sources", "add", "shop", "--mcp-url", "http://127.0.0.1/mcp", "--auth", "basic"),
        ("import", "a.csv", "--encoding", "base64"),
        ("token", "create", "me", "--expires", "soon"),
    ],
    ids=" ".join,
)
def test_wrong_usage_exits_with_2(hive, arguments):
    assert "Error" in hive(*arguments, code=2).err


def test_hive_that_is_not_running_exits_with_3_and_says_how_to_start_it(hive, monkeypatch):
    monkeypatch.setenv("HIVE_ADDRESS", f"127.0.0.1:{free_port()}")
    assert "make serve" in hive("chat", code=3).err
    assert "make serve" in hive("doctor", code=1).out


def test_token_gives_exactly_what_was_asked_for(hive, model, tmp_path, monkeypatch):
    assert "HIVE_AUTH_SECRET" in hive("token", "create", "me", code=1).err
    monkeypatch.setenv("HIVE_AUTH_SECRET", SECRET)
    with stack(data_dir=tmp_path, **model.settings) as services:
        monkeypatch.setenv("HIVE_ADDRESS", services.address)
        assert "hive token create" in hive("rooms", "list", code=1).err
        made = hive(
            "token", "create", "ops-lead", "--company", "acme", "--role", "CTO", "--room", "ops-*"
        )
        monkeypatch.setenv("HIVE_TOKEN", made.out)
        assert hive("chat", "hi", "--room", "ops-7").out == "cto> Noted.\n"
        assert "may not enter" in hive("chat", "hi", "--room", "hr", code=1).err
        assert "admin" in hive("export", code=1).err
        assert "not tried" in hive("doctor").out

        monkeypatch.setenv("HIVE_TOKEN", hive("token", "create", "root", "--admin").out)
        assert hive("rooms", "list", "--json").json == []


def test_doctor_says_what_is_wrong_and_how_to_mend_it(hive, model, tmp_path, monkeypatch):
    def findings(code):
        return {each["check"]: each for each in hive("doctor", "--json", code=code).json}

    with stack(data_dir=tmp_path, shell="off", **model.settings) as services:
        monkeypatch.setenv("HIVE_ADDRESS", services.address)
        found = findings(0)
        assert {found[name]["status"] for name in ("memory", "tools", "agent", "model")} == {"ok"}
        assert "HIVE_EMBEDDER" in found["embedder"]["detail"]
        assert "HIVE_SHELL" in found["sandbox"]["detail"]
        assert "HIVE_SHELL" in found["git"]["detail"]
        model.script = [Error(401, "invalid key")]
        assert "ANTHROPIC_API_KEY" in findings(1)["model"]["detail"]


def test_doctor_says_if_git_is_missing(hive, model, tmp_path, monkeypatch):
    for said in ("agents can work in repositories", "git is missing; install git"):
        with stack(data_dir=tmp_path, shell="unsandboxed", **model.settings) as services:
            monkeypatch.setenv("HIVE_ADDRESS", services.address)
            assert said in hive("doctor").out
        monkeypatch.setenv("PATH", str(tmp_path))


def test_usage_is_totalled_and_an_unknown_price_is_not_zero(hive, services):
    assert "Nothing was used" in hive("usage").err
    hive("agents", "add", "local", "--role", "PM", "--model", "ours")
    cost = services.turn("hello", room_id="개발").usage.cost_usd
    assert re.search(rf"cost +\${cost:.4f}\n", hive("turns", "show").out)
    services.turn("hello", agent_id="local")
    assert re.search(r"cost +unknown\n", hive("turns", "show").out)

    shown = hive("usage")
    priced = re.escape(f"${cost:.4f}")
    for name, total in {
        "cto": priced,
        "개발": priced,
        "local": "unknown",
        "demo": "unknown",
    }.items():
        assert re.search(rf"^{name} +[\d,]+ +{total}$", shown.out, re.MULTILINE)
    assert re.search(rf"tokens, cost {priced} \+ unknown$", shown.out)
    assert "HIVE_MODEL_PRICES" in shown.err
    assert [row["room_id"] for row in hive("usage", "--agent", "cto", "--json").json] == ["개발"]
