"""A turn of many steps keeps a prompt of one size."""

import itertools
import re

from hive.agent.v1 import agent_pb2 as pb
from hivecorp_testing.model import call, think


def test_prompt_stops_growing_stays_cached_and_keeps_what_people_said(start, model, api):
    hive = start(turn_exchange_bytes=20_000)
    api.install(hive)
    hive.limit(max_steps=100)
    api.answer = lambda request: f"{request.target} has {'x' * 1000}"
    steps = itertools.count(1)

    def script(request):
        step = next(steps)
        if step == 3:
            [turn] = hive.agent.ListTurns(pb.ListTurnsRequest()).turns
            hive.agent.SteerTurn(pb.SteerTurnRequest(turn_id=turn.id, text="Never ship."))
        if step == 71:
            old_note = next(
                b["content"] for b in request.blocks("tool_result") if "left out" in b["content"]
            )
            return call("knowledge_search", id=re.search(r'id "(exec_\w+)"', old_note)[1])
        return "Done." if step == 72 else [think("Next."), call("api__look", item=str(step))]

    model.script = script
    turn = hive.turn("count the stock")
    assert (turn.reply, turn.steps, model.stale_thinking) == ("Done.", 72, 0)
    sizes = [len(request.raw) for request in model.requests]
    assert max(sizes[60:70]) < 1.25 * max(sizes[30:40])
    usage = turn.usage
    assert usage.cache_read_input_tokens > 4 * (
        usage.input_tokens + usage.cache_creation_input_tokens
    )

    last = model.requests[-1]
    assert "count the stock" in last.text and "Never ship." in last.text
    assert last.text.count("Earlier steps of this turn are left out") == 1
    assert f"/look/70 has {'x' * 1000}" in last.text
    assert last.results[0].endswith("x" * 1000)


def test_huge_results_give_way_at_once_but_never_before_they_are_read(start, model, api):
    hive = start(turn_exchange_bytes=10_000)
    api.install(hive)
    items = [letter * 15_000 for letter in "abc"]
    model.script = [*(call("api__look", item=item) for item in items), "Done."]
    assert hive.turn("count the stock").reply == "Done."
    assert [request.results for request in model.requests[1:]] == [
        [f"done /look/{item}"] for item in items
    ]
    assert len(model.requests[-1].raw) < len(model.requests[1].raw) + 5000
