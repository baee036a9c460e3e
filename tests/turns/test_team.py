"""Delegation, and what bounds a turn."""

import pytest

from hive.agent.v1 import agent_pb2 as pb
from hivecorp_testing.checks import eventually, refused
from hivecorp_testing.model import Reply, call
from hivecorp_testing.tokens import SECRET, bearer


def by_agent(**scripts):
    """Each agent's answers by step; the last one is repeated."""

    def script(request):
        [steps] = [steps for name, steps in scripts.items() if f'"{name}"' in request.system]
        return steps[min(request.step, len(steps)) - 1]

    return script


def hand_to(agent_id, task="Write the file"):
    return call("delegate", agent_id=agent_id, task=task)


def children(hive, turn_id, **options):
    return hive.agent.ListTurns(pb.ListTurnsRequest(parent_turn_id=turn_id), **options).turns


def test_developer_works_with_its_own_tools_and_context_and_reports_back(stored, model):
    stored.remember("Indent with four spaces", "RULE", roles=["Developer"])
    model.script = by_agent(
        cto=[hand_to("developer"), "It is written."],
        developer=[call("file_write", path="a.py", content="pass"), "Wrote a.py."],
    )
    events = stored.chat("We need a.py")

    first, by_developer, _, last = model.requests
    assert "file_write" in set(by_developer.tool_names) - set(first.tool_names)
    assert "four spaces" in by_developer.system
    assert "four spaces" not in last.text
    assert by_developer.asked == "Write the file"
    assert "We need a.py" in by_developer.text
    assert last.results == ["Wrote a.py."]
    assert stored.executions()[0].role.casefold() == "developer"
    assert stored.said(kind="AGENT") == [stored.shown(events)] == ["It is written."]

    turn = events[-1].finished.turn
    [child] = children(stored, turn.id)
    passed_up = [event.delegated.event for event in events if event.HasField("delegated")]
    assert passed_up == stored.watch(child.id)
    assert (child.parent_turn_id, child.reply, child.steps) == (turn.id, "Wrote a.py.", 2)
    assert turn.steps == 4
    for kind in model.requests[0].usage:
        assert getattr(turn.usage, kind) == sum(request.usage[kind] for request in model.requests)


def test_childs_approval_reaches_the_person_who_asked(stored, model, api):
    api.install(stored)
    model.script = by_agent(
        cto=[hand_to("pm"), "Settled."],
        pm=[hand_to("developer"), "They did."],
        developer=[call("api__refund", item="a"), "Refunded."],
    )
    events = stored.chat("refund it")
    assert stored.kinds(events)[-2:] == ["approval_required", "paused"]
    assert stored.kinds(events).count("approval_required") == 1
    assert events[-2].approval_required.agent_id == "developer"
    assert children(stored, events[0].turn_id)[0].state == pb.Turn.AWAITING_APPROVAL

    after = stored.resume(events[-1])
    assert after[-1].finished.turn.reply == "Settled."
    assert {event.delegated.depth for event in after if event.HasField("delegated")} == {1, 2}
    assert api.calls == ["/refund/a"]


def test_agents_that_keep_handing_a_task_to_each_other_stop_at_a_limit(hive, model):
    model.script = by_agent(cto=[hand_to("pm")], pm=[hand_to("cto")])
    turn = hive.turn("who does it?")
    assert (turn.state, turn.stop_reason) == (pb.Turn.FAILED, "step_limit")
    assert "limit of 25 steps" in turn.error.message
    assert "cto is already working on this task" in turn.notices[0].message
    assert len(model.requests) == 25


def test_delegation_stops_at_its_depth(hive, model):
    hive.limit(max_depth=1)
    model.script = by_agent(cto=[hand_to("pm"), "Fine."], pm=[hand_to("developer"), "I did it."])
    turn = hive.turn("go")
    assert (turn.reply, turn.notices[0].reason) == ("Fine.", "DELEGATION_LIMIT")
    assert "not be handed on any further" in model.requests[2].results[0]


def test_failed_child_is_an_error_that_its_parent_can_work_with(hive, model):
    model.script = by_agent(cto=[hand_to("pm"), "I will do it."], pm=[Reply("", "refusal")])
    assert hive.turn("go").reply == "I will do it."
    assert "declined" in model.requests[-1].results[0]


def test_cancelling_reaches_a_delegated_turn(stored, model, gate):
    model.script = by_agent(cto=[hand_to("pm")], pm=[Reply("Thinking", hold=gate)])
    stream = stored.start("go")
    child = next(e for e in stream if e.delegated.event.HasField("text_delta")).delegated.event

    assert stored.cancel(child.turn_id).state == pb.Turn.CANCELLED
    assert list(stream)[-1].finished.turn.state == pb.Turn.CANCELLED
    eventually(lambda: model.requests[1].abandoned)


def test_delegation_and_its_events_need_the_other_agents_role(start, model):
    hive = start(auth_secret=SECRET)
    only_cto = bearer(roles=["cto"])
    model.script = by_agent(cto=[hand_to("developer"), "Done."], developer=["For developers."])

    turn = hive.turn("go", metadata=only_cto)
    assert "delegate" not in model.requests[0].tool_names
    assert "may not act as" in model.requests[1].results[0]
    assert not children(hive, turn.id, metadata=bearer())

    turn = hive.turn("go", metadata=bearer())
    seen = [e for e in hive.watch(turn.id, metadata=only_cto) if e.HasField("delegated")]
    assert seen
    assert not any(event.delegated.HasField("event") for event in seen)
    assert not children(hive, turn.id, metadata=only_cto)


def test_only_a_person_who_may_approve_resumes_a_turn(start, model):
    hive = start(auth_secret=SECRET)
    model.script = [call("store_knowledge", content="Use tabs", type="RULE"), "Stored."]
    paused = hive.chat("remember this", metadata=bearer())[-1]
    with refused("PERMISSION_DENIED", "approve"):
        hive.resume(paused, metadata=bearer())
    after = hive.resume(paused, metadata=bearer(sub="reviewer", approve=True, admin=True))
    assert after[-1].finished.turn.reply == "Stored."


@pytest.mark.parametrize(
    ("limits", "reason"), [({"max_steps": 3}, "step_limit"), ({"max_tokens": 2000}, "token_limit")]
)
def test_limit_ends_a_turn_that_never_answers(hive, model, limits, reason):
    hive.limit(**limits)
    model.script = lambda _: call("knowledge_search", query="more")
    turn = hive.turn("go")
    assert (turn.state, turn.stop_reason) == (pb.Turn.FAILED, reason)
    assert f"limits.{next(iter(limits))}" in turn.error.message
    assert len(hive.executions()) == len(model.requests) - 1 <= 2


def test_time_limit_stops_the_model_also_in_a_delegated_turn(hive, model, gate):
    hive.limit(max_seconds=8)
    model.script = by_agent(cto=[hand_to("pm")], pm=[Reply("Thinking", hold=gate)])
    turn = hive.turn("go")
    assert turn.stop_reason == children(hive, turn.id)[0].stop_reason == "time_limit"
    eventually(lambda: model.requests[1].abandoned)


def test_daily_budget_is_each_companys_own(storage, start, model):
    hive = start(auth_secret=SECRET, daily_token_budget=100, **storage)
    assert hive.turn("hi", metadata=bearer()).state == pb.Turn.COMPLETED
    turn = hive.turn("hi", room_id="other", metadata=bearer())
    assert (turn.stop_reason, len(model.requests)) == ("daily_budget", 1)
    assert "HIVE_DAILY_TOKEN_BUDGET" in turn.error.message
    assert hive.turn("hi", metadata=bearer(company="other")).state == pb.Turn.COMPLETED
