"""The first step of ranking: how likely each tool is to be one that the task asks for.

A tool's *score* adds up how close it is to the task in meaning, and its BM25. A softmax turns them
into *probabilities*. A task often asks for several things, so it is also scored in secondary ways,
and their probabilities are added at lower weights. The sum can therefore exceed 1.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hivecorp_search import bm25
from hivecorp_search.columns import runs
from hivecorp_search.index import Index, Mask, Slots
from hivecorp_tools.retrieval.snapshot import IndexLayout
from hivecorp_tools.retrieval.task import TaskQuery
from hivecorp_tools.store.passages import DETAILS, HEADING, SUMMARY

type Floats = NDArray[np.float64]

# What each signal adds to a score: three standard scores, a point of BM25, and a whole name.
_SUMMARY_WEIGHT = 0.65
_DETAILS_WEIGHT = 0.26
_SENTENCE_WEIGHT = 0.26
_BM25_WEIGHT = 0.26
_NAME_WEIGHT = 1.0
_BM25_B = 0.5
# The most that a tool which writes loses when the task is a question.
_WRITE_PENALTY = 1.0

# The secondary scorings. The weight of one falls to 1/e if its best tool's main score is
# _SCORE_GAP below the highest.
_SECOND_REQUEST_WEIGHT = 0.3
_SECOND_REQUEST_MEANING_WEIGHT = 0.7
_NAME_LOOKUP_WEIGHT = 0.6
_SCORE_GAP = 6.0

# The context, which is the last exchange, adds to the task's scores and is also scored by itself.
_CONTEXT_SCORE_WEIGHT = 0.2
_CONTEXT_PROBABILITY_WEIGHT = 0.3
_MAX_CONTEXT_WORD_SCORE = 4.0


@dataclass(frozen=True)
class _TermMatch:
    """The tools that have one term of the task."""

    tools: Slots
    scores: Floats
    """What the term adds to the score of each of `tools`."""
    tools_by_name: Slots
    """The tools that have the term in their names."""


class _SecondaryScoring(NamedTuple):
    weight: float
    tools: Slots
    scores: Floats


def match_tools(
    index: Index, layout: IndexLayout, allowed: Mask, task: TaskQuery, context: TaskQuery
) -> Floats:
    """Each tool's probability, which is 0 if it is not allowed."""
    allowed = allowed & layout.is_indexed
    probabilities: Floats = np.zeros(len(allowed))
    if not allowed.any():
        return probabilities
    terms = _match_terms(index, layout, allowed, task)
    by_words = _word_scores(layout, terms)
    by_meaning = _meaning_scores(index, layout, allowed, task, by_words)
    scores = by_meaning + by_words
    if task.is_question:
        scores -= np.minimum(_WRITE_PENALTY, scores / 2) * layout.writes
    if context.terms:
        context_scores = _context_scores(index, layout, allowed, context)
        probabilities += _CONTEXT_PROBABILITY_WEIGHT * _softmax(context_scores)
        scores += _CONTEXT_SCORE_WEIGHT * context_scores
    probabilities += _softmax(scores)

    best = probabilities.argmax()
    highest = probabilities[best]
    for secondary in _secondary_scorings(layout, task, terms, by_meaning, scores):
        if len(secondary.tools):
            its_best = secondary.tools[secondary.scores.argmax()]
            gap = scores.max() - scores[its_best]
            weight = secondary.weight * math.exp(-gap / _SCORE_GAP)
            probabilities[secondary.tools] += weight * _softmax(secondary.scores)
    # A secondary scoring adds tools, but never changes which one is first.
    np.minimum(probabilities, highest * 0.999, out=probabilities)
    probabilities[best] = highest
    return probabilities


def _context_scores(index: Index, layout: IndexLayout, allowed: Mask, context: TaskQuery) -> Floats:
    by_words = _word_scores(layout, _match_terms(index, layout, allowed, context))
    # A long exchange has many words, which must not outweigh the few of the task.
    if by_words.max() > _MAX_CONTEXT_WORD_SCORE:
        by_words *= _MAX_CONTEXT_WORD_SCORE / by_words.max()
    return by_words + _meaning_scores(index, layout, allowed, context, by_words)


def _secondary_scorings(
    layout: IndexLayout,
    task: TaskQuery,
    terms: Sequence[_TermMatch],
    by_meaning: Floats,
    scores: Floats,
) -> Iterator[_SecondaryScoring]:
    best = scores.argmax()
    # In "find a flight and book a hotel", the words that the best tool lacks are a second request.
    if other_terms := [term for term in terms if best not in term.tools]:
        rescored = _SECOND_REQUEST_MEANING_WEIGHT * by_meaning + _word_scores(layout, other_terms)
        yield _SecondaryScoring(_SECOND_REQUEST_WEIGHT, np.arange(len(scores)), rescored)
    if task.has_proper_name:
        # A name says little about which search would find it. Halving evens their scores out.
        searches = np.flatnonzero(layout.finds_by_name & (scores > 0))
        yield _SecondaryScoring(_NAME_LOOKUP_WEIGHT, searches, scores[searches] / 2)


def _softmax(scores: Floats) -> Floats:
    """Probabilities that add up to 1, among the tools whose scores are positive."""
    odds = np.exp(scores - scores.max()) * (scores > 0)
    probabilities: Floats = odds / (odds.sum() or 1)
    return probabilities


def _meaning_scores(
    index: Index, layout: IndexLayout, allowed: Mask, task: TaskQuery, by_words: Floats
) -> Floats:
    meaning = np.maximum(index.meaning(task.vector), 0)
    summary = meaning[layout.first_passage + SUMMARY]
    details = meaning[layout.first_passage + DETAILS]
    sentence = index.best_of_passages(meaning * layout.is_sentence)[layout.slots]
    scores = _SUMMARY_WEIGHT * summary + _DETAILS_WEIGHT * details + _SENTENCE_WEIGHT * sentence
    scores *= allowed
    # A tool that has no vector yet would lose to any that has one, so its words stand in for it.
    estimates = scores.max() * by_words / (by_words.max() or 1)
    by_meaning: Floats = np.where(index.embedded[layout.slots], scores, estimates)
    return by_meaning


def _word_scores(layout: IndexLayout, terms: Sequence[_TermMatch]) -> Floats:
    scores = np.zeros(len(layout.slots))
    for term in terms:
        scores[term.tools] += term.scores
        scores[term.tools_by_name] += _NAME_WEIGHT / layout.heading_lengths[term.tools_by_name]
    return scores


def _match_terms(
    index: Index, layout: IndexLayout, allowed: Mask, task: TaskQuery
) -> list[_TermMatch]:
    """BM25 over the allowed tools alone, so that tools which a role can't use don't affect it."""
    tool_count = int(allowed.sum())
    average_length = max(float(layout.lengths.mean(where=allowed)), 1)
    matches = []
    for term in task.terms:
        passages = index.occurrences(term)
        owners = layout.tool_of_passage[passages]
        kept = (owners >= 0) & allowed[owners]
        owners = owners[kept]
        lines = layout.line_of_passage[passages[kept]]
        # The other lines only repeat words of these two.
        occurrences = owners[(lines == SUMMARY) | (lines == DETAILS)]
        if len(occurrences):
            tools, counts = runs(occurrences)  # a tool's passages are next to each other
            relative_lengths = layout.lengths[tools] / average_length
            frequencies = bm25.saturated_frequency(counts, relative_lengths, b=_BM25_B)
            scores = _BM25_WEIGHT * bm25.idf(len(tools), tool_count) * frequencies
            matches.append(_TermMatch(tools, scores, owners[lines == HEADING]))
    return matches
