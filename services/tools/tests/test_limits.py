"""Work ends with its call, and one company's slow calls leave room for another's.

No test measures time. The inputs would take many minutes or more if the work went on.
"""

import json
import random
import socket
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

from hivecorp_testing.checks import eventually, refused
from hivecorp_testing.registry import Answer, state
from hivecorp_testing.tokens import SECRET, bearer
from hivecorp_tools.http import pages

HTML = (("content-type", "text/html"),)
ENDLESS_PAGE = "<span>" * 300_000 + "</em>" * 400_000
NODE = {"$ref": "#/components/schemas/Node"}


def threads_in(function):
    stacks = map(traceback.extract_stack, sys._current_frames().values())
    return sum(any(frame.name == function for frame in stack) for stack in stacks)


def fetch(registry, url):
    return registry.run("web_fetch", {"url": url})


@pytest.fixture
def clients():
    pool = ThreadPoolExecutor(128)
    yield pool
    pool.shutdown(wait=False)


@pytest.fixture
def release():
    event = threading.Event()
    yield event
    event.set()


@pytest.fixture
def companies(start):
    registry = start(
        auth_secret=SECRET, rate_limit=0, web_private_hosts="127.0.0.1", tool_seconds=3600
    )
    return [registry.calling_as(bearer(company=name)) for name in ("acme", "globex", "initech")]


@pytest.fixture
def add_tool(openapi, api):
    """Adds `x__send`, whose argument `value` has the schema."""

    def add(registry, schema, **named):
        body = {"content": {"application/json": {"schema": {"properties": {"value": schema}}}}}
        operations = {"POST /a": {"operationId": "send", "requestBody": body}}
        registry.add_api("x", openapi(operations, components={"schemas": named}), api.url)

    return add


def test_company_with_128_slow_reads_leaves_slots_for_others(
    companies, api, other_api, clients, release
):
    busy, also_busy, quiet = companies
    api.answer = lambda _: release.wait(120) and "done"
    calls = []
    for company, count, running in [(busy, 128, 120), (also_busy, 8, 124)]:
        for _ in range(count // 4):  # the web server's backlog is short
            calls.extend(clients.submit(fetch, company, api.url) for _ in range(4))
            eventually(lambda: len(api.requests) + sum(c.done() for c in calls) == len(calls))
        assert len(api.requests) == running
        assert state(fetch(quiet, other_api.url)) == "SUCCEEDED"
    with refused("RESOURCE_EXHAUSTED", "your company"):
        fetch(busy, other_api.url)
    release.set()
    assert sum(not call.exception() for call in calls) == 124
    assert state(fetch(busy, other_api.url)) == "SUCCEEDED"


def test_companys_hard_pages_and_slow_names_hold_up_no_other_company(
    companies, api, other_api, clients, release, monkeypatch
):
    busy, quiet, _ = companies
    look_up, waiting = socket.getaddrinfo, []

    def look_up_slowly(host, *args, **kwargs):
        if host != "slow.invalid":
            return look_up(host, *args, **kwargs)
        waiting.append(host)
        release.wait(120)
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", look_up_slowly)
    monkeypatch.setattr(pages._PageText, "close", lambda _: release.wait(120) and "done")
    api.answer = lambda _: Answer("<p>hard", headers=HTML)
    # Python's own pool has at most 32 threads.
    calls = [clients.submit(fetch, busy, "http://slow.invalid") for _ in range(33)]
    eventually(lambda: len(waiting) == 33)
    calls += [clients.submit(fetch, busy, api.url) for _ in range(33)]
    eventually(lambda: threads_in("html_to_text") >= 4)
    assert state(fetch(quiet, other_api.url)) == "SUCCEEDED"
    assert threads_in("html_to_text") == 4
    release.set()
    assert [state(call.result()) for call in calls] == ["FAILED"] * 33 + ["SUCCEEDED"] * 33


def test_eight_fetches_of_a_page_of_stray_brackets_are_read(start, api, clients):
    browser = start(web_private_hosts="127.0.0.1")
    api.answer = lambda _: Answer("if a <b then c " * 8000, headers=HTML)
    assert {each.output for each in clients.map(fetch, [browser] * 8, [api.url] * 8)} == {"if a"}
    assert not threads_in("html_to_text")


def test_reading_a_page_ends_at_the_calls_time_limit(start, api, clients, monkeypatch):
    monkeypatch.setattr(pages, "_MAX_CPU_SECONDS", 3600)
    browser = start(web_private_hosts="127.0.0.1", tool_seconds=1)
    api.answer = lambda _: Answer(ENDLESS_PAGE, headers=HTML)
    for result in clients.map(fetch, [browser] * 8, [api.url] * 8):
        assert "timed out" in result.output
    eventually(lambda: not threads_in("html_to_text"))


def test_search_results_markup_and_a_content_type_are_cut_before_they_are_parsed(
    start, api, monkeypatch
):
    monkeypatch.setattr(pages, "_MAX_CPU_SECONDS", 3600)
    browser = start(web_private_hosts="127.0.0.1", searxng_url=api.url)
    api.answer = lambda _: {"results": [{"title": "A", "content": f"start{ENDLESS_PAGE}end"}]}
    assert browser.run("web_search", {"query": "a"}).output == "A\n\nstart"
    content_type = "text/plain" + "; a=b" * 10_000 + "; charset=utf-16"
    api.answer = lambda _: Answer("read as UTF-8", headers=(("content-type", content_type),))
    assert fetch(browser, api.url).output == "read as UTF-8"


def test_skipping_through_a_file_ends_at_the_calls_time_limit(start, tmp_path):
    registry = start(tool_seconds=1)
    registry.run("file_write", {"path": "a.txt", "content": "a" * 5000}, "Developer")
    (path,) = tmp_path.rglob("a.txt")
    with path.open("r+") as file:
        file.truncate(2**40)  # sparse
    result = registry.run("file_read", {"path": "a.txt", "offset": 2**40}, "Developer")
    path.unlink()
    assert "timed out" in result.output
    eventually(lambda: not threads_in("_read_text"))


@pytest.mark.parametrize("depth", [6, 60])
def test_recursive_choice_of_ten_kinds_is_checked_to_any_depth(registry, add_tool, depth):
    def kind(name):
        properties = {"child": NODE, "size": {"type": "integer"}, "kind": {"const": name}}
        return {"type": "object", "properties": properties, "required": ["kind"]}

    def nested(value):
        for _ in range(depth):
            value = {"kind": "k9", "child": value}
        return {"value": value}

    add_tool(registry, NODE, Node={"oneOf": [kind(f"k{n}") for n in range(10)]})
    assert state(registry.run("x__send", nested({"kind": "k9", "size": 1}))) == "SUCCEEDED"
    with refused("INVALID_ARGUMENT", "value"):
        registry.run("x__send", nested({"kind": "k9", "size": "big"}))


def test_fault_behind_a_reference_is_named_at_each_place_where_it_occurs(registry, add_tool):
    node = {"properties": {"left": NODE, "right": NODE, "size": {"type": "integer"}}}
    add_tool(registry, NODE, Node=node | {"type": "object"})
    with refused("INVALID_ARGUMENT", "value.left.left.size: 'big' is not of type") as caught:
        registry.run(
            "x__send", {"value": {"left": {"left": {"size": "big"}, "right": 1}, "right": 1}}
        )
    assert "value.left.right: 1 is not" in caught.value.details()
    assert "value.right: 1 is not" in caught.value.details()


def test_checking_arguments_ends_at_the_time_limit_and_the_tool_does_not_run(start, add_tool, api):
    registry = start(tool_seconds=0.5)
    add_tool(registry, {"items": {"anyOf": [{"const": n} for n in range(1000)]}})
    with refused("INVALID_ARGUMENT", "too long to check"):
        registry.run("x__send", {"value": [999] * 200_000})
    eventually(lambda: not threads_in("read_arguments"))
    assert not api.requests


def test_pattern_is_checked_on_a_long_text_and_can_not_hang(registry, add_tool):
    patterns = {"plain": "^[ab]+$", "wide": "a[ab]{50000}c"}
    add_tool(registry, {"properties": {name: {"pattern": each} for name, each in patterns.items()}})
    text = "".join(random.Random(0).choices("ab", k=1_000_000))
    assert state(registry.run("x__send", {"value": {"plain": text}})) == "SUCCEEDED"
    with refused("INVALID_ARGUMENT", "does not match"):
        registry.run("x__send", {"value": {"plain": text + "c"}})
    with refused("INVALID_ARGUMENT", "too long to check"):
        registry.run("x__send", {"value": {"wide": text + "!c"}})


def test_importing_a_small_but_costly_document_ends_at_the_time_limit(start, openapi):
    wide = {"properties": {f"p{n}": {"pattern": "a"} for n in range(1000)}}
    operation = {"requestBody": {"content": {"application/json": {"schema": NODE}}}}
    document = openapi(
        {},
        components={"schemas": {"Node": wide}},
        item=dict.fromkeys(["put", "post", "patch", "delete"], operation),
        paths={f"/{n}": {"$ref": "#/item"} for n in range(1100)},
    )
    assert len(json.dumps(document)) < 64 * 1024
    with refused("INVALID_ARGUMENT", "HIVE_IMPORT_SECONDS"):
        start(import_seconds=0.5).add_api("x", document)
    eventually(lambda: not threads_in("import_openapi"))
