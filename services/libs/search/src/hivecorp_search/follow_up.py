"""Telling a follow-up such as "yes, do it" or mere thanks from a query that stands by itself."""

import re

from hivecorp_search import text
from hivecorp_search.english import FUNCTION_WORDS

_REFERS_BACK = re.compile(
    r"\b(?:it|its|that|this(?! (?:week|month|year|morning))|these|those|them|they"
    r"|earlier|above|same|then|그|저|이)\b"
    r"|\b(?:아까|방금|그거|그것|그건|그게|그걸|이거|이건|그럼|그렇게|그대로|거기)|それ|その|さっき|那个|刚才",
    re.I,
)
_FILLER = re.compile(
    r"\b(?:yes|yeah|yep|no|not|ok|okay|sure|thanks|thank|good|great|fine|sounds|looks|go|ahead|let"
    r"|proceed|continue|now|more|tell|right|네|예|응|그래|그래요)\b"
    r"|\b(?:좋아|좋습|진행[해하]|계속[해하]|해\s?[줘주]|어떻게|됐)[가-힣]*",
    re.I,
)
_PLEASANTRY = re.compile(
    r"\b(?:thanks?|thx|ty|cheers|appreciated?|hi|hello|hey|(?:good ?)?(?:bye|morning|night)"
    r"|good (?:afternoon|evening)|(?:great|good|nice) (?:job|work)|lol|(?:ha){2,})\b"
    r"|\b(?:고마[워웠]|고맙|감사[합해드했요]|땡큐|안녕|반[가갑]|수고|고생|좋은 (?:아침|하루))\w*"
    r"|[\u110f\u1112]{2,}",  # ㅋㅋ and ㅎㅎ, as they are once normalised
    re.I,
)
_POLITE = re.compile(
    r"\b(?:you|so|very|much|a lot|many|again|all|everyone|team|there|that['’]s|ok|okay|great"
    r"|perfect|for (?:the|your) help|정말|너무|진짜|다들|모두|덕분에|많으셨\w+|넵|네)\b",
    re.I,
)
# Limits on `_content_bytes`. Bytes, because in UTF-8 a Korean word is as long as an English one.
_EMPTY_BYTES = 3
_REFERRING_BYTES = 32
_SHORT_BYTES = 16
_SHORT_CHARACTERS = 10


def is_pleasantry(query: str) -> bool:
    """Whether it is only thanks or a greeting. "Yes, thanks" is more: it answers something."""
    rest, count = _PLEASANTRY.subn(" ", query)
    return bool(count) and not re.search(r"\w", _POLITE.sub(" ", rest))


def is_vague(query: str) -> bool:
    """Whether the query says nothing of its own, or says little and refers back to something."""
    limit = _REFERRING_BYTES if _REFERS_BACK.search(query) else _EMPTY_BYTES
    return _content_bytes(query) <= limit


def says_nothing(query: str) -> bool:
    """Whether it has only words such as "yes", "that" and 진행해."""
    return not _content_bytes(query)


def is_short(query: str) -> bool:
    """Whether the query is short enough to be a follow-up in words that aren't listed here."""
    return _content_bytes(query) <= _SHORT_BYTES or len(query) <= _SHORT_CHARACTERS


def _content_bytes(query: str) -> int:
    """The size of the query without fillers, words that refer back and function words."""
    rest = _REFERS_BACK.sub(" ", _FILLER.sub(" ", text.normalize(query)))
    words = re.findall(r"\w+", rest.lower())
    return sum(len(word.encode()) for word in words if word not in FUNCTION_WORDS)
