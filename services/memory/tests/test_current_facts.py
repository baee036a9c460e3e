"""Memories by date and type, and facts that change. All of it works without a model too."""

from datetime import UTC, datetime, timedelta

import pytest

from hivecorp_testing.checks import refused
from hivecorp_testing.tokens import SECRET


def ago(days):
    return datetime.now(UTC) - timedelta(days)


def known(memory, query, **fields):
    return [each.content for each in memory.context(query, **fields).knowledge]


def test_the_newer_of_two_memories_on_one_subject_comes_first(memory, small_talk):
    memory.store_all(*small_talk(20))
    facts = {
        7: "The meal allowance was raised to 55 euros",
        730: "The meal allowance is 40 euros",
        1500: "The meal allowance is 30 euros",
    }
    for days, fact in facts.items():
        stored = memory.store(fact, create_time=ago(days))
        if days == 730:
            memory.RecordFeedback(memory_ids=[stored.id], success=True)
    for query in ("What is the meal allowance?", "meal allowance now"):
        assert memory.find(query) == known(memory, query) == list(facts.values())


def test_a_question_about_a_time_gets_the_fact_of_that_time_first(memory):
    memory.store("The meal allowance is 40 euros", create_time=datetime(2024, 3, 5, tzinfo=UTC))
    memory.store("The meal allowance was raised to 55 euros", create_time=ago(7))
    assert "40" in memory.find("meal allowance in March 2024")[0]


def test_a_newer_memory_of_the_same_form_about_another_thing_stays_behind(memory, small_talk):
    memory.store_all(*small_talk(20))
    for days, name in [(300, "Acme"), (200, "Borealis"), (100, "Cobalt")]:
        memory.store(f"The {name} contract now renews every March", create_time=ago(days))
    assert "Acme" in memory.find("When does the Acme contract renew?")[0]


def test_an_old_hit_brings_a_successor_that_has_no_word_of_the_query(memory, small_talk):
    memory.store_all(*small_talk(20))
    old, new = "SendGrid is our mail provider", "We switched our mail provider to Postmark"
    memory.store(old, create_time=ago(200))
    memory.store(new, create_time=ago(20))
    assert memory.find("SendGrid") == known(memory, "Do we use SendGrid?") == [old, new]
    assert memory.find("Postmark") == [new]


def test_a_successor_that_the_reader_may_not_read_stays_hidden(memory):
    memory.store("SendGrid is our mail provider", create_time=ago(200))
    for scope in ({"roles": ["CTO"]}, {"room_id": "hr"}):
        memory.store("We switched our mail provider to Postmark", **scope)
    assert known(memory, "SendGrid", role="PM") == ["SendGrid is our mail provider"]


@pytest.mark.parametrize(
    "query", ["What did we decide last week?", "지난주에 뭐 결정했지?", "지난 주 결정사항 알려줘"]
)
def test_all_of_a_weeks_decisions_come_newest_first(memory, query):
    today = datetime.now(UTC).replace(hour=0, minute=0)
    monday = today - timedelta(today.weekday() + 7)
    decided = [f"Option {n} it is" for n in range(30)]
    given = [(text, "DECISION", monday + timedelta(hours=5 * n)) for n, text in enumerate(decided)]
    given += [
        ("We decided last week to decide later", "DECISION", monday - timedelta(30)),
        ("The printer jammed", "KNOWLEDGE", monday + timedelta(1)),
    ]
    memory.BatchCreateMemories(
        memories=[{"content": c, "type": t, "create_time": at} for c, t, at in given]
    )
    assert memory.find(query, limit=30) == known(memory, query)[:30] == decided[::-1]


@pytest.mark.parametrize("query", ["the latest outage", "가장 최근 outage"])
def test_latest_means_the_newest_of_those_that_match(memory, small_talk, query):
    worst = "The DNS outage was our worst outage ever"
    memory.store(worst, create_time=ago(90))
    newest = "Disks filled up with logs on Sunday and caused a short outage"
    memory.store(newest, create_time=ago(10))
    memory.store_all(*small_talk(20))
    assert memory.find("outage")[0] == worst
    assert memory.find(query)[0] == newest


def test_a_named_type_picks_among_equal_matches(memory):
    for kind in ("LESSON", "DECISION", "KNOWLEDGE"):
        memory.store("Caches need limits", type=kind)
    for query, kind in [("lessons on caches", "LESSON"), ("caches 관련 결정", "DECISION")]:
        first = memory.SearchMemories(query=query).results[0].memory
        assert first.Type.Name(first.type) == kind


def test_a_time_range_includes_its_start_and_not_its_end(memory):
    days = [datetime(2026, 3, day, tzinfo=UTC) for day in (3, 1, 4, 2)]
    for day in days:
        memory.store(f"plan {day.day}", create_time=day)
        memory.say({"text": f"plan {day.day}", "create_time": day})
    within = {"start_time": days[3], "end_time": days[2]}
    for search in (memory.find, memory.recall):
        assert search("", **within) == sorted(search("plan", **within))[::-1]
        assert search("", **within) == ["plan 3", "plan 2"]
        with refused("INVALID_ARGUMENT", "query is required"):
            search(" ")
        with refused("INVALID_ARGUMENT", "swap them"):
            search("plan", start_time=days[2], end_time=days[3])


def test_storing_reports_the_older_memories_on_its_subject(memory, small_talk):
    memory.store_all(*small_talk(20))
    old = memory.store("The meal allowance is 40 euros", type="DECISION", create_time=ago(700))
    (older,) = memory.may_replace("The meal allowance was raised to 55 euros")
    assert (older.id, older.type, older.passage) == (old.id, old.type, old.content)
    assert older.create_time == old.create_time
    assert memory.GetMemory(id=old.id) == old
    assert not memory.may_replace("The meal allowance is 30 euros", create_time=ago(900))
    assert not memory.may_replace("The plants are watered on Mondays")
    unasked = memory.store("The meal allowance is 60 euros")
    assert unasked == memory.GetMemory(id=unasked.id)


def test_storing_reports_only_what_the_writer_may_read_in_that_room(start):
    memory = start(auth_secret=SECRET)
    for scope in ({"roles": ["CTO"]}, {"room_id": "hr"}):
        memory.signed(admin=True).store("The meal allowance is 40 euros", **scope)
    member = memory.signed(roles=["PM"])
    assert not member.may_replace("The meal allowance is 55 euros", room_id="eng")
