import json
import re

import pytest

from hivecorp_testing.checks import eventually
from hivecorp_testing.model import ScriptedModel, call
from hivecorp_testing.registry import Answer, connected, state, tools_service
from hivecorp_testing.stack import stack
from hivecorp_tools.http.pages import readable_json

LAST_LINE = "\n[output cut at the size limit]"
KEPT = 2 * 1024 * 1024
ORDERS = {"items": [{"id": n, "name": f"주문 {n}"} for n in range(2500)], "next": "cursor-77"}


@pytest.fixture
def orders(openapi):
    return openapi({"GET /orders": {"operationId": "list"}})


def shell(registry, command, **fields):
    registry.grant("ops", "shell_exec")
    return registry.run("shell_exec", {"command": command}, **fields)


def look(registry, execution, **arguments):
    return registry.run("knowledge_search", {"id": execution.id} | arguments)


def read_on(registry, execution, offset=0):
    text = ""
    while (part := look(registry, execution, offset=offset)).truncated:
        heading, _, shown = part.output.partition("\n")
        text += shown.removesuffix(LAST_LINE)
        offset = int(re.search(r"offset=(\d+)", heading)[1])
    return text + part.output


def test_failure_after_3000_passed_lines_is_shown_and_the_rest_can_be_read(stored):
    result = shell(stored, "seq -f 'test_%g 통과 PASSED' 3000; echo 'FAILED test_refund'; exit 1")
    assert (state(result), result.truncated) == ("FAILED", True)
    assert len(result.output.encode()) <= 32 * 1024
    start = "The command ended with exit status 1.\ntest_1 통과 PASSED\n"
    assert result.output.startswith(start)
    *_, failure, how, last = result.output.split("\n")
    assert (failure, f"\n{last}") == ("FAILED test_refund", LAST_LINE)

    assert f'knowledge_search with id="{result.id}"' in how
    offset = int(re.search(r"offset=(\d+)", how)[1])
    lines = (result.output[:offset] + read_on(stored, result, offset)).split("\n")
    assert lines[1:-1] == [f"test_{n} 통과 PASSED" for n in range(1, 3001)]


def test_json_on_one_line_keeps_its_cursor_and_can_be_searched(registry, api, orders):
    api.answer = lambda _: ORDERS
    registry.add_api("shop", orders, api.url)
    result = registry.run("shop__list")
    assert '"next": "cursor-77"}' in result.output
    assert "주문 1234" not in result.output
    assert json.loads(read_on(registry, result)) == ORDERS

    found = look(registry, result, query="주문 1234").output
    assert '{"id": 1234, "name": "주문 1234"}' in found
    assert len(found) < 500
    offset, _, passage = found.removeprefix("[offset=").partition("] ")
    assert passage in look(registry, result, offset=int(offset)).output
    assert "cursor-77" in look(registry, result, query="CURSOR").output
    assert "is not in it" in look(registry, result, query="주문 .*").output
    assert "is not in it" in look(registry, result, query="주문", offset=10**30).output


def test_apis_answer_too_long_to_keep_still_ends_in_its_cursor(start, api, orders):
    registry = start(max_kept_output_bytes=KEPT)
    api.answer = lambda _: ORDERS | {"items": ORDERS["items"] * 40}
    registry.add_api("shop", orders, api.url)
    result = registry.run("shop__list")
    assert '"next": "cursor-77"}' in result.output
    assert "a part is missing" in look(registry, result, query="too long to keep").output


def test_search_with_many_matches_goes_on_where_it_stopped(start):
    registry = start(max_output_bytes=1024)
    result = shell(registry, "seq -f 'FAILED test_%g.' 100")
    seen, offset = set(), 0
    while offset is not None:
        found = look(registry, result, query="failed test_", offset=offset)
        assert not found.truncated
        seen |= set(re.findall(r"FAILED test_(\d+)\.", found.output))
        more = re.search(r"Repeat this search with offset=(\d+)", found.output)
        offset = int(more[1]) if more else None
    assert len(seen) == 100


def test_output_too_long_to_keep_still_has_its_start_and_its_true_end(start):
    registry = start(max_kept_output_bytes=KEPT, max_output_bytes=KEPT // 2)
    result = shell(registry, "seq 1500000")
    kept = read_on(registry, result)
    assert len(kept) <= KEPT
    assert kept.startswith("1\n2\n")
    assert kept.endswith("\n1499999\n1500000\n")
    assert kept.count("too long to keep") == 1
    assert "\n1500000\n" in result.output


@pytest.mark.parametrize("encoding", ["cp949", "utf-16", "utf-16-be", "utf-32"])
def test_long_file_shows_its_end_and_can_be_searched(start, tmp_path, encoding):
    registry = start(max_kept_output_bytes=KEPT, workspace_dir=tmp_path)
    text = "처음입니다\n" * 10_000 + "환불 실패\n" + "모두 정상입니다\n" * 300_000 + "마지막 줄"
    (tmp_path / "default").mkdir()
    (tmp_path / "default/log").write_text(text, encoding)
    registry.grant("ops", "file_read")
    result = registry.run("file_read", {"path": "log"})
    assert "정상입니다\n마지막 줄\n" in result.output
    assert "\ufffd" not in result.output
    assert "환불 실패" in look(registry, result, query="실패").output


def test_long_page_shows_its_end_and_is_read_in_parts(start, api):
    registry, text = start(web_private_hosts="127.0.0.1"), "word " * 10_000 + "The end."
    api.answer = lambda _: text
    first = registry.run("web_fetch", {"url": api.url})
    assert "The end." in first.output
    offset = int(re.search(r"offset=(\d+)", first.output)[1])
    second = registry.run("web_fetch", {"url": api.url, "offset": offset})
    assert text[offset : offset + 20_000] in second.output
    assert "The end." not in second.output


def test_kept_output_holds_no_secret(start, api, orders, monkeypatch, tmp_path):
    monkeypatch.setenv("HIVE_SECRET_SHOP", "비밀-token")
    registry = start()
    registry.add_api("shop", orders, api.url, credential={"secret": "shop"})
    spellings = r'"\ube44\ubc00-token", "\uBE44\uBC00-token"'
    padding = "x" * 40_000
    api.answer = lambda _: Answer(f'["{padding}", {spellings}, "{padding}"]', 400)
    result = registry.run("shop__list")
    assert '"[redacted]", "[redacted]"' in read_on(registry, result)
    assert not any(b"-token" in file.read_bytes() for file in tmp_path.glob("data/tools.db*"))


@pytest.mark.parametrize("how", ["purge", "retention"])
def test_kept_output_goes_with_a_purge_and_with_retention(tmp_path, how):
    def is_on_disk():
        files = tmp_path.glob("tools.db*")
        return any(b"\n15000\n" in file.read_bytes() for file in files)

    with tools_service(data_dir=tmp_path, shell="unsandboxed") as registry:
        result = shell(registry, "seq 30000", room_id="eng")
        assert "\n15000\n" not in result.output
        assert is_on_disk()
        if how == "purge":
            registry.PurgeExecutions(room_id="eng")
    with tools_service(data_dir=tmp_path, output_retention_days=1e-9 if how == "retention" else 0):
        eventually(lambda: not is_on_disk())


def test_model_searches_a_cut_output_in_the_same_turn(tmp_path, api, orders):
    def search(request):
        execution_id = re.search(r'id="(\w+)"', request.results[0])[1]
        return call("knowledge_search", id=execution_id, query="주문 1234")

    api.answer = lambda _: ORDERS
    with (
        ScriptedModel([call("shop__list"), search, "Found."]) as model,
        stack(data_dir=tmp_path, **model.settings) as hive,
        connected(hive.address) as registry,
    ):
        registry.add_api("shop", orders, api.url)
        registry.grant("*", "shop__*")
        assert hive.turn("list the orders").reply == "Found."
    assert '{"id": 1234, "name": "주문 1234"}' in model.requests[2].results[0]


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        (
            r'{"a":"\ud55c\uAE00",  "n":1.10, "big":12345678901234567890123, "e":1E400}',
            '{"a":"한글",  "n":1.10, "big":12345678901234567890123, "e":1E400}',
        ),
        ('{"a":"\\ud55c"}\n{"a":"\\ud83d\\udc1d"}', '{"a":"한"}\n{"a":"🐝"}'),
        (r'["\\ud55c", "\\\ud55c"]', r'["\\ud55c", "\\한"]'),
        (r'["\u0022\u000a\u003c\ud55c\u202e\ud800"]', r'["\u0022\u000a\u003c한\u202e\ud800"]'),
        (r'print("\ud55c")', r'print("\ud55c")'),
    ],
)
def test_only_the_escaped_letters_of_json_change(given, shown):
    assert readable_json(given) == shown


def test_korean_in_json_is_korean_from_an_api_a_page_and_the_shell(start, api, orders):
    registry = start(web_private_hosts="127.0.0.1")
    api.answer = lambda _: {"name": "김민수"}
    registry.add_api("shop", orders, api.url)
    results = [
        registry.run("shop__list"),
        registry.run("web_fetch", {"url": api.url}),
        shell(registry, f"printf %s '{json.dumps({'name': '김민수'})}'"),
    ]
    assert {result.output for result in results} == {'{"name": "김민수"}'}
