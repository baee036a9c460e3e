"""A caller sees and stops only the work of rooms and roles that they have."""

import pytest

from hive.agent.v1 import agent_pb2 as pb
from hivecorp_testing.checks import refused
from hivecorp_testing.model import call
from hivecorp_testing.tokens import SECRET, bearer


@pytest.fixture
def hive(start):
    return start(auth_secret=SECRET)


@pytest.fixture
def paused(hive, model, api):
    """The events of a PM's turn, whose delegated Developer waits for approval."""
    api.install(hive, bearer(admin=True))
    delegate = call("delegate", agent_id="developer", task="Refund it.")
    model.script = [delegate, call("api__refund", item="tangerine"), "Done.", "Done."]
    return hive.chat("refund it", agent_id="pm", metadata=bearer())


def test_reader_without_the_delegated_role_sees_only_that_something_waits(hive, paused):
    turn_id = paused[0].turn_id

    def everything(metadata):
        turn = hive.agent.GetTurn(pb.GetTurnRequest(id=turn_id), metadata=metadata)
        assert [each.agent_id for each in turn.pending_approvals] == ["developer"]
        listed = hive.agent.ListTurns(pb.ListTurnsRequest(), metadata=metadata)
        events = hive.watch(turn_id, metadata=metadata)
        assert hive.kinds(events)[-2:] == ["approval_required", "paused"]
        return [str(each) for each in (turn, listed, *events)]

    assert sum("tangerine" in each for each in everything(bearer())) == 5
    hidden = "".join(everything(bearer(roles=["PM"])))
    assert "tangerine" not in hidden
    assert 'tool_name: "api__refund"' not in hidden


def test_approving_or_stopping_a_delegated_call_needs_its_role(hive, paused, api):
    pm, cancel = bearer(roles=["PM"], approve=True), pb.CancelTurnRequest(id=paused[0].turn_id)
    with refused("PERMISSION_DENIED"):
        hive.resume(paused[-1], metadata=pm)
    with refused("PERMISSION_DENIED", "delegated"):
        hive.agent.CancelTurn(cancel, metadata=pm)
    both = bearer(roles=["PM", "Developer"])
    assert hive.agent.CancelTurn(cancel, metadata=both).state == pb.Turn.CANCELLED
    assert not api.calls


@pytest.mark.parametrize("claims", [{"rooms": ["demo"]}, {"roles": ["PM"]}])
def test_refusal_names_neither_the_room_nor_the_role_of_a_turn(hive, claims):
    turn_id = hive.turn("hello", room_id="layoffs", metadata=bearer()).id
    metadata = bearer(**claims)
    children = pb.ListTurnsRequest(parent_turn_id=turn_id)
    for ask in (
        lambda: hive.agent.GetTurn(pb.GetTurnRequest(id=turn_id), metadata=metadata),
        lambda: hive.agent.CancelTurn(pb.CancelTurnRequest(id=turn_id), metadata=metadata),
        lambda: hive.agent.ListTurns(children, metadata=metadata),
        lambda: hive.watch(turn_id, metadata=metadata),
    ):
        with refused("PERMISSION_DENIED") as caught:
            ask()
        assert "layoffs" not in caught.value.details()
        assert "CTO" not in caught.value.details()
