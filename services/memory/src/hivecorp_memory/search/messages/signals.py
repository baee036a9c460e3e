"""The signals by which messages are ranked, and their weights. A score is their weighted sum.

Each function returns one value for each candidate, and its docstring says what makes that high.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hivecorp_memory.search.messages.candidates import Candidates
from hivecorp_search import bm25, text
from hivecorp_search.index import Mask, Scores

_DATE_DECAY_DAYS = 7
_ENOUGH_TERMS = 40
_TIME_TERMS = text.terms(
    "yesterday today tomorrow tonight ago recently since last next week weekend month year monday "
    "tuesday wednesday thursday friday saturday sunday 어제 오늘 내일 지난 작년 내년 요일"
)


class Signal(NamedTuple):
    name: str
    """Its key in the `signals` of a search result."""
    weight: float
    values: Callable[[Candidates], Scores | Mask]


def words(candidates: Candidates) -> Scores:
    """It has the query's words, by BM25."""
    return candidates.words


def long_message_passage(candidates: Candidates) -> Scores:
    """It is long, and one of its passages has the query's words."""
    best_passage = candidates.matched.passage[candidates.slots]
    return best_passage * (1 - candidates.shortness)


def long_message_words(candidates: Candidates) -> Scores:
    """It is long and has the query's words. This makes up for getting nothing from neighbours."""
    return candidates.words * (1 - candidates.shortness)


def all_words(candidates: Candidates) -> Scores:
    """It has all or nearly all of the query's words."""
    return candidates.matched.coverage[candidates.slots] ** 2


def closest_statement(candidates: Candidates) -> Scores:
    """One of its sentences that is not a question is close to the query in meaning."""
    statement_meaning = candidates.passage_meaning * ~candidates.passage_is_question
    return candidates.best_of_passages(statement_meaning)


def overall_meaning(candidates: Candidates) -> Scores:
    """Its sentences together, each weighted by its length, are close to the query in meaning."""
    lengths = candidates.index.passage_lengths[candidates.passages] + 1
    weighted_meaning, total_length, total_squared_length = np.add.reduceat(
        [candidates.passage_meaning * lengths, lengths, lengths**2],
        candidates.passage_starts,
        axis=1,
    )
    # The score needs the norm of the weighted sum of the sentences' vectors. It is estimated as
    # the geometric mean of the norms if they all pointed the same way and if none did.
    parallel_norm = total_length
    orthogonal_norm = np.sqrt(total_squared_length)
    meaning = weighted_meaning / np.sqrt(parallel_norm * orthogonal_norm)
    scores: Scores = meaning * candidates.shortness
    return scores


def follows_question(candidates: Candidates) -> Scores:
    """The message before it asks something like the query."""
    question_meaning = candidates.passage_meaning * candidates.passage_is_question
    closest_question = candidates.best_of_passages(question_meaning)
    return candidates.of_neighbour(closest_question, -1) * candidates.shortness


def meaning_before(candidates: Candidates) -> Scores:
    """One of the five messages before it is close to the query, so it may settle the matter."""
    return candidates.meaning_before


def words_around(candidates: Candidates) -> Scores:
    """The query's words are in it or within two messages of it."""
    return candidates.coverage_with_neighbours(-1, -2, 1, 2)


def burst_words(candidates: Candidates) -> Scores:
    """Many messages of its burst have the query's words, and few other bursts do."""
    # A row for each term and a column for each burst: how many of its messages have the term.
    counts = np.add.reduceat(candidates.has_term, candidates.burst_starts, axis=1).astype(np.intp)
    bursts = counts.shape[1]
    # BM25 with each burst as a document, whose length doesn't count.
    idf = bm25.idf((counts > 0).sum(axis=1), bursts)
    frequencies = bm25.saturated_frequency(counts, np.ones(bursts), b=0)
    by_burst = (idf[:, None] * frequencies).sum(axis=0, dtype=np.float32)
    by_burst /= bm25.idf(1, bursts) * max(sum(candidates.query.terms.values()), 1)
    return by_burst[candidates.burst] * candidates.shortness


def burst_meaning(candidates: Candidates) -> Scores:
    """Something in its burst is close to the query. A long message counts only itself."""
    from_burst = candidates.best_of_burst(candidates.meaning) * candidates.shortness
    from_itself = candidates.meaning * (1 - candidates.shortness)
    return from_burst + from_itself


def first_named_author(candidates: Candidates) -> Mask:
    """Its author is the first whom the query names."""
    return candidates.index.with_label("author", candidates.query.authors[:1])[candidates.slots]


def other_named_author(candidates: Candidates) -> Mask:
    """The query names its author, but after another."""
    return candidates.by_named_author & ~first_named_author(candidates)


def on_date(candidates: Candidates) -> Mask:
    """It was said on a day that the query names."""
    return np.equal(candidates.days_from_date, 0)


def soon_after_date(candidates: Candidates) -> Scores:
    """It was said on such a day or soon after, as reports of that day are."""
    return _closeness_to_date(candidates) * (candidates.days_from_date >= 0)


def soon_before_date(candidates: Candidates) -> Scores:
    """It was said shortly before such a day, as plans for that day are."""
    return _closeness_to_date(candidates) * (candidates.days_from_date < 0)


def mentions_time(candidates: Candidates) -> Mask:
    """It mentions a time, and the query asks for one or names one."""
    query_is_about_time = candidates.query.asks_when or bool(candidates.query.periods)
    return candidates.index.with_terms(_TIME_TERMS if query_is_about_time else ())[candidates.slots]


def length(candidates: Candidates) -> Scores:
    """It has enough words to say something, unlike "ok" or "on it"."""
    return np.log1p(np.minimum(candidates.index.lengths[candidates.slots], _ENOUGH_TERMS))


def share_of_questions(candidates: Candidates) -> Scores:
    """Many of its sentences are questions."""
    starts = candidates.passage_starts
    questions = np.add.reduceat(candidates.passage_is_question, starts, dtype=np.float32)
    sentences = np.diff(starts, append=len(candidates.passages))
    return (questions / sentences).astype(np.float32)


def follows_pause(candidates: Candidates) -> Scores:
    """It is the first or second after a pause, where people bring their news."""
    is_first = candidates.after_pause.astype(np.float32)
    is_second = candidates.of_neighbour(is_first, -1)
    return (is_first + is_second) * candidates.shortness


def _closeness_to_date(candidates: Candidates) -> Scores:
    return np.exp(-np.abs(candidates.days_from_date) / _DATE_DECAY_DAYS)


# The weights are fitted by tests/benchmarks/memory_fit.py.
SIGNALS = (
    Signal("words", 1.00, words),
    Signal("passage", 6.74, long_message_passage),
    Signal("document", 6.00, long_message_words),
    Signal("all_words", 2.38, all_words),
    Signal("meaning", 0.10, closest_statement),
    Signal("gist", 0.35, overall_meaning),
    Signal("answers", 0.14, follows_question),
    Signal("meaning_before", 0.25, meaning_before),
    Signal("words_around", 3.09, words_around),
    Signal("burst_words", 2.48, burst_words),
    Signal("burst_meaning", 0.41, burst_meaning),
    Signal("author", 2.85, first_named_author),
    Signal("other_author", 1.87, other_named_author),
    Signal("date", 1.00, on_date),
    Signal("near_date", 4.21, soon_after_date),
    Signal("before_date", 3.40, soon_before_date),
    Signal("tells_when", 1.55, mentions_time),
    Signal("length", 0.96, length),
    Signal("asks", -1.48, share_of_questions),
    Signal("opens", 0.74, follows_pause),
)
