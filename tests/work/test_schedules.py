"""Schedules. The work service's clock is set by hand, so no test waits for a minute to pass."""

import time
from datetime import datetime
from itertools import pairwise

import pytest

from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import InvalidArgument
from hivecorp_testing.checks import eventually, refused
from hivecorp_testing.model import Error, Reply, call
from hivecorp_work.schedules.cron import next_run

HOUR = 3600


@pytest.fixture
def hive(start, storage, travel):
    """Its leases outlast any journey."""
    return start(**storage, work_lease_seconds=10**8, turn_lease_seconds=10**8)


def add(hive, **fields):
    """By default a daily one, whose first run is some twelve hours away."""
    cron = f"0 {(time.gmtime().tm_hour + 12) % 24} * * *"
    schedule = {"room_id": "eng", "cron": cron, "text": "Write the standup"} | fields
    return hive.call("CreateSchedule", schedule=schedule)


def get(hive, schedule):
    return hive.call("GetSchedule", id=schedule.id)


def set_paused(hive, schedule, paused):
    changed = {"id": schedule.id, "paused": paused}
    return hive.call("UpdateSchedule", schedule=changed, update_mask={"paths": ["paused"]})


def test_missed_runs_fold_into_one_and_a_clock_set_back_repeats_none(hive, team, model, travel):
    hive.add("Fix the export", state="BACKLOG")
    team.chat = [call("task_list"), lambda request: f"Standup. {request.results[0]}"]
    schedule = add(hive)
    travel(5 * 24 * HOUR)
    [reply] = eventually(lambda: hive.events("REPLY"))
    assert "Fix the export" in reply.text and hive.said().count(reply.text) == 1
    following = get(hive, schedule).next_run_time
    assert following.seconds - schedule.next_run_time.seconds == 5 * 24 * HOUR

    travel(-5 * 24 * HOUR)
    set_paused(hive, schedule, True)
    assert set_paused(hive, schedule, False).next_run_time == following
    assert len(hive.call("ListTurns").turns) == 1


def test_runs_that_come_while_one_goes_on_fold_into_one(hive, team, model, travel, gate):
    team.chat = [Reply("Slowly.", hold=gate)]
    schedule = add(hive)
    travel(24 * HOUR)
    eventually(lambda: model.requests)
    travel(3 * 24 * HOUR)
    gate.set()
    eventually(lambda: len(hive.events("REPLY")) == 2)
    assert get(hive, schedule).next_run_time.ToMicroseconds() > sql.now()
    assert len(model.requests) == 2


def test_schedule_that_keeps_failing_pauses_itself_and_says_so(hive, team, travel):
    team.chat = [Error(401, "invalid x-api-key")]
    schedule = add(hive)
    for failures in (1, 2, 3):
        travel(24 * HOUR)
        eventually(lambda: get(hive, schedule).failures == failures)  # noqa: B023
    paused = get(hive, schedule)
    assert paused.paused and not paused.HasField("next_run_time")
    assert "3 runs in a row failed" in paused.reason
    eventually(lambda: any(paused.reason in text for text in hive.said()))

    travel(3 * 24 * HOUR)
    resumed = set_paused(hive, schedule, False)
    assert (resumed.reason, resumed.failures) == ("", 0)
    assert resumed.next_run_time.ToMicroseconds() > sql.now()


def test_deleting_a_schedule_withdraws_the_approval_that_its_turn_waits_for(hive, team, travel):
    team.chat = [call("sprint_start", goal="Weekly", tasks=[{"title": "Tidy up"}])]
    schedule = add(hive)
    travel(24 * HOUR)
    [event] = eventually(lambda: hive.events("APPROVAL"))
    assert get(hive, schedule).waiting_turn_id == event.turn_id
    hive.call("DeleteSchedule", id=schedule.id)
    eventually(lambda: hive.call("ListExecutions", state="CANCELLED").executions)
    with refused("NOT_FOUND", "no schedule"):
        get(hive, schedule)


def test_agents_schedule_asks_and_follows_the_companys_time_zone(start, team, travel):
    hive = start()
    hive.call("UpdateCompanySettings", settings={"time_zone": "Asia/Seoul"})
    team.chat = [call("schedule_create", cron=" 30　9 1 1 *", text="새해 인사를 써 줘")]
    paused = hive.chat("매년 인사해 줘", room_id="eng", agent_id="pm")[-1]
    assert "-01-01 09:30 (Asia/Seoul)" in paused.paused.approvals[0].summary
    hive.decide(paused.turn_id)
    [schedule] = hive.call("ListSchedules").schedules
    assert (schedule.agent_id, schedule.cron) == ("pm", "30 9 1 1 *")
    assert schedule.next_run_time.ToJsonString().endswith("T00:30:00Z")

    hive.call("UpdateCompanySettings", settings={"time_zone": "Europe/Berlin"})
    travel(61)
    eventually(lambda: get(hive, schedule).next_run_time.ToJsonString().endswith("T08:30:00Z"))


def runs(cron, start, count):
    times = [int(datetime.fromisoformat(start).timestamp()) * 10**6]
    for _ in range(count):
        times.append(next_run(cron, "America/New_York", times[-1]))
    return [(later - earlier) / 10**6 / HOUR for earlier, later in pairwise(times)]


def test_time_that_clocks_skip_or_repeat_gives_one_run():
    assert runs("30 2 * * *", "2026-03-07T02:30-05:00", 2) == [23.5, 23.5]
    assert runs("30 1 * * *", "2026-10-31T01:30-04:00", 2) == [24, 25]
    assert runs("30 1 * * *", "2026-11-01T01:10-05:00", 1) == [24 + 1 / 3]
    assert runs("0 * * * *", "2026-11-01T00:00-04:00", 3) == [1, 1, 1]


@pytest.mark.parametrize(
    "cron",
    ["@daily", "0 0 9 * * *", "매일 9시", "0 25 * * *", "0 0 31 2 *", "*/0 * * * *", "² * * * *",
     "0 9 * * 월", "5-1 * * * *", f"{'9' * 5000} * * * *", "0 0 1 * 1#9", "0 0 L-,, * *"],
    ids=lambda cron: cron[:20],
)  # fmt: skip
def test_bad_cron_line_is_refused(cron):
    with pytest.raises(InvalidArgument, match="is not valid"):
        next_run(cron, "UTC", sql.now())


def test_run_that_was_missed_outlasts_a_change_of_time_zone(hive, travel):
    schedule = add(hive)
    hive.call("UpdateCompanySettings", settings={"time_zone": "Asia/Kathmandu"})
    travel(3 * 24 * HOUR)
    eventually(lambda: hive.events("REPLY"))
    eventually(lambda: get(hive, schedule).time_zone == "Asia/Kathmandu")
