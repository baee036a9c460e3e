"""A question that is asked again and again, on which nothing is stored."""

import pytest

from hive.work.v1.growth_pb2 import Proposal
from hivecorp_testing.model import call
from hivecorp_work.growth.detectors.asking import asks_for_knowledge

WIFI = [
    "What is the wifi password?",
    "whats the wi-fi pasword",
    "Can you tell me the wifi password",
]


def find(hive):
    return list(hive.call("FindProposals").proposals)


def ask(hive, questions, room_id="eng", **fields):
    return [hive.turn(each, room_id=room_id, **fields) for each in questions]


def test_an_answer_is_asked_for_once_and_then_recalled(hive):
    hive.call("CreateMemory", memory={"content": "Reset a lost password at the help desk"})
    ask(hive, [*WIFI[:2], "What is the VPN password?"])
    assert not find(hive)
    ask(hive, WIFI[2:], "sales")
    [proposal] = find(hive)
    assert proposal.origin == Proposal.QUESTION
    assert [each.text for each in proposal.evidence] == WIFI
    assert proposal.change.answer.title in WIFI
    assert not proposal.change.answer.room_id
    assert not find(hive)

    hive.call("ApplyProposal", id=proposal.id, text="It is on the card at reception.")
    assert "card at reception" in hive.call("PreviewTurn", room_id="new", text=WIFI[0]).request_json
    ask(hive, WIFI, "new")
    assert not find(hive)


def test_only_what_the_askers_can_recall_counts_as_stored(hive):
    answer = {"content": "법인카드 한도는 월 300만 원이다"}
    hive.call("CreateMemory", memory=answer | {"room_id": "finance"})
    hive.call("CreateMemory", memory=answer | {"roles": ["Auditor"]})
    questions = ["법인카드 한도가 얼마예요", "법인 카드 한도 얼마야", "법인카드 한도 알려줘"]
    ask(hive, questions, "finance")
    assert not find(hive)
    ask(hive, questions)
    [proposal] = find(hive)
    assert (proposal.change.answer.room_id, len(proposal.evidence)) == ("eng", 3)

    hive.call("CreateMemory", memory=answer)
    assert not find(hive)
    assert not hive.call("ListProposals").proposals


def test_questions_that_need_no_stored_answer_are_left_alone(hive, team):
    ask(hive, ["why?", "How are you?", "what's the status?", "Server alive?"] * 3)
    ask(hive, [f"What was the revenue in {year}?" for year in (2023, 2024, 2025)])
    ask(hive, ["Who is our insurance broker?"] * 3, unattended=True)
    good, *_ = ask(hive, ["What does ARR stand for?"] * 4)
    hive.call("RateTurn", turn_id=good.id, verdict="GOOD")
    team.chat = [call("task_list")]
    ask(hive, ["Which tasks does the board list?"] * 3)
    assert not find(hive)

    team.chat = [call("knowledge_search", query="dress code")]
    ask(hive, ["What is the dress code?"] * 3)
    assert [each.change.answer.title for each in find(hive)] == ["What is the dress code?"]


@pytest.mark.parametrize(
    ("message", "asks"),
    [
        ("Hi, how do I book a meeting room", True),
        ("재직증명서 어디서 발급받나요", True),
        ("How do I contact IT?", True),
        ("can you fix the build?", False),
        ("빌드 고쳐줄래?", False),
        ("What about Berlin?", False),
        ("지금 몇 시야", False),
        ("wifi password?", True),
        ("What is your refund policy?", True),
        ("What is your opinion?", False),
        ("Who owns the billing service in this company?", True),
        ("Who owns this service?", False),
        ("I lost my badge. Who replaces it?", True),
        ("What is the latest date to submit expenses?", True),
        ("What is the latest on the launch?", False),
        ("Please explain our on-call rotation policy", True),
        ("Please explain again", False),
        ("비상 상황에는 누구한테 연락해요?", True),
        ("진행 상황 알려줘", False),
    ],
)
def test_a_lasting_question_is_known_by_its_words(message, asks):
    assert asks_for_knowledge(message) == asks
