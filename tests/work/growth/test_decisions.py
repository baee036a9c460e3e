"""Applying, rejecting and undoing, on proposals that a person made."""

import re
import signal
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from hive.work.v1.growth_pb2 import Proposal
from hivecorp_runtime.errors import Unavailable
from hivecorp_testing.checks import eventually, refused
from hivecorp_testing.processes import Process
from hivecorp_testing.relay import Relay
from hivecorp_testing.tokens import SECRET, bearer
from hivecorp_work.clients.memory import MemoryClient

LESSON = {"lesson": {"content": "Prices are in won, 원 단위로 쓴다"}}
LINE = {"instruction": {"agent_id": "developer", "text": "Run the formatter before you report."}}
STEPS = {"limit": {"agent_id": "developer", "name": "max_steps", "value": 50}}


def propose(hive, change, metadata=None):
    return hive.call("CreateProposal", metadata, proposal={"change": change}).id


def state(hive, proposal_id):
    return Proposal.State.Name(hive.call("GetProposal", id=proposal_id).state)


def developer(hive):
    return hive.call("GetAgent", id="developer")


def edit_developer(hive, **fields):
    hive.call("UpdateAgent", agent={"id": "developer"} | fields)


def prompt(hive):
    asked = {"room_id": "new", "text": "What are prices in?", "agent_id": "developer"}
    return re.sub(r"\d", "0", hive.call("PreviewTurn", **asked).request_json)  # it tells the time


@pytest.mark.parametrize(("change", "words"), [(LESSON, "in won"), (LINE, "formatter")])
def test_a_change_is_in_the_prompt_until_it_is_undone(stored, change, words):
    before = prompt(stored)
    proposal = propose(stored, change)
    assert prompt(stored) == before

    applied = stored.call("ApplyProposal", id=proposal)
    assert stored.call("ApplyProposal", id=proposal) == applied
    assert prompt(stored).count(words) == 1

    undone = stored.call("RevertProposal", id=proposal, comment="It didn't help")
    assert stored.call("RevertProposal", id=proposal) == undone
    assert prompt(stored) == before
    assert [(each.state, each.principal, each.comment) for each in undone.decisions] == [
        (Proposal.APPLIED, "local", ""),
        (Proposal.REVERTED, "local", "It didn't help"),
    ]
    with refused("FAILED_PRECONDITION", "REVERTED"):
        stored.call("ApplyProposal", id=proposal)


def test_a_person_may_put_it_in_their_own_words(hive):
    applied = hive.call("ApplyProposal", id=propose(hive, LESSON), text=" Quote prices in won. ")
    memory = hive.call("GetMemory", id=applied.change.lesson.memory_id)
    assert memory.content == "Quote prices in won."
    assert applied.title == "Learn for the company: Quote prices in won."

    hive.call("ApplyProposal", id=propose(hive, LINE), text="Format\r\nfirst.")
    assert developer(hive).instructions.endswith("didn't.\nFormat first.")
    with refused("INVALID_ARGUMENT", "no text to reword"):
        hive.call("ApplyProposal", id=propose(hive, STEPS), text="60")


def test_a_rejected_proposal_is_never_applied(hive):
    proposal = propose(hive, LESSON)
    with refused("FAILED_PRECONDITION", "OPEN"):
        hive.call("RevertProposal", id=proposal)
    hive.call("RejectProposal", id=proposal)
    with refused("FAILED_PRECONDITION", "REJECTED"):
        hive.call("ApplyProposal", id=proposal)
    assert not hive.call("ListMemories").memories
    assert not hive.call("ListProposals", state="OPEN").proposals


def test_an_edit_by_hand_makes_a_proposal_stale_and_another_proposal_does_not(hive):
    line, steps = propose(hive, LINE), propose(hive, STEPS)
    rival = propose(hive, {"limit": STEPS["limit"] | {"value": 70}})
    hive.call("ApplyProposal", id=line)
    hive.call("ApplyProposal", id=steps)
    with refused("ABORTED", "stale: agent developer was edited"):
        hive.call("ApplyProposal", id=rival)

    late = propose(hive, {"limit": STEPS["limit"] | {"value": 80}})
    edit_developer(hive, limits={"max_steps": 80})
    with refused("ABORTED", "stale"):
        hive.call("ApplyProposal", id=late)
    assert state(hive, late) == "OPEN"


def test_undoing_keeps_later_edits_or_says_what_they_are(hive):
    lesson, line, steps = (propose(hive, each) for each in (LESSON, LINE, STEPS))
    original = developer(hive).instructions
    memory_id = hive.call("ApplyProposal", id=lesson).change.lesson.memory_id
    for each in (line, steps):
        hive.call("ApplyProposal", id=each)

    hive.call("UpdateMemory", memory={"id": memory_id, "content": "Prices are in euros"})
    with refused("ABORTED", 'now says "Prices are in euros"'):
        hive.call("RevertProposal", id=lesson)
    edit_developer(hive, limits={"max_steps": 70})
    with refused("ABORTED", "max_steps of developer is now 70"):
        hive.call("RevertProposal", id=steps)
    assert state(hive, lesson) == state(hive, steps) == "APPLIED"

    edit_developer(hive, instructions=f"{developer(hive).instructions}\nBe brief.")
    hive.call("RevertProposal", id=line)
    assert developer(hive).instructions == f"{original}\nBe brief."
    edit_developer(hive, limits={"max_steps": 50, "max_depth": 1})
    hive.call("RevertProposal", id=steps)
    assert (developer(hive).limits.max_steps, developer(hive).limits.max_depth) == (0, 1)
    hive.call("DeleteMemory", id=memory_id)
    assert hive.call("RevertProposal", id=lesson).state == Proposal.REVERTED


def test_a_change_is_made_as_the_person_and_only_if_they_could_make_it(start):
    hive = start(auth_secret=SECRET)
    hive.metadata = bearer(sub="owner", admin=True)
    member = bearer(sub="mina", approve=True)
    line = propose(hive, LINE, member)
    assert not hive.call("GetProposal", member, id=line).may_decide
    for name in ("ApplyProposal", "RejectProposal"):
        with refused("PERMISSION_DENIED", "admin"):
            hive.call(name, member, id=line)
    hive.call("ApplyProposal", id=line)
    with refused("PERMISSION_DENIED", "admin"):
        hive.call("RevertProposal", member, id=line)
    with refused("NOT_FOUND"):
        hive.call("GetProposal", bearer(roles=["PM"]), id=line)

    lesson = propose(hive, LESSON)
    memory_id = hive.call("ApplyProposal", member, id=lesson).change.lesson.memory_id
    assert hive.call("GetMemory", id=memory_id).principal == "mina"
    assert hive.call("GetProposal", member, id=lesson).may_decide
    assert not hive.call("GetProposal", bearer(sub="jun"), id=lesson).may_decide
    with refused("PERMISSION_DENIED", "user who stored this"):
        hive.call("RevertProposal", bearer(sub="jun"), id=lesson)
    assert hive.call("RevertProposal", member, id=lesson).state == Proposal.REVERTED


@pytest.mark.parametrize("change", [LESSON, LINE])
def test_people_who_apply_at_once_make_the_change_once(start, storage, change):
    hive = start(auth_secret=SECRET, **storage)
    hive.metadata = bearer(admin=True)
    proposal = propose(hive, change)

    def apply(user):
        try:
            return hive.call("ApplyProposal", bearer(sub=user, admin=True), id=proposal).state
        except grpc.RpcError as error:
            return error.code()

    with ThreadPoolExecutor(6) as pool:
        outcomes = set(pool.map(apply, ["mina", "jun"] * 3))
    assert {Proposal.APPLIED} <= outcomes <= {Proposal.APPLIED, grpc.StatusCode.ABORTED}
    made = len(hive.call("ListMemories").memories) + developer(hive).instructions.count("formatter")
    assert made == len(hive.call("GetProposal", id=proposal).decisions) == 1


def test_a_kill_after_the_change_leaves_it_applied_once(hive, connect, tmp_path):
    with (
        Relay(hive.address) as relay,
        Process("hive-work", data_dir=tmp_path / "own", memory_address=relay.address) as work,
        ThreadPoolExecutor() as pool,
    ):
        apart = connect(hive.address, work_address=work.address)
        proposal = propose(apart, LESSON)
        relay.drop_from = b"in won"  # memory's answer never arrives
        cut = pool.submit(apart.call, "ApplyProposal", id=proposal)
        eventually(lambda: hive.call("ListMemories").memories)
        work.stop(signal.SIGKILL)
        assert cut.exception()
        work.start()

        apart = connect(hive.address, work_address=work.address)
        eventually(lambda: state(apart, proposal) == "APPLIED")
        [memory] = hive.call("ListMemories").memories
        assert apart.call("ApplyProposal", id=proposal).change.lesson.memory_id == memory.id
        apart.call("RevertProposal", id=proposal)
        assert not hive.call("ListMemories").memories


def test_a_call_that_is_cut_before_the_change_applies_nothing(hive, monkeypatch, travel):
    async def unreachable(*_, **__):
        raise Unavailable("memory is away")

    proposal = propose(hive, LESSON)
    with monkeypatch.context() as patch, refused("UNAVAILABLE"):
        patch.setattr(MemoryClient, "create", unreachable)
        hive.call("ApplyProposal", id=proposal)
    with refused("ABORTED", "under way"):  # for all that Hive knows, the call may still land
        hive.call("RejectProposal", id=proposal)
    travel(60)
    assert hive.call("RejectProposal", id=proposal).state == Proposal.REJECTED
    assert not hive.call("ListMemories").memories


def test_a_bad_proposal_is_refused_with_its_cause(hive):
    for change, saying in [
        ({}, "must be a lesson"),
        ({"add_grant": {"role": "PM", "tool_pattern": "*"}}, "must be a lesson"),
        ({"lesson": {"content": " "}}, "is empty"),
        ({"lesson": {"content": "가" * 2001}}, "the limit is 2000"),
        ({"instruction": {"text": "Be brief."}}, "agent_id"),
        ({"limit": STEPS["limit"] | {"name": "steps"}}, "use one of max_steps"),
        ({"limit": STEPS["limit"] | {"value": 0}}, "above zero"),
    ]:
        with refused("INVALID_ARGUMENT", saying):
            propose(hive, change)
