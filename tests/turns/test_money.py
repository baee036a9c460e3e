"""What turns cost, and the budget in dollars."""

from datetime import UTC, datetime

import pytest

from hive.agent.v1 import agent_pb2 as pb
from hivecorp_testing.checks import refused
from hivecorp_testing.model import call
from hivecorp_testing.tokens import SECRET, bearer


def dollars(requests, input, output, cache_read, cache_write):
    rates = {
        "input_tokens": input,
        "output_tokens": output,
        "cache_read_input_tokens": cache_read,
        "cache_creation_input_tokens": cache_write,
    }
    total = sum(each.usage[kind] * rate for each in requests for kind, rate in rates.items())
    return pytest.approx(total / 1e6)


def usage(hive, metadata=None, **filters):
    return hive.agent.ListUsage(pb.ListUsageRequest(**filters), metadata=metadata)


def delegates(request):
    if '"cto"' in request.system and request.step == 1:
        return call("delegate", agent_id="developer", task="Look.")
    return "Done."


@pytest.mark.parametrize(
    ("agent", "prices", "rates"),
    [
        ({"description": "the default model"}, {}, (2, 10, 0.1, 2.5)),
        ({"cache_ttl": "1h"}, {}, (2, 10, 0.1, 4)),
        ({"model": "claude-haiku-4-5-20251001"}, {}, (1, 5, 0.1, 1.25)),
        ({"model": "claude-haiku-4-5", "cache_ttl": "1h"}, {}, (1, 5, 0.1, 2)),
        ({"model": "ours"}, {"ours": {"input": 4, "output": 8, "cache_read": 1}}, (4, 8, 1, 5)),
        ({"model": "ours"}, {"ours": {"input": 0, "output": 0}}, (0, 0, 0, 0)),
    ],
)
def test_turn_and_its_steps_carry_their_cost(start, model, agent, prices, rates):
    hive = start(model_prices=prices)
    hive.agent.UpdateAgent(pb.UpdateAgentRequest(agent=agent | {"id": "cto"}))
    model.script = [call("knowledge_search", query="x"), "Done."]
    events = hive.chat("hello")

    assert model.requests[1].usage["cache_read_input_tokens"]
    total = events[-1].finished.turn.usage
    assert total.HasField("cost_usd")
    assert total.cost_usd == dollars(model.requests, *rates)
    steps = [each.step_finished.usage.cost_usd for each in events if each.HasField("step_finished")]
    assert steps == [dollars([request], *rates) for request in model.requests]


def test_long_call_is_priced_whole_at_the_higher_tier(hive, model):
    agent = {"id": "cto", "model": "claude-sonnet-4-5"}
    hive.agent.UpdateAgent(pb.UpdateAgentRequest(agent=agent))
    turn = hive.turn("a" * 900_000)
    assert turn.usage.cost_usd == dollars(model.requests, 6, 22.5, 0.6, 7.5)


def test_unknown_price_is_unknown_in_every_sum_that_it_is_part_of(hive, model):
    hive.agent.UpdateAgent(pb.UpdateAgentRequest(agent={"id": "developer", "model": "ours"}))
    model.script = delegates
    assert not hive.turn("hello").usage.HasField("cost_usd")

    cto, developer = usage(hive).daily_usages
    assert cto.usage.cost_usd == cto.priced_cost_usd > 0
    assert not developer.usage.HasField("cost_usd")
    assert developer.unpriced_tokens == developer.total_tokens > 0


def test_usage_adds_up_by_agent_and_room_for_those_who_may_read_it(storage, start, model):
    hive, admin = start(auth_secret=SECRET, **storage), bearer(admin=True)
    model.script = delegates
    turns = [hive.turn("hello", room_id=room, metadata=admin) for room in ("hr", "hr", "방")]

    def listed(metadata, **filters):
        rows = usage(hive, metadata, **filters).daily_usages
        return [(row.room_id, row.agent_id) for row in rows]

    everything = [("hr", "cto"), ("hr", "developer"), ("방", "cto"), ("방", "developer")]
    assert listed(admin) == everything
    spent = pytest.approx(sum(turn.usage.cost_usd for turn in turns))
    assert sum(row.usage.cost_usd for row in usage(hive, admin).daily_usages) == spent
    token = usage(hive, admin, page_size=3).next_page_token
    assert listed(admin, page_token=token) == everything[3:]
    assert listed(admin, room_id="방", agent_id="CTO") == [("방", "cto")]
    assert listed(bearer(rooms=["hr"], roles=["Developer"])) == [("hr", "developer")]
    assert listed(bearer(company="other", admin=True)) == []
    assert listed(admin, last_day="2020-01-01") == listed(admin, first_day="2999-01-01") == []
    assert usage(hive, admin).daily_usages[0].day <= datetime.now(UTC).date().isoformat()
    with refused("INVALID_ARGUMENT", "such as 2026-03-31"):
        listed(admin, first_day="yesterday")

    for room in ("hr", "방"):
        hive.agent.PurgeRoom(pb.PurgeRoomRequest(room_id=room), metadata=admin)
    assert listed(admin) == [("", "cto"), ("", "developer")]
    assert sum(row.usage.cost_usd for row in usage(hive, admin).daily_usages) == spent


def test_daily_budget_in_dollars_is_each_companys_own(storage, start, model):
    hive = start(auth_secret=SECRET, daily_budget_usd=0.0001, **storage)
    assert hive.turn("hi", metadata=bearer()).state == pb.Turn.COMPLETED
    turn = hive.turn("hi", room_id="other", metadata=bearer())
    assert (turn.stop_reason, len(model.requests)) == ("daily_budget", 1)
    assert "$0.0001 for today" in turn.error.message
    assert hive.turn("hi", metadata=bearer(company="other")).state == pb.Turn.COMPLETED


def test_budget_in_dollars_lets_no_model_run_at_an_unknown_price(start, model):
    error = start(daily_budget_usd=5, model="ours").turn("hi").error
    assert (error.reason, model.requests) == ("PRICE_UNKNOWN", [])
    assert "HIVE_MODEL_PRICES" in error.message
