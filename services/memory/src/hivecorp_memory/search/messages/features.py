"""What ranking needs to know of a message's text, whatever the query."""

import re

_CHARACTERS_READ = 2000
_TIME_EXPRESSION = re.compile(
    r"\b(?:yesterday|today|tomorrow|tonight|ago|recently|since|(?:mon|tues|wednes|thurs|fri|satur"
    r"|sun)day|(?:last|next|this) (?:\w+ )?(?:night|week|weekend|month|year|summer|winter|spring"
    r"|fall)|(?:19|20)\d\d)\b|어제|오늘|내일|지난|작년|내년|다음 ?[주달]|요일|\d[월일]"
)
_FIRST_PERSON = re.compile(
    r"\b(?:I|[Mm]y|me|[Ww]e|[Oo]ur|나는|난|내가?|저는|제가?)\b|우리|저희|私|我"
)
_NAME_OR_NUMBER = re.compile(r"[a-z가-힣] [A-Z0-9]")  # inside a sentence, not at its start


def text_features(message: str) -> dict[str, int]:
    """The numbers that are indexed with the message. A yes or no is 1 or 0."""
    start = message[:_CHARACTERS_READ]
    return {
        "has_question": "?" in start or "？" in start,
        "mentions_time": bool(_TIME_EXPRESSION.search(start.lower())),
        "first_person": bool(_FIRST_PERSON.search(start)),
        "names_and_numbers": len(_NAME_OR_NUMBER.findall(start)),
    }
