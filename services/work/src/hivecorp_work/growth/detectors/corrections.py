"""The same correction three times, in ratings, denials and reviews."""

from collections import Counter
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass

from hive.agent.v1.agent_pb2 import Rating
from hive.memory.v1.memory_pb2 import SearchMemoriesRequest
from hive.work.v1.growth_pb2 import Evidence, Proposal
from hive.work.v1.work_pb2 import Review, Task
from hivecorp_work.dependencies import Dependencies
from hivecorp_work.growth import proposals
from hivecorp_work.growth.detectors.finding import Finding, latest, of_execution, of_turn
from hivecorp_work.growth.detectors.outages import Outages, tells_of_outage
from hivecorp_work.growth.detectors.repeats import TIMES, Said, only_room, repeated, wording
from hivecorp_work.growth.history import History, paced
from hivecorp_work.growth.proposals import TEXT_CHARACTERS, TITLE_CHARACTERS
from hivecorp_work.text import count, one_line

_SUBJECTS_IN_TITLE = 3
_HITS = 20
_NAMES = {Evidence.RATING: "bad rating", Evidence.DENIAL: "denial", Evidence.REVIEW: "review"}
_OCCASIONS = {
    Evidence.RATING: "When asked",
    Evidence.DENIAL: "When using",
    Evidence.REVIEW: "When working on",
}


@dataclass(frozen=True)
class _Correction:
    evidence: Evidence
    subject: str
    occasion: str
    """A group counts one correction for each."""
    is_by_person: bool = True


async def detect(deps: Dependencies, history: History) -> list[Finding]:
    outages, said = await Outages.of(history), []
    for source in (_ratings, _denials, _reviews):
        async for each in source(history, outages):
            if not tells_of_outage(each.evidence.text):
                time = each.evidence.create_time.ToMicroseconds()
                said.append((time, Said(each, each.evidence.text, each.subject)))
    newest_first = [each for _, each in sorted(said, key=lambda pair: -pair[0])]

    findings = []
    async for group in paced(
        await repeated(deps, history.reader, Proposal.CORRECTION, newest_first)
    ):
        by_occasion: dict[str, _Correction] = {}
        for member in group:
            by_occasion.setdefault(member.source.occasion, member.source)
        if len(by_occasion) >= TIMES:
            finding = _finding(list(by_occasion.values()))
            if not await _is_stored(deps, history, finding):
                findings.append(finding)
    return findings


def _fits(comment: str) -> bool:
    """A lesson is a whole comment."""
    return 0 < len(comment.strip()) <= TEXT_CHARACTERS


async def _ratings(history: History, outages: Outages) -> AsyncIterator[_Correction]:
    async for turn in paced(history.turns):
        rating = turn.rating
        if rating.verdict == Rating.BAD and _fits(rating.comment) and not outages.met_turn(turn):
            evidence = of_turn(Evidence.RATING, turn, rating.comment.strip(), rating.principal)
            has_time = rating.HasField("create_time")
            evidence.create_time.CopyFrom(rating.create_time if has_time else turn.end_time)
            yield _Correction(evidence, evidence.subject, f"rating {turn.id}")


async def _denials(history: History, outages: Outages) -> AsyncIterator[_Correction]:
    denials = [call async for call in paced(history.executions) if call.denied_by_person]
    turn_ids = {call.turn_id for call in denials}
    turns = {turn.id: turn async for turn in paced(history.turns) if turn.id in turn_ids}
    async for call in paced(denials):
        if _fits(call.decision_reason) and not outages.met_call(call):
            evidence = of_execution(Evidence.DENIAL, call, call.decision_reason.strip())
            turn = turns.get(call.turn_id)
            subject = (turn.subject or turn.text) if turn else call.tool_name
            # One answer denies all the calls that a turn waits for.
            yield _Correction(evidence, subject, f"denial {call.turn_id or call.id}")


async def _reviews(history: History, outages: Outages) -> AsyncIterator[_Correction]:
    async for task in paced(history.tasks):
        for evidence, is_by_person in _comments_on(task, outages):
            if _fits(evidence.text):
                evidence.kind, evidence.id = Evidence.REVIEW, task.id
                evidence.subject, evidence.room_id = task.title, task.room_id
                occasion = f"review {task.id} {wording(evidence.text)}"
                yield _Correction(evidence, task.title, occasion, is_by_person)


def _comments_on(task: Task, outages: Outages) -> Iterator[tuple[Evidence, bool]]:
    """Each with whether a person wrote it."""
    for attempt in task.attempts:
        for review in attempt.reviews:
            if review.verdict == Review.REJECTED and not outages.met_attempt(attempt):
                text, time = review.comment.strip(), attempt.end_time
                yield Evidence(text=text, author=task.reviewer_id, create_time=time), False
    for comment in task.comments:
        time = comment.create_time
        begun = [a for a in task.attempts if a.create_time.ToMicroseconds() < time.ToMicroseconds()]
        if not comment.question and not (begun and outages.met_attempt(begun[-1])):
            yield Evidence(text=comment.text, author=comment.principal, create_time=time), True


def _finding(most_typical_first: Sequence[_Correction]) -> Finding:
    evidence = [each.evidence for each in most_typical_first]
    kept = {id(each) for each in latest(evidence)}
    quotable = [each for each in most_typical_first if id(each.evidence) in kept]
    quotable.sort(key=lambda each: not each.is_by_person)
    title = _title([each.evidence for each in quotable])
    change = proposals.lesson(quotable[0].evidence.text, title, only_room(evidence))

    kinds = Counter(each.kind for each in evidence)
    sources = ", ".join(count(kinds[kind], name) for kind, name in _NAMES.items() if kinds[kind])
    reason = f"The same correction was given {len(evidence):,} times: {sources}."
    return Finding(Proposal.CORRECTION, change, reason, evidence, needed=TIMES)


def _title(evidence: Sequence[Evidence]) -> str:
    """Says what was corrected. A few wordings of a question help to recall it for yet another."""
    [(kind, _)] = Counter(each.kind for each in evidence).most_common(1)
    subjects = {wording(each.subject): each.subject for each in evidence if each.kind == kind}
    title, *others = list(subjects.values())[:_SUBJECTS_IN_TITLE]
    title = f"{_OCCASIONS[kind]}: {title}"
    for subject in others:
        if len(f"{title} / {subject}") <= TITLE_CHARACTERS:
            title = f"{title} / {subject}"
    return one_line(title, TITLE_CHARACTERS)


async def _is_stored(deps: Dependencies, history: History, finding: Finding) -> bool:
    """Whether every role has one of its comments, word for word, where the lesson would be."""
    lesson = finding.change.lesson
    wordings = {wording(each.text): each.text for each in finding.evidence}
    for query in dict.fromkeys([lesson.content, "\n".join(wordings.values())[:TEXT_CHARACTERS]]):
        request = SearchMemoriesRequest(query=query, room_id=lesson.room_id, limit=_HITS)
        for result in (await deps.memory.search(history.reader, request)).results:
            is_for_all = not result.memory.roles or "*" in result.memory.roles
            if is_for_all and wording(result.memory.content) in wordings:
                return True
    return False
