"""The words whose part in a short text is known beforehand. Patterns match in lower case."""

import re

from hivecorp_search import text
from hivecorp_search.english import FUNCTION_WORDS

EXASPERATION = re.compile(
    r"\b(?:never mind|start over|out of date|(?:same )?as before"
    r"|(?:for |this is )?the \w+ time\b(?= ?[,:.!]| i\b|$)"
    r"|how many times (?:do|must|have) \w+(?: (?:have|need) to)? (?:say|tell|told|repeat)"
    r"|(?:as |like )?(?:i|we)(?:'ve)? (?:already |keep |just )?(?:told|said|telling|saying)"
    r"(?: you| this| it)?(?: before| twice| \w+ times)?"
    r"|\w+ ?번[을째이]?나? (?:말|얘기)\w*|(?:전에도|아까도?|지난번에도) (?:말|얘기)\w*)",
    re.I,
)
# A count, or a ticket's number, beside what a reply says: "(case 3)", "#2", ", see OPS-112".
_REFERENCE = r"""(?:(?:see|cf\.?|re|ref|as[ ]in|same[ ]as|again)[ ])?(?:
    (?:case|ticket|issue|task|pr|order|ref|no\.|try|attempt|round|take|reminder|티켓|이슈|건)
    [ ]?\#?\d+
    |\#\d+|x\d+|(?-i:[A-Z]{2,10})-\d+|(?:\d+(?:st|nd|rd|th)|second|third|fourth|fifth)[ ]time
    |(?:\d+|[두세네])[ ]?(?:번째|회차))(?:[ ]?(?:참고|now|today|입니다|예요))?"""
ASIDE = re.compile(
    rf"[(\[](?:{_REFERENCE}|\d{{1,2}})[)\]]|^{_REFERENCE}[:,.]"
    rf"|(?:[,.;!]|[ ][-—])[ ]{_REFERENCE}\W*$"
    r"|(?<!\bis)(?<!\bto)(?<!\bin)(?<!\bnot)(?<!\buse)[ ]\#\d+\W*$",
    re.I | re.X,
)

# Words that complain, insist or ask, whatever the subject, and verbs that nearly any other can
# replace. They are left out of every comparison.
_EMPTY = """
actually add allowed already always answer answers anybody anymore anyone anything awful bad badly
btw changed come company completely correct currently dude else ever every exactly explain false
find forget forgot fyi garbage get gets give given gives go goes going gone good great guys hello
hey hi hmm horrible hows huh im inaccurate incorrect keep know length less let like located lol made
make makes many maybe more most moved nah need needed needs nonsense nope now nowadays often oh ok
okay one outdated per pls plz policy possible put question quick quite really remember remind reply
respond response right rubbish say says seems seriously set someone something sorry stale still
stuff stupid supposed sure switched take takes tell terrible thank thanks thats theres thing things
think took totally true u ugh unhelpful use used useless uses using way went whats whens wheres whos
write writes written wrong wtf yeah yes yet
"""
EMPTY = FUNCTION_WORDS | frozenset(_EMPTY.split())
_KOREAN_EMPTY_STARTS = """
틀[렸린리림립려] 잘못 오답 별로 엉터리 엉망 이상[해하한합] 최악 아[니닌닙냐뇨님] 제발 자꾸 그냥 다시
항상 반드시 무조건 언제나 이제 지금 현재 요즘 나중 일단 아직 정말 진짜 완전 너무 전혀 혹시 쓸모 쓸데
답[변해하] 대답 옛날 예전 바[뀌뀐뀜꿨] 맞[아는습지죠나] 좋[아은습네] 괜찮 감사[합해] 고[마맙] 안녕
죄송 부탁 질문 궁금 알[려아고] 아[시세] 모르 우리 저희 회사 사용[하해할] 적[어으] 말해 표기
쓰[세는고지면라시] 써[요야줘주라서] 해[요야줘주라서도] 하[세는고지면나라시죠] 합니 했 주[세시십]
되[나는고지면죠] 돼 됩 됐 있 없 않 말[고아라것] 마[세라요시십] 입니 이[에예] 예요 인[가지데]
거[예에야] [그이저][거건게걸것] 그[렇런럼리] 이[렇런] 어[떻떤떠] 무[엇슨] 뭐 뭔 뭘 가능 방법 절차
규정 정책 제대로 앞으로 단위 기준으로 받[아나는을으지]
"""
KOREAN_EMPTY = re.compile(
    f"(?:{'|'.join(_KOREAN_EMPTY_STARTS.split())})[가-힣]*"
    "|[또좀꼭잘더다안못수것거건게때제저내난그이네응예음아헐참왜해줘써쓸돼된될할한함마답몇요야임]"
    "|답[이은을도]|제가|저는|내가|때[는도]|이[야요죠]"
)
KOREAN_PARTICLE = re.compile("(?:[은는이가을를의와과도랑]|으?로|에[서게]?|한테|부터|까지)[는도]?")
KOREAN_LETTERS = re.compile("[\u1100-\u11ff]+")
"""ㅋㅋ and ㅠㅠ, as they are once normalised."""

# A text that has no other words only passes a verdict. Among others, these do count.
_VERDICTS = """
above accept acceptable accurate ahead approach approve ask attempt attention believe better bit
boring broken cancel care careful carefully careless check clear close clue comment confuse continue
correctly deny disagree disappointing doubt dumb duplicate effort enough error expect fact
fact-check fail fine fix follow hallucinate hallucination hard harder help helpful hold idea ignore
improve incomplete info information instruction irrelevant issue job kidding later lazy leave lgtm
lie listen little look lot low mean mess mind misleading miss mistake misunderstand misunderstood
moment n/a necessary nevermind nice nothing old output perfect point poor precise problem proceed
proper properly quality read ready reason redo reject relevant request result retry rework risky run
same see sense serious ship skip sloppy smart sound start suck sure task thought time topic try
unacceptable unclear understand unnecessary unsafe update useful vague wait want weird well work
worse worst
"""
VERDICTS = frozenset([*text.terms(_VERDICTS), "<undo>"])
_KOREAN_VERDICTS = """
도움 필요 정보 내용 변경 거[절부짓] 보류 이해 똑바로 원[하한했] 물어 요청 의도 엉뚱 부정확 정확 오류
사실 실망 불만 마음 맘에 들[어지] 확인 수정 고쳐 승인 진행 중[지단복] 그만 멈춰 기다 잠[깐시] 결과
문제 소리 말[이도을씀] 다[른릅르] 달라 부족 성의 동문서답 최신 오래 시도 작업 실행 생각 같[아은습네]
확실 자세 설명 답답 짜증 신경 정신 상관 관련 무관 헛소리 댓글 참고 위$
"""
KOREAN_VERDICT = re.compile("|".join(_KOREAN_VERDICTS.split()))
DIRECTIVE = re.compile(
    r"^(?:\W|no\b|please|again)*(?:use|answer|reply|respond|write|be|keep|add|give|put|make|run"
    r"|ask|check|update|start|don't|dont|stop|avoid)\b|\b(?:always|never|must|should|please)\b"
    r"|^(?:no|wrong|needs?|more|less|fewer) \w|\b(?:too \w|missing|forgot|first\W*$)"
    r"|(?:세요|십시오|줘요?|[해써]라|지 ?마|것|금지|좀|먼저)\b|해야|[해로빼써]\W*$"
    r"|너무|누락|빠[졌짐뜨]|\b없[네어음습]|[가-힣] 틀[렸림]"
)
"""An order, or what amounts to one: "too formal", "no tests"."""
REFERS_BACK = re.compile(r"\b(?:it|its|that|thats|they|them|he|she|그[거건게])\b")

# Within one kind, two texts that name different members disagree. Each is `member=pattern`.
_KINDS = {
    "weekday": """monday=mondays?|월요일 tuesday=tuesdays?|화요일 wednesday=wednesdays?|수요일
        thursday=thursdays?|목요일 friday=fridays?|금요일 saturday=saturdays?|토요일
        sunday=sundays?|일요일 weekend=weekends?|주말 weekday=weekdays?|평일""",
    "currency": """euro=euros?|eur|€|유로 dollar=dollars?|usd|\\$|달러 won=won|krw|₩|원화?
        pound=pounds?|gbp|£|파운드 yen=yen|jpy|¥|엔화?""",
    "period": """second=seconds|secs?|초 minute=minutes?|mins|분 hour=hours?|hrs?|hourly
        day=days?|daily|일|매일|하루 week=weeks?|weekly|매주|주
        month=months?|monthly|매[달월]|개월|달 quarter=quarter(?:s|ly)?|분기
        year=years?|yearly|annually|매년|년""",
    "language": """korean=korean|한국어|한글|한국말 english=english|영어|영문
        japanese=japanese|일본어 chinese=chinese|중국어 german=german|독일어
        french=french|프랑스어 spanish=spanish|스페인어""",
    "change": """up=up|raised?|increased?|higher|(?:올랐|올렸|인상|상향|늘[었어])[가-힣]*
        down=down|lower(?:ed)?|reduced?|decreased?|(?:내렸|인하|하향|줄[었어]|낮[춰췄])[가-힣]*""",
    "order": "before=before|전에|이전에 after=after|[후뒤]에?|이후에?",
    "bound": "least=minimum|least|최소 most=max|이내|maximum|under|최대",
    "inclusion": """in=includ(?:es?|ed|ing)|inclusive|포함
        out=exclud(?:es?|ed|ing)|exclusive|without|제외|별도|빼고|없이""",
    "switch": "on=enabled?|활성화 off=disabled?|비활성화",
    "undoing": """undo=remov(?:es?|ed|ing)|delet(?:es?|ed|ing)|cancel(?:s|led|ling)?|revoke|undo
        undo=uninstall|unsubscribe|revert|삭제|제거|취소|해지|탈퇴""",
    "half of day": "morning=mornings?|오전|아침 afternoon=afternoons?|pm|오후",
}
MEMBER_KINDS = [
    (kind, *member.split("=")) for kind, members in _KINDS.items() for member in members.split()
]
MEMBER = re.compile("|".join(f"({pattern})" for _, _, pattern in MEMBER_KINDS))
ANSWER_KINDS = ("number", "name", "weekday", "language")
"""Those of which one member can be a whole answer."""
ESSENTIAL_KINDS = ("number", "undoing")
"""A text that has one never says the same as a text that has none."""

ASKS = re.compile(
    r"(?P<person>^who|누[구가])|(?P<reason>^why|\b왜\b)|(?P<place>^where|어디)"
    r"|(?P<time>^when\b(?!.*,)|^what (?:time|day)|언제(?!나)|몇 ?시(?!간))"
    r"|(?P<amount>^how (?:much|many|long)|얼마|며칠)"
)
_NUMBER_WORDS = """
two=2 twice=2 three=3 four=4 five=5 six=6 seven=7 eight=8 nine=9 ten=10 eleven=11 twelve=12
fifteen=15 twenty=20 thirty=30 forty=40 fifty=50 sixty=60 ninety=90
두=2 세=3 다섯=5 여섯=6 이틀=2 사흘=3
"""
NUMBER_WORDS = dict(each.split("=") for each in _NUMBER_WORDS.split())
MULTIPLES = {"k": 10**3, "천": 10**3, "만": 10**4, "억": 10**8}

RELATIONS = frozenset(["to", "from", "before", "after", "than", "over", "into", "for", "then"])
KOREAN_RELATIONS = {
    **dict.fromkeys(["전", "전에"], "before"),
    **dict.fromkeys(["후", "후에", "뒤에", "다음", "다음에"], "after"),
    **dict.fromkeys(["로", "으로", "에게", "한테", "까지"], "to"),
    **dict.fromkeys(["에서", "부터"], "from"),
    **dict.fromkeys(["은", "는", "이", "가"], "subject"),
    **dict.fromkeys(["을", "를"], "object"),
    "보다": "than",
}
KOREAN_ENDING = re.compile(
    r"(?:(?<=..)(?:[하되했됐합됩해한할된될돼][가-힣]*|님[가-힣]{0,3}"
    r"|[이인입][에야가지데니라죠고네잖][가-힣]{0,3}|예요|라고요?|라니까요?|잖아요?|습니[다까]"
    r"|[아어]?[야요]|[아어]?주세요|[아어]?줘요?|으?세요|[나네]요|으?려면|으?면|는지|는데요?"
    r"|[죠다임만들은는이가을를의과와로도랑엔])"
    r"|(?<=.)(?:에서|에게|한테|으로|까지|부터|보다|이랑|에)[는은도만의요]?"
    r"|(?<=^.)[은는을를]|(?<=^[원일주달분초년시명개층줄])[이로입임예][가-힣]*)$"
)

# A clause ends at punctuation, before "but" or "not", and after 말고 or 아니라.
CLAUSE_END = re.compile(
    r"[,;:.!?](?:\s+|$)|[()\n—]| - |\s(?=(?:but|instead of|rather than|and (?:not|never|don't))\b)"
    r"|(?:(?<=말고)|(?<=아니라)|(?<=아니고)|(?<=대신)|(?<=않고))\s",
    re.I,
)
CONTRAST = re.compile(
    r"(\b(?:is|are|was|were|do|does|did|should|must|can|will|have|has|it'?s|that'?s)\s+)?\bnot\b",
    re.I,
)
"""Without the verb before it, "not" denies only what follows: "pnpm not npm"."""
REPLACEMENT = re.compile(
    r"\b(?:replaced?|(?:moved|switched|migrated) (?:off|away from)) "
    r"([^,.]{1,40}?) (?:with|to) ([^,.]{1,40})",
    re.I,
)
NEGATION = re.compile(
    r"\b(?:not|never|no|cannot|dont|doesnt|isnt|cant|stop \w+ing|avoid|instead of|rather than"
    r"|forbidden|banned|prohibited|used to be|outdated|안|못)\b|n't\b"
    r"|\b(?:dropped|ditched|gone|deprecated|retired|closed)\b|^\W*drop\b|\bleft\W*$"
    r"|말고|아니[라고에야]|아닙|아님|대신|않|금지|불가|\b없[어습다음]|\b안[돼되됩됨]"
    r"|지 ?(?:마[세라요시십]?\b|마세|말)"
)
_NEGATION_WORDS = """
not never no cannot dont doesnt isnt cant didnt stop avoid instead rather longer forbidden banned
prohibited dropped ditched deprecated retired 대신 금지 불가 절대 안돼 안돼요 안됩니다
"""
NEGATION_WORDS = frozenset(_NEGATION_WORDS.split())
