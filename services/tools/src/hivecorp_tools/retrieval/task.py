"""A task's text, prepared for matching against tools."""

import re
from dataclasses import dataclass
from typing import Self

from hivecorp_search import text
from hivecorp_search.embedder import Embedder
from hivecorp_search.vectors import QueryVector
from hivecorp_tools.retrieval.korean import english_words

# A capitalized word inside a sentence, or a quotation.
_PROPER_NAME = re.compile(r"(?<=[\w,] )[A-Z][a-z]|[\"“「][^\"”」]{2,80}[\"”」]")
_QUESTION = re.compile(
    r"(?i)(what|which|who|when|where|how many|show|list|describe)\b[^.?!]*[.?!]?"
)
_TERMS_AT_EACH_END = 32


@dataclass(frozen=True)
class TaskQuery:
    terms: tuple[str, ...]
    vector: QueryVector | None
    has_proper_name: bool
    """If so, some tool will probably have to look that name up."""
    is_question: bool
    """Whether it is one request for information, which a tool that writes is unlikely to serve."""

    @classmethod
    async def of(cls, task: str, embedder: Embedder | None) -> Self:
        task = text.normalize(text.shorten(task)).strip()
        with_english = " ".join([*english_words(task), task])
        vector = await embedder.query(with_english) if embedder else None
        terms = list(text.query_terms(with_english))
        del terms[_TERMS_AT_EACH_END:-_TERMS_AT_EACH_END]
        return cls(
            terms=tuple(terms),
            vector=vector,
            has_proper_name=bool(_PROPER_NAME.search(task)),
            is_question=bool(_QUESTION.fullmatch(task)),
        )
