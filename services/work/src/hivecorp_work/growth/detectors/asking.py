"""Telling from its words whether a message asks something that a stored answer could settle."""

import enum
import re

from hivecorp_work.growth.detectors.patterns import any_of

_LONGEST = 300

_OPENING = re.compile(
    r"^(?:(?:@\S+|hi|hello|hey|(?:good )?(?:morning|afternoon)(?=[,.!])|team(?=,)|all(?=,)|there"
    r"|sorry|please|ok|okay|so|btw|quick (?:question|one)|안녕하세요|저기요?|혹시)(?:\W+|$))+"
)
# These ask for an answer, though they have the form of a request.
_ASKS_TO_BE_TOLD = any_of(r"""
    ^(?:(?:can|could|would) (?:you|someone|anyone) (?:please )?)?(?:tell|remind) me (?!more)
    ^(?:do you|(?:does )?any(?:one|body)) knows?\b
    (?:알려|가르쳐) ?(?:줘|주|줄)[가-힣 ]{0,10}\W*$
    (?:궁금|아시나|아세|아시는 분)[가-힣]*\W*$
""")
# No list has every other kind of question, so one wording must have a form of this kind.
_ASKS_FOR_KNOWLEDGE = any_of(r"""
    (?:^|[,.] )(?:in |on |at |by )?(?:
        (?:what|who|where|when|how)(?:'?s|'re| (?:is|are|do|does|can|should i|must))\b.* \w|
        what (?:was|were) .*\d|why (?:do|does|don't|doesn't|can't) \w+ \w+|
        who (?:\w+s|should|to)\b.* \w|(?:how|where) to \w|
        which \w+ \w+s \w|
        (?:which|what(?! (?:an?|i|we)\b)|how (?:much|many|long|often|soon|far|early|late))\b.* (?:
            is|are|do|does|can|should i|must|for|of) \w)
    ^(?:can|may|should|must|do|will) (?:i|we) \w+ \w|^(?:is|are) there (?:an?|any) \w|^does \w+ \w
    ^(?:can|may|do|will) (?:the )?\w+(?: \w+)? (?:get|have|need|use|pay|be|work|take|bring) \w
    ^(?:is|are|am) (?!the \w+ \w+\W*$)\S+ \S+ \w|^(?:is|are) \w+ (?:allowed|free|covered|required)
    \S .*(?:나요|[인은는한된]가요?|[습합됩입]니까|도 ?[돼되][가-힣]*\?|(?:지원|가능)[가-힣 ]*\?)\W*$
    \S .*\b(?:뭐|뭔|뭘|무엇|무슨|어디(?!든|서나|에나)|언제(?!나|든)|누[구가](?!나|든)|
        얼마(?! 전|든)|몇|며칠|어떻게(?!든)|어떤|어느)(?:[^.!]*[^\W다네](?<!네요))?[^\w!]*$
    ^(?:어디|언제|누[구가]|어떻게|몇)\S* \S+ [^.!]*[^\W다네][^\w!]*$
""")
_MAY_ASK = any_of(r"""
    \?\W*$|^(?:what|who|where|when|why|how|which)(?:'?s)?\b
    (?:까요|[인한되하있없]나|냐|는지요?|맞[죠지])\W*$
""")
# The syllables that end in ㅆ, which makes the past tense in all but 있 and 겠.
_PAST = "".join(chr(code) for code in range(ord("갔"), ord("힣"), 28) if chr(code) not in "있겠")
_REQUEST = any_of(r"""
    \b(?:you|your|yours|u|please|pls|let's)\b|\b(?:can|could) (?:someone|somebody|anyone)\b
    ^(?:shall|could) we\b|^(?:can|could) (?:i|we) (?:get|have|see) an?\b|^why not\b
    ^mind \w+ing\b
    ^(?:fix|write|make|create|run|send|add|draft|summari[sz]e|translate|check|review|deploy)\b
    ^(?:can|should) we (?:\w+|\w+ it)\W*$|^any\b
    [가-힣] ?(?:줘|줄래|주세요|주실|주시|주겠|줄 수|봐\b|볼래)|부탁|[할볼갈]까|래요?\W*$
    \b(?:너|넌|너는|네가|니가|당신)\b
""")
_SMALL_TALK = any_of(r"""
    what'?s (?:up|new)|any(?:one|body) (?:here|there|around)|weather|\bjoke|for lunch
    ^(?:good|nice|long) (?:day|week|weekend)|^who (?:knows|cares)\W*$
    how(?:'s| is| was| are) (?:things|every\w+|life|the (?:day|weekend))
    ^(?:is )?(?:all|everything|everyone)\b|\d ?[+*/] ?\d+\W*$
    잘 ?(?:지[내냈]|잤|주무)|뭐 ?(?:해|하세|하니|먹)|날씨|기분|누구(?:세요|니)|계세요|어때|어땠
    (?:밥|점심|저녁|식사)\S? ?(?:먹었|드셨|하셨|했)
""")
_FOLLOW_UP = any_of(r"""
    ^(?:and|but|then|also|or|what about|how about|what else|anything else|what if)\b
    \b(?:this|these|those|them|they|he|she|him|her|above|previous|instead|next steps?)\b
    \b(?:first|second|other|last|which) one\b|\b(?:for|an) example\b|\bmore details?\b
    \bthe (?:difference|source|reason|error|problem|catch|alternatives?|options)\W*$
    ^(?:\S+ ){0,3}that\b|\bthat\W*$
    ^[^,.]*(?<!is )\bit\b(?! (?:take|cost)s? to| (?:ok|okay|possible|allowed|fine) )
    \bis it\b(?! \w+ (?:to|if|for)\b)
    ^(?:좀 )?더 |^(?:그럼|그러면|그래서|그리고|또)\b|\b[그이저](?:거|건|게|걸|것|렇게|런| [가-힣])
    \b(?:거기|아까|방금|위에|무슨 (?:뜻|말|소리)|예를 들|예시|다음은|다른 (?:[건거]|방법))
""")
_PRESENT = any_of(
    r"""
    \b(?:now|today|tonight|tomorrow|yesterday|currently|at the moment|so far|yet|lately)\b
    \b(?:status(?! (?:page|codes?)\b)|progress|latest|eta|on track|(?:next|last) (?:week|night))\b
    what time is it|what happened|working on|work on\W*$|^(?:did|has|have|was|were)\b
    \bthings stand|^where\b.* at\W*$
    what(?:'s| is) (?:the (?:time|date)\W*$|next|left|going on|happening|blocking)
    who(?:'s| is) (?:online|in|out|off|around|on call|on duty)\W*$|where are we(?:\W*$| on| with)
    \bmy (?:calendar|schedule|tasks?|tickets?|inbox|plate|to-?dos?)|how many (?:open|new|unread)
    (?:are|is) (?:still )?(?:open|left|blocked|pending|failing)\W*$
    ^(?:is|are)\b.*\b(?:up|down|done|ready|green|red|running|finished|merged|
        pass(?:ed|ing)|fail(?:ed|ing)|deployed|fixed|broken|live|working|arrived|replied)\W*$
    ^why (?:is|are|did)\b.*\b(?:fail\w*|broken|down|slow|red)\b
    ^how(?:'s| is| are)\b.*\b(?:going|doing|coming|looking)\b
    지금|오늘|내일|어제|현재|요즘|이번 ?[주달]|현황|상황|상태(?! ?(?:페이지|코드))|진행|아직|최신
    어디까지 [됐했왔]|어떻게 (?:됐|되고|돼 ?가)|^몇 ?시|할 ?일|무슨 일
    (?:[PAST]|괜찮)(?:어|나|니|냐|습|지|죠|아|을까)[가-힣]{0,2}\W*$
""".replace("PAST", _PAST)
)
_NOT_LASTING = (_REQUEST, _SMALL_TALK, _FOLLOW_UP, _PRESENT)


class Asking(enum.IntEnum):
    NO = 0
    PERHAPS = 1
    """Such as "wifi password?", which counts only beside a plainer wording."""
    PLAINLY = 2


def asks_for_knowledge(message: str) -> Asking:
    if len(message) > _LONGEST or "```" in message:
        return Asking.NO
    # "IT" is a department, and no word that refers back.
    line = " ".join(re.sub(r"\bIT\b", "I.T.", message).lower().split())
    line = _OPENING.sub("", line.replace("’", "'").replace("？", "?"))
    line, asks_to_be_told = _ASKS_TO_BE_TOLD.subn("", line)
    if asks_to_be_told or _ASKS_FOR_KNOWLEDGE.search(line):
        asking = Asking.PLAINLY
    elif _MAY_ASK.search(line):
        asking = Asking.PERHAPS
    else:
        return Asking.NO
    line = re.sub(r"\bhow do you\b|\bplease\W*$|\bthank you\b", "", line).strip()
    return Asking.NO if any(pattern.search(line) for pattern in _NOT_LASTING) else asking
