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
# Words for trouble are of two kinds. These tell of an outage, whatever they are said of.
_OUTAGE = any_of(r"""
    (?:\b(?:is|are|was|were|be|been|seems?|looks|went|goes|still)|'s|'re)(?: \w+ly| just| all)? (?:
        down\b(?! (?:to|by|from|the|in|at|for (?!maint|me|every|an? |the ))\b| \d))
    ^\S+ down(?: again)?$|^(?:no (?:internet|network|connection)|rate.?limited)$
    incident in progress
    \b(?:internet|network|wi-?fi|vpn|power) (?:is|was|went) out\b|known issue|\bhas an incident
    \b(?:ran|run|we're|are) out of (?:\w+ )?(?:credits|quota|memory|disk|tokens)|^out of memory
    (?:끊겼|멈췄|뻗었|터졌|안 ?열[려림]|안 ?[떠뜸])\S*$
    \b(?:outage|hiccup|glitch|blip|throttled|econn[a-z]+|etimedout|enotfound|power cut)\b
    \btim(?:ed|ing)[ -]out\b|\btimes out\b(?! (?:after|at|in) \d)
    ^(?:\S+ ){0,2}time-?outs?(?: again)?$
    \b(?:got|getting|hit|hitting|another|over|due to|failed with) (?:an? |the |our )?(?:\w+ )?(?:
        time-?out|rate.?limit|quota)
    (?:limit|quota|deadline) (?:exceeded|reached|hit)|(?:being|got|we're|we are) rate.?limited
    bad gateway|too many requests|internal server error|no healthy|connection (?:refused|reset)
    connect error
    (?:^|\b(?:an?|got|getting|giv\w+|throw\w+|threw|return(?:s|ing|ed)|with|error|http|status) )(?:
        50[0234]|429|5xx)s?(?:$| (?:again|errors?|from|on|all|right|for|at|every)\b)
    \b(?:50[0234]|429)\S? ?(?:errors?|에러|오류|[떠뜨떴뜸])
    (?:not|n't|stopped) (?:respond$|responding|reachable|be reached)|acting up|out of service
    (?:can'?t|cannot|could(?: not|n't)|won't|unable to|failed to) (?:connect|reach(?! out))\b
    lost (?:the )?connection
    \bhaving (?:\w+ ){0,2}(?:issues|problems|trouble|incident|bad day)|ongoing incident
    (?:\bin|under|undergoing|doing|for) maintenance|being (?:restart|reboot|upgrad|redeploy)ed
    다운(?:됐|됨|돼|되|된|이[에라야]|입니| ?상태| ?중|$)|점검 ?(?:중|(?:시간)?이라|때문|하고 있)
    먹통
    장애(?:가|로|인)?(?: ?(?:중|[났나난남]|발생|상[황태]|때문|입니|예요|[라야임]|것|있|실패)|$)
    (?:타임아웃|시간 ?초과)(?:[이가]? ?(?:[났나난남떴뜨떠뜸]|발생|걸[려렸리림]|[됐됨돼]|에러)|
        으?로 실패|$)
    (?:접속|연결|응답|로그인)[이가]? ?(?:안 ?[돼되됨됩와]|없[어습음네다]|끊|지연|실패)|접속 불가$
    맛이? ?[가갔감]|과부하|무한 로딩|정전(?!기)|\b렉|(?:요청|호출) ?(?:한도|제한|량)\S? (?:초과|걸)
    일시적인? ?(?:오류|문제|현상)
""")
# These do only where a clause ends by saying them of a system: a plan may be unavailable, a test
# flaky, and "server errors need an id" reports nothing.
_TROUBLE = any_of(r"""
    \b(?:down|offline|unavailable|unreachable|unresponsive|unhealthy|unstable|overloaded|degraded|
        flak[ye]\w*|flapping|wonky|dead|died|broken?|slow|laggy|lagging|hung|hang(?:s|ing| up)|
        stuck|froze|frozen|crash\w*|fail(?:ed|ing|ures?)|error(?:s|ed|ing)?|issues|problems?|
        incident|lost|dropp(?:ed|ing)|disconnect\w+|re(?:start|boot|build)ing|fell|cut off|
        backed up|capacity|full|expired|busy|maxed|choking|struggling|spik\w+|not available|
        no response|keeps \w+ing|delayed|went away|(?:is|are) getting \w+ed|
        (?:not|\w+n't|stopped) (?:\w+ing|work|load|answer|respond|up))(?:
        \ (?:again|out|over|up|too|\w+ly|(?:right |for )?now|atm|today|tonight|a lot|
        for me)){0,3}(?:
        \ (?:this|all|since|at|for|from|with|on|halfway|due to)\b(?: (?!is\b|are\b)\S+){0,4})?$
    ^(?!.*(?<!지금)(?<!오늘)[은는] ).*(?:
        죽[었어음은]|터[졌져짐진]|뻗|내려[가갔]|나[갔감]|불안정|느[려림립리]|멈[췄춰춤]|
        끊[겼겨김기]|튕|지연|안 ?(?:[돼되됨됩떠뜸뜨]|열[려림리]|좋|들어가)|오류|에러|실패|문제|이슈|
        재시작|재부팅|점검|이상[해합함]|\b50[0234])\S*(?: (?:중|듯|것|같|[나났떠뜨떴뜸남있뱉]|발생|
        기다)\S*){0,2}$
""")
_SYSTEM = any_of(r"""
    \b(?:api|server|service|(?:web)?site|system|network|internet|wi-?fi|vpn|dns|resolution|database|
        db|tool|endpoint|upstream|backend|gateway|proxy|cluster|host|node|provider|vendor|
        connection|ci|socket|worker|runner|queue|registry|model|portal|stream|disk|certificate|
        staging|prod|production|crm|search|integration|infra\w*|platform|pipeline|latency|sandbox|
        webhook|sso|mcp)s?(?![a-z])
    \b(?:cdn|auth|login|sync|machine|balancer|cache|app|dashboard|cloud)s?(?![a-z])|페이지
    [내부신]망
    서버|서비스|사이트|시스템|네트워크|인터넷|와이파이|디비|트래픽|통신|연동|리전|게이트웨이
    클라우드|도구
    슬랙|지라|깃허브|깃헙|노션|구글|젠킨스
""")
# A product's name, "it", or a word for the moment stands in for a system.
_NAME_OR_MOMENT = any_of(r"""
    ^(?:(?-i:(?!The|This|That|You|We|I\b)[A-Z]\w+(?: [A-Z]\w+)?)|it|everything)(?:'s| (?:
        is|isn't|was|wasn't|seems|keeps|just|won't|has been|went|fell|crashed|died|froze|hung))\b
    ^(?!we\b).*\b(?:right now|at the moment|today|tonight|this (?:morning|afternoon)|all day)\b
    \btemporar|^(?-i:[A-Za-z]+)[이가] |지금(?!은)|오늘|아까부터|갑자기
""")
_ASKS_TO_WAIT = any_of(r"""
    ^(?:please |just |so |let's )?(?:re)?try(?: \w+){0,2} (?:
        later|tomorrow|in an? (?:bit|while|hour|few))
    \b(?:until|till) (?:tonight|tomorrow|later|this \w+)$|나중에 (?:하세요|해)
    ^wait (?:an? |\d+ )(?:few |little )?(?:bit|while|hours?|minutes?)$
    \b(?:until|once|when|till) (?:\S+ ){1,4}(?:back(?: up| online)?|recovers?|restored)$
    ^wait for .* back$
    ^(?:please )?(?:not|no|don't|do not|hold off|skip)\b(?: \S+){0,3} (?:
        today|tonight|right now|at the moment)$
    (?:나중에|이따가?|잠시 [후뒤]에?|조금 [뒤후]에?) (?:다시|재시도)(?!.*라고)
    복구(?:될|되면|되고| ?중)|^오늘은 .*(?:지 ?[마말]|안 ?[돼되됩])
""")
# An order may name a fault, as in "retry network errors", and reports none.
_ORDER = any_of(r"""
    ^(?:please |always |never |don't |do not |you (?:forgot|need|have) to )*(?:
        use|set|add|raise|lower|increase|return|handle|catch|log|retry|wrap|swallow|ignore|hide|
        report|write|post|call|say|tell|round|scale|shut|slow|break|tone|cut|show|check|mention|
        missing|escalate|announce|treat)\b(?! (?:failed|timed)\b)(?!.*\b(?:because|since|while|
        as)\b)
    \b(?:should|must|needs? to|has to|always|never|go(?:es)? to)\b|^not\b
    ^(?!.*(?:이니|니까|[라어아해돼져겨]서|이?라 |때문|[인는]데)).*(?:
        세요|십시오|[해어아]야|면 안 ?[돼되됩됨]|금지|지 ?마|줘)
    처리|누락|빠[졌짐]
""")
# "If the API is down, use the cache" and "staging is down on Sundays" stay true.
_LASTS = any_of(r"""
    \b(?:if|when(?! i\b| (?:you|we|it) \w+ed\b| you can)|whenever|in case|unless)\b
    \b(?:during|in|after) (?:an|any|every) (?:outage|incident)|\bbecause (?:you|of (?:this|your))\b
    \bevery (?:night|week|month|\w+day)|\bon (?:\w+days|weekends)|for good|permanently|\bper\b
    \bdown (?:to |by )?\d|\bsilently
    (?:available|offline) (?:only|to\b|outside|(?:in|for|on) (?:the )?(?-i:[A-Z]))
    deprecated|retired|legacy|shut down|no longer|매[주일달월]|영구|폐[기지]|에서만|에서는|로는
    (?:[나되으뜨리기지하]면(?! 안)|경우|때[는에엔]?|\s시에?)(?:[\s,]|$)
""")
_ONCE_IT_IS_OVER = re.compile(r"복구되면|\bwhen (?:\S+ ){1,4}back\b", re.I)
_SENTENCE_END = re.compile(r"[.!?]\s|\n")
_CLAUSE_END = re.compile(r"[,;:]\s+| [-–—] |\s(?:so|but)\s|[()]")


def tells_of_outage(comment: str) -> bool:
    """Whether it reports trouble of the moment, or asks only to wait."""
    for sentence in _SENTENCE_END.split(comment.replace("’", "'")):
        if not _LASTS.search(_ONCE_IT_IS_OVER.sub("", sentence)):
            for clause in (each.strip(" .!?~ㅠㅜ") for each in _CLAUSE_END.split(sentence)):
                if _ASKS_TO_WAIT.search(clause) or _reports_trouble(clause):
                    return True
    return False


def _reports_trouble(clause: str) -> bool:
    if _ORDER.search(clause):
        return False
    is_of_system = _SYSTEM.search(clause) or _NAME_OR_MOMENT.search(clause)
    return bool(_OUTAGE.search(clause) or (is_of_system and _TROUBLE.search(clause)))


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
