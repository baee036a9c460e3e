"""Reading the claim of a Korean sentence."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from hivecorp_memory.search.contradictions import english
from hivecorp_memory.search.contradictions.claims import OVER, UNDER, Claim, Part, Term
from hivecorp_memory.search.contradictions.tokens import Token, tokenize, word_set
from hivecorp_memory.search.memories.succession import tells_of_change

_FINALS = 28  # a syllable's code counts up through its final consonants
_NIEUN, _RIEUL, _BIEUP, _SSANGSIOT = 4, 8, 17, 20

_COPULA = "이다|입니다|이에요|예요|이고|이며|임"
_PARTICLE = re.compile(
    rf"(?:{_COPULA}|(?:에서|에게|한테|으로|까지|부터|마다|에|로)[는도만]?|[은는이가을를의도만와과])$"
)
_DOING = re.compile(
    r"(?<=..)(?:[하되](?:[다고며지여어면는기]|도록|세요|어야|기로|십시오)|[한된]다|[합됩]니다"
    r"|[해돼](?:야|도|요|서는)?|[했됐][가-힣]+|되었[가-힣]+|[할될함됨])$"
)
_VERB_ENDING = re.compile(r"(?:습니다|는다|니다|세요|어요|아요|아야|어야|기로|다)$")
_STARTING = re.compile(
    r"(?:오늘|올해|내년|이제|지금|(?:이번|다음) ?\w+|(?:\d+년 )?\d+월(?: \d+일)?)부터는?(?!.*까지)"
)
_NEGATION = re.compile(
    r"않.*|없.*|안|못|못[한합하].*|말[고아것라].*|말|마세요|마라|아니.*|아닙니다|금지.*|불가.*|불필요.*"
    r"|선택(?:이다|입니다|사항.*)?|(?:중단|폐지)[한합했하된됐].*"
)
_PERMISSION = re.compile(r"수|가능.*|허용.*|괜찮.*")
_CHANGE = re.compile(
    r"(?:변경|교체|전환|인상|인하|상향|하향|축소|확대|연장|단축|조정|이전|이사)[한합했하된됐되됩].*"
    r"|변경|바[꾼꿨뀐뀌뀝꿉].*|옮[긴겼깁기].*|늘[린렸립어].*|줄[인였입].*|올렸.*|낮[춘췄].*"
    r"|앞으로는?|이제는?|현재는?"
)
# They say little that the rest of the sentence doesn't.
_LIGHT = word_set(
    "하 해 하면 했 되 돼 있 쓰 써 사용 이용 진행 시작 필요 필수 반드시 항상 절대 꼭 "
    "모든 모두 우리 저희 것 동안 기간 받 결정 위치 열리 대신 안 후 사항"
)
_BOUNDS = dict.fromkeys(word_set("이상 초과 넘 넘으면 최소"), OVER)
_BOUNDS |= dict.fromkeys(word_set("이하 미만 이내 최대 내"), UNDER)
_SYNONYMS = {"맡": "담당", "책임지": "담당", "보존": "보관", "발송": "보내", "전송": "보내"}
_ATTRIBUTE = re.compile(
    r"(?:담당자?|책임자|관리자|승인자|팀장|리드|대표|매니저|주소|장소|비밀번호|브랜치|업체|도구|은행"
    r"|글꼴|색상|이름|통화|리전|채널|사무실|본사|DB|메신저)$"
)
_PLACE = re.compile(r"..(?:동|구|시|역|빌딩|타워|센터|실|팀|은행)$")
_RELATIVE_CLAUSE = re.compile(r"(?:[하되있없넘받않쓰가오]는|[않같많작높낮넘남]은)$")
_CONDITION = re.compile(r"(?:[으하되이]면|때|때는|때에는|경우|경우는|경우에는|^시|^시에는)$")
_OF_MANY = re.compile(
    r"또한|추가로|역시|쉰다|쉽니다|휴무|(?:[a-z]|에|에서|로)도 |[a-z][을를] 지원", re.I
)
_OF_A_MOMENT = re.compile(r"오늘|어제|내일|(?:이번|지난) ?(?:주|달)|예전에|\?$")


class _Word(NamedTuple):
    token: Token
    base: str
    """Without its particle or ending. For a value, its counter, such as 명."""
    particle: str
    """A verb has 다, and a noun that ends the sentence has 이다."""


def read(sentence: str) -> Claim:
    claim = Claim(is_korean=True, is_change=tells_of_change(sentence))
    sentence = re.sub("별도(?:다|이다|입니다|$)", "포함 아니다", sentence.replace("더 이상", ""))
    sentence, starts = _STARTING.subn("", sentence)
    tokens = [token for token in tokenize(sentence) if token.written != ","]
    written = [token.written for token in tokens]
    words = list(map(_split, tokens, [*written[1:], ""]))
    has_change_word = any(map(_CHANGE.fullmatch, written))
    claim.is_change |= bool(starts) or has_change_word or "대신" in written
    claim.is_negative = sum(bool(_NEGATION.fullmatch(each)) for each in written) % 2 == 1
    claim.is_permission = any(map(_PERMISSION.fullmatch, written))
    claim.is_about_need = bool(re.search("필요|필수|선택", sentence))
    claim.is_one_of_many = bool(_OF_MANY.search(sentence))
    is_past = _is_past(sentence) and not claim.is_change and "기로" not in sentence
    claim.is_record = is_past or bool(_OF_A_MOMENT.search(sentence))

    parts = _parts(words, claim.is_change)
    for place, (word, part) in enumerate(zip(words, parts, strict=True)):
        token = word.token
        claim.terms += [Term(token.written, part, value=value) for value in token.values]
        if word.particle.startswith("까지"):
            claim.terms.append(Term("까지", part, UNDER))
        if word.base in _BOUNDS:
            claim.terms.append(Term(word.base, part, _BOUNDS[word.base]))
        elif word.base and not _is_empty(word):
            stem = _stem(word.base) if _is_hangul(word.base) else english.stem_of(word.base)
            is_answer = _is_answer(words, parts, place, claim.is_change)
            claim.terms.append(Term(word.base, part, stem, is_answer=is_answer))
    return claim


def _split(token: Token, following: str) -> _Word:
    word = token.written
    if token.values:
        ending = re.sub("(?<![이니마])다$", "이다", token.ending)
        counter = _PARTICLE.sub("", ending)
        return _Word(token, counter, ending.removeprefix(counter))
    if not _is_hangul(word):
        is_copula = re.fullmatch(f"다|{_COPULA}", token.ending)
        return _Word(token, word, "이다" if is_copula else token.ending)
    if doing := _DOING.search(word):
        return _Word(token, word[: doing.start()], "다")
    if word.endswith("지") and _NEGATION.fullmatch(following) and len(word) > 1:
        return _Word(token, word[:-1], "다")
    if following == "수":
        return _Word(token, _without_final(word.removesuffix("을") or word), "다")
    if (particle := _PARTICLE.search(word)) and particle.start():
        is_copula = re.fullmatch(_COPULA, particle[0])
        return _Word(token, word[: particle.start()], "이다" if is_copula else particle[0])
    if (verb := _VERB_ENDING.search(word)) and verb.start():
        base = word[: verb.start()]
        if verb[0] == "다" and not _final(base[-1]):
            return _Word(token, base, "이다")
        return _Word(token, _without_final(base), "다")
    return _Word(token, word, "")


def _stem(base: str) -> str:
    """휴가 looks like 휴 and a particle, so the 휴가 of 휴가는 has to lose its end too."""
    stem = _PARTICLE.sub("", base) or base
    return _SYNONYMS.get(stem, stem)


def _is_hangul(word: str) -> bool:
    return "가" <= word[:1] <= "힣"


def _final(syllable: str) -> int:
    return (ord(syllable) - ord("가")) % _FINALS if _is_hangul(syllable) else 0


def _without_final(base: str) -> str:
    """보낸, 보냅 and 보낼 are all 보내."""
    final = _final(base[-1])
    return base[:-1] + chr(ord(base[-1]) - final) if final in (_NIEUN, _RIEUL, _BIEUP) else base


def _is_past(sentence: str) -> bool:
    last = re.search(r"([가-힣])(?:다|습니다|어요|음|고|으며)\W*$", sentence)
    return bool(last and last[1] not in "있겠" and _final(last[1]) == _SSANGSIOT)


def _is_empty(word: _Word) -> bool:
    if word.base in _LIGHT or word.base in (":", "="):
        return True
    return any(each.fullmatch(word.token.written) for each in (_NEGATION, _PERMISSION, _CHANGE))


def _subject_end(words: Sequence[_Word], is_change: bool) -> int:
    def is_topic(word: _Word) -> bool:
        is_marked = word.particle.endswith(("은", "는")) or word.base in (":", "=")
        return is_marked and not _RELATIVE_CLAUSE.search(word.token.written)

    def has_particle(word: _Word, *particles: str) -> bool:
        return word.particle in particles and (len(word.base) > 1 or word is words[0])

    places = range(len(words) - 1)
    guesses = [
        (n + 1 for n in places if is_topic(words[n])),
        (n + 1 for n in places if has_particle(words[n], "이", "가")),
        (n + 1 for n in places if is_change and has_particle(words[n], "을", "를")),
        (0 for word in words[-1:] if word.particle == "다"),
        # With no verb, as in "배송비 3,000원", a last value with a unit is what is said.
        (len(words) - 1 for word in words[-1:] for v in word.token.values if v.kind != "number"),
    ]
    return next((place for guess in guesses for place in guess), len(words))


def _parts(words: Sequence[_Word], is_change: bool) -> list[Part]:
    end = _subject_end(words, is_change)
    parts = [Part.SUBJECT] * end + [Part.PREDICATE] * (len(words) - end)
    for place, word in enumerate(words):
        written = word.token.written
        is_second_topic = word.particle.endswith(("은", "는")) and not word.token.values
        is_if = bool(_CONDITION.search(written)) and written != "하면"  # as in "하면 안 된다"
        if place >= end and (is_second_topic or is_if):
            parts[end : place + 1] = [Part.CONDITION] * (place + 1 - end)
        has_goal = any(each.particle in ("로", "으로") for each in words[place + 1 :])
        if is_change and word.particle == "에서" and has_goal:
            parts[place] = Part.FORMER
        elif written == "대신" and place:
            parts[place - 1] = Part.FORMER
        elif word.token.values and place and words[place - 1].base in ("기존", "종전"):
            parts[place] = Part.FORMER
    return parts


def _is_answer(words: Sequence[_Word], parts: Sequence[Part], place: int, is_change: bool) -> bool:
    word = words[place]
    verbs = {_stem(each.base) for each in words[place + 1 :] if each.base}
    if word.particle in ("이", "가") and verbs & {"담당", "관리", "총괄", "승인"}:
        return True
    if word.token.values or parts[place] is not Part.PREDICATE or Part.SUBJECT not in parts:
        return False
    if not word.particle and place + 1 < len(words):  # the first word of "GitHub Actions를"
        is_foreign = not _is_hangul(word.base) and not _is_hangul(words[place + 1].token.written)
        return is_foreign and _is_answer(words, parts, place + 1, is_change)
    is_name = not _is_hangul(word.base) or bool(_PLACE.search(word.base))
    subject = [each.base for each in words[: parts.count(Part.SUBJECT)] if each.base != ":"]
    is_attribute = bool(subject and _ATTRIBUTE.search(subject[-1]))
    if word.particle in ("이다", ""):
        return is_name or is_attribute
    if word.particle in ("을", "를"):
        return (is_name or is_attribute) and bool(verbs & {"쓰", "사용", "이용"})
    if word.particle in ("에게", "한테"):
        return True
    return word.particle in ("에", "에서", "로", "으로") and (is_name or is_attribute or is_change)
