"""With tokens: who may start work, as whom it runs, and who sees it."""

import pytest

from hive.work.v1.work_pb2 import Sprint, Task
from hivecorp_runtime.auth.identity import Caller
from hivecorp_testing.checks import eventually, refused
from hivecorp_testing.model import Reply, call
from hivecorp_testing.tokens import SECRET, bearer
from hivecorp_work.access import acting_for

ADMIN = bearer(sub="owner", admin=True)
LEAD = bearer(sub="lead", approve=True)
MEMBER = bearer(sub="member")
PM = bearer(sub="pm-only", roles=["PM"], rooms=["eng"], approve=True)


@pytest.fixture
def hive(start, origin):
    hive = start(auth_secret=SECRET, rate_limit=0, repository_paths=str(origin.path.parent))
    hive.metadata = ADMIN
    hive.add_shop(origin, check_command="cat price.txt")
    return hive


def test_work_runs_for_its_approver_with_one_role_and_no_more(hive, team, model, origin):
    team.chat = [call("sprint_start", goal="G", repository_id="shop", tasks=[{"title": "Price"}])]
    beyond = call("delegate", agent_id="cto", task="Do it for me")
    team.attempts["Price"] = [[beyond, call("file_write", path="price.txt", content="tangerine")]]
    paused = hive.chat("plan it", room_id="eng", agent_id="pm", metadata=PM)[-1]
    with refused("PERMISSION_DENIED", "as CTO, Developer"):
        hive.decide(paused.turn_id, metadata=PM)
    hive.decide(paused.turn_id, metadata=ADMIN)

    [task] = hive.call("ListTasks").tasks
    task = hive.reaches(task, "DONE")
    assert hive.call("GetTurn", id=task.attempts[0].turn_id).principal == "owner"
    assert any("may not act as" in "".join(request.results) for request in model.requests)
    assert origin.read("price.txt") == "tangerine"

    assert "tangerine" in str(task)
    eventually(lambda: "Sprint report" in hive.said()[-1])
    seen = [
        hive.call("GetTask", PM, id=task.id),
        hive.call("ListWorkEvents", PM),
        hive.call("ListMessages", PM, room_id="eng", all_threads=True),
    ]
    assert "is done" in str(seen) and "tangerine" not in str(seen)
    assert not any(message.unverified for message in seen[-1].messages)


def test_unattended_caller_has_one_room_even_if_its_id_is_a_pattern():
    caller = Caller.from_claims(acting_for("acme", "owner", "eng*", "CTO").to_claims())
    assert caller.may_enter("eng*") and not caller.may_enter("engineering")
    assert not (caller.admin or caller.approve or caller.may_act_as("PM"))


def test_only_an_approver_starts_or_changes_work_that_merges(hive, team):
    team.attempts["Code"] = [[call("ask_person", question="Why?")], []]
    with refused("PERMISSION_DENIED", "`approve`"):
        hive.add("Code", MEMBER, repository_id="shop")
    with refused("PERMISSION_DENIED", "may not act as"):
        hive.add("Code", PM, repository_id="shop")
    task = hive.add("Code", PM, repository_id="shop", state="BACKLOG")
    with refused("PERMISSION_DENIED", "`approve`"):
        hive.resolve(task, "RETRY", metadata=MEMBER)

    hive.resolve(task, "RETRY", metadata=LEAD)
    hive.reaches(task, "NEEDS_PERSON")
    for change in ({"check_command": "true"}, {"repository_id": ""}):
        with refused("PERMISSION_DENIED", "`approve`"):
            hive.edit(task, MEMBER, **change)
    with refused("PERMISSION_DENIED", "`approve`"):
        hive.resolve(task, "ACCEPT", metadata=MEMBER)
    hive.resolve(task, "RETRY", "Because", metadata=MEMBER)
    assert hive.reaches(task, "DONE").principal == "lead"
    assert hive.reaches(hive.add("Research", MEMBER), "DONE").principal == "member"


def test_only_the_work_service_or_an_admin_chooses_a_merges_checks(hive):
    thread = {"repository_id": "shop", "room_id": "eng"}
    commit = hive.call("SubmitWorkspace", **thread).commit
    with refused("PERMISSION_DENIED", "only an admin"):
        hive.call("MergeWorkspace", LEAD, **thread, submission={"commit": commit})
    with refused("FAILED_PRECONDITION", "latest submission"):
        hive.call("MergeWorkspace", **thread, submission={"commit": "0" * 40})


def test_admin_lists_and_pauses_all_that_one_person_started(hive, team, model, gate):
    team.attempts = {title: [[Reply("Working", hold=gate)]] for title in ("In", "Alone", "Other")}
    sprint, _ = hive.plan("In", metadata=LEAD)
    alone, other = hive.add("Alone", LEAD, room_id="ops"), hive.add("Other", MEMBER)
    schedule = {"room_id": "ops", "cron": "0 0 29 2 *", "text": "Leap"}
    hive.call("CreateSchedule", LEAD, schedule=schedule)
    eventually(lambda: len(model.requests) == 3)

    paused = hive.call("PauseWork", principal="lead")
    assert (paused.sprint_count, paused.schedule_count, paused.task_count) == (1, 1, 1)
    assert [each.state for each in hive.call("ListSprints", principal="lead").sprints] == [
        Sprint.PAUSED
    ]
    assert hive.call("ListSchedules", principal="lead").schedules[0].paused
    assert {task.title for task in hive.call("ListTasks", principal="lead").tasks} == {
        "In",
        "Alone",
    }
    assert (hive.get(alone).cause, hive.state(other)) == (Task.PAUSED, "RUNNING")
    eventually(lambda: sum(request.abandoned for request in model.requests) == 1)
    with refused("PERMISSION_DENIED", "`approve`"):
        hive.add("Extra", MEMBER, sprint_id=sprint.id, state="BACKLOG")

    assert hive.call("ResumeSprint", id=sprint.id).principal == "owner"
    assert [task.title for task in hive.call("ListTasks", principal="owner").tasks] == ["In"]


def test_watch_gives_only_the_callers_rooms_and_goes_on_from_any_event(hive):
    stream = hive.call("WatchWork", PM)
    first = next(stream)
    hive.add("Hidden", room_id="hr", state="BACKLOG")
    tasks = [hive.add(title, state="BACKLOG") for title in "AB"]
    a, b = next(stream), next(stream)
    stream.cancel()
    assert first.kind == first.HEARTBEAT
    assert [a.task_id, b.task_id] == [task.id for task in tasks]

    again = hive.call("WatchWork", PM, after_sequence=a.sequence)
    assert (next(again).sequence, next(again)) == (a.sequence, b)
    again.cancel()
    assert len(list(hive.call("WatchWork", PM, max_seconds=0.01))) == 1
