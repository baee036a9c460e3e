"""A company's everyday chat, with nothing in it to learn from."""

from hivecorp_testing.data_sets import COMPANY, lines

COMPLAINTS = ["Too long", "wrong", "wrong", "wrong", "표로 정리해 주세요", "That was last year's"]


def test_ordinary_history_yields_no_proposal(hive, model):
    model.script = lambda _: "Noted."
    outdated = {each for query in lines(COMPANY / "queries.jsonl") for each in query["stale"]}
    assert outdated
    current = [each for each in lines(COMPANY / "memories.jsonl") if each["id"] not in outdated]
    fields = ("type", "title", "content")
    hive.call("BatchCreateMemories", memories=[{k: each[k] for k in fields} for each in current])

    said = [each["text"] for each in lines(COMPANY / "messages.jsonl")[:80]]
    said += ["Thanks!", "고마워요"] * 4
    turns = [hive.turn(text, room_id=f"room-{n % 3}") for n, text in enumerate(said)]
    for turn, comment in zip(turns[::10], COMPLAINTS, strict=False):
        hive.call("RateTurn", turn_id=turn.id, verdict="BAD", comment=comment)
    for turn in turns[5::10]:
        hive.call("RateTurn", turn_id=turn.id, verdict="GOOD", comment="Just what I needed")

    assert not hive.call("FindProposals").proposals
