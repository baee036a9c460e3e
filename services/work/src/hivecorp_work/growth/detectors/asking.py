"""Telling from its words whether a message asks something that a stored answer could settle.

Any question does, unless it asks for work, or is about the agent, the conversation or the moment.
One word seldom shows that: "your", "this" and "latest" are in lasting questions too.
"""

import re

from hivecorp_work.growth.detectors.patterns import any_of

_LONGEST = 300

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")
_OPENING = re.compile(
    r"^(?:(?:@\S+|hi|hello|hey|(?:good )?(?:morning|afternoon)(?=[,.!])|team(?=[,!])|all(?=,)"
    r"|there(?=[,!])|sorry|please|ok|okay|so|and|but|also|btw|quick (?:question|one|q)"
    r"|안녕하세요|저기요?|혹시|그럼|그리고)(?:\W+|$))+"
)
# These ask for an answer, though they have the form of a request.
_ASKS_TO_BE_TOLD = any_of(r"""
    ^(?:(?:can|could|would) (?:you|u|someone|anyone) (?:please )?)?(?:
        (?:tell|remind) me(?! to\b)|let me know(?= wh| how)|explain|describe|point me to|
        give me(?= the| our))\b
    ^(?:(?:do|would) you|(?:does )?any(?:one|body)) knows?\b|^any idea\b
    ^any(?:one|body) (?:have|got)\b
    ^(?:i(?:'m| am| was|'d| would)? )?(?:(?:need|want|like) to know|wondering|looking for(?= the))\b
    ^(?:i )?need the (?:link|address|number)\b
    (?:알려|가르쳐|설명 ?(?:좀 )?해?|안내해) ?(?:줘|주|줄|부탁)[가-힣 ]{0,10}\W*$
    (?:궁금|아시나|아세|아시?는 (?:분|사람)|알고 싶|알 수 있)[가-힣]*\W*$
""")
_ASKS = any_of(r"""
    \w\S* .*\w\W*\?\W*$
    ^(?:what|who|where|when|why|how)(?:'?s|'re| (?:is|are|was|do|does|can|should|must|to))\b.* \w
    ^(?:who \w+s|which \w+ (?!why)\w+|what (?!an? |i |we )\w+ (?:is|are|do|does)) \w
    ^how (?:much|many|long|often|soon|far|early|late) \w
    ^(?:(?:can|may|should|must|do) (?:i|we|you|u)|is|are|does) \S+ \w
    \S .*(?:나요|까요|[인은는한된]가요?|[습합됩입]니까|방법|절차|규정|(?:번호|주소|링크) 좀)\W*$
    \S \S\S+ (?:돼요|되나)\W*$
    (?:\S .*\b|^(?=\S+ \S+ ))(?:뭐|뭔|뭘|무엇|무슨|어디(?!든|서나|에나)|언제(?!나|든)|
        누[구가](?!나|든)|얼마(?! 전|든)|몇|며칠|어떻게(?!든)|어떤|
        어느)(?:[^.!]*[^\W다네](?<!네요))?[^\w!]*$
""")
# The syllables that end in ㅆ, which makes the past tense in all but 있 and 겠. "뭐였지" asks to be
# reminded.
_PAST = "".join(chr(code) for code in range(ord("갔"), ord("힣"), 28) if chr(code) not in "있겠였")
_REQUEST = any_of(r"""
    \b(?:can|could|would|will) (?:you|u|someone|somebody|anyone)\b|\blet's\b|^why not\b
    ^(?:shall|could) we\b|^(?:can|could) (?:i|we) see\b|^mind \w+ing\b
    ^(?:fix|write|make|create|run|send|add|draft|summari[sz]e|translate|check|review|deploy)\b
    ^(?:can|should|shall) (?:i|we) (?:\w+|\w+ it)\W*$
    ^what (?:do|should) we do about\b|\ban? \w+er (?:version|one)\b
    ^(?:got a|want|wanna|need)\b|\banyone\W*$
    ^any\b(?! (?:rules?|polic\w+|limits?)\b)|^\S+면\W*$
    [가-힣] ?(?:줄래|주세요|주실|주시겠|줄 수|봐\b|볼래)|부탁|(?<!야 )[할볼갈]까|래요?\W*$
    [가-힣] ?줘\W*$
""")
_ABOUT_THE_AGENT = any_of(r"""
    \b(?:you|u) (?:\w+ )?(?:think|mean|feel|sure|there|understand|remember|agree|suggest|say|said|
        recommend|help|see|hear|like|want|need from|know|do|ok|okay|able|human|real|an? (?:bot|ai)|
        have (?:any questions|time|a (?:minute|moment|sec\w*)))\b
    \bare (?:you|u) (?:still )?(?!hiring)\w+ing\b|\b(?:did|have|were|should) (?:you|u)\b
    \byou\W*$|(?:^|, )(?:are )?you \w+\W*$|^how(?:'s| is| was) your\b
    \byour (?:name|opinion|take|thoughts?|view|day|week|weekend|reasoning|answer|favou?rite)\b
    \b(?:너|넌|너는|네가|니가|당신)\b|생각[해하]|누구(?:세요|니)|계세요
    뭐 ?(?:해|하세|하니|먹|할 수)
""")
_SMALL_TALK = any_of(r"""
    what'?s (?:up|new)|any(?:one|body) (?:here|there|around)|the weather|\bjoke|'s for lunch
    ^(?:good|nice|long) (?:day|week|weekend)|^who (?:knows|cares)\W*$|\ba question\W*$
    how(?:'s| is| was| are) (?:things|every\w+|life|the (?:day|weekend))
    ^(?:is )?(?:all|everything|everyone)\b|\d ?[+*/x] ?\d+\W*$
    잘 ?(?:지[내냈]|잤|주무)|날씨|기분|어때|어땠|시간 (?:돼|되|있|괜찮)|질문 ?(?:해도|있)
""")
_FOLLOW_UP = any_of(r"""
    ^(?:then|or|what about|how about|what else|anything else|more|in (?:more )?detail|again|
        step by)\b
    \b(?:above|(?:first|second|other|last|which) one|next steps?|more details?)\b
    \b(?:the (?:difference|source|reason|error|problem|catch|alternatives?|options?|plan|point|
        summary)|example|instead|next)\W*$
    ^(?:좀 )?더 |^(?:그러면|그래서|[이그]대로|다|또|다시|자세히|쉽게)\b
    \b(?:아까|방금|위에|예를 들|다음[은에])
    \b(?:무슨 (?:뜻|말|소리)|다른 (?:[건거]|방법))|^예시|^(?:언제|왜|어디|누가|얼마나) \S+$
""")
_REFERS_BACK = any_of(r"""
    \b(?:this|these|those)\b(?! (?:company|office|team|year|quarter|building|kind|sort|type|
        org\w*)\b)
    \b(?:them|they|he|she|him|her)\b|^(?:\S+ ){0,2}that\b|\bthat\W*$
    \bit\b(?! (?:\w+ ){1,2}(?:to|if|for|that) )
    \b[그이저](?:거|건|게|걸|것|렇게|런| (?!회사|팀|건물)[가-힣])|\b거기
""")
_PRESENT = any_of(
    r"""
    \b(?:right now|today|tonight|tomorrow|yesterday|at the moment|so far|yet|lately|eta|on track)\b
    \b(?:this|next|last) (?:week|night|morning|afternoon|sprint)\b|\b(?:do|what) now\b
    (?:^|(?:'?s|is|me) (?:the |our |my )?)(?:\w+ )?(?:status|progress)\b(?! page| code)
    \blatest(?: on| news| updates?|\W*$)|what time is it|what (?:happened|changed|went)|working on
    \bwork on\W*$|^(?:did|was|were)\b|^ha(?:s|ve) .*(?:ed|been|sent|come)\b
    ^(?:what|why|who|how) did\b(?! we decide)
    \bthis month\b|이번 ?달|^지금 \S+$|비어 ?있
    (?:is|are) online\W*$|^is the .* (?:free|busy|taken)\W*$
    \bthings stand|^where\b.* at\W*$|where are we(?:\W*$| on| with)
    what(?:'s| is) (?:the (?:time|date)\W*$|left|going on|happening|blocking)
    who(?:'s| is) (?:online|in|out|off|around|on call|on duty)\W*$|how many (?:open|new|unread)
    (?:on|are|is|'s) my (?:calendar|schedule|tasks?|tickets?|inbox|plate|to-?dos?)
    (?:are|is) (?:still )?(?:open|left|blocked|pending|failing)\W*$
    ^(?!wh|how).*\b(?:up|down|done|ready|green|red|running|finished|merged|alive|good|ok|okay|
        pass(?:ed|ing)?|fail(?:ed|ing)|deployed|fixed|broken|live|working|arrived|replied)\W*$
    ^why (?:is|are)\b.*\b(?:fail\w*|broken|down|slow|red)\b
    ^how(?:'s| is| are)\b.*\b(?:going|doing|coming|looking)\b
    오늘|내일|어제|이번 ?주|현황|진행 ?(?:상[황태]|중|률)|아직|(?:지금|현재) (?:몇|뭐|어디|상[황태])
    (?:상황|상태)[은는이가]? ?(?:좀 ?)?(?:어떤|어떻게 [돼되]|\W*$)|어디까지 [됐했왔]
    어떻게 (?:됐|되고|돼 ?가)
    ^몇 ?시\S*$|할 ?일|무슨 일
    ^(?!.*(?:언제|누가) \S\S+ ?[됐했]).*(?:[PAST]|괜찮)(?:어|나|니|냐|습|지|죠|아|
        을까)[가-힣]{0,2}\W*$
""".replace("PAST", _PAST)
)
_NOT_LASTING = (_REQUEST, _ABOUT_THE_AGENT, _SMALL_TALK, _FOLLOW_UP, _PRESENT)


def asks_for_knowledge(message: str) -> bool:
    if len(message) > _LONGEST or "```" in message:
        return False
    # "IT" is a department, and no word that refers back.
    line = " ".join(re.sub(r"\bIT\b", "I-T", message).lower().split())
    line = _OPENING.sub("", line.replace("’", "'").replace("？", "?"))
    # What "it" refers to may be in the message: "I lost my badge. Who replaces it?"
    if _REFERS_BACK.search(re.split(r"[,.!?] ", line)[0]):
        return False
    return any(_is_lasting_question(_OPENING.sub("", each)) for each in _SENTENCE_END.split(line))


def _is_lasting_question(sentence: str) -> bool:
    rest, asks_to_be_told = _ASKS_TO_BE_TOLD.subn("", sentence)
    rest = re.sub(r"\bhow do you\b(?! feel)|\bplease\W*$", "", rest).strip()
    asks = re.search(r"\w", rest) if asks_to_be_told else _ASKS.search(sentence)
    return bool(asks) and not any(pattern.search(rest) for pattern in _NOT_LASTING)
