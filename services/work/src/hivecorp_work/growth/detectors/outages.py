"""Telling a complaint about a passing outage from a correction, by events and by its words."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from typing import Self

from hive.agent.v1.agent_pb2 import Turn
from hive.tools.v1.tools_pb2 import Execution
from hive.work.v1.work_pb2 import Attempt
from hivecorp_work.growth.detectors.patterns import any_of
from hivecorp_work.growth.history import History, paced

_HOUR = 3600 * 10**6
_FAILURE = any_of(r"""
    \b(?:HTTP|status(?: code)?|error|code)\W{0,3}(?:5\d\d|429|408)\b
    bad gateway|too many requests|rate.?limit(?:ed| exceeded)|unreachable|unavailable
    timed out|(?:connect|read) ?timeout|did not answer|answer was lost
    connection (?:refused|reset|closed)|(?:not|n't|failed to) (?:connect|resolve|be reached)
    ^The request to \S+ failed|^The host \S+ was not found
""")
_TROUBLE = any_of(r"""
    (?:\b(?:is|are|was|were|seems?|looks|went|goes|been|still|currently|temporarily|api|server|
        service|site|system|db)|'s|'re)(?: \w+ly| still| just| all| to be)? (?:
        down\b(?! (?:to|by|from|the|in|at|\d))|offline|unavailable|unreachable|flaky|overloaded|
        degraded|unstable|unresponsive|dead\b|acting up|out of service|being (?:restart|upgrad)ed|
        (?:having|experiencing) (?:\w+ )?(?:issues|problems|trouble|an incident|bad day))
    \b(?:api|server|service|site|network|vpn|database|db|tool|endpoint) (?:
        (?:is|was)(?: out\b(?! of)| broken|(?: not|n't) (?:working|up\b|available)| hanging)|
        crashed|keeps (?:fail|crash|error|dropp)ing)
    \b(?:down|broken|slow|failing|not working) (?:right now|today|this \w+ing|at the moment|atm)
    \bdown (?:again|for maintenance|since|until)
    ^(?!round|scale|shut|slow|write|break|tone)\S+ down(?:\W*$|,)
    ^(?!(?:use|set|add|raise|lower|increase|no) )\S+(?: \S+)? (?:outage|time-?out|
        장애|점검|다운|타임아웃)(?:\W*$|,)
    (?:not|n't) (?:responding|reachable|loading|(?:reach|connect to)\b)
    \btim(?:ed|ing)[ -]out\b(?! (?:requests|calls|jobs))|\btimes out\b(?! (?:after|at|in) \d)
    (?:got|getting|hit|hitting|another|just|over) (?:an? |the )?(?:\w+ )?(?:time-?out|rate.?limit)
    time-?outs? (?:again|errors?\b(?! (?:should|must|are)))|rate.?limited\b(?! (?:to|at|per))
    connection (?:refused|reset)|network (?:error|issue|problem)s?(?:\W*$|,)
    (?:under|undergoing|in|doing) maintenance|maintenance (?:is )?(?:going|in progress|today|until)
    (?:there's|there is|having|has|had|due to|because of) (?:an|the) (?:\w+ )?(?:outage|incident)
    (?:ongoing|current|this|today's) (?:outage|incident)
    (?:outage|incident) (?:right now|today|again|at|is (?:still|ongoing|over)|to be)\b
    (?:getting|got|gives?|giving|throw(?:s|ing)|return(?:s|ing|ed)|with) (?:an? |http )?(?:
        50[0234]|429|5xx)s?\b(?! ?(?:[a-z]{3,}s|won|usd|mb|ms)\b)
    \b50[0234]s? ?(?:again|errors?|에러|오류|[떠뜨떴])
    (?:서버|api|서비스|사이트|시스템|db|네트워크)\S{0,2} (?:\S+ )?(?:다운(?!로드|그레)|죽|
        터[졌져짐진]|뻗|내려[가갔]|맛이? ?[가갔]|불안정|느려|과부하|멈[췄춰춤]|안 ?[돼되됨됩]|오류)
    다운(?:됐|됨|돼|되|된|이[에라야]|입니| ?상태| ?중)|점검 ?(?:중|(?:시간)?이라|때문|하고 있)|먹통
    장애(?:가|로)? ?(?:중|[났나난남]|발생|상[황태]|때문|입니|예요|라|인 것|있)
    (?:타임아웃|시간 ?초과)[이가]? ?(?:[났나난남떴뜨떠]|발생|걸[려렸리]|[됐됨돼])
    (?:접속|연결|응답)[이가]? ?(?:안 ?[돼되됨됩와]|불가|없|끊|불안정)
""")
# A rule may name a fault too, as in "retry network errors". A report also says that it happened.
_FAULT = any_of(r"""
    \b(?:outages?|downtime|dns (?:error|failure)|bad gateway|deadline exceeded)\b
    rate.?limit exceeded
    \b(?:server|network|connection|gateway|upstream|api|service|internet) (?:
        errors?|errored|failures?|issues?|problems?|dropped|was (?:out|lost|not answering))\b
    \b(?:hiccup|glitch|blip|econn[a-z]+|etimedout)\b
    \b(?:api|server|service|tool|endpoint|site|call)\b[^.;]{0,20}\bfail(?:ed|ing)\b
    (?:not|n't) be reached|\b(?:error|http|status|code) ?(?:50[0234]|429)\b
    (?:\ban?|가) 50[234]\b|50[234][을를]
    장애(?![인물])|타임아웃으?로|(?:네트워크|서버|연결|접속|통신) ?(?:문제|오류|에러|실패)
""")
_HAPPENED = any_of(r"""
    \b(?:fail(?:ed|ing)|broke|dropped|errored|returned|got|had|was|were|exceeded)\b
    \b(?:could(?: not|n't)|because of|due to|caused|this (?:morning|afternoon)|yesterday|earlier)\b
    [했됐었았났]|실패\W*$|탓|때문
""")
_ASKS_TO_WAIT = any_of(r"""
    \b(?:re)?try(?: \w+){0,2} (?:later|tomorrow|in an? (?:bit|while|hour|few))
    \bwait (?:an? |\d+ )(?:few |little )?(?:bit|while|hours?|minutes?)\W*$
    \b(?:api|server|service|system|site)\b[^.]{0,60}, (?:so )?(?:stop|don't|do not) (?:
        (?:call|retry|hit|touch)(?:t?ing)?|use|using)(?: it)?\W*$
    \bfor now\b|\bfor the (?:moment|time being)|\btemporar(?:y|ily) (?:glitch|issue|problem)
    \b(?:until|once|when|till) (?:\S+ ){1,4}(?:back|recovers?|fixed|restored|resolved)\b
    (?:\bnot|n't|\bno|\bhold off|\bskip)\b[^.,;]{0,60}\b(?:
        (?<!from )(?<!of )today(?!')|tonight|right now|at the moment)
    (?:나중에|이따가?|잠시 [후뒤]에?|조금 [뒤후]에?) (?:다시|재시도)|일시적|당분간
    복구(?:될|되면|되고| ?중| ?전| ?후)|(?:오늘|지금)은? [^.,]{0,40}(?:지 ?[마말]|안 ?[돼되됩])
""")
# "If the API is down, use the cache" and "staging is down on Sundays" stay true.
_LASTS = any_of(
    r"""
    \b(?:if|when|whenever|in case|unless)\b[^,;]{0,60}?TROUBLE
    TROUBLE\S{0,6}?(?:면|\s?(?:경우|때[는에엔]?)|\s시에?)(?:[\s,]|$)
    \b(?:during|in|after) (?:an|any|every) (?:outage|incident)
    \bevery (?:night|week|month|\w+day)|\bon (?:\w+days|weekends)|for good|permanently
    deprecated|retired|legacy|shut down|no longer|매[주일달월]|영구|폐[기지]
    ^(?:please )?(?:always|handle|catch|log|add an? tests?)\b
""".replace("TROUBLE", f"(?:{_TROUBLE.pattern}|{_FAULT.pattern})")
)
_SENTENCE_END = re.compile(r"[.!?]\s|\n")


def tells_of_outage(comment: str) -> bool:
    """Whether it reports trouble of the moment, or asks only to wait."""
    return any(
        (_reports_trouble(each) or _ASKS_TO_WAIT.search(each)) and not _LASTS.search(each)
        for each in _SENTENCE_END.split(comment.replace("’", "'"))
    )


def _reports_trouble(sentence: str) -> bool:
    return bool(
        _TROUBLE.search(sentence) or (_FAULT.search(sentence) and _HAPPENED.search(sentence))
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
