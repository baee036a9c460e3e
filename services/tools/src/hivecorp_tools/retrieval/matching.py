"""How likely each tool is to be what a task asks for, by its own words and meaning.

A *score* is in log odds, and scores become *chances* by sharing one unit out among the tools.
A task often asks for several things, so lesser readings of it add smaller shares of their own.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hivecorp_search.bm25 import idf
from hivecorp_search.index import Index, Mask, Slots
from hivecorp_search.scoring import runs
from hivecorp_tools.retrieval.snapshot import Layout
from hivecorp_tools.retrieval.task import Task
from hivecorp_tools.store.passages import DETAILS, HEADING, SUMMARY

type Floats = NDArray[np.float64]

# What a cosine, a point of BM25 and a name that the task spells out in full add to a score.
_SUMMARY, _DETAILS, _BEST_SENTENCE, _WORDS, _WHOLE_NAME = 7.5, 3.0, 3.0, 0.26, 1.0
_K1, _B = 1.2, 0.5
_WRITES_WHEN_ASKED = 1.0
# The shares of the lesser readings. One whose best tool is this far behind gets 1/e of its share.
_REMAINDER, _LOOKUP, _FAR_BEHIND = 0.3, 0.6, 6.0
_MEANING_LEFT = 0.7
# The last exchange leans on the task's scores, and is also read as a task by itself.
_CONTEXT_LEAN, _CONTEXT_SHARE = 0.2, 0.3
_CONTEXT_WORDS_CAP = 4.0


@dataclass(frozen=True)
class _Term:
    """One word of a task."""

    tools: Slots
    """The tools that have it, and what it adds to the score of each."""
    scores: Floats
    named: Slots
    """The tools that have it in their names."""


def chances(index: Index, layout: Layout, allowed: Mask, task: Task, context: Task) -> Floats:
    allowed = allowed & layout.indexed
    total: Floats = np.zeros(len(allowed))
    if not allowed.any():
        return total
    terms = _terms(index, layout, allowed, task)
    words = _words(layout, terms)
    meaning = _meaning(index, layout, allowed, task, words)
    scores = meaning + words
    if task.only_asks:
        scores -= np.minimum(_WRITES_WHEN_ASKED, scores / 2) * layout.writes
    if context.terms:
        words = _words(layout, _terms(index, layout, allowed, context))
        # A long exchange has many words, which must not outweigh the few of the task.
        words *= min(1, _CONTEXT_WORDS_CAP / (words.max() or 1))
        before = words + _meaning(index, layout, allowed, context, words)
        total += _CONTEXT_SHARE * _shared_out(before)
        scores += _CONTEXT_LEAN * before
    total += _shared_out(scores)
    leader = total.argmax()
    ceiling = total[leader]
    for share, tools, lesser in _lesser_readings(layout, task, terms, meaning, scores):
        if len(lesser):
            behind = max(0, scores.max() - scores[tools][lesser.argmax()])
            total[tools] += share * math.exp(-behind / _FAR_BEHIND) * _shared_out(lesser)
    # A lesser reading adds tools, but doesn't change which one the task is mainly about.
    np.minimum(total, ceiling * 0.999, out=total)
    total[leader] = ceiling
    return total


def _lesser_readings(
    layout: Layout, task: Task, terms: Sequence[_Term], meaning: Floats, scores: Floats
) -> Iterator[tuple[float, Slots, Floats]]:
    """Each reading's share, the tools that it is about, and their scores under it."""
    leader = scores.argmax()
    unexplained = [term for term in terms if leader not in term.tools]
    if unexplained:
        # "Find a flight and book a hotel": what is left once the best tool has done its part.
        yield (
            _REMAINDER,
            np.arange(len(scores)),
            _MEANING_LEFT * meaning + _words(layout, unexplained),
        )
    if task.names_something:
        # A name says little about what it is the name of, so the searches share more evenly.
        searches = np.flatnonzero(layout.finds_by_name & (scores > 0))
        yield _LOOKUP, searches, scores[searches] / 2


def _shared_out(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max()) * (scores > 0)
    shares: Floats = odds / (odds.sum() or 1)
    return shares


def _meaning(index: Index, layout: Layout, allowed: Mask, task: Task, words: Floats) -> Floats:
    cosines = index.cosines(task.vector)
    sentences = index.best_of_passages(cosines * layout.is_sentence)[layout.slots]
    summary, details = cosines[layout.first + SUMMARY], cosines[layout.first + DETAILS]
    scores = (_SUMMARY * summary + _DETAILS * details + _BEST_SENTENCE * sentences) * allowed
    # A tool that has no vector yet would lose to any that has, so its words stand in for one.
    guess = scores.max() * words / (words.max() or 1)
    meaning: Floats = np.where(index.embedded[layout.slots], scores, guess)
    return meaning


def _words(layout: Layout, terms: Sequence[_Term]) -> Floats:
    scores = np.zeros(len(layout.first))
    for term in terms:
        scores[term.tools] += term.scores
        scores[term.named] += _WHOLE_NAME / layout.heading_lengths[term.named]
    return scores


def _terms(index: Index, layout: Layout, allowed: Mask, task: Task) -> list[_Term]:
    """BM25 among the allowed tools alone, so that what a role can't use doesn't sway it."""
    count = int(allowed.sum())
    usual_length = max(float(layout.lengths.mean(where=allowed)), 1)
    terms = []
    for word in task.terms:
        found = index.occurrences(word)
        owners = layout.owners[found]
        kept = (owners >= 0) & allowed[owners]
        lines, owners = layout.lines[found[kept]], owners[kept]
        counted = owners[(lines == SUMMARY) | (lines == DETAILS)]
        if len(counted):
            tools, times = runs(counted)  # a tool's passages are next to each other
            damping = _K1 * (1 - _B + _B * layout.lengths[tools] / usual_length)
            scores = _WORDS * idf(len(tools), count) * times * (_K1 + 1) / (times + damping)
            terms.append(_Term(tools, scores, owners[lines == HEADING]))
    return terms
