"""What Korean needs beyond character pairs: telling a word from its particles and endings."""

import re

_PARTICLE = (
    "에서[는의]?|으로[는서써]?|에게는?|이라는|에는|까지|부터|보다|[과와]의|이란"
    "|[은는이가을를의에과와로도]"
)
_VERB_ENDING = "(?:[하되했됐합됩해한할된될]|인가|입니)[가-힣]*"
_HANGUL = re.compile("[\u1100-\u11ff\u3131-\u318e가-힣]")  # as letters or as syllables
_ENDING = re.compile(rf"(?<=[가-힣]{{2}})(?:{_VERB_ENDING}|{_PARTICLE})$")
_ONE_SYLLABLE = re.compile(rf"([가-힣])(?:{_PARTICLE})")
_FUNCTION_WORD = re.compile(
    r"(?:무엇|어떤|어떻|어떠|어디|언제|얼마|누구|뭐|알려|있[는나습어었])[가-힣]*"
    r"|누가|무슨|왜|대해서?|대한|대하여|관해서?|관한|그리고|주세요|인가요|및"
)


def has_hangul(word: str) -> bool:
    return bool(_HANGUL.search(word))


def stem(word: str) -> str:
    """The word without its particle or verb ending. This is a guess, and can cut too much."""
    return _ENDING.sub("", word, count=1)


def one_syllable(word: str) -> str:
    """The noun, if the word is a noun of one syllable and a particle; otherwise empty.

    돈이 and 돈을 have no pair of characters in common, so both are also indexed as 돈.
    """
    match = _ONE_SYLLABLE.fullmatch(word)
    return match[1] if match else ""


def is_function_word(word: str) -> bool:
    return bool(_FUNCTION_WORD.fullmatch(word))
