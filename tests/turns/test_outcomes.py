"""How turns ended, counted by day and agent."""

from datetime import UTC, datetime

from hive.agent.v1 import agent_pb2 as pb
from hivecorp_runtime.db import sql
from hivecorp_testing.checks import refused
from hivecorp_testing.model import Error, call
from hivecorp_testing.tokens import SECRET, bearer


def script(request):
    if request.asked.endswith("fail"):
        return Error(400)
    if request.step == 1 and request.asked.endswith("delegate"):
        return call("delegate", agent_id="developer", task="Look.")
    if request.step == 1 and request.asked.endswith("pause"):
        return call("store_knowledge", content="Use tabs", type="RULE")
    return call("knowledge_search", query="x") if request.asked.endswith("loop") else "Done."


def test_outcomes_count_each_ended_turn_once_for_those_who_may_read_it(start, model, monkeypatch):
    hive, admin = start(auth_secret=SECRET), bearer(admin=True)
    model.script = script
    brief = {"id": "brief", "role": "PM", "limits": {"max_steps": 1}}
    hive.agent.CreateAgent(pb.CreateAgentRequest(agent=brief), metadata=admin)

    def ask(text, **fields):
        return hive.chat(text, metadata=admin, **fields)[-1].turn_id

    def outcomes(metadata=admin, **fields):
        request, found = pb.ListOutcomesRequest(page_size=1, **fields), []
        while True:
            page = hive.agent.ListOutcomes(request, metadata=metadata)
            found += page.daily_outcomes
            if not page.next_page_token:
                return found
            request.page_token = page.next_page_token

    def set_day(day):
        start_of_day = int(datetime(2026, 3, day, tzinfo=UTC).timestamp() * 1e6)
        times = iter(range(start_of_day, start_of_day + 10**6))
        monkeypatch.setattr(sql, "new_id", lambda prefix: f"{prefix}_{next(times):014x}{0:012}")

    set_day(1)
    for text, verdict in (("delegate", "GOOD"), ("hello", "BAD")):
        hive.agent.RateTurn(pb.RateTurnRequest(turn_id=ask(text), verdict=verdict), metadata=admin)
    set_day(3)
    ask("fail")
    hive.agent.CancelTurn(pb.CancelTurnRequest(id=ask("pause")), metadata=admin)
    ask("pause")
    ask("loop", agent_id="brief", room_id="other")

    rated = pb.DailyOutcomes(
        day="2026-03-01", agent_id="cto", completed=2, rated_good=1, rated_bad=1
    )
    limited = pb.DailyOutcomes(day="2026-03-03", agent_id="brief", limited=1)
    stopped = pb.DailyOutcomes(day="2026-03-03", agent_id="cto", failed=1, cancelled=1)
    assert outcomes() == [rated, limited, stopped]
    assert outcomes(first_day="2026-03-03", last_day="2026-03-03") == [limited, stopped]
    assert outcomes(first_day="0001-01-01", last_day="2026-03-02") == [rated]
    assert outcomes(agent_id="CTO") == outcomes(bearer(rooms=["demo"])) == [rated, stopped]
    assert outcomes(room_id="other") == outcomes(bearer(roles=["PM"])) == [limited]
    with refused("PERMISSION_DENIED", "room"):
        outcomes(bearer(rooms=["demo"]), room_id="other")
    with refused("INVALID_ARGUMENT", "last_day"):
        outcomes(last_day="March")
    hive.agent.PurgeRoom(pb.PurgeRoomRequest(room_id="demo"), metadata=admin)
    assert outcomes() == [limited]
