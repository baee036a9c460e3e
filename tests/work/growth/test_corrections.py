"""The same correction, three times, becomes a lesson."""

import json

import pytest

from hive.work.v1.growth_pb2 import Evidence, Proposal
from hivecorp_testing.model import call
from hivecorp_testing.registry import Answer, WebServer
from hivecorp_work.growth.detectors import repeats
from hivecorp_work.growth.detectors.outages import tells_of_outage

WRITE = call("file_write", path="a.txt", content="a")


def find(hive):
    found = hive.call("FindProposals").proposals
    return [each for each in found if each.origin == Proposal.CORRECTION]


def rate(hive, comment, question="Set up the project", room_id="eng", **fields):
    turn = hive.turn(question, room_id=room_id)
    hive.call("RateTurn", turn_id=turn.id, verdict="BAD", comment=comment, **fields)


def deny(hive, reason, room_id="eng"):
    arguments = json.dumps({"path": "a.txt", "content": "a"})
    waiting = hive.call(
        "ExecuteTool", name="file_write", role="Support", room_id=room_id, arguments_json=arguments
    )
    hive.call("ResolveExecution", id=waiting.id, decision="DENY", reason=reason)


def test_a_correction_in_many_wordings_reaches_the_next_room(hive):
    hive.call("CreateMemory", memory={"content": "The meal allowance is 40 euros"})
    said = [
        ("It's 55 now", "What is the meal allowance?"),
        ("No, it was raised to 55 euros", "How much is the meal allowance?"),
        ("식대는 55유로로 올랐어요", "식대 얼마예요?"),
        ("The meal allowance is 55 euros, not 40", "How much can I spend on meals?"),
        ("wrong again! 55 EUR", "What is the meal allowance?"),
        ("That's outdated, the alowance went up to 55", "meal allowance per day?"),
    ]
    for number, (comment, question) in enumerate(said):
        rate(hive, comment, question, f"room-{number}")
    rate(hive, "It's 55 now", "How many desks do we have?")
    rate(hive, "It's 60 now", "What is the meal allowance?")

    [proposal] = find(hive)
    lesson = proposal.change.lesson
    assert [each.text for each in proposal.evidence] == [comment for comment, _ in said]
    assert (lesson.content, lesson.room_id) == ("The meal allowance is 55 euros, not 40", "")
    assert not find(hive)

    hive.call("ApplyProposal", id=proposal.id)
    for question in ("What is the meal allowance?", "What may I spend on a meal?"):
        prompt = hive.call("PreviewTurn", room_id="next", text=question).request_json
        assert lesson.content in prompt
    for comment, question in said[:2] * 2:
        rate(hive, comment, question, "next")
    assert not find(hive)


def test_ratings_denials_and_reviews_count_together_and_once_each(hive, team):
    hive.call("CreateGrant", grant={"role": "*", "tool_pattern": "file_write", "approval": "ASK"})
    team.chat = [[WRITE, call("file_write", path="b.txt", content="b")]]
    paused = hive.chat("Write the install script", room_id="eng")[-1]
    while hive.call("GetTurn", id=paused.turn_id).pending_approvals:
        hive.decide(paused.turn_id, "DENY", "npm 말고 pnpm 쓰세요")
    assert [each.denied_by_person for each in hive.call("ListExecutions").executions] == [True] * 2
    team.chat = []

    team.reviews["Add lodash"] = [[call("task_review", approve=False, comment="Use pnpm, not npm")]]
    task = hive.reaches(hive.add("Add lodash"), "NEEDS_PERSON")
    assert len(task.attempts) > 1
    for comment in ("Use npm, not pnpm", *["wrong", "틀렸어요"] * 3):
        rate(hive, comment)
    assert not find(hive)

    rate(hive, "Don't use npm, use pnpm")
    [proposal] = find(hive)
    kinds = [each.kind for each in proposal.evidence]
    assert kinds == [Evidence.DENIAL, Evidence.REVIEW, Evidence.RATING]
    assert proposal.change.lesson.room_id == "eng"
    assert proposal.change.lesson.content in ("npm 말고 pnpm 쓰세요", "Don't use npm, use pnpm")

    hive.call("RejectProposal", id=proposal.id)
    hive.resolve(task, "CANCEL", "We use pnpm, never npm")
    rate(hive, "use pnpm not npm")
    assert not find(hive)
    rate(hive, "Again: pnpm instead of npm!")
    [again] = find(hive)
    assert len(again.evidence) == 6


def test_a_lesson_that_its_room_has_is_proposed_only_once_other_rooms_need_it(hive):
    rate(hive, "Always cite your sources", store_lesson=True)
    rate(hive, "Please cite the sources")
    rate(hive, "cite sources!")
    assert not find(hive)
    rate(hive, "Please cite the sources", room_id="sales")
    [proposal] = find(hive)
    assert not proposal.change.lesson.room_id


def test_a_passing_outage_never_becomes_a_lesson(start, team):
    hive = start(web_private_hosts="127.0.0.1")
    hive.call("CreateGrant", grant={"role": "*", "tool_pattern": "web_fetch", "approval": "ALLOW"})
    hive.call("CreateGrant", grant={"role": "Support", "tool_pattern": "file_write"})
    with WebServer(lambda _: Answer("Away", 503)) as server:
        team.chat = [call("web_fetch", url=server.url)]
        for _ in range(3):
            rate(hive, "Never use the supplier's price page", "Fetch the web page of prices")
            deny(hive, "The API is down, don't use it")
    assert len(server.requests) == 3
    assert not find(hive)

    team.chat = []
    for _ in range(3):
        rate(hive, "Never use the supplier's price page")
    [proposal] = find(hive)
    assert len(proposal.evidence) == 3


@pytest.mark.parametrize(
    ("comment", "is_passing"),
    [
        ("timed out, try later", True),
        ("서버 점검 중", True),
        ("Jira's down, skip it", True),
        ("Don't deploy today", True),
        ("set the timeout to 30 s", False),
        ("outages are posted on the status page", False),
        ("If the API is down, try again later", False),
        ("서버가 다운되면 당직자에게 연락하세요", False),
        ("The price is down to 40", False),
    ],
)
def test_a_report_of_an_outage_is_told_from_a_rule_about_outages(comment, is_passing):
    assert tells_of_outage(comment) == is_passing


def test_repeats_and_open_proposals_outlast_the_bound_on_recent_wordings(hive, monkeypatch):
    monkeypatch.setattr(repeats, "_MOST_RECENT", 3)
    for comment in ("Use pnpm, not npm", "pnpm instead of npm", "Don't use npm, use pnpm"):
        rate(hive, comment)
    assert len(find(hive)) == 1
    for comment in ("Answer in Korean", "answer in korean!", "Answer in Korean."):
        rate(hive, comment)
    for comment in ("We use pnpm, never npm", "npm 말고 pnpm 쓰세요", "use pnpm rather than npm"):
        rate(hive, comment)
    [proposal] = find(hive)
    assert proposal.change.lesson.content.startswith("Answer in Korean")
