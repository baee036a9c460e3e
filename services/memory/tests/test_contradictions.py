"""Which memories FindContradictions pairs, by words alone."""

from datetime import UTC, datetime

import pytest

from hivecorp_testing.checks import refused
from hivecorp_testing.tokens import SECRET

OLD, NEW = "Payday is the 25th.", "Payday is the 20th."
PADDING = "Everyone gets a laptop, a desk and a chair when they join us. " * 30

CONTRADICTING = [
    ("The free trial lasts 30 days.", "The free trial is now two weeks."),
    ("Refunds over 500,000 won need approval.", "Refunds over 1 million won need approval."),
    ("점심 식대는 12,000원까지 지원한다.", "점심 식대는 1만 5천 원까지 지원합니다."),
    ("Deploy on Fridays is allowed", "Never deploy on Fridays"),
    ("금요일에는 배포하지 않는다", "금요일에도 배포할 수 있다"),
    ("Mina owns billing", "Jun owns billing"),
    ("We use MySQL", "We moved from MySQL to PostgreSQL"),
    ("결제 담당자는 민아다.", "결제 담당자는 준이다."),
]
COMPATIBLE = [
    ("The trial lasts 14 days.", "The trial lasts two weeks."),
    ("Never deploy on Fridays.", "Deploying on Fridays is forbidden."),
    ("Refunds take 5 days.", "International refunds take 10 days."),
    ("Acme's contract ends in March", "Beta's contract ends in June"),
    ("Staging listens on 8080", "Production listens on 443"),
    ("Lunch note 17", "Lunch note 18"),
    ("Room 3 seats 8", "Room 4 seats 12"),
    ("The outage lasted 20 minutes.", "The outage lasted 45 minutes."),
    ("1분기 매출은 3억 원이다.", "2분기 매출은 4억 원이다."),
    ("Refunds under 500,000 need no approval", "Refunds over 500,000 need approval"),
    ("금요일에는 배포하지 않는다.", "일요일에는 배포하지 않는다."),
    ("가 A 5 B , : 은", "ſunday 1.2.3만 ٣٣:٣٣ _ 😀"),
]


def found(memory):
    pairs = memory.items("FindContradictions", "pairs")
    return {(pair.older.content, pair.newer.content) for pair in pairs}


def store(memory, *memories):
    """All at one time, unless they say otherwise."""
    given = [each if isinstance(each, dict) else {"content": each} for each in memories]
    timed = [{"create_time": datetime(2026, 1, 1, tzinfo=UTC)} | each for each in given]
    return memory.BatchCreateMemories(memories=timed).memories


@pytest.fixture(scope="module")
def service(serve, tmp_path_factory):
    with serve(data_dir=tmp_path_factory.mktemp("data"), auth_secret=SECRET) as memory:
        yield memory


@pytest.fixture
def admin(service, request):
    return service.signed(admin=True, company=request.node.name[:60])


def test_a_pair_must_disagree_and_not_merely_share_a_subject(admin):
    for room, pair in enumerate(CONTRADICTING + COMPATIBLE):
        store(admin, *({"content": each, "room_id": str(room)} for each in pair))
    assert found(admin) == set(CONTRADICTING)


def test_titles_sources_and_series_keep_like_sentences_apart(admin):
    store(
        admin,
        {"title": "Acme", "content": "The contract ends in March."},
        {"title": "Beta", "content": "The contract ends in June."},
        {"title": "Weekly report", "content": "The backlog is 30 tickets."},
        {"title": "Weekly report", "content": "The backlog is 35 tickets."},
        {"source": "plans.pdf#1", "content": "The price is $10."},
        {"source": "plans.pdf#2", "content": "The price is $20."},
        *(f"The tank holds {litres} litres." for litres in range(10, 80, 10)),
    )
    assert not found(admin)


def test_a_fact_restated_later_in_other_words_is_paired_and_its_neighbours_are_not(admin):
    changed = [
        ("Pricing\nThe Pro plan costs $20 per month.", "Pro plan price: $25 a month"),
        (
            "Travel meals\nWhen travelling you can claim 40 euros a day for meals. Keep receipts.",
            "Per diem\nPrices have risen, so the meal allowance when travelling is now 55 euros.",
        ),
        (
            "주간 회의\n주간 회의는 월요일 오전 10시에 대회의실에서 한다. 안건은 전날까지 올린다.",
            "시간 조정\n출근길이 막혀서 다음 주부터 월요일 주간 회의는 11시에 시작한다.",
        ),
    ]
    compatible = [
        ("Hanbit contract\nHanbit pays 200 dollars.", "Daon contract\nDaon now pays 300 dollars."),
        ("Tickets\nBugs are filed in Linear.", "Tickets\nWe moved bugs from Jira to Linear."),
        ("쿠폰\n생일 쿠폰은 5천 원이다.", "개편\n기존 1만 원 쿠폰 대신 무료 수업을 준다."),
        ("Payday\nPayday is the 20th.", "History\nPayday used to be the 25th."),
    ]
    for month, notes in enumerate(zip(*changed, *compatible, strict=True), 1):
        for note in notes:
            title, _, content = note.rpartition("\n")
            when = datetime(2026, month, 1, tzinfo=UTC)
            store(admin, {"title": title, "content": content, "create_time": when})
    assert found(admin) == {tuple(each.split("\n")[-1] for each in pair) for pair in changed}


def test_a_page_can_outdate_a_note_and_is_never_outdated_itself(admin):
    store(admin, f"{PADDING}The fee is 3%.", "The fee is 4%.", OLD, f"{PADDING}{NEW} {PADDING}")
    [pair] = admin.FindContradictions().pairs
    assert (pair.older.content, pair.older.excerpt, pair.newer.excerpt) == (OLD, False, True)
    assert NEW in pair.newer.content


def test_whoever_reads_the_older_can_read_the_newer_and_the_caller_both(service):
    for number, (old_scope, new_scope, is_pair) in enumerate(
        [
            ({"room_id": "hr"}, {}, True),
            ({}, {"room_id": "hr"}, False),
            ({"room_id": "hr"}, {"room_id": "eng"}, False),
            ({"roles": ["CFO"]}, {"roles": ["cfo", "PM"]}, True),
            ({"roles": ["CFO", "PM"]}, {"roles": ["CFO"]}, False),
            ({"roles": ["*"]}, {"roles": ["CFO"]}, False),
        ]
    ):
        company = f"scope-{number}"
        admin = service.signed(admin=True, company=company)
        old, new = store(admin, {"content": OLD} | old_scope, {"content": NEW} | new_scope)
        outsider = service.signed(company=company, roles=["PM"], rooms=["eng"])
        assert (bool(found(admin)), found(outsider)) == (is_pair, set())
        admin.LinkMemories(link={"source_id": old.id, "target_id": new.id, "kind": "CONTRADICTS"})
        assert (bool(found(admin)), found(outsider)) == (is_pair, set())


def test_the_latest_the_standing_and_the_linked_are_compared_with_all(memory, monkeypatch):
    monkeypatch.setattr("hivecorp_memory.search.contradictions.search._LATEST", 12)
    rules = ("Dogs are allowed.", "Dogs are not allowed.")
    backdated = {"content": OLD, "create_time": datetime(2020, 1, 1, tzinfo=UTC)}
    first, second, *_ = store(
        memory,
        "Go east.",
        "The sea is the way.",
        *({"type": "RULE", "content": each} for each in rules),
        "The fee is 3%.",
        "The fee is 4%.",
        NEW,
        *(f"Lunch note {number}" for number in range(20)),
        backdated,
    )
    memory.LinkMemories(link={"source_id": second.id, "target_id": first.id, "kind": "CONTRADICTS"})
    assert found(memory) == {(first.content, second.content), rules, (OLD, NEW)}

    memory.UpdateMemory(memory={"id": second.id, "archived": True})
    assert found(memory) == {rules, (OLD, NEW)}
    with refused("INVALID_ARGUMENT", "page_token"):
        memory.FindContradictions(page_token="junk")
