"""The signals by which messages are ranked, and their weights. A score is their weighted sum.

Each function returns one value for each candidate, and its docstring says what makes that high.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hivecorp_memory.search.messages.candidates import Candidates
from hivecorp_search import bm25
from hivecorp_search.index import Mask, Scores
from hivecorp_search.scoring import relative_to_best

_DATE_DECAY_DAYS = 7


class Signal(NamedTuple):
    name: str
    """Its key in the `signals` of a search result, which programs read."""
    weight: float
    values: Callable[[Candidates], Scores | Mask]


def words(candidates: Candidates) -> Scores:
    """It has the query's words, by BM25."""
    return candidates.words


def long_message_passage(candidates: Candidates) -> Scores:
    """It is long, and one of its passages has the query's words."""
    best_passage = relative_to_best(candidates.matched.passage[candidates.slots])
    return best_passage * (1 - candidates.shortness)


def long_message_words(candidates: Candidates) -> Scores:
    """It is long and has the query's words. This makes up for getting nothing from neighbours."""
    return candidates.words * (1 - candidates.shortness)


def all_words(candidates: Candidates) -> Scores:
    """It has all or nearly all of the query's words."""
    return candidates.matched.coverage[candidates.slots] ** 2


def closest_statement(candidates: Candidates) -> Scores:
    """One of its sentences that is not a question is close to the query in meaning."""
    statement_cosines = candidates.passage_cosines * ~candidates.passage_is_question
    return candidates.best_of_passages(statement_cosines)


def overall_meaning(candidates: Candidates) -> Scores:
    """Its sentences together, each weighted by its length, are close to the query in meaning."""
    lengths = candidates.index.passage_lengths[candidates.passages] + 1
    weighted_cosines, total_length, total_squared_length = np.add.reduceat(
        [candidates.passage_cosines * lengths, lengths, lengths**2],
        candidates.passage_starts,
        axis=1,
    )
    # The cosine needs the norm of the weighted sum of the sentences' vectors. It is estimated as
    # the geometric mean of the norms if they all pointed the same way and if none did.
    parallel_norm = total_length
    orthogonal_norm = np.sqrt(total_squared_length)
    cosines = weighted_cosines / np.sqrt(parallel_norm * orthogonal_norm)
    scores: Scores = cosines * candidates.shortness
    return scores


def follows_question(candidates: Candidates) -> Scores:
    """The message before it asks something like the query."""
    question_cosines = candidates.passage_cosines * candidates.passage_is_question
    closest_question = candidates.best_of_passages(question_cosines)
    return candidates.of_neighbour(closest_question, -1) * candidates.shortness


def continues_topic(candidates: Candidates) -> Scores:
    """The message two before it, which is often by the same author, is close to the query."""
    return candidates.of_neighbour(candidates.meaning, -2) * candidates.shortness


def meaning_around(candidates: Candidates) -> Scores:
    """It or something within two messages of it is close to the query."""
    around = [candidates.of_neighbour(candidates.meaning, offset) for offset in (-1, -2, 1, 2)]
    best_neighbour = np.max(around, axis=0)
    scores: Scores = np.maximum(candidates.meaning, best_neighbour * candidates.shortness)
    return scores


def words_before(candidates: Candidates) -> Scores:
    """The query's words are in it or in the three messages that lead up to it."""
    return candidates.coverage_with_neighbours(-1, -2, -3)


def words_around(candidates: Candidates) -> Scores:
    """The query's words are in it or within two messages of it."""
    return candidates.coverage_with_neighbours(-1, -2, 1, 2)


def burst_words(candidates: Candidates) -> Scores:
    """Many messages of its burst have the query's words, and few other bursts do."""
    # A row for each term and a column for each burst: how many of its messages have the term.
    counts = np.add.reduceat(candidates.has_term, candidates.burst_starts, axis=1).astype(np.intp)
    bursts = counts.shape[1]
    # BM25 with each burst as a document, whose length doesn't count.
    idf = np.array([bm25.idf(having, bursts) for having in (counts > 0).sum(axis=1).tolist()])
    frequencies = bm25.saturated_frequency(counts, np.ones(bursts), b=0)
    by_burst = (idf[:, None] * frequencies).sum(axis=0, dtype=np.float32)
    return relative_to_best(by_burst)[candidates.burst] * candidates.shortness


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


def author_in_first_person(candidates: Candidates) -> Mask:
    """The query names its author, who speaks in the first person."""
    return candidates.by_named_author & (candidates.numbers("first_person") > 0)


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
    return (candidates.numbers("mentions_time") > 0) & query_is_about_time


def names_and_numbers(candidates: Candidates) -> Scores:
    """It has names or numbers in it. Up to three count."""
    return np.log1p(np.minimum(candidates.numbers("names_and_numbers"), 3), dtype=np.float32)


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
    Signal("passage", 4.93, long_message_passage),
    Signal("document", 2.62, long_message_words),
    Signal("all_words", 2.34, all_words),
    Signal("meaning", 1.00, closest_statement),
    Signal("gist", 1.93, overall_meaning),
    Signal("answers", 2.05, follows_question),
    Signal("continues", 1.23, continues_topic),
    Signal("meaning_around", 4.06, meaning_around),
    Signal("words_before", 1.68, words_before),
    Signal("words_around", 1.55, words_around),
    Signal("burst_words", 1.27, burst_words),
    Signal("burst_meaning", 0.95, burst_meaning),
    Signal("author", 2.25, first_named_author),
    Signal("other_author", 1.16, other_named_author),
    Signal("author_on_self", 0.59, author_in_first_person),
    Signal("date", 1.00, on_date),
    Signal("near_date", 4.35, soon_after_date),
    Signal("before_date", 3.37, soon_before_date),
    Signal("tells_when", 1.68, mentions_time),
    Signal("specifics", 0.34, names_and_numbers),
    Signal("asks", -0.61, share_of_questions),
    Signal("opens", 0.85, follows_pause),
)
