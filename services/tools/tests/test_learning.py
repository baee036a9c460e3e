import json

import pytest

from hivecorp_testing.checks import refused
from hivecorp_testing.embeddings import EmbeddingServer
from hivecorp_testing.tokens import SECRET, bearer
from hivecorp_tools.store import uses

TOOLS = [
    {"name": "ledger", "description": "Posts entries"},
    {"name": "courier", "description": "Books a pickup"},
    {"name": "calendar", "description": "Shows the month"},
]
TASK, LIKE_IT = "wrap up the tangerine quarter for Bo", "please wrap up the tangerine quarter"


def found(registry, task=LIKE_IT, role="ops"):
    return [name for name in registry.find(task, role) if "__" in name]


def record(registry, task=TASK, tool="x__ledger", **fields):
    registry.RecordToolUse(**{"task": task, "tool_names": [tool], "role": "ops"} | fields)


@pytest.fixture
def office(stored):
    stored.add("x", inline={"tools": TOOLS})
    return stored


def test_task_like_an_earlier_one_finds_its_tool_and_shows_none_of_its_text(office):
    assert office.RetrieveForTask(task=LIKE_IT, role="ops").poor_match
    record(office, room_id="finance")
    response = office.RetrieveForTask(task=LIKE_IT, role="ops", describe_sources=True)
    best = response.results[0]
    assert (best.tool.name, best.reason) == ("x__ledger", "served a task like this before")
    assert not response.poor_match
    assert "tangerine" not in str(response)
    assert found(office, "book a pickup") == ["x__courier"]

    office.grant("clerk", "x__courier")
    assert found(office, role="clerk") == []


def test_use_is_taken_back_by_its_turn_and_removed_with_its_room(office, tmp_path):
    use = {"room_id": "finance", "turn_id": "t1", "request_id": "r1"}
    record(office, **use)
    office.ForgetToolUse(room_id="other", turn_id="t1")
    assert found(office) == ["x__ledger"]
    office.ForgetToolUse(room_id="finance", turn_id="t1")
    record(office, **use)
    assert found(office) == []

    record(office, room_id="finance")
    record(office, "fetch the blue crate", "x__courier", room_id="yard")
    office.PurgeExecutions(room_id="finance")
    assert (found(office), found(office, "fetch the blue crate")) == ([], ["x__courier"])
    assert not any(b"tangerine" in path.read_bytes() for path in tmp_path.rglob("tools.db*"))


@pytest.mark.parametrize("tombstone_seconds", [3600, -3600], ids=["kept", "compacted"])
def test_oldest_uses_give_way_and_a_busy_tool_pushes_out_only_its_own(
    office, monkeypatch, tombstone_seconds
):
    monkeypatch.setattr(uses, "_TOMBSTONE_SECONDS", tombstone_seconds)
    monkeypatch.setattr(uses, "MAX_USES_OF_SAME_TOOLS", 2)
    monkeypatch.setattr(uses, "MAX_USES", 3)

    def remembered():
        return [word for word in ("alpha", "bravo", "delta", "echo", "golf") if found(office, word)]

    record(office, "alpha", "x__courier")
    for word in ("bravo", "delta", "delta", "echo"):
        record(office, word)
    assert remembered() == ["alpha", "delta", "echo"]
    record(office, "golf", "x__calendar")
    assert remembered() == ["delta", "echo", "golf"]


@pytest.mark.parametrize("task", ["yes, go ahead", "네 진행해", "thanks!"])
def test_mere_assent_teaches_nothing(registry, task):
    registry.add("x", inline={"tools": TOOLS})
    record(registry, task)
    assert found(registry, task) == []


def test_earlier_task_is_matched_by_meaning(start):
    with EmbeddingServer(synonyms={"automobile": "car"}) as server:
        registry = start(embedder=server.url)
        registry.add("x", inline={"tools": TOOLS})
        record(registry, "car", "x__courier")
        registry.wait_for_vectors()
        assert found(registry, "automobile")[0] == "x__courier"


def test_use_needs_a_task_and_tools_that_the_role_has(start):
    registry = start(auth_secret=SECRET).calling_as(bearer(admin=True))
    registry.add("x", inline={"tools": TOOLS})
    with refused("INVALID_ARGUMENT", "task"):
        record(registry, " ")
    with refused("INVALID_ARGUMENT", "tool_names"):
        record(registry, tool_names=[])
    with refused("NOT_FOUND", "x__gone"):
        record(registry, tool="x__gone")
    with refused("PERMISSION_DENIED", "x__ledger"):
        record(registry.calling_as(bearer(roles=["clerk"])), role="")
    assert found(registry) == []

    record(registry)
    other = registry.calling_as(bearer(admin=True, company="other"))
    other.add("x", inline={"tools": TOOLS})
    assert (found(registry), found(other)) == (["x__ledger"], [])


@pytest.fixture
def passing(stored, api, openapi):
    """`passing(task, value)` is a turn that calls `lookup`, and then `pay` with that value."""
    api.answer = lambda request: {"rows": [{"ref": "INV-2041-X", "total": 7, "state": "open"}]}
    schema = {"type": "object", "properties": {"ref": {}}}
    body = {"content": {"application/json": {"schema": schema}}}
    stored.add_api("a", openapi({"GET /l": {"operationId": "lookup"}}), api.url)
    pay = {"operationId": "pay", "summary": "Pays a supplier", "requestBody": body}
    stored.add_api("b", openapi({"POST /p": pay}), api.url)

    def turn(task, value):
        where = {"room_id": "finance", "turn_id": "t1"}
        stored.run("a__lookup", **where)
        assert json.loads(stored.run("b__pay", {"ref": value}, **where).output)
        stored.RecordToolUse(task=task, tool_names=["a__lookup", "b__pay"], role="ops", **where)

    return turn


def needs_of_pay(registry, role="ops"):
    best = registry.RetrieveForTask(task="pay a supplier", role=role).results[0]
    assert best.tool.name == "b__pay"
    return list(best.needs)


def test_value_that_one_call_passed_to_the_next_relates_their_tools(stored, passing):
    assert needs_of_pay(stored) == []
    passing("settle up", "INV-2041-X")
    assert needs_of_pay(stored) == ["a__lookup"]
    helper = stored.RetrieveForTask(task="pay a supplier", role="ops").results[1]
    assert (helper.tool.name, helper.reason) == ("a__lookup", "gives the ref that b__pay needs")
    stored.grant("clerk", "b__pay")
    assert needs_of_pay(stored, "clerk") == []

    stored.ForgetToolUse(room_id="finance", turn_id="t1")
    assert needs_of_pay(stored) == []


def test_value_that_the_person_gave_or_that_is_common_relates_nothing(stored, passing):
    passing("settle INV-2041-X를", "INV-2041-X")
    passing("settle INV-2041-X", "open")
    passing("settle INV-2041-X", 7)
    passing("settle INV-2041-X", "INV-2041")
    assert needs_of_pay(stored) == []
