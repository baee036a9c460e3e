"""The words with which a note tells that something has changed, in Korean and English.

`succession.tells_of_change` has one list, since ranking needn't know what kind of change it is.
"""

import re
from typing import NamedTuple

# A noun such as 변경 announces one only as the verb, or at the end of a title.
_DONE = r"(?:[한된]다|[합됩]니|[했됐]|되었|하였다|[함됨]|[하되]기로| 안내| 공지|\.?$)"
_REPLACES = re.compile(
    r"\b(?:no longer|any ?more|mov(?:e[ds]?|ing) (?:from|to)|has moved|switch(?:ed|es|ing)"
    r"|replac(?:ed|es|ing)|migrated|dropped|retired|abolished|stopped|ended|shut down|is gone"
    r"|t(?:akes?|aken|ook) over|hand(?:ed |s )?over)\b"
    rf"|(?:변경|교체|전환|폐지|중단|해지|종료|이전|로 이사|인수인계){_DONE}"
    r"|바[꿨뀜뀝꿈꿉]|바[꾼뀐]다|바(?:꾸기로|뀌었)|옮(?:긴다|기기로|[겼김깁])",
    re.I | re.M,
)
# Any prose has these, so they count only in a decision or beside another sign.
_LOOKS_BACK = re.compile(
    r"\b(?:instead|previous|former|used to|the old)\b|예전|기존|대신|더 이상|이전 |쓰던", re.I
)
_RAISES = re.compile(
    r"\b(?:raised|increased|extended|postponed|(?:go(?:es)?|went) up|(?<!no )longer)\b"
    rf"|(?:인상|상향|확대|연장){_DONE}|(?:늘린|늦춘)다|늘[렸립]|올렸|늦췄",
    re.I | re.M,
)
_LOWERS = re.compile(
    r"\b(?:lowered|reduced|shortened|cut to|(?:go(?:es)?|went) down|shorter|earlier)\b"
    rf"|(?:인하|하향|축소|단축){_DONE}|(?:줄인|낮춘|당긴)다|줄[였입]|낮췄|당[겼김]",
    re.I | re.M,
)
_ADJUSTS = re.compile(
    rf"\b(?:chang(?:ed|es)|updated|correction)\b|(?:개정|정정|조정|개편|완화|강화){_DONE}",
    re.I | re.M,
)
_FROM_NOW = re.compile(r"\b(?:(?<!for )now|going forward)\b|앞으로|이제|기로 [했한하]", re.I)
_START = re.compile(
    r"\b(?i:from|starting(?: in| on)?|since|effective) (?:today|(?:next|this) \w+|(?:\d+ )?"
    r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\w*(?: \d\d?)?)\b(?! (?:to|until|\d))"
    r"|(?:오늘|올해|내년|지금|(?:이번|다음) ?\w{1,2}|\d분기|\d+월(?: \d+일)?)부터(?! ?\d+[월일박])"
)
_REASON = re.compile(r"^.*(?:(?:[아어여해져려돼라와워]서|때문에|므로)|, so(?! that)) ")
_ADDS = re.compile(
    r"\b(?:also|as well|another|additional|added|includes|(?:gets?|has|have) an?|can now)\b"
    r"|또한|추가|신설|별도로|[에서로]도 ",
    re.I,
)


class Announcement(NamedTuple):
    replaces: bool
    """Something has ended, or given way to another."""
    adjusts: bool
    """An amount or a time is another."""
    direction: int
    """1 if it is now more or later, -1 if less or earlier, and otherwise 0."""
    starts: bool
    """It holds from some time on."""
    adds: bool

    @property
    def is_change(self) -> bool:
        return self.replaces or self.adjusts or self.starts


def announcement(text: str, *, is_decision: bool) -> Announcement:
    raises, lowers = bool(_RAISES.search(text)), bool(_LOWERS.search(text))
    adjusts = raises or lowers or bool(_ADJUSTS.search(text))
    starts = bool(_FROM_NOW.search(text) or _START.search(text))
    looks_back = (is_decision or adjusts or starts) and bool(_LOOKS_BACK.search(text))
    return Announcement(
        replaces=tells_of_an_end(text) or looks_back,
        adjusts=adjusts,
        direction=raises - lowers,
        starts=starts,
        adds=bool(_ADDS.search(text)),
    )


def tells_of_an_end(text: str) -> bool:
    return bool(_REPLACES.search(text))


def news(sentence: str) -> str:
    """Without why and since when, whose words and dates are not those of the fact."""
    return _START.sub("", _REASON.sub("", sentence)).strip(" ,")
