"""Telling a complaint about a passing outage from a correction, by what happened and by its words."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from typing import Self

from hive.agent.v1.agent_pb2 import Turn
from hive.tools.v1.tools_pb2 import Execution
from hive.work.v1.work_pb2 import Attempt
from hivecorp_work.growth.history import History, paced

_HOUR = 3600 * 10**6
_FAILURE = re.compile(
    r"\b(?:HTTP|status(?: code)?|error|code)\W{0,3}(?:5\d\d|429|408)\b|timed out|(?:connect|read)"
    r" ?timeout|unreachable|unavailable|bad gateway|too many requests|rate.?limit(?:ed| exceeded)"
    r"|connection (?:refused|reset|closed)|(?:not|n't|failed to) (?:connect|resolve|be reached)"
    r"|did not answer|answer was lost|^The request to \S+ failed|^The host \S+ was not found",
    re.I,
)

_TROUBLE = (
    r"(?:\b(?:is|are|was|were|seems?|looks|went|goes|been|still|currently|temporarily|api|server"
    r"|service|site|system|db)|'s|'re)(?: \w+ly| still| just| all| to be)? (?:down\b(?! (?:to|by|from"
    r"|the|in|at|\d))|offline|unavailable|unreachable|flaky|overloaded|degraded|dead\b|acting up"
    r"|out of service|having (?:\w+ )?(?:issues|problems|trouble))"
    r"|^\S+(?: \S+)? (?:is )?(?:outage|time-?out|장애|점검|다운|타임아웃)(?:\W*$|,)"
    r"|^(?!round|scale|shut|slow|write|break|tone)\S+ down(?:\W*$|,)|\bis being (?:restarted|upgraded)"
    r"|\b(?:api|server|service|site|network|vpn|database|db|tool) (?:is|was)(?: out\b(?! of)"
    r"| broken|(?: not|n't) working| hanging)|\b(?:broken|slow|failing|not working) (?:right now|today|at the"
    r" moment|atm)|network (?:error|issue|problem)s?(?:\W*$|,)"
    r"|\bdown (?:again|right now|today|at the moment|atm|for maintenance|since|until)"
    r"|(?:not|n't) (?:responding|reachable|loading|(?:reach|connect to)\b)|\btim(?:ed|ing)[ -]out\b(?! (?:requests|calls|jobs))"
    r"|\btimes out\b(?! (?:after|at|in) \d)"
    r"|(?:got|getting|hit|another|just|gateway|connection) (?:an? |the )?(?:time-?outs?|rate.?limit)"
    r"|time-?outs? (?:again|errors?\b(?! (?:should|must|are)))|rate.?limited\b(?! (?:to|at|per))"
    r"|connection (?:refused|reset)|(?:under|undergoing|in) maintenance|maintenance (?:is )?(?:going"
    r"|in progress|right now|today|until)|(?:there's|there is|having|has|had|of|to) (?:an|the) (?:\w+ )?"
    r"outage|(?:ongoing|current|this|today's) outage|outage (?:right now|today|again|at|is (?:still"
    r"|ongoing|over))|(?:getting|got|gives?|giving|throw(?:s|ing)|return(?:s|ing|ed)|with)"
    r" (?:an? |http )?(?:50[0234]|429|5xx)s?\b(?! ?(?:[a-z]{3,}s|won|usd|mb|ms)\b)|\b50[0234]s? (?:again|errors?)"
    r"|(?:서버|api|서비스|사이트|시스템|db)\S{0,2} (?:\S+ )?(?:다운(?!로드|그레)|죽|터[졌져짐진]|뻗|내려[가갔]"
    r"|맛이? ?[가갔])|다운(?:됐|됨|돼|되|된|이[에라야]|입니| ?상태| ?중)|점검 ?(?:중|이라|때문|하고 있)|먹통"
    r"|장애(?:가|로)? ?(?:중|[났나난남]|발생|상[황태]|때문|입니|예요|라|인 것|있)"
    r"|(?:타임아웃|시간 ?초과)[이가]? ?(?:[났나난남떴뜨떠]|발생|걸[려렸리]|[됐됨돼])"
    r"|(?:접속|연결|응답)[이가]? ?(?:안 ?[돼되됨됩와]|불가|없|끊|불안정)|50[0234] ?(?:에러|오류|[떠뜨떴])"
)
_TELLS_OF_TROUBLE = re.compile(_TROUBLE, re.I)
# "If the API is down, use the cache" and "staging is down on Sundays" stay true.
_LASTS = re.compile(
    rf"\b(?:if|when|whenever|in case|unless)\b[^,;]{{0,60}}?(?:{_TROUBLE})"
    rf"|(?:{_TROUBLE})\S{{0,6}}?(?:면|\s?(?:경우|때[는에엔]?)|\s시에?)(?:[\s,]|$)"
    r"|\bevery (?:night|week|month|\w+day)|\bon (?:\w+days|weekends)|for good|permanently"
    r"|매[주일달월]|영구|^(?:please )?(?:always|handle|catch|log|add an? tests?)\b",
    re.I,
)
_ASKS_TO_WAIT = re.compile(
    r"\b(?:re)?try(?: \w+){0,2} (?:later|tomorrow|in an? (?:bit|while|hour|few))|\bfor now\b"
    r"|\b(?:until|once|when|till) (?:\S+ ){1,3}(?:back|recovers?|fixed|restored)\b"
    r"|(?:\bnot|n't|\bno|\bhold off|\bskip)\b[^.,;]{0,60}\b(?:(?<!from )(?<!of )today(?!')|tonight"
    r"|right now|at the moment)"
    r"|(?:나중에|이따가?|잠시 [후뒤]에?|조금 [뒤후]에?) (?:다시|재시도)|복구(?:될|되면|되고| ?중| ?전| ?후)"
    r"|일시적|당분간|(?:오늘|지금)은 [^.,]{0,40}(?:지 ?[마말]|안 ?[돼되됩])",
    re.I,
)
_SENTENCE_END = re.compile(r"[.!?]\s|\n")


def tells_of_outage(comment: str) -> bool:
    """Whether it reports trouble of the moment, or asks only to wait."""
    return any(
        (_TELLS_OF_TROUBLE.search(each) or _ASKS_TO_WAIT.search(each)) and not _LASTS.search(each)
        for each in _SENTENCE_END.split(comment.replace("’", "'"))
    )


class Outages:
    """The turns and calls that met one."""

    def __init__(self) -> None:
        self._turn_ids: set[str] = set()
        self._times_by_tool: defaultdict[str, list[int]] = defaultdict(list)
        self._times_by_room: defaultdict[str, list[int]] = defaultdict(list)

    @classmethod
    async def of(cls, history: History) -> Self:
        outages = cls()
        async for turn in paced(history.turns):
            if any(notice.reason == "TOOLS_UNAVAILABLE" for notice in turn.notices):
                outages._turn_ids.add(turn.id)
        async for call in paced(reversed(history.executions)):
            is_lost = call.state == Execution.OUTCOME_UNKNOWN
            if is_lost or (call.state == Execution.FAILED and _FAILURE.search(call.output)):
                time = call.create_time.ToMicroseconds()
                outages._turn_ids.add(call.turn_id)
                outages._times_by_tool[call.tool_name].append(time)
                outages._times_by_room[call.room_id].append(time)
        outages._turn_ids.discard("")
        return outages

    def met_turn(self, turn: Turn) -> bool:
        # History lacks the turns that it delegated, but their calls were made in its room.
        start, end = turn.create_time.ToMicroseconds(), turn.end_time.ToMicroseconds()
        times = self._times_by_room.get(turn.room_id, []) if "delegate" in turn.tool_names else []
        return turn.id in self._turn_ids or _any_between(times, start, end)

    def met_call(self, denied: Execution) -> bool:
        """A person who saw a tool fail denies it in other turns too."""
        time = denied.decide_time.ToMicroseconds()
        times = self._times_by_tool.get(denied.tool_name, [])
        return denied.turn_id in self._turn_ids or _any_between(times, time - _HOUR, time)

    def met_attempt(self, attempt: Attempt) -> bool:
        turn_ids = [attempt.turn_id, *(review.turn_id for review in attempt.reviews)]
        return attempt.outcome == Attempt.OUTAGE or not self._turn_ids.isdisjoint(turn_ids)


def _any_between(ascending: Sequence[int], start: int, end: int) -> bool:
    first = bisect_left(ascending, start)
    return first < len(ascending) and ascending[first] <= end
