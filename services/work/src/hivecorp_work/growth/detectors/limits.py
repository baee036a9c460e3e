"""An agent that often stops at one of its limits."""

from collections import defaultdict

from hive.agent.v1.agent_pb2 import Agent, Turn
from hive.work.v1.growth_pb2 import Evidence, Proposal
from hivecorp_client.usage import total_tokens
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.growth import proposals
from hivecorp_work.growth.detectors.finding import Finding, of_turn
from hivecorp_work.growth.history import History, paced
from hivecorp_work.growth.targets.protocol import if_exists

_STOPS = 3
_SHARE = 0.2
_LATEST_TURNS = 200
# So that a long quiet past doesn't hide what has begun lately.
_RECENT_STOPS, _RECENT_TURNS = 5, 25
_LIMIT_OF_STOP = {
    "step_limit": "max_steps",
    "token_limit": "max_tokens",
    "time_limit": "max_seconds",
    "max_tokens": "output_tokens",
}
# A model refuses every request that asks for more output than it can give.
_HIGHEST = {"output_tokens": 32_000}
_INT32 = 2**31 - 1


async def detect(deps: Dependencies, history: History) -> list[Finding]:
    # An agent that sets no limit of its own has one in repositories and another elsewhere.
    ended: defaultdict[str, dict[bool, list[Turn]]] = defaultdict(lambda: {False: [], True: []})
    async for turn in paced(history.turns):
        if turn.state in (Turn.COMPLETED, Turn.FAILED) and turn.HasField("limits"):
            alike = ended[turn.agent_id][bool(turn.repository_id)]
            if len(alike) < _LATEST_TURNS:
                alike.append(turn)

    findings: list[Finding] = []
    async for agent_id, by_place in paced(ended.items()):
        places = [turns for turns in by_place.values() if turns]
        if agent := await if_exists(deps.agent.get_agent(history.reader, agent_id)):
            findings += filter(None, (_finding(agent, stop, places) for stop in _LIMIT_OF_STOP))
    return findings


def _finding(agent: Agent, stop_reason: str, places: list[list[Turn]]) -> Finding | None:
    name = _LIMIT_OF_STOP[stop_reason]
    for turns in places:
        limit = getattr(turns[0].limits, name)
        still_holds = turns[0].agent_etag == agent.etag or getattr(agent.limits, name) == limit
        under_it = [turn for turn in turns if getattr(turn.limits, name) == limit]
        counted, stops = _frequent_stops(under_it, stop_reason)
        if not (still_holds and stops):
            continue
        # The agent's own limit takes the place of both, and must lower neither.
        value = max(2 * limit, *(getattr(each[0].limits, name) for each in places))
        value = min(value, _HIGHEST.get(name, _INT32))
        if value <= limit or value == getattr(agent.limits, name):
            continue
        reason = (
            f"{len(stops)} of the last {counted} turns of {agent.id} stopped at its {name} "
            f"of {limit:,}. The new limit would hold in chats and in repositories alike."
        )
        stopped = f"It stopped at its {name} of {limit:,}."
        return Finding(
            Proposal.LIMIT,
            proposals.limit(agent, name, value),
            reason,
            [of_turn(Evidence.LIMIT, turn, stopped) for turn in stops],
            needed=_STOPS,
            key=f"{agent.id} {name}",
        )
    return None


def _frequent_stops(newest_first: list[Turn], stop_reason: str) -> tuple[int, list[Turn]]:
    """How many turns were counted, and those of them that stopped. Empty if that is rare."""
    for least, turns in [(_STOPS, newest_first), (_RECENT_STOPS, newest_first[:_RECENT_TURNS])]:
        stops = [turn for turn in turns if _stopped_at(turn, stop_reason)]
        if len(stops) >= max(least, _SHARE * len(turns)):
            return len(turns), stops
    return 0, []


def _stopped_at(turn: Turn, stop_reason: str) -> bool:
    if turn.stop_reason != stop_reason:
        return False
    if stop_reason == "token_limit":  # a task's budget may have been the lower one
        return total_tokens(turn.usage) >= turn.limits.max_tokens
    # A turn that ran out of time with no response at all met an outage.
    return stop_reason != "time_limit" or total_tokens(turn.usage) > 0
