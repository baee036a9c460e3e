"""What a program can ask of a turn: output tools, a subject and a lower limit."""

import json

from hivecorp_testing.checks import refused
from hivecorp_testing.model import call

GRADE = {
    "name": "grade",
    "parameters": [{"name": "passed", "is_boolean": True}, {"name": "why"}],
}


def test_output_is_the_last_whole_call_of_the_turn_itself(hive, model):
    model.script = [
        call("grade", passed=False, why="첫 번째"),
        call("grade", passed=True, why="두 번째", extra=1),
        call("grade", passed=False),
        call("delegate", agent_id="pm", task="Grade it"),
        call("grade", passed=False, why="from the child"),
        "I have no such tool.",
        "Done.",
    ]
    turn = hive.turn("Grade this", output_tools=[GRADE])
    assert json.loads(turn.outputs["grade"]) == {"passed": True, "why": "두 번째"}
    assert "needs `why`, as a string" in model.requests[3].results[0]
    assert ["grade" in request.tool_names for request in model.requests[3:5]] == [True, False]
    assert not hive.executions()


def test_bad_output_tools_are_refused(hive):
    for tools, cause in [
        ([{"name": "delegate"}], '"delegate"'),
        ([{"name": "채점"}], '"채점"'),
        ([GRADE, GRADE], '"grade"'),
        ([{"name": "a", "parameters": [{"name": ""}]}], '""'),
        ([{"name": f"t{n}"} for n in range(9)], "limit is 8"),
        ([{"name": "a", "description": "x" * 20_000}], "limit is 16384"),
    ]:
        with refused("INVALID_ARGUMENT", cause):
            hive.chat("hi", output_tools=tools)


def test_subject_stands_in_for_the_text_in_the_room_and_in_the_search(hive, model):
    invoices = hive.remember("Invoices round half up")
    hive.remember("Lunch is at noon")
    turn = hive.turn("Lunch at noon, and a long diff", subject="Invoices")
    assert turn.knowledge_ids[0] == invoices.id
    assert model.requests[0].asked == "Lunch at noon, and a long diff"
    assert hive.said(kind="USER") == ["Invoices"]


def test_max_tokens_lowers_the_agents_limit_and_never_raises_it(hive, model):
    model.script = lambda _: call("knowledge_search", query="more")
    assert hive.turn("Search", max_tokens=1).stop_reason == "token_limit"
    hive.limit(max_tokens=1)
    assert hive.turn("Search", max_tokens=10**9).stop_reason == "token_limit"
    assert len(model.requests) == 2
