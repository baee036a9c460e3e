"""Telling from its words whether a message asks something that a stored answer could settle."""

import re

_LONGEST = 300

_OPENING = re.compile(
    r"^(?:(?:@\S+|hi|hello|hey|good (?:morning|afternoon)|team|all|there|sorry|please|ok|okay|so|btw"
    r"|quick (?:question|one)|question|안녕하세요|저기요?|혹시|질문(?:이요| 있어요|입니다)?)(?:\W+|$))+"
)
# These ask for an answer, though they have the form of a request.
_ASKS_TO_BE_TOLD = re.compile(
    r"^(?:(?:can|could|would) (?:you|someone|anyone) (?:please )?)?(?:(?:tell|remind) me|explain)\b"
    r"|^(?:do you|(?:does )?any(?:one|body)) knows?\b"
    r"|(?:알려|가르쳐) ?(?:줘|주|줄)[가-힣 ]{0,10}\W*$|(?:궁금|아시나|아세|아시는 분)[가-힣]*\W*$"
)
_QUESTION = re.compile(
    r"\w \S.*\?\W*$|[가-힣]{4}\?|^(?:what|who|where|when|why|how)(?:'?s|'re| (?:is|are|was|were|do|does|did|can|should"
    r"|will|would|to)\b)|^(?:who|whom|whose|which|what(?! (?:an?|i|we|you)\b)|how (?:much|many|long"
    r"|often|soon|far))\b|^(?:is|are|does|can|should|may) (?!not\b)|^do (?:i|we|\w+s (?:get|have|need))\b"
    r"|^will (?:i|we|the)\b"
    r"|(?:나요|[인은는한된던]가요?|까요|[습합됩입]니까|[인한되하있없]나|냐|는지요?|맞[죠지])\W*$"
    r"|\b(?:뭐|뭔|뭘|무엇|무슨|어디(?!든|서나|에나)|언제(?!나|든)|누[구가](?!나|든)|얼마(?! 전|든)|몇(?! ?(?:개|가지|번) .*했)|며칠"
    r"|어떻게(?!든)|어떤|어느|왜(?!냐))[^.!]*(?<![다네])(?<!네요)[^\w!.]*$"
)
_REQUEST = re.compile(
    r"\b(?:you|your|yours|u|please|pls|let's)\b|\b(?:can|could) (?:someone|somebody|anyone)\b"
    r"|^(?:shall|could) we\b|^(?:can|could) i (?:get|have|see)\b|^why not\b|^mind \w+ing\b"
    r"|^(?:fix|write|make|create|run|send|add|draft|summari[sz]e|translate|check|review|deploy)\b"
    r"|[가-힣] ?(?:줘|줄래|주세요|주실|주시|주겠|줄 수|봐\b|볼래)|부탁|[할볼갈]까|\b(?:너|넌|너는|네가|니가|당신)\b"
)
_SMALL_TALK = re.compile(
    r"what'?s (?:up|new)|how(?:'s| is| was| are) (?:it going|things|every\w+|life|the (?:day|weekend))"
    r"|any(?:one|body) (?:here|there|around)|weather|\d ?[+*/] ?\d+\W*$|\bjoke|for lunch|잘 ?지[내냈]|뭐 ?(?:해|하세|하니|먹)"
    r"|날씨|기분|(?:밥|점심|저녁|식사)\S? ?(?:먹었|드셨|하셨|했)|주말 (?:잘|어땠)|누구(?:세요|니)|계세요|어때"
)
_FOLLOW_UP = re.compile(
    r"^(?:and|but|then|also|or|what about|how about|what else|anything else|그럼|그러면|그래서|그리고|또)\b"
    r"|\b(?:this|these|those|them|they|he|she|him|her|above|previous|(?:first|second|other|last|which)"
    r" one|next steps?|for example|an example|more details?|the (?:difference|source|reason|error"
    r"|problem|catch)\W*$)\b|^(?:\S+ ){0,3}that\b|\bthat\W*$|(?<!is )\bit\b(?! (?:take|cost)s? to"
    r"| (?:ok|okay|possible|allowed|fine) )|\bis it\b(?! \w+ (?:to|if|for)\b)"
    r"|\b(?:[그이저](?:거|건|게|걸|것|렇게|런)|거기|아까|방금|위에|무슨 (?:뜻|말|소리)|예를 들|다음은|다른 [건거])"
    r"|\b[그이저] [가-힣]"
)
_PRESENT = re.compile(
    r"\b(?:now|today|tonight|tomorrow|yesterday|currently|at the moment|so far|yet|status|progress"
    r"|latest|eta|(?:next|last) (?:week|night)|any (?:news|updates?|blockers?)|what time is it"
    r"|what(?:'s| is) (?:the (?:time|date)\W*$|next|left|going on|happening)|what happened"
    r"|on track|who(?:'s| is) (?:online|in|out|off|around|on call|on duty)\W*$|where are we\W*$"
    r"|my (?:calendar|schedule|tasks?|tickets?|inbox|plate|to-?dos?)|how many (?:open|new|unread)"
    r"|work(?:ing)? on\W*$|working on|(?:are|is) (?:still )?(?:open|left|blocked|pending|failing)\W*$)"
    r"(?! (?:page|codes?)\b)"
    r"|^(?:is|are|was|has|have|did)\b.*\b(?:up|down|done|ready|green|red|running|finish(?:ed)?|merged"
    r"|pass(?:ed|ing)?|fail(?:ed|ing)?|deployed|fixed|broken|live|working)\W*$"
    r"|^why (?:is|are|did)\b.*\b(?:fail\w*|broken|down|slow|red)\b|^how(?:'s| is| are)\b.*\b(?:going|doing)\b"
    r"|^did\b|^is (?:everything|all)\b|^(?:can|should) we (?:\w+|\w+ it)\W*$"
    r"|지금|오늘|내일|어제|현재|이번 ?주|현황|상황|상태(?! ?(?:페이지|코드))|진행|아직|최신|어디까지 [됐했왔]"
    r"|어떻게 (?:됐|되고|돼 ?가)|(?:끝났|됐|되었|통과했|실패했|남았)[가-힣]*\W*$|^몇 ?시"
    r"|할 ?일|무슨 일|괜찮[가-힣]*\W*$"
)
_NOT_LASTING = (_REQUEST, _SMALL_TALK, _FOLLOW_UP, _PRESENT)


def is_lasting_question(message: str) -> bool:
    if len(message) > _LONGEST or "```" in message:
        return False
    # "IT" is a department, and no word that refers back.
    line = " ".join(re.sub(r"\bIT\b", "I.T.", message).lower().split())
    line = _OPENING.sub("", line.replace("’", "'").replace("？", "?"))
    line, asks_to_be_told = _ASKS_TO_BE_TOLD.subn("", line)
    if not asks_to_be_told and not _QUESTION.search(line):
        return False
    line = re.sub(r"\bhow do you\b|\bplease\W*$|\bthank you\b", "", line).strip()
    return not any(pattern.search(line) for pattern in _NOT_LASTING)
