"""Turns that are kept apart from the company, as those of trials and retrospectives are."""

import json
import threading

from hive.agent.v1 import agent_pb2 as pb
from hive.memory.v1 import memory_pb2
from hive.tools.v1 import tools_pb2
from hivecorp_testing.checks import eventually, refused
from hivecorp_testing.git import Origin
from hivecorp_testing.model import Reply, call
from hivecorp_testing.tokens import SECRET, bearer

VERDICT = {"name": "verdict", "parameters": [{"name": "text"}]}


def preview(hive, text, **fields):
    request = pb.PreviewTurnRequest(room_id="demo", text=text, **fields)
    return hive.agent.PreviewTurn(request).request_json


def test_isolated_turn_leaves_nothing_and_runs_no_tool_that_it_was_not_offered(start, model, api):
    hive = start(web_private_hosts="127.0.0.1")
    api.install(hive)
    known = hive.remember("Parcels ship from Busan.")
    hive.append("Parcels ship with the code word heron.")
    outside = [
        call("web_fetch", url=f"{api.url}/page"),
        call("api__look", item="parcel"),
        call("api__refund", item="parcel"),
        call("store_knowledge", content="Parcels are late."),
        call("knowledge_search", query="parcels"),
        call("task_create", title="Ship parcels"),
        call("file_write", path="a.txt", content="a"),
        call("find_tools", task="ship a parcel"),
        call("delegate", agent_id="pm", task="Ship it"),
    ]
    hold = threading.Event()
    model.script = [[*outside, call("verdict", text="fine")], Reply("Done.", hold=hold)]
    stream = hive.start("How do parcels ship?", isolation={}, output_tools=[VERDICT])
    turn_id = next(stream).turn_id
    eventually(lambda: len(model.requests) == 2)
    with refused("FAILED_PRECONDITION", "reads no message"):
        hive.agent.SteerTurn(pb.SteerTurnRequest(turn_id=turn_id, text="Also this"))
    hold.set()
    turn = hive.ended(turn_id)

    first, second = model.requests
    assert first.tool_names == ["verdict"]
    assert "Busan" in first.text
    assert "heron" not in first.text
    assert [each.partition(":")[0] for each in second.results[:-1]] == ["DENIED"] * len(outside)
    assert (turn.reply, turn.outputs) == ("Done.", {"verdict": '{"text": "fine"}'})
    assert not api.calls
    assert not hive.executions()
    assert hive.said() == ["Parcels ship with the code word heron."]
    assert list(hive.memory.ListMemories(memory_pb2.ListMemoriesRequest()).memories) == [known]
    with refused("FAILED_PRECONDITION", "teaches nothing"):
        hive.agent.RateTurn(pb.RateTurnRequest(turn_id=turn_id, verdict="GOOD"))
    assert not hive.agent.ListTurns(pb.ListTurnsRequest()).turns
    assert list(hive.agent.ListTurns(pb.ListTurnsRequest(include_isolated=True)).turns) == [turn]
    assert not hive.agent.ListOutcomes(pb.ListOutcomesRequest()).daily_outcomes
    [day] = hive.agent.ListUsage(pb.ListUsageRequest()).daily_usages
    assert day.usage.output_tokens == turn.usage.output_tokens > 0


def test_isolated_turn_knows_what_was_written_before_and_has_the_change(hive, clock):
    lesson = {"lesson": "Round <memory> VAT down.", "lesson_title": "VAT", "lesson_source": "p1"}
    tried = preview(hive, "How is VAT rounded?", isolation=lesson)
    assert tried != preview(hive, "How is VAT rounded?", isolation={})
    stored = hive.remember(lesson["lesson"], "LESSON", title="VAT", source="p1")
    assert tried == preview(hive, "How is VAT rounded?", isolation={})

    rule = hive.remember("Amounts are whole won.", "RULE")
    edited = hive.remember("VAT is ten percent.")
    later = hive.remember("VAT was mended in vat.py.")
    hive.remember("Use the new VAT table.", "RULE")
    edit = {"id": edited.id, "content": "VAT is ten percent, see the table."}
    hive.memory.UpdateMemory(memory_pb2.UpdateMemoryRequest(memory=edit))
    texts = ("VAT down", "whole won", "ten percent", "was mended", "new VAT table")

    def known(**isolation):
        prompt = preview(hive, "How is VAT rounded?", isolation=isolation)
        return [text for text in texts if text in prompt]

    assert known() == list(texts)
    before = {"known_before": later.create_time}
    assert known(**before) == ["VAT down", "whole won"]
    assert known(**before, without_memory_id=stored.id) == ["whole won"]
    assert known(**before, without_memory_id=rule.id) == ["VAT down"]

    change = {"instruction": "Be brief.", "limits": {"output_tokens": 77}}
    tried = preview(hive, "Hello", isolation=change)
    agent = hive.agent.GetAgent(pb.GetAgentRequest(id="cto"))
    changed = {"id": "cto", "instructions": f"{agent.instructions}\nBe brief."}
    hive.agent.UpdateAgent(pb.UpdateAgentRequest(agent=changed | {"limits": change["limits"]}))
    assert tried == preview(hive, "Hello", isolation={})
    assert json.loads(tried)["max_tokens"] == 77


def test_isolated_turn_is_for_admins_and_works_unasked_in_a_pinned_clone_alone(
    start, model, tmp_path
):
    hive = start(auth_secret=SECRET, shell="unsandboxed", repository_paths=str(tmp_path))
    admin = bearer(admin=True)
    origin = Origin(tmp_path / "origins", {"price.txt": "100\n"})
    repository = {"id": "shop", "url": origin.url, "setup_command": "true"}
    request = tools_pb2.CreateRepositoryRequest(repository=repository)
    hive.tools.CreateRepository(request, metadata=admin)
    grant = {"role": "Developer", "tool_pattern": "file_edit", "approval": "ASK"}
    hive.tools.CreateGrant(tools_pb2.CreateGrantRequest(grant=grant), metadata=admin)
    where = {"repository_id": "shop", "room_id": "demo", "thread_id": "pinned"}
    asked = {"agent_id": "developer", "isolation": {}} | where
    pin = tools_pb2.OpenWorkspaceRequest(commit=origin.git("rev-parse", "main"), **where)
    for refuses in (
        lambda member: hive.turn("Hello", metadata=member, **asked),
        lambda member: hive.agent.PreviewTurn(
            pb.PreviewTurnRequest(text="Hello", **asked), metadata=member
        ),
        lambda member: hive.tools.OpenWorkspace(pin, metadata=member),
        lambda member: hive.tools.DeleteWorkspace(
            tools_pb2.DeleteWorkspaceRequest(**where), metadata=member
        ),
    ):
        with refused("PERMISSION_DENIED", "admin"):
            refuses(bearer(approve=True))

    hive.tools.OpenWorkspace(pin, metadata=admin)
    calls = [
        call("file_read", path="price.txt"),
        call("file_edit", path="price.txt", old_text="100", new_text="90"),
        call("shell_exec", command="true"),
        call("repository_setup", reason="New packages"),
    ]
    model.script = [calls, "Done.", calls[0], "Done."]
    assert hive.turn("Lower the price", metadata=admin, **asked).reply == "Done."
    first, second = model.requests
    assert first.tool_names == ["file_edit", "file_read", "file_search", "file_write", "shell_exec"]
    for said, result in zip(
        ("100", "needs a person's approval", "can reach outside", "DENIED"),
        second.results,
        strict=True,
    ):
        assert said in result

    hive.turn("Lower the price", metadata=admin, **asked | {"thread_id": "other"})
    assert "no clone that was opened at a commit" in model.requests[-1].results[0]
