"""A query's topic: what is left of it without the dates, authors and types that it names."""

import re
from collections.abc import Iterable

from hivecorp_search.english import FUNCTION_WORDS
from hivecorp_search.text import Span

# What may follow a name or a date in the same word: "Kim's", 6월에는.
_ENDING = re.compile(r"['’]s\b|(?:[에엔은는이가을를의도]|에서|부터|까지|동안|쯤|경|중)+(?![가-힣])")
# Words that ask for things without saying what about.
_ASKING = re.compile(
    r"\b(?:sa(?:y|id)|wr[io]te|written|talk(?:ed)?|ma[dk]e|t(?:ake|ook|aken)|happen(?:ed)?|list"
    r"|show|tell|give|remind|recap|summar\w+|(?:any|every)thing|things?|stuff|new|notes?|go|went"
    r"|team|so far|(?:뭐|뭘|무엇|무슨|어떤|말|얘기|했|있었|있[어나는]|알려|보여"
    r"|정리|요약|내린|내려|내렸|나온|사항|내용|목록|우리|저희)\w*"
    r"|[것거게건일](?:들\w?|[은는이을만])?|좀|다|전부|모두|줘|주세요|달|중\w?)\b",
    re.I,
)


def without(query: str, spans: Iterable[Span]) -> str:
    """The query less those spans and their endings."""
    rest = query
    for start, end in spans:
        if ending := _ENDING.match(query, end):
            end = ending.end()
        # Spaces take its place, so that the other spans stay where they are.
        rest = rest[:start] + " " * (end - start) + rest[end:]
    return " ".join(rest.split())


def is_empty(topic: str) -> bool:
    """True for what is left of "what did Kim say" or "6월에 무슨 일 있었어?"."""
    words = re.findall(r"\w+", _ASKING.sub(" ", topic).lower())
    return FUNCTION_WORDS.issuperset(words)
