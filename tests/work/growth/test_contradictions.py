"""Retiring the older of two memories that contradict each other."""

import re
from datetime import UTC, datetime

from hive.work.v1.growth_pb2 import Evidence, Proposal
from hivecorp_testing.checks import refused
from hivecorp_testing.tokens import SECRET, bearer

OLD, NEW = "Payday is on Monday.", "Payday is on Friday."


def store(hive, content, metadata=None, **fields):
    return hive.call("CreateMemory", metadata, memory={"content": content} | fields)


def edit(hive, memory, **fields):
    hive.call("UpdateMemory", memory={"id": memory.id} | fields)


def find(hive):
    return list(hive.call("FindProposals").proposals)


def pairs(proposals):
    return {tuple(each.text for each in proposal.evidence) for proposal in proposals}


def prompt(hive):
    asked = {"room_id": "new", "text": "When is payday?", "agent_id": "developer"}
    return re.sub(r"\d", "0", hive.call("PreviewTurn", **asked).request_json)  # it tells the time


def test_the_older_is_out_of_the_prompt_until_that_is_undone(stored):
    when = datetime(2100, 1, 1, tzinfo=UTC)  # the same for both, and later than any decision
    old = store(stored, OLD, title="Payday", create_time=when)
    new = store(stored, NEW, create_time=when)
    before = prompt(stored)
    assert OLD in before

    [proposal] = find(stored)
    assert (proposal.origin, proposal.title) == (
        Proposal.CONTRADICTION,
        "Retire the older memory: Payday",
    )
    assert [(each.kind, each.id, each.text, each.author) for each in proposal.evidence] == [
        (Evidence.MEMORY, old.id, OLD, "local"),
        (Evidence.MEMORY, new.id, NEW, "local"),
    ]
    assert not find(stored)

    stored.call("ApplyProposal", id=proposal.id)
    after = prompt(stored)
    assert (OLD in after, NEW in after) == (False, True)
    stored.call("RevertProposal", id=proposal.id)
    assert prompt(stored) == before
    assert not find(stored)


def test_an_edit_makes_it_stale_and_only_new_words_bring_a_rejected_one_back(hive):
    old, new = store(hive, OLD), store(hive, NEW)
    for memory, name in [(old, "older"), (new, "newer")]:
        [proposal] = find(hive)
        edit(hive, memory, tags=["pay"])
        with refused("ABORTED", f"the {name} memory was edited"):
            hive.call("ApplyProposal", id=proposal.id)

    [proposal] = find(hive)
    hive.call("RejectProposal", id=proposal.id)
    edit(hive, old, tags=["money"])
    assert not find(hive)
    edit(hive, new, content="Payday is on Thursday.")
    assert pairs(find(hive)) == {(OLD, "Payday is on Thursday.")}

    edit(hive, new, content=OLD)
    assert not find(hive)
    assert not hive.call("ListProposals", state="OPEN").proposals


def test_each_older_version_gives_way_to_the_newest(hive):
    fees = [f"The fee is {percent}%." for percent in (3, 4, 5)]
    for content in [*fees, OLD, NEW, OLD]:
        store(hive, content)
    proposals = find(hive)
    assert len(proposals) == 3
    assert pairs(proposals) == {(fees[0], fees[2]), (fees[1], fees[2]), (NEW, OLD)}
    for proposal in proposals:
        hive.call("ApplyProposal", id=proposal.id)
    assert [each.content for each in hive.call("ListMemories").memories] == [fees[2], OLD, OLD]


def test_it_is_seen_by_who_reads_both_and_applied_by_who_may_archive_the_older(start):
    hive = start(auth_secret=SECRET)
    hive.metadata = bearer(sub="owner", admin=True)
    mina, jun = bearer(sub="mina"), bearer(sub="jun", roles=["PM"], rooms=["eng"])
    store(hive, OLD, mina, roles=["*"])
    store(hive, "Never deploy on Fridays", bearer(sub="mina", admin=True), type="RULE")
    store(hive, "The bonus is 10%.", roles=["CFO"])
    store(hive, "The audit is in March.", room_id="board")
    for content in [
        NEW,
        "Deploy on Fridays is allowed",
        "The bonus is 5%.",
        "The audit is in June.",
    ]:
        store(hive, content, jun)
    by_word = {each.evidence[0].text.split()[1]: each.id for each in find(hive)}
    payday, rule, _, audit = (by_word[word] for word in ("is", "deploy", "bonus", "audit"))

    assert {each.id for each in hive.call("ListProposals", jun).proposals} == {payday, rule}
    for caller, proposal, who in [(jun, payday, "mina or an admin"), (mina, rule, "only an admin")]:
        with refused("PERMISSION_DENIED", who):
            hive.call("ApplyProposal", caller, id=proposal)
    assert hive.call("ApplyProposal", mina, id=payday).state == Proposal.APPLIED
    assert hive.call("ApplyProposal", id=rule).state == Proposal.APPLIED

    hive.call("PurgeRoom", room_id="board")
    with refused("NOT_FOUND"):
        hive.call("GetProposal", id=audit)
