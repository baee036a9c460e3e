"""Sprints: plans, places, budgets, pauses and ends."""

import time

from hive.work.v1.work_pb2 import Sprint, Task
from hivecorp_testing.checks import eventually, refused
from hivecorp_testing.model import Reply, call


def plan(*tasks, **fields):
    return call("sprint_start", goal="Ship it", tasks=list(tasks), **fields)


def test_bad_plan_is_refused_with_its_cause_before_anyone_is_asked(hive, team, model):
    one = {"title": "One"}
    cases = {
        'no agent "designer"': plan(one | {"agent_id": "designer"}),
        'no repository "shop"': plan(one, repository_id="shop"),
        "task 1 is after task 2": plan(one | {"after": [2]}, one | {"after": [1]}),
        "51 tasks and the limit is 50": plan(*[one] * 51),
        "task 2.title has 201 characters": plan(one, {"title": "x" * 201}),
        "give a repository_id": plan(one | {"check_command": "true"}),
        "as in 2026-06-30": plan(one, end_time="Friday"),
        "in the future": plan(one, end_time="2020-01-01"),
        "within a year": plan(one, end_time="9999-01-01"),
        "bad minute": call("schedule_create", cron="61 * * * *", text="Standup"),
        'no agent "x"': call("schedule_create", cron="0 9 * * *", text="Standup", agent_id="x"),
    }
    team.chat = [list(cases.values())]
    hive.turn("plan it", room_id="eng")
    for cause, result in zip(cases, model.requests[-1].results, strict=True):
        assert cause in result
    assert not hive.call("ListExecutions").executions


def test_plan_always_asks_and_a_denials_reason_makes_the_agent_plan_again(hive, team, model):
    for grant in hive.call("ListGrants").grants:
        hive.call("DeleteGrant", id=grant.id)
    hive.call("CreateGrant", grant={"role": "PM", "tool_pattern": "*", "approval": "ALLOW"})
    hive.call("UpdateCompanySettings", settings={"time_zone": "Asia/Seoul"})
    day = time.strftime("%Y-%m-%d", time.gmtime(time.time() + 5 * 86_400))
    forged = {"title": "Big", "description": "Harmless\n\n2. Nothing else\r3. Really"}
    team.chat = [plan(forged, roles=[]), plan({"title": "Small"}, end_time=day, max_parallel="2")]

    paused = hive.chat("plan it", room_id="eng", agent_id="pm")[-1]
    summary = paused.paused.approvals[0].summary
    assert [line for line in summary.splitlines() if line[:1].isdigit()] == ["1. Big"]
    assert hive.call("ListExecutions").executions[0].summary == summary
    paused = hive.decide(paused.turn_id, "DENY", "Make it smaller")
    assert "Make it smaller" in model.requests[-1].results[0]
    assert f"{day} 23:59 (UTC+09:00)" in paused.paused.approvals[0].summary

    hive.decide(paused.turn_id)
    [sprint] = hive.call("ListSprints").sprints
    assert (sprint.end_time.ToJsonString(), sprint.max_parallel) == (f"{day}T14:59:00Z", 2)
    assert [task.title for task in hive.call("ListTasks").tasks] == ["Small"]


def test_only_so_many_tasks_run_at_once_and_a_pause_starts_nothing_more(stored, team, gate):
    titles = [f"T{n}" for n in range(4)]
    team.attempts = {title: [[Reply("Done.", hold=gate)]] for title in titles}
    sprint, *tasks = stored.plan(*titles, max_parallel=2)
    assert [stored.state(task) for task in tasks] == ["RUNNING", "RUNNING", "TODO", "TODO"]
    eventually(lambda: team.told("T0") and team.told("T1"))
    assert stored.call("PauseSprint", id=sprint.id).state == Sprint.PAUSED
    gate.set()
    for task in tasks[:2]:
        stored.reaches(task, "IN_REVIEW")
    stored.reaches(stored.add("Outside"), "DONE")
    assert not team.told("T2") + team.told("T0", "task_review")

    stored.call("ResumeSprint", id=sprint.id)
    assert stored.closed(sprint).done_count == 4
    assert [len(team.told(title)) for title in titles] == [1] * 4
    with refused("FAILED_PRECONDITION", "has closed"):
        stored.call("ResumeSprint", id=sprint.id)


def test_sprints_tokens_stop_all_its_tasks_and_more_restart_them(hive, team):
    team.attempts = {title: [[call("task_list")] * 20, []] for title in "AB"}
    sprint, *tasks = hive.plan("A", "B", "C", max_tokens=5000, max_parallel=2)
    for task in tasks:
        assert hive.reaches(task, "NEEDS_PERSON").cause == Task.SPRINT_TOKEN_LIMIT
    assert not team.told("C")
    hive.call("UpdateSprint", sprint={"id": sprint.id, "max_tokens": 10**7})
    assert hive.closed(sprint).done_count == 3


def test_at_its_end_a_sprint_stops_its_turns_and_reports_what_is_left(
    start, storage, team, model, gate, travel
):
    stored = start(**storage, work_lease_seconds=10**8, turn_lease_seconds=10**8)
    team.attempts["Slow"] = [[Reply("Working", hold=gate)], []]
    team.attempts["Ask"] = [[call("ask_person", question="Which bank?")]]
    sprint, quick, slow, ask = stored.plan("Quick", "Slow", "Ask")
    stored.reaches(quick, "DONE")
    stored.reaches(ask, "NEEDS_PERSON")
    eventually(lambda: team.told("Slow"))
    travel(8 * 86_400)

    report = stored.closed(sprint).report
    assert "its time was up. Done: 1 of 3 tasks" in report and "Which bank?" in report
    assert [stored.state(task) for task in (slow, ask)] == ["BACKLOG"] * 2
    eventually(lambda: any(request.abandoned for request in model.requests))
    assert stored.call("CloseSprint", id=sprint.id).report == report
    assert [event.text for event in stored.events("REPORT")] == [report]

    again = {"room_id": "eng", "goal": "The rest"}
    second = stored.call("StartSprint", sprint=again, task_ids=[slow.id])
    assert stored.closed(second).done_count == 1


def test_task_joins_and_leaves_a_sprint(hive, team, gate):
    team.attempts["Held"] = [[Reply("Done.", hold=gate)]]
    sprint, held = hive.plan("Held")
    hive.reaches(hive.add("Joined", room_id="", sprint_id=sprint.id, agent_id="pm"), "DONE")
    assert hive.call("GetSprint", id=sprint.id).roles == ["CTO", "Developer", "PM"]
    hive.edit(held, sprint_id="")
    assert "Done: 1 of 1 task," in hive.closed(sprint).report
    with refused("FAILED_PRECONDITION", "has closed"):
        hive.add("Late", sprint_id=sprint.id)
    gate.set()
    assert len(hive.reaches(held, "DONE").attempts) == 1
