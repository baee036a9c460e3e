"""The patterns that are found by counting, and what every search promises."""

import asyncio
import json
from types import SimpleNamespace

import pytest

from hive.tools.v1.tools_pb2 import Execution, Grant
from hive.work.v1.growth_pb2 import Proposal
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import Unavailable
from hivecorp_testing.checks import eventually, refused
from hivecorp_testing.model import call
from hivecorp_testing.tokens import SECRET, bearer
from hivecorp_work.growth.detectors import approvals, limits
from hivecorp_work.growth.search import Searches

DAY = 86_400
WRITE = {"name": "file_write", "arguments_json": json.dumps({"path": "a.txt", "content": "a"})}


def find(hive, metadata=None):
    return list(hive.call("FindProposals", metadata).proposals)


def titles(proposals):
    return sorted(each.title for each in proposals)


def grant(hive, pattern, role="Support", **fields):
    return hive.call("CreateGrant", grant={"role": role, "tool_pattern": pattern} | fields)


def decide(hive, times, decision="APPROVE", tool=WRITE, room_id="eng"):
    for _ in range(times):
        waiting = hive.call("ExecuteTool", role="Support", room_id=room_id, **tool)
        hive.call("ResolveExecution", id=waiting.id, decision=decision)


def write_state(hive):
    return Execution.State.Name(hive.call("ExecuteTool", role="Support", **WRITE).state)


def test_a_tool_that_is_always_approved_may_run_unasked_until_that_is_undone(stored):
    grant(stored, "file_*")
    grants = stored.call("ListGrants")
    decide(stored, 9)
    assert not find(stored)
    decide(stored, 1)
    [proposal] = find(stored)
    assert proposal.title == "Let Support run file_write unasked"
    assert [each.author for each in proposal.evidence] == ["local"] * 10
    assert stored.call("GetExecution", id=proposal.evidence[0].id).tool_name == "file_write"
    assert not find(stored)

    stored.call("ApplyProposal", id=proposal.id)
    assert write_state(stored) == "SUCCEEDED"
    tools = stored.call("ListTools", role="Support", query="file_").tools
    assert [each.name for each in tools if each.approval == Grant.ASK] == ["file_edit"]
    stored.call("RevertProposal", id=proposal.id)
    assert write_state(stored) == "AWAITING_APPROVAL"
    assert stored.call("ListGrants") == grants
    assert not find(stored)


def test_a_waiver_grants_nothing_and_yields_to_a_later_grant_or_a_higher_risk(hive):
    wide = grant(hive, "file_*")
    grant(hive, "file_write", approval="WAIVE", max_risk="WRITE")
    assert write_state(hive) == "SUCCEEDED"
    later = grant(hive, "file_write", approval="ASK")
    assert write_state(hive) == "AWAITING_APPROVAL"
    hive.call("DeleteGrant", id=later.id)
    hive.call("UpdateTool", tool={"name": "file_write", "risk": "DANGEROUS"})
    assert write_state(hive) == "AWAITING_APPROVAL"
    hive.call("UpdateTool", tool={"name": "file_write", "risk": "WRITE"})
    hive.call("DeleteGrant", id=wide.id)
    with refused("PERMISSION_DENIED"):
        write_state(hive)


def test_no_waiver_is_proposed_for_a_dangerous_tool_or_one_that_always_asks(hive):
    for name, arguments in [
        ("shell_exec", {"command": "true"}),
        ("schedule_create", {"cron": "0 0 29 2 *", "text": "Report"}),
    ]:
        grant(hive, name)
        decide(hive, 10, tool={"name": name, "arguments_json": json.dumps(arguments)})
    assert not find(hive)


def test_a_denial_makes_a_waiver_stale_and_the_next_search_withdraws_it(hive):
    grant(hive, "file_*")
    decide(hive, 10)
    [proposal] = find(hive)
    decide(hive, 1, "DENY")
    with refused("ABORTED", "a person has denied"):
        hive.call("ApplyProposal", id=proposal.id)
    assert not find(hive)
    assert not hive.call("ListProposals").proposals


def test_a_waiver_never_overrules_a_grant_that_came_after_it_was_proposed(hive):
    grant(hive, "file_*")
    decide(hive, 10)
    [proposal] = find(hive)
    grant(hive, "file_write", role="*", approval="ASK")
    with refused("ABORTED", "a grant by which it asks"):
        hive.call("ApplyProposal", id=proposal.id)
    [fresh] = find(hive)
    assert list(hive.call("ListProposals").proposals) == [fresh]
    hive.call("ApplyProposal", id=fresh.id)
    assert write_state(hive) == "SUCCEEDED"


def test_a_removed_waiver_is_not_restored_over_a_later_grant(start, travel):
    hive = start(growth_search_hours=0)
    grant(hive, "file_*", approval="ALLOW")
    grant(hive, "file_edit", approval="WAIVE")
    travel(31 * DAY)
    for _ in range(10):
        write_state(hive)
    [proposal] = find(hive)
    hive.call("ApplyProposal", id=proposal.id)
    later = grant(hive, "file_edit", approval="ASK")
    with refused("ABORTED", later.id):
        hive.call("RevertProposal", id=proposal.id)
    hive.call("DeleteGrant", id=later.id)
    assert hive.call("RevertProposal", id=proposal.id).state == Proposal.REVERTED


def test_a_rejected_finding_comes_back_only_on_as_much_new_evidence(hive):
    grant(hive, "file_*")
    decide(hive, 10)
    [proposal] = find(hive)
    decide(hive, 10)
    hive.call("RejectProposal", id=proposal.id)
    decide(hive, 9)
    assert not find(hive)
    decide(hive, 1)
    assert titles(find(hive)) == [proposal.title]


def test_a_grant_that_an_active_role_has_left_unused_for_a_month_may_go(start, travel):
    hive = start(growth_search_hours=0)
    grant(hive, "file_write", approval="ALLOW")
    grant(hive, "task_list")
    grant(hive, "file_search")
    grant(hive, "file_edit", role="Idle")
    # Without the second of these, the first would run unasked.
    grant(hive, "shop__*", approval="ALLOW")
    grant(hive, "shop__refund", approval="ASK")

    def work():
        for _ in range(10):
            write_state(hive)

    work()
    assert not find(hive)
    travel(31 * DAY)
    assert not find(hive)
    grant(hive, "file_read")
    work()
    found = {each.change.remove_grant.tool_pattern: each for each in find(hive)}
    assert set(found) == {"task_list", "file_search", "shop__*"}

    search = {"name": "file_search", "role": "Support", "arguments_json": '{"pattern": "a"}'}
    hive.call("ApplyProposal", id=found["file_search"].id)
    with refused("PERMISSION_DENIED"):
        hive.call("ExecuteTool", **search)
    hive.call("RevertProposal", id=found["file_search"].id)
    hive.call("ExecuteTool", **search)

    hive.call("ExecuteTool", name="task_list", role="Support", room_id="eng")
    with refused("ABORTED", "Support has called task_list"):
        hive.call("ApplyProposal", id=found["task_list"].id)
    hive.call("RejectProposal", id=found["shop__*"].id)
    assert not find(hive)
    travel(31 * DAY)
    work()
    assert titles(find(hive)) == ["Take file_read from Support", "Take task_list from Support"]


@pytest.fixture
def stop_at_limit(model):
    """Runs turns in which the PM stops at a limit of two steps."""

    def answer(request):
        return call("knowledge_search", query="churn") if "Dig" in request.text else "Done."

    model.script = answer

    def stop_at_limit(hive, *rooms):
        if not hive.call("GetAgent", id="pm").limits.max_steps:
            hive.call("UpdateAgent", agent={"id": "pm", "limits": {"max_steps": 2}})
        for room_id in rooms:
            turn = hive.turn("Dig in.", room_id=room_id, agent_id="pm", metadata=hive.metadata)
            assert turn.stop_reason == "step_limit"

    return stop_at_limit


def test_an_agent_that_often_stops_at_a_limit_may_have_a_higher_one(hive, stop_at_limit):
    stop_at_limit(hive, "a", "b")
    assert not find(hive)
    stop_at_limit(hive, "c")
    [proposal] = find(hive)
    assert proposal.title == "Set max_steps of pm to 4"
    assert proposal.reason.startswith("3 of the last 3 turns of pm")

    hive.call("UpdateAgent", agent={"id": "pm", "description": "Plans."})
    with refused("ABORTED", "stale"):
        hive.call("ApplyProposal", id=proposal.id)
    [fresh] = find(hive)
    assert list(hive.call("ListProposals").proposals) == [fresh]
    hive.call("ApplyProposal", id=fresh.id)
    assert hive.call("GetAgent", id="pm").limits.max_steps == 4
    assert not find(hive)


def test_rare_stops_and_a_budget_of_the_callers_own_propose_nothing(hive, stop_at_limit):
    stop_at_limit(hive, "a", "b", "c")
    for number in range(13):
        hive.turn(f"Note {number}.", room_id="quiet", agent_id="pm")
    for _ in range(3):
        assert hive.turn("Dig in.", max_tokens=1).stop_reason == "token_limit"
    assert not find(hive)


def test_a_quiet_past_does_not_hide_stops_that_have_begun_lately(hive, stop_at_limit):
    stop_at_limit(hive)
    for number in range(22):
        hive.turn(f"Note {number}.", room_id="quiet", agent_id="pm")
    stop_at_limit(hive, *"abcd")
    assert not find(hive)
    stop_at_limit(hive, "e")
    [proposal] = find(hive)
    assert proposal.reason.startswith("5 of the last 25 turns of pm")


def test_a_proposal_is_for_those_who_may_read_all_its_evidence(start, stop_at_limit):
    hive = start(auth_secret=SECRET)
    hive.metadata = bearer(admin=True)
    stop_at_limit(hive, "eng", "eng", "hr")
    assert not find(hive, bearer(rooms=["eng"]))
    [proposal] = hive.call("ListProposals", bearer(rooms=["eng", "hr"], roles=["PM"])).proposals
    for lacking in (bearer(rooms=["eng"]), bearer(roles=["CTO"]), bearer(company="other")):
        assert not hive.call("ListProposals", lacking).proposals
        with refused("NOT_FOUND"):
            hive.call("GetProposal", lacking, id=proposal.id)
    assert hive.call("ListProposals", room_id="hr").proposals
    assert not hive.call("ListProposals", room_id="sales").proposals

    hive.call("PurgeRoom", room_id="hr")
    assert not hive.call("ListProposals").proposals


def test_a_room_that_is_purged_during_a_search_is_not_quoted(hive, stop_at_limit, monkeypatch):
    stop_at_limit(hive, "eng", "eng", "hr")
    detect = limits.detect

    async def detect_and_purge(deps, history):
        monkeypatch.setattr(limits, "detect", detect)
        await asyncio.to_thread(hive.call, "PurgeRoom", room_id="hr")
        return await detect(deps, history)

    monkeypatch.setattr(limits, "detect", detect_and_purge)
    assert not find(hive)


def test_the_search_runs_daily_with_no_model_call(hive, stop_at_limit, model, travel):
    stop_at_limit(hive, "a", "b", "c")
    calls = len(model.requests)
    travel(DAY)
    [proposal] = eventually(lambda: hive.call("ListProposals").proposals)
    assert proposal.state == Proposal.OPEN
    assert len(model.requests) == calls


def test_a_failing_detector_costs_only_its_own_findings(hive, stop_at_limit, monkeypatch):
    async def unreachable(*_):
        raise Unavailable("tools is away")

    grant(hive, "file_*")
    decide(hive, 10)
    [waiver] = find(hive)
    monkeypatch.setattr(approvals, "detect", unreachable)
    stop_at_limit(hive, "a", "b", "c")
    [limit] = find(hive)
    with refused("UNAVAILABLE", "tools is away"):
        find(hive)
    assert list(hive.call("ListProposals").proposals) == [limit, waiver]


def test_a_daily_search_that_fails_waits_an_hour(monkeypatch):
    async def unreachable(*_):
        raise Unavailable("agent is away")

    monkeypatch.setattr(Searches, "search", unreachable)
    deps = SimpleNamespace(settings=SimpleNamespace(growth_search_hours=24))
    earliest = sql.from_now(3600)
    due = asyncio.run(Searches(deps).next_step(deps, SimpleNamespace(company="acme")))
    assert earliest <= due <= sql.from_now(3600)
