"""Everyday questions in Korean and English, with the default embedding model."""

import unicodedata
import uuid
from datetime import UTC, datetime, timedelta

import pytest

from hive.memory.v1.memory_pb2 import Embedder
from hivecorp_memory.settings import MemorySettings
from hivecorp_testing.checks import eventually
from hivecorp_testing.tokens import SECRET

pytestmark = [pytest.mark.integration, pytest.mark.xdist_group("memory-model")]

HANDBOOK = [
    "금요일에는 배포를 하지 않는다",
    "Invoices are paid within thirty days",
    "월요일에는 주간 회의를 한다",
    "The office dog is called Biscuit",
    "The payments team owns billing and answers for its alerts",
    "50만 원을 넘는 환불은 재무팀의 승인을 받아야 한다",
    "Laptops are replaced every three years",
    "신규 입사자는 첫 주에 보안 교육을 듣는다",
]


@pytest.fixture(scope="module")
def service(serve, tmp_path_factory):
    given = {"embedder": MemorySettings().embedder, "auth_secret": SECRET}
    with serve(data_dir=tmp_path_factory.mktemp("data"), **given) as memory:
        admin = memory.signed(admin=True)
        eventually(lambda: admin.GetEmbedder().state != Embedder.LOADING, seconds=280)
        yield memory


@pytest.fixture
def memory(service):
    """A company of the test's own."""
    return service.signed(admin=True, company=uuid.uuid4().hex)


def known(memory, query):
    memory.wait_for_vectors()
    return [each.content for each in memory.context(query).knowledge]


def test_meaning_is_found_across_korean_and_english(memory):
    memory.store_all(*HANDBOOK)
    for query, answer in [
        (unicodedata.normalize("NFD", "금요일 배포"), 0),
        ("no releases on Friday", 0),
        ("청구서 대금은 언제 지급하나요?", 1),
        ("빌링 담당자 누구야?", 4),
        ("Refund 900,000 won to this customer", 5),
    ]:
        assert HANDBOOK[answer] in known(memory, query)[:2], query


def test_a_weak_match_is_recalled_when_nothing_is_better(memory):
    dishes = ["noodles", "salad", "curry", "soup", "dumplings", "pizza"]
    lunches = [f"Lunch on day {n} was {dishes[n % 6]}" for n in range(600)]
    memory.store_all("The auditor is called Okonkwo", *lunches)
    assert known(memory, "Who audits us?")[0] == "The auditor is called Okonkwo"


def test_thanks_and_greetings_recall_nothing(memory):
    memory.store_all(*HANDBOOK)
    memory.say("When do we pay invoices?", {"kind": "AGENT", "text": "Within thirty days."})
    for query in (
        "Thanks",
        "thank you so much!",
        "고마워요 ㅎㅎ",
        "안녕하세요~",
        "Good morning, team",
    ):
        assert not known(memory, query), query
    assert HANDBOOK[1] in known(memory, "yes, thanks")


def test_a_changed_fact_comes_with_the_old_one_and_both_have_dates(memory):
    memory.store_all(*HANDBOOK)
    old = "We will send our email through SendGrid"
    new = "We dropped our old mail provider and switched to Postmark"
    memory.store(old, type="DECISION", create_time=datetime(2025, 6, 10, tzinfo=UTC))
    memory.store(new, type="DECISION", create_time=datetime(2025, 12, 2, tzinfo=UTC))
    assert set(known(memory, "Do we use SendGrid?")[:2]) == {old, new}
    lines = memory.context("Do we use SendGrid?").text.splitlines()
    assert {f"- [decision, 2025-06-10] {old}", f"- [decision, 2025-12-02] {new}"} <= set(lines)


@pytest.mark.parametrize(
    ("fact", "new", "query"),
    [
        (
            "The meal allowance is 40 euros",
            "The meal allowance was raised to 55",
            "Meal allowance?",
        ),
        (
            "디자인 회의는 화요일에 한다",
            "The design meeting moved to Thursday",
            "디자인 회의 언제야?",
        ),
    ],
)
def test_the_newer_fact_comes_first_in_either_language(memory, fact, new, query):
    memory.store_all(*HANDBOOK)
    now = datetime.now(UTC)
    old = memory.store(fact, create_time=now - timedelta(730))
    memory.wait_for_vectors()
    older = memory.may_replace(new, create_time=now - timedelta(7))
    assert older[0].id == old.id
    assert known(memory, query)[:2] == [new, fact]


def test_korean_small_talk_is_not_taken_for_what_a_casual_question_is_about(memory):
    fact = "로고 색상은 남색으로 정했어요"
    remarks = ["넵", "ㅋㅋㅋ", "그렇군요", "알겠습니다", "글쎄요", "잠시만요", "좋아요", "맞아요"]
    memory.say(*remarks, fact, *remarks * 20)
    memory.wait_for_vectors()
    assert [each.text for each in memory.context("로고 색 뭐였지?").recalled] == [fact]
    assert not memory.context("배포해도 돼?").recalled
    memory.say("로고 색상 다시 볼까요", "로고 시안 새로 받을까요?")
    memory.wait_for_vectors()
    assert [each.text for each in memory.context("진행해").recalled] == [fact]


def test_a_change_told_in_the_other_language_is_found(memory):
    old = "We release the app every Tuesday after the regression run. Omar presses the button."
    new = "앱 배포는 앞으로 목요일에 한다. 월요일 휴일이 많아 테스트할 시간이 모자랐다."
    for content in [*HANDBOOK[1:], old]:
        memory.store(content, create_time=datetime(2026, 1, 1, tzinfo=UTC))
    memory.store(new, title="배포 요일 변경")
    memory.wait_for_vectors()
    pairs = memory.items("FindContradictions", "pairs")
    assert {(pair.older.content, pair.newer.content) for pair in pairs} == {(old, new)}


def test_a_contradiction_is_found_across_korean_and_english(memory):
    old, new = "Logs are kept for 30 days.", "로그는 90일 동안 보관한다."
    others = [
        "백업은 7일 동안 보관한다.",
        "Never deploy on Fridays",
    ]  # another thing; a translation
    for content in [*HANDBOOK, old, new, *others]:
        memory.store(content)
    memory.wait_for_vectors()
    pairs = memory.items("FindContradictions", "pairs")
    assert {(pair.older.content, pair.newer.content) for pair in pairs} == {(old, new)}
