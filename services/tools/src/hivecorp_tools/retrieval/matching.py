"""The first step of ranking: how likely each tool is to be one that the task asks for.

A tool's *score* adds up how close its text is to the task in meaning and in words, how close the
tasks are that it has served, and how its operation fits. A softmax turns the scores into
*probabilities*. Those for each request in the task and for the context are added to them.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hivecorp_search import bm25, scoring
from hivecorp_search.columns import runs
from hivecorp_search.index import Index, Mask, Slots
from hivecorp_tools.retrieval.snapshot import CatalogSnapshot, IndexLayout
from hivecorp_tools.retrieval.task import TaskQuery
from hivecorp_tools.store.passages import DETAILS, SUMMARY

type Floats = NDArray[np.float64]

# A tool's *meaning* is a weighted mean of four standard scores.
_SUMMARY_SHARE = 0.2
_DETAILS_SHARE = 0.42
_FIRST_SENTENCE_SHARE = 0.27
_BEST_SENTENCE_SHARE = 0.11
# What a point of each adds to a score.
_MEANING_WEIGHT = 1.6
_BM25_WEIGHT = 0.25
_USE_WEIGHT = 0.8
_BM25_B = 0.5
# With no vectors, a point of BM25 is taken for this much meaning.
_MEANING_OF_BM25 = 0.6
# An earlier task counts by how much more alike it is than this, and than the tool's own text.
_LEAST_LIKENESS = 2.0
# Only the tools with the best texts have their operations looked at.
_CANDIDATES = 150

# Of each request, in a task that has several.
_REQUEST_WEIGHT = 0.5

# The context, which is the last exchange, adds to the task's scores and is also scored by itself.
_CONTEXT_SCORE_WEIGHT = 0.2
_CONTEXT_PROBABILITY_WEIGHT = 0.3
# A long exchange has many words, which must not outweigh the few of the task.
_CONTEXT_BM25 = 15.0

# The match is poor if no tool has this meaning, and the best few have none of the task's nouns.
_FAIR_MEANING = 4.0
_BEST_FEW = 3


@dataclass(frozen=True)
class Matches:
    probabilities: Floats
    """Of each tool; 0 if it is not allowed."""
    by_use: Mask
    """The tools that owe more of their scores to earlier uses than to words of their own."""
    is_poor: bool


def match_tools(
    index: Index,
    snapshot: CatalogSnapshot,
    allowed: Mask,
    tasks: Sequence[TaskQuery],
    context: TaskQuery,
    likeness_of_uses: Mapping[str, float],
) -> Matches:
    """`tasks` are as `TaskQuery.of_each_request` gives them."""
    layout = snapshot.layout(index)
    allowed = allowed & layout.is_indexed
    probabilities: Floats = np.zeros(len(allowed))
    if not allowed.any():
        return Matches(probabilities, by_use=allowed, is_poor=True)

    task, *requests = tasks
    meaning, words = _match_text(index, layout, allowed, task)
    by_use = _use_scores(snapshot, allowed, likeness_of_uses, meaning)
    scores = _text_scores(meaning, words) + by_use
    if context.terms:
        context_scores = _text_scores(*_match_text(index, layout, allowed, context, _CONTEXT_BM25))
        probabilities += _CONTEXT_PROBABILITY_WEIGHT * _softmax(context_scores, context_scores > 0)
        scores += _CONTEXT_SCORE_WEIGHT * context_scores
    probabilities += _probabilities(snapshot, task, scores)
    for request in requests:
        its_scores = _text_scores(*_match_text(index, layout, allowed, request))
        probabilities += _REQUEST_WEIGHT * _probabilities(snapshot, request, its_scores)

    best_few = scoring.top(probabilities.astype(np.float32), probabilities > 0, _BEST_FEW)
    is_fair = (
        meaning.max() >= _FAIR_MEANING
        or by_use[best_few].any()
        or _has_term(index, layout.first_passage[best_few] + SUMMARY, task.noun_terms)
    )
    return Matches(probabilities, by_use > _BM25_WEIGHT * words, is_poor=not is_fair)


def _match_text(
    index: Index, layout: IndexLayout, allowed: Mask, task: TaskQuery, max_bm25: float = math.inf
) -> tuple[Floats, Floats]:
    """Each tool's meaning and BM25."""
    words = _bm25(index, layout, allowed, task)
    if words.max() > max_bm25:
        words *= max_bm25 / words.max()
    return _meaning(index, layout, allowed, task, words), words


def _text_scores(meaning: Floats, words: Floats) -> Floats:
    return _MEANING_WEIGHT * meaning + _BM25_WEIGHT * words


def _probabilities(snapshot: CatalogSnapshot, task: TaskQuery, scores: Floats) -> Floats:
    """Adds how the operation fits to the scores of the best tools, and leaves out the others."""
    candidates = np.zeros(len(scores), np.bool_)
    candidates[scoring.top(scores.astype(np.float32), scores > 0, _CANDIDATES)] = True
    fits = np.zeros(len(scores))
    for number in np.flatnonzero(candidates).tolist():
        fits[number] = snapshot.operations[number].fit(task)
    return _softmax(scores + fits, candidates)


def _has_term(index: Index, passages: Slots, terms: Iterable[str]) -> bool:
    return any(np.isin(passages, index.occurrences(term)).any() for term in terms)


def _use_scores(
    snapshot: CatalogSnapshot, allowed: Mask, likeness: Mapping[str, float], meaning: Floats
) -> Floats:
    scores = np.zeros(len(allowed))
    for name in snapshot.allowed_among(list(likeness), allowed):
        number = snapshot.numbers[name]
        scores[number] = max(likeness[name] - max(meaning[number], _LEAST_LIKENESS), 0)
    return _USE_WEIGHT * scores


def _softmax(scores: Floats, among: Mask) -> Floats:
    """Probabilities that add up to 1, or to 0 if the mask is empty."""
    odds = np.zeros(len(scores))
    if among.any():
        odds[among] = np.exp(scores[among] - scores[among].max())
        odds /= odds.sum()
    return odds


def _meaning(
    index: Index, layout: IndexLayout, allowed: Mask, task: TaskQuery, words: Floats
) -> Floats:
    passages = np.maximum(index.meaning(task.vector), 0)
    best_sentence = index.best_of_passages(passages * layout.is_sentence)[layout.slots]
    meaning = allowed * (
        _SUMMARY_SHARE * passages[layout.first_passage + SUMMARY]
        + _DETAILS_SHARE * passages[layout.first_passage + DETAILS]
        + _FIRST_SENTENCE_SHARE * passages[layout.first_sentence]
        + _BEST_SENTENCE_SHARE * best_sentence
    )
    # A tool that has no vector yet would lose to any that has one, so its words stand in for it.
    per_word = max(_MEANING_OF_BM25, meaning.max() / (words.max() or 1))
    has_vector = index.embedded[layout.slots] & bool(task.vector)
    return np.where(has_vector, meaning, per_word * words)


def _bm25(index: Index, layout: IndexLayout, allowed: Mask, task: TaskQuery) -> Floats:
    """BM25 over the allowed tools alone, so that tools which a role can't use don't affect it."""
    tool_count = int(allowed.sum())
    average_length = max(float(layout.lengths.mean(where=allowed)), 1)
    scores = np.zeros(len(allowed))
    for term, weight in task.terms.items():
        passages = index.occurrences(term)
        owners = layout.tool_of_passage[passages]
        kept = (owners >= 0) & allowed[owners]
        lines = layout.line_of_passage[passages[kept]]
        # The other lines only repeat words of these two.
        occurrences = owners[kept][(lines == SUMMARY) | (lines == DETAILS)]
        if len(occurrences):
            tools, counts = runs(occurrences)  # a tool's passages are next to each other
            relative_lengths = layout.lengths[tools] / average_length
            frequencies = bm25.saturated_frequency(counts, relative_lengths, b=_BM25_B)
            scores[tools] += weight * bm25.idf(len(tools), tool_count) * frequencies
    return scores
