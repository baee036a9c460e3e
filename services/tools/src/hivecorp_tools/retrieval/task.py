"""A task's text, prepared for matching against tools.

In `label issue 42 in acme/shop "needs info"`, the *subject* is "label issue in". The number, the
name and the quotation are *arguments*: they will go into the call, and say little about the tool.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from hivecorp_runtime.tasks import gather
from hivecorp_search import text
from hivecorp_search.embedder import Embedder
from hivecorp_search.follow_up import says_nothing
from hivecorp_search.vectors import QueryVector
from hivecorp_tools.retrieval.actions import (
    Action,
    actions_asked,
    fields_implied,
    main_verbs,
    split_requests,
)
from hivecorp_tools.retrieval.glossary import english_words, spelled_out

_QUOTATION = re.compile(
    r"\"[^\"\n]{1,300}\"|“[^”\n]{1,300}”|「[^」\n]{1,300}」|‘[^’\n]{1,300}’|(?<!\w)'[^'\n]{1,300}'(?!\w)"
)
_TOKEN = re.compile(r"[#@]?[A-Za-z0-9][\w./:@#=+%?&-]*(?<![.:?])번?", re.ASCII)
# What tells 42, v1.2, acme/shop, @bo and notes.md from a word.
_IS_IDENTIFIER = re.compile(r"\d|[/@#=]|\w\.\w").search
# Of these identifiers the kind does tell which tool is meant.
_KINDS = {
    "URL": re.compile(r"^(?:https?://|www\.)"),
    "email": re.compile(r"\w@\w"),
    "file": re.compile(
        r"\.(?:md|txt|csv|json|ya?ml|toml|py|[jt]sx?|go|pdf|png|jpg|docx|xlsx|zip)$"
    ),
}
_NUMBER = re.compile(r"(?<![\w.-])\d+(?![.,:]?\d)", re.ASCII)
# An argument may yet be the API's own word, as in "GET /orders" or auth.revoke.
_ARGUMENT_TERM_WEIGHT = 0.4
_FIELD_TERM_WEIGHT = 0.7
_TERMS_AT_EACH_END = 32
_MAX_REQUESTS = 3
_MAX_SPLIT_CHARS = 500
_PARTICLES = ("up", "down", "out", "off", "new")


@dataclass(frozen=True)
class TaskQuery:
    terms: Mapping[str, float]
    """Each term's weight."""
    subject_terms: frozenset[str]
    noun_terms: frozenset[str]
    """The subject's terms without its verbs, unless that leaves none."""
    vector: QueryVector | None
    """Of the subject."""
    actions: frozenset[Action]
    has_number: bool
    has_identifier: bool
    """If so, the task probably says which item it means, and no tool need look that up."""

    @classmethod
    async def of_each_request(cls, task: str, embedder: Embedder) -> list[Self]:
        """The whole task and then, if it asks for a few things, each of those."""
        requests = split_requests(_QUOTATION.sub(" ", _normalize(task)))
        is_split = 1 < len(requests) <= _MAX_REQUESTS and len(task) <= _MAX_SPLIT_CHARS
        parts = requests if is_split else []
        return list(await gather(*(cls.of(each, embedder) for each in [task, *parts])))

    @classmethod
    async def of(cls, task: str, embedder: Embedder | None) -> Self:
        task = _normalize(task)
        unquoted = _QUOTATION.sub(" ", task)
        subject = subject_of(task)
        subject_terms = _at_the_ends(text.query_terms(subject))
        plain = _without_arguments(task)
        verb_terms = text.terms(" ".join([*main_verbs(plain), *_PARTICLES]))
        all_terms = _at_the_ends(text.query_terms(task))
        field_terms = text.terms(" ".join(fields_implied(plain)))
        return cls(
            terms=dict.fromkeys(all_terms, _ARGUMENT_TERM_WEIGHT)
            | dict.fromkeys(field_terms, _FIELD_TERM_WEIGHT)
            | dict.fromkeys(subject_terms, 1),
            subject_terms=frozenset(subject_terms),
            noun_terms=frozenset(subject_terms).difference(verb_terms) or frozenset(subject_terms),
            vector=await embedder.query(subject) if embedder else None,
            actions=actions_asked(plain),
            has_number=bool(_NUMBER.search(unquoted)),
            has_identifier=any(map(_IS_IDENTIFIER, _TOKEN.findall(unquoted))),
        )


def subject_of(task: str) -> str:
    """The task without its arguments, and with the words that an API would use for it."""
    plain = spelled_out(_without_arguments(_normalize(task)))
    update = ["(edit)"] if fields_implied(plain) else []
    return " ".join([*english_words(plain), plain, *update])


def _normalize(task: str) -> str:
    return text.normalize(text.shorten(task)).strip()


def _without_arguments(task: str) -> str:
    """A task that says nothing besides them, such as `do this: "close it"`, stays as it is."""
    unquoted = _QUOTATION.sub(" ", task)
    rest = _TOKEN.sub(lambda token: _word_for(token[0]), unquoted)
    return task if says_nothing(rest) else " ".join(rest.split())


def _word_for(token: str) -> str:
    if not _IS_IDENTIFIER(token):
        return token
    return next((f" {kind} " for kind, pattern in _KINDS.items() if pattern.search(token)), " ")


def _at_the_ends(terms: Mapping[str, float]) -> list[str]:
    kept = list(terms)
    del kept[_TERMS_AT_EACH_END:-_TERMS_AT_EACH_END]
    return kept
