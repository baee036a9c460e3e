import time
import unicodedata
from datetime import UTC, datetime, timedelta

import pytest

from hivecorp_testing.checks import refused

OTHERS = [
    "월요일에는 주간 회의를 한다",
    "배포 스크립트는 저장소에 있다",
    "The office closes at six",
    "大阪の天気は晴れです",
    "Error 4012 and ERR_5000 are unrelated",
    "We upgrade laptops yearly",
]
FOUND = [
    ("금요일 배포", "금요일에는 배포를 하지 않는다"),
    (unicodedata.normalize("NFD", "금요일 배포"), "금요일에는 배포를 하지 않는다"),
    ("금요일 배포", unicodedata.normalize("NFD", "금요일에는 배포를 하지 않는다")),
    ("돈이 얼마나 들어?", "광고에 돈을 많이 썼다"),
    ("deploying", "We deployed on time"),
    ("what did we buy", "Finance bought two servers"),
    ("東京の会議", "来週の会議は東京で行います"),
    ("数据库备份", "我们每天晚上备份数据库"),
    (
        "쿠버네티스 업그레이드",
        "The platform team will finish the 쿠버네티스를 1.30 rollout next week",
    ),
    ("ERR_4012", "The gateway returns ERR_4012 on a timeout"),
    ("серверы", "Мы купили новый сервер"),
    ("cafe", "Meet at the Café"),
]


def test_words_are_found_in_any_script_and_form(memory):
    for number, (query, text) in enumerate(FOUND):
        room = f"room {number}"
        texts = [*OTHERS[:3], text, *OTHERS[3:]]
        memory.BatchCreateMemories(memories=[{"content": t, "room_id": room} for t in texts])
        memory.say(*texts, room=room)
        assert memory.find(query, room_id=room)[0] == text
        assert memory.recall(query, room)[0] == text


def test_titles_and_tags_are_searched(memory):
    memory.store("Call the vendor first", title="Outages", tags=["pager"])
    assert memory.find("outage") == memory.find("pager") == ["Call the vendor first"]


def test_a_query_finds_what_the_author_it_names_said(memory, small_talk):
    authors = [
        "ops-lead",
        "Release Manager",
        "@qa:example.org",
        "김민수",
        "Will",
        "May Chen",
        *(f"dev{n}" for n in range(30)),
    ]
    for author in authors:
        memory.say({"author": author, "text": "The budget looks tight"}, *small_talk(3))
    for query, author in [
        ("what did ops-lead say about the budget?", "ops-lead"),
        ("Release Manager's view of the budget", "Release Manager"),
        ("budget, according to @qa", "@qa:example.org"),
        ("민수님이 말한 budget", "김민수"),
        ("what did Will say about the budget?", "Will"),
        ("May's view of the budget", "May Chen"),
        ("Will we meet the budget, dev3?", "dev3"),
        ("what did dev7 say", "dev7"),
    ]:
        assert (
            memory.SearchMessages(room_id="room", query=query).results[0].message.author == author
        )


def test_a_word_that_is_also_an_author_is_still_searched_for(memory, small_talk):
    memory.say(
        {"author": "billing", "text": "Good morning"}, *small_talk(9), "The billing run failed"
    )
    assert "The billing run failed" in memory.recall("billing", limit=2)


@pytest.mark.parametrize("server_zone", ["UTC", "America/Los_Angeles"])
def test_dates_are_read_in_the_companys_time_zone(memory, monkeypatch, server_zone):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", server_zone)
        time.tzset()
        said = {"2026-02-28T23:40+09:00": "before", "2026-03-01T00:20+09:00": "on the day"}
        said["2026-03-02T00:20+09:00"] = "after"
        memory.say(
            *(
                {"text": text, "create_time": datetime.fromisoformat(at)}
                for at, text in said.items()
            )
        )
        in_utc = memory.recall("what was said on 1 March")[0]
        memory.UpdateCompanySettings(settings={"time_zone": "asia/seoul"})
        queries = ["what was said on 1 March", "3월 1일에 무슨 얘기 했지?", "2026-03-01"]
        in_seoul = {memory.recall(query)[0] for query in queries}
    time.tzset()
    assert (in_utc, in_seoul) == ("after", {"on the day"})


def test_the_time_zone_falls_back_on_the_services(start):
    memory = start(time_zone="Asia/Seoul")
    first = memory.GetCompanySettings()
    assert first.time_zone == memory.context().time_zone == "Asia/Seoul"
    with refused("INVALID_ARGUMENT", "IANA"):
        memory.UpdateCompanySettings(settings={"time_zone": "../Mars"})
    memory.UpdateCompanySettings(settings={"time_zone": "Europe/Paris", "etag": first.etag})
    with refused("ABORTED"):
        memory.UpdateCompanySettings(settings=first)
    assert memory.UpdateCompanySettings(update_mask={"paths": ["time_zone"]}) == first


def test_a_relative_date_picks_among_equal_matches(memory):
    now = datetime.now(UTC)
    memory.say(
        *(
            {"text": f"Deployed build {days}", "create_time": now - timedelta(days)}
            for days in (40, 7, 1, 0)
        )
    )
    assert memory.recall("what was deployed yesterday")[0] == "Deployed build 1"
    assert memory.recall("40일 전 deploy")[0] == "Deployed build 40"


def test_an_answer_is_found_through_its_question(memory, small_talk):
    memory.say(
        *small_talk(20),
        "Which database do we pick for analytics?",
        "ClickHouse, I think.",
        *small_talk(20),
    )
    assert "ClickHouse, I think." in memory.recall("analytics database", limit=2)


def test_explain_names_every_signal(memory):
    # No one message has every signal, so the names are gathered from several hits.
    start = datetime.fromisoformat("2026-03-01T09:00Z")
    said = [
        (-24, "kim", "Tomorrow I clear the cache on Node 7."),
        (0, "kim", "Is the cache full?"),
        (0, "lee", "The cache is full."),
        (0, "kim", "Then we clear the cache."),
    ]
    memory.say(
        *(
            {"author": author, "text": text, "create_time": start + timedelta(hours=hours)}
            for hours, author, text in said
        )
    )
    memory.store("The cache is cleared weekly")
    hits = memory.SearchMessages(room_id="room", query="kim lee cache 2026-03-01", explain=True)
    assert {name for hit in hits.results for name in hit.signals} == {
        *("words", "passage", "document", "all_words", "meaning", "gist", "answers"),
        *("meaning_before", "words_around", "burst_words", "burst_meaning"),
        *("author", "other_author", "date", "near_date", "before_date"),
        *("tells_when", "length", "asks", "opens"),
    }
    (hit,) = memory.SearchMemories(query="cache", explain=True).results
    assert set(hit.signals) == {
        "words",
        "passage",
        "meaning",
        "date",
        "type",
        "links",
        "resonance",
        "succeeds",
    }


def test_the_signals_of_a_hit_add_up_to_its_score(memory):
    memory.say("Is the cache warm?", {"author": "ops-lead", "text": "The cache is warm"})
    memory.store("The cache is warm")
    (said, *_) = memory.SearchMessages(room_id="room", query="ops-lead cache", explain=True).results
    (known,) = memory.SearchMemories(query="cache", explain=True).results
    assert said.signals["author"] > 0
    for hit in (said, known):
        assert hit.signals["words"] > 0
        assert sum(hit.signals.values()) == pytest.approx(hit.score, abs=1e-4)
    assert not memory.SearchMemories(query="cache").results[0].signals


def test_a_long_run_of_particles_after_a_date_is_searched_like_any_text(memory):
    memory.store("budget")
    memory.say("budget")
    query = f"budget 6월{'에는' * 200}각"
    assert memory.find(query) == memory.recall(query) == ["budget"]
