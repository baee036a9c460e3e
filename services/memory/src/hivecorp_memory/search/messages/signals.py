"""The signals by which messages are ranked, and their weights. A score is their weighted sum."""

from collections.abc import Callable

import numpy as np

from hivecorp_memory.search.messages.candidates import Talk
from hivecorp_search.index import Mask, Scores
from hivecorp_search.scoring import relative_to_best

type Signal = Callable[[Talk], Scores | Mask]

_FADING_DAYS = 7


def words(talk: Talk) -> Scores:
    """BM25, against the best in the room."""
    return talk.words


def passage(talk: Talk) -> Scores:
    """BM25 of the best passage of a long message."""
    return relative_to_best(talk.found.passage[talk.slots]) * (1 - talk.chatty)


def document(talk: Talk) -> Scores:
    """BM25 again for a long message, which gets nothing from its neighbours."""
    return talk.words * (1 - talk.chatty)


def all_words(talk: Talk) -> Scores:
    """The message itself has all or nearly all of the query's words."""
    return talk.found.coverage[talk.slots] ** 2


def meaning(talk: Talk) -> Scores:
    """The cosine of the closest sentence that is not a question."""
    return talk.best_sentence(talk.cosines * ~talk.is_question)


def gist(talk: Talk) -> Scores:
    """The cosines of all the sentences, each by its length."""
    passages, starts = talk.sentences
    lengths = talk.index.passage_lengths[passages] + 1
    total, plain, squared = np.add.reduceat(
        [talk.cosines * lengths, lengths, lengths**2], starts, axis=1
    )
    # Between their mean and what the cosine of their sum would be if they had nothing in common.
    scores: Scores = total / np.sqrt(plain * np.sqrt(squared)) * talk.chatty
    return scores


def answers(talk: Talk) -> Scores:
    """The message before it asks something like the query."""
    return talk.earlier(talk.best_sentence(talk.cosines * talk.is_question), 1) * talk.chatty


def continues(talk: Talk) -> Scores:
    """The last message but one, often by the same author, is close to the query."""
    return talk.earlier(talk.meaning, 2) * talk.chatty


def meaning_around(talk: Talk) -> Scores:
    """It or something within two messages of it is close to the query."""
    around = np.max([talk.earlier(talk.meaning, steps) for steps in (1, 2, -1, -2)], axis=0)
    return np.maximum(talk.meaning, around * talk.chatty)


def words_before(talk: Talk) -> Scores:
    """The query's words are in it or in the three messages that lead up to it."""
    return talk.terms_within(1, 2, 3)


def words_around(talk: Talk) -> Scores:
    """The query's words are in it or within two messages of it."""
    return talk.terms_within(1, 2, -1, -2)


def burst_words(talk: Talk) -> Scores:
    """Its burst of talk keeps using the query's words."""
    counts = np.add.reduceat(talk.has_term, talk.burst_starts, axis=1)
    among = (counts > 0).sum(axis=1, keepdims=True)
    rarity = np.log1p((counts.shape[1] - among + 0.5) / (among + 0.5))
    by_burst = (rarity * counts / (counts + 1.2)).sum(axis=0, dtype=np.float32)
    return relative_to_best(by_burst)[talk.burst] * talk.chatty


def burst_meaning(talk: Talk) -> Scores:
    """Something in its burst is close to the query."""
    return talk.best_of_burst(talk.meaning) * talk.chatty + talk.meaning * (1 - talk.chatty)


def author(talk: Talk) -> Mask:
    """The query names its author, and names that one first."""
    return talk.index.with_label("name", talk.asked.names[:1])[talk.slots]


def other_author(talk: Talk) -> Mask:
    """The query names its author after another."""
    return talk.by_author & ~author(talk)


def author_on_self(talk: Talk) -> Mask:
    """A named author speaks in the first person."""
    return talk.by_author & (talk.number("of_self") > 0)


def date(talk: Talk) -> Mask:
    """It was said on a day that the query names."""
    return np.equal(talk.days_off, 0)


def near_date(talk: Talk) -> Scores:
    """It was said on such a day or soon after, as reports of it are."""
    return np.exp(-np.abs(talk.days_off) / _FADING_DAYS) * (talk.days_off >= 0)


def before_date(talk: Talk) -> Scores:
    """It was said shortly before such a day, as plans for it are."""
    return np.exp(-np.abs(talk.days_off) / _FADING_DAYS) * (talk.days_off < 0)


def tells_when(talk: Talk) -> Mask:
    """It mentions a time, and the query asks for one or names one."""
    return (talk.number("tells_when") > 0) & (talk.asked.asks_when or bool(talk.asked.periods))


def specifics(talk: Talk) -> Scores:
    """It has names or numbers in it."""
    return np.log1p(np.minimum(talk.number("specifics"), 3), dtype=np.float32)


def asks(talk: Talk) -> Scores:
    """The share of its sentences that are questions."""
    passages, starts = talk.sentences
    asking = np.add.reduceat(talk.is_question, starts, dtype=np.float32)
    return (asking / np.diff(starts, append=len(passages))).astype(np.float32)


def opens(talk: Talk) -> Scores:
    """It is the first or second after a pause, where people bring their news."""
    first = talk.after_pause.astype(np.float32)
    return (first + talk.earlier(first, 1)) * talk.chatty


# Fitted by tests/benchmarks/memory_fit.py.
WEIGHTS: dict[Signal, float] = {
    words: 1.00,
    passage: 4.93,
    document: 2.62,
    all_words: 2.34,
    meaning: 1.00,
    gist: 1.93,
    answers: 2.05,
    continues: 1.23,
    meaning_around: 4.06,
    words_before: 1.68,
    words_around: 1.55,
    burst_words: 1.27,
    burst_meaning: 0.95,
    author: 2.25,
    other_author: 1.16,
    author_on_self: 0.59,
    date: 1.00,
    near_date: 4.35,
    before_date: 3.37,
    tells_when: 1.68,
    specifics: 0.34,
    asks: -0.61,
    opens: 0.85,
}
