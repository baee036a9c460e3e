"""What the detectors' findings mean for each other."""

from hive.work.v1.growth_pb2 import Proposal


def test_a_question_that_corrections_answer_is_proposed_only_as_their_lesson(hive):
    for _ in range(3):
        turn = hive.turn("What is our refund window?")
        hive.call("RateTurn", turn_id=turn.id, verdict="BAD", comment="Refunds take 14 days")
    [lesson] = hive.call("FindProposals").proposals
    assert lesson.origin == Proposal.CORRECTION

    hive.call("RejectProposal", id=lesson.id)
    assert not hive.call("FindProposals").proposals
    for _ in range(3):
        hive.turn("What is our refund window?")
    [question] = hive.call("FindProposals").proposals
    assert question.origin == Proposal.QUESTION
