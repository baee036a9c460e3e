"""GetMetrics, on history that real tasks and turns made while the clock was moved."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from hive.work.v1.growth_pb2 import Figures
from hivecorp_runtime.db import sql
from hivecorp_testing.checks import eventually, refused
from hivecorp_testing.model import Error, call
from hivecorp_testing.tokens import SECRET, bearer
from hivecorp_work.board import dispatch

HOUR, DAY = 3600, 86_400
NO_TAKEOVERS = {"work_lease_seconds": 10**8, "turn_lease_seconds": 10**8, "growth_search_hours": 0}
REJECT = call("task_review", approve=False, comment="Say more.")
APPROVE = call("task_review", approve=True, comment="Good.")
SEOUL = ZoneInfo("Asia/Seoul")


def write(content):
    return call("file_write", path="price.txt", content=content)


def counts(rate):
    return rate.count, rate.total


def total(hive, metadata=None, **request):
    """The figures of this week."""
    return hive.call("GetMetrics", metadata, **request).totals[-1].figures


@pytest.fixture
def to_monday(travel):
    """Moves the clock to so many seconds after the next week begins in Seoul."""

    def to_monday(seconds):
        now = datetime.fromtimestamp(sql.now() / 1e6, SEOUL)
        monday = now.replace(hour=0, minute=0, second=0) + timedelta(7 - now.weekday())
        travel(int((monday - now).total_seconds()) + seconds)
        return monday.date()

    return to_monday


@pytest.fixture
def begin(start, to_monday):
    """Starts Hive in Seoul on a Tuesday, so that no test runs across the end of a week."""
    to_monday(DAY + 12 * HOUR)

    def begin(metadata=None, **settings):
        hive = start(**NO_TAKEOVERS | settings)
        hive.metadata = metadata
        hive.call("UpdateCompanySettings", settings={"time_zone": "Asia/Seoul"})
        return hive

    return begin


def test_only_the_first_check_and_real_rework_count(begin, team, origin, monkeypatch):
    monkeypatch.setattr(dispatch, "_ATTEMPTS_KEPT", 3)
    hive = begin(task_retry_seconds=0, model_attempts=1)
    hive.add_shop(origin, check_command="sh tests/test_price.sh")
    team.attempts["Asked"] = [[call("ask_person", question="Won?")], [Error(529)], [write("1")]]
    team.attempts["Failed"] = [[write("free")], *[[Error(529)]] * 2, [write("1")]]
    team.reviews["Sent back"] = [[REJECT], [APPROVE]]

    asked = hive.reaches(hive.add("Asked", repository_id="shop"), "NEEDS_PERSON")
    hive.resolve(asked, "RETRY", "Yes")
    assert hive.outcomes(hive.reaches(asked, "DONE")) == ["ASKED", "OUTAGE", "SUCCEEDED"]
    failed = hive.reaches(hive.add("Failed", repository_id="shop"), "NEEDS_PERSON")
    hive.resolve(failed, "RETRY")
    assert "CHECK_FAILED" not in hive.outcomes(hive.reaches(failed, "DONE"))  # it was dropped
    hive.reaches(hive.add("Sent back", agent_id="pm"), "DONE")
    hive.resolve(hive.add("By hand", agent_id="pm", state="BACKLOG"), "ACCEPT")
    hive.resolve(hive.add("Dropped", state="BACKLOG"), "CANCEL")

    metrics = hive.call("GetMetrics")
    by_agent = {week.agent_id: week.figures for week in metrics.weeks}
    assert list(by_agent) == ["cto", "developer", "pm"]
    assert [each.tasks_done for each in by_agent.values()] == [0, 2, 2]
    assert counts(by_agent["developer"].first_check_passes) == (1, 2)
    assert counts(by_agent["developer"].rework) == counts(by_agent["pm"].rework) == (1, 2)
    assert not by_agent["pm"].first_check_passes.HasField("share")
    figures = metrics.totals[-1].figures
    assert (figures.tasks_done, figures.rework.share, figures.waits) == (4, 0.5, 2)
    assert total(hive, agent_id=" PM") == by_agent["pm"]

    usages = [task.usage for task in hive.call("ListTasks", state="DONE").tasks]
    assert figures.cost_per_task_usd == pytest.approx(sum(each.cost_usd for each in usages) / 4)
    assert figures.cost_per_task_usd > 0 and figures.tokens_per_task > 0
    hive.call("UpdateAgent", agent={"id": "pm", "model": "a-model-with-no-price"})
    hive.reaches(hive.add("Unpriced", agent_id="pm"), "DONE")
    assert not total(hive).HasField("cost_per_task_usd")
    assert total(hive, agent_id="developer").HasField("cost_per_task_usd")


def test_a_check_that_fails_only_at_the_merge_was_still_a_first_pass(begin, team, origin):
    hive = begin(task_max_attempts=1)
    hive.add_shop(origin, check_command="test ! -e frozen")

    def approve_while_the_branch_moves(_):
        origin.push({"frozen": "No more changes"}, "hive")
        return APPROVE

    team.attempts["Price"] = [[write("1")]]
    team.reviews["Price"] = [[approve_while_the_branch_moves]]
    task = hive.reaches(hive.add("Price", repository_id="shop"), "NEEDS_PERSON")
    assert not task.attempts[0].check.passed
    hive.resolve(task, "ACCEPT")
    figures = total(hive)
    assert counts(figures.first_check_passes) == counts(figures.rework) == (1, 1)


def test_weeks_begin_on_the_companys_monday_and_a_task_stays_in_its_own(begin, storage, to_monday):
    hive = begin(**storage)
    monday = to_monday(-HOUR)
    early = hive.reaches(hive.add("Sunday night"), "DONE")
    to_monday(HOUR)  # it is still Sunday in UTC
    hive.reaches(hive.add("Monday morning"), "DONE")
    hive.edit(early, title="Renamed")

    def done(weeks):
        totals = hive.call("GetMetrics", weeks=weeks).totals
        return {week.first_day: week.figures.tasks_done for week in totals}

    days = [str(monday - timedelta(weeks=back)) for back in (2, 1, 0)]
    assert list(done(3).items()) == list(zip(days, [0, 1, 1], strict=True))
    assert done(1) == {days[2]: 1}
    assert (len(done(0)), len(done(53))) == (12, 53)
    with refused("INVALID_ARGUMENT", "at most 53"):
        done(54)

    hive.resolve(early, "RETRY", "Do it again")
    hive.reaches(early, "DONE")
    assert done(2) == {days[1]: 0, days[2]: 2}
    assert counts(total(hive).rework) == (1, 2)


def test_waits_ratings_and_limits_are_counted_once(begin, team, travel):
    hive = begin()
    team.attempts["Ask"] = [[call("ask_person", question="Which?")]] * 2 + [[]]
    task = hive.reaches(hive.add("Ask", agent_id="pm"), "NEEDS_PERSON")
    asks = call("schedule_create", cron="0 9 1 1 *", text="New year")
    hands_on = call("delegate", agent_id="pm", task="Schedule it")
    team.chat = [lambda request: asks if "Schedule it" in request.asked else hands_on]
    paused = hive.chat("Plan the year", room_id="eng")[-1]
    assert paused.HasField("paused")

    travel(2 * HOUR)
    for agent_id in ("pm", "cto"):
        figures = total(hive, agent_id=agent_id)
        assert (figures.waits, round(figures.wait_seconds / HOUR)) == (1, 2)
    hive.decide(paused.turn_id, "DENY")
    hive.resolve(task, "RETRY", "That one")
    eventually(lambda: len(hive.get(task).waits) == 2)
    travel(HOUR)
    hive.resolve(task, "RETRY", "The other")
    hive.reaches(task, "DONE")
    travel(5 * HOUR)
    figures = total(hive)
    assert (figures.waits, round(figures.wait_seconds / HOUR)) == (2, 5)

    hive.call("UpdateAgent", agent={"id": "developer", "limits": {"max_steps": 2}})
    for script, verdict in (([], "GOOD"), ([], "BAD"), ([call("task_list")], None)):
        team.chat = script
        turn_id = hive.chat("Hello", room_id="eng", agent_id="developer")[-1].turn_id
        if verdict:
            hive.call("RateTurn", turn_id=turn_id, verdict=verdict)
    figures = total(hive, agent_id="developer")
    assert (counts(figures.good_ratings), counts(figures.limits_reached)) == ((1, 2), (1, 3))


def test_a_mark_has_what_its_change_reaches_and_the_caller_may_see(begin, travel):
    hive = begin(bearer(sub="owner", admin=True, exp=2**32), auth_secret=SECRET, rate_limit=0)

    def finish(agent_id="developer", room_id="eng"):
        task = hive.add("Work", agent_id=agent_id, room_id=room_id, state="BACKLOG")
        hive.resolve(task, "ACCEPT")

    def apply(**change):
        proposal = hive.call("CreateProposal", proposal={"change": change})
        return hive.call("ApplyProposal", id=proposal.id).id

    def marks(metadata=None, **request):
        found = hive.call("GetMetrics", metadata, **request).marks
        return [(each.proposal_id, each.before.tasks_done, each.after.tasks_done) for each in found]

    finish()
    travel(2 * DAY)  # which leaves that task out of the 14 days
    finish(), finish("pm"), finish(room_id="ops"), finish(room_id="ops")
    travel(13 * DAY)
    lesson = apply(lesson={"content": "Prices are in won", "room_id": "eng"})
    line = apply(instruction={"agent_id": "developer", "text": "Format first."})
    finish(), finish("pm", "ops")
    hive.call("RevertProposal", id=line)
    finish()

    assert marks() == marks(weeks=1) == [(lesson, 2, 2), (line, 3, 1)]
    assert marks(agent_id="pm") == [(lesson, 1, 0)]
    assert marks(room_id="ops") == [(line, 2, 0)]
    metrics = hive.call("GetMetrics")
    assert [each.HasField("revert_time") for each in metrics.marks] == [False, True]
    assert metrics.marks[0].first_day == metrics.totals[-1].first_day

    pm, in_ops = bearer(roles=["PM"], exp=2**32), bearer(rooms=["ops"], exp=2**32)
    assert (marks(pm), marks(in_ops)) == ([(lesson, 1, 0)], [(line, 2, 0)])
    assert [total(hive, each).tasks_done for each in (None, pm, in_ops)] == [3, 1, 1]
    with refused("PERMISSION_DENIED", "eng"):
        marks(in_ops, room_id="eng")

    travel(15 * DAY)
    finish()
    assert (marks()[0], marks(weeks=1)) == ((lesson, 2, 2), [])
    hive.call("PurgeRoom", room_id="eng")
    assert marks() == [(line, 2, 0)]
    assert total(hive) == Figures(
        first_check_passes={}, rework={}, good_ratings={}, limits_reached={}
    )
