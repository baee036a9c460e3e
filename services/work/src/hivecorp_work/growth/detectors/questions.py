"""A question that people ask again and again, on which nothing is stored."""

from collections.abc import Sequence

from hive.agent.v1.agent_pb2 import Rating, Turn
from hive.memory.v1.memory_pb2 import SearchMemoriesRequest
from hive.work.v1.growth_pb2 import Change, Evidence, NewMemory, Proposal
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.growth.detectors.asking import asks_for_knowledge
from hivecorp_work.growth.detectors.finding import Finding, latest, of_turn
from hivecorp_work.growth.detectors.repeats import TIMES, Said, only_room, repeated, wording
from hivecorp_work.growth.history import History, paced
from hivecorp_work.growth.proposals import TITLE_CHARACTERS
from hivecorp_work.text import one_line

_SEARCHES_FOR_QUESTION = 8
_HITS = 5
_LOOKING_UP = frozenset(["knowledge_search", "find_tools"])


async def detect(deps: Dependencies, history: History) -> list[Finding]:
    asked: list[Said[Turn]] = []
    async for turn in paced(history.turns):
        text = turn.subject or turn.text
        if turn.state == Turn.COMPLETED and not turn.unattended and asks_for_knowledge(text):
            asked.append(Said(turn, text))

    findings = []
    async for group in paced(await repeated(deps, history.reader, Proposal.QUESTION, asked)):
        unanswered = await _without_answer([each.source for each in group])
        if len(unanswered) >= TIMES:
            unanswered = await _with_nothing_stored(deps, history, unanswered)
        if len(unanswered) >= TIMES:
            findings.append(await _finding(unanswered))
    return findings


async def _without_answer(turns: Sequence[Turn]) -> list[Turn]:
    """None if agents can answer the question: one was rated GOOD, or most had a tool for it."""
    unanswered = []
    async for turn in paced(turns):
        if turn.rating.verdict == Rating.GOOD:
            return []
        lacked_tools = any(notice.reason == "TOOLS_UNAVAILABLE" for notice in turn.notices)
        if _LOOKING_UP.issuperset(turn.tool_names) and not lacked_tools:
            unanswered.append(turn)
    return unanswered if 2 * len(unanswered) >= len(turns) else []


async def _with_nothing_stored(
    deps: Dependencies, history: History, turns: Sequence[Turn]
) -> list[Turn]:
    """Those whose role, in their room, recalls nothing on the question."""
    searches: dict[tuple[str, str, str], str] = {}
    async for turn in paced(turns):
        text = turn.subject or turn.text
        searches.setdefault((turn.role, turn.room_id, wording(text)), text)
        if len(searches) == _SEARCHES_FOR_QUESTION:
            break

    with_memory = set()
    # The loop over the groups rests for these. Pacing them here too would make it rest for rests.
    for (role, room_id, _), text in searches.items():
        request = SearchMemoriesRequest(query=text, role=role, room_id=room_id, limit=_HITS)
        for result in (await deps.memory.search(history.reader, request)).results:
            if result.on_subject:
                if not result.memory.room_id and not result.memory.roles:
                    return []
                with_memory.add((role, room_id))
    if not with_memory:
        return list(turns)
    # Some have a memory of their own, and so may those who weren't searched for.
    without = {(role, room_id) for role, room_id, _ in searches} - with_memory
    return [turn async for turn in paced(turns) if (turn.role, turn.room_id) in without]


async def _finding(most_typical_first: Sequence[Turn]) -> Finding:
    evidence = [
        of_turn(Evidence.QUESTION, turn, turn.subject or turn.text, turn.principal)
        async for turn in paced(most_typical_first)
    ]
    kept = {each.id for each in latest(evidence)}
    question = next(each.text for each in evidence if each.id in kept)
    answer = NewMemory(title=one_line(question, TITLE_CHARACTERS), room_id=only_room(evidence))
    reason = f"It was asked {len(evidence):,} times, and nothing stored seems to be about it."
    return Finding(Proposal.QUESTION, Change(answer=answer), reason, evidence, needed=TIMES)
