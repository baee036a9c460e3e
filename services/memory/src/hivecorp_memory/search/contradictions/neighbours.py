"""Finding the few memories that are enough like a note to be worth reading beside it."""

from typing import NamedTuple

import numpy as np

from hive.memory.v1.memory_pb2 import Memory
from hivecorp_memory.access import Reader
from hivecorp_memory.search import shelving
from hivecorp_search import text
from hivecorp_search.embedder import Embedder
from hivecorp_search.index import Index, Mask, Scores
from hivecorp_search.scoring import Match, Query, match, top

_BY_WORDS, _BY_MEANING, _PAGES = 6, 3, 2
_LEAST_COVERAGE = 0.15
_LEAST_MEANING = 5.0
_FEWEST_TERMS, _MOST_TERMS = 3, 40
_NOTE_PASSAGES = 2
_MOST_OCCURRENCES = 5000
_CROWD = 4
_LEAST_NEARNESS = 4.0  # about that of any two notes of one company
_CLOSE_CROWD = 4.5
_MEANING_OF_NO_WORDS, _MEANING_OF_ALL_WORDS = 3.0, 8.0
_WORDS_WEIGHT, _FOREIGN_SHARE = 6.0, 0.2


class Likeness(NamedTuple):
    """How like a note another one is. Its leads are in standard scores."""

    meaning: float
    """A standard score, or a guess at it from the words that they share."""
    is_by_words: bool
    lead: float
    """Over the nearest of its rivals."""
    lead_over_crowd: float
    crowd: float
    """The nearness of the fourth nearest of all the other notes."""

    @property
    def is_in_a_crowd(self) -> bool:
        """The nearer the crowd, as among templated notes or very many, the more lead it takes."""
        return self.lead_over_crowd < self.crowd - _CLOSE_CROWD


class Neighbours(NamedTuple):
    spans: dict[str, text.Span]
    """By id, where each one's indexed text is most like the note."""
    earlier: dict[str, Likeness]
    """The nearest of the notes that it may have replaced, if one stands out."""


class _Comparison(NamedTuple):
    slot: int
    matched: Match
    allowed: Mask
    is_short: Mask
    is_page: Mask
    is_foreign: Mask
    has_meaning: Mask


def neighbours(index: Index, embedder: Embedder, reader: Reader, note: Memory) -> Neighbours:
    with index.lock:
        if note.id not in index.slots:
            return Neighbours({}, {})
        compared = _compare(index, embedder, reader, note)
        slot, matched, _, _, is_page, is_foreign, has_meaning = compared
        shares_words = matched.coverage >= _LEAST_COVERAGE
        is_translation = is_foreign & has_meaning & (matched.meaning >= _LEAST_MEANING)
        slots = [
            *top(matched.passage, shares_words & ~is_page, _BY_WORDS),
            *top(matched.passage, shares_words & is_page, _PAGES),
            *top(matched.meaning, is_translation, _BY_MEANING),
        ]
        spans = {
            index.ids[each]: index.span(matched.best_passages(index, each)[0]) for each in slots
        }

        meaning, nearness = _nearness(index, compared)
        times = index.numbers("time")
        is_before = np.where(
            times == times[slot], np.arange(len(times)) < slot, times < times[slot]
        )
        earlier = {}
        for each in top(nearness, is_before & (nearness > _LEAST_NEARNESS), 1):
            likeness = _likeness(compared, meaning, nearness, each, is_before)
            if not likeness.is_in_a_crowd:
                earlier[index.ids[each]] = likeness
        return Neighbours(spans, earlier)


def likeness_of_newer(
    index: Index, embedder: Embedder, reader: Reader, older: Memory, newer: Memory
) -> Likeness | None:
    """Its rivals are the other later notes that tell of a change. None if either has gone."""
    with index.lock:
        if older.id not in index.slots or newer.id not in index.slots:
            return None
        compared, times = _compare(index, embedder, reader, older), index.numbers("time")
        rivals = (times > times[compared.slot]) & (index.numbers("is_change") > 0)
        return _likeness(compared, *_nearness(index, compared), index.slots[newer.id], rivals)


def _compare(index: Index, embedder: Embedder, reader: Reader, note: Memory) -> _Comparison:
    terms = dict(list(text.query_terms(shelving.memory_text(note)).items())[:_MOST_TERMS])
    slot = index.slots[note.id]
    allowed = _readable(index, reader, note.room_id)
    allowed[slot] = False
    passages = np.diff(index.first_passages, append=len(index.owners))
    is_page = passages > _NOTE_PASSAGES
    times = index.numbers("time")
    allowed &= ~is_page | (times >= times[slot])  # an older page would not be retired
    is_korean = index.korean[index.first_passages]

    vector = embedder.as_query(index.mean_vector(np.array(index.passages_of(slot))))
    matched = match(index, Query(_rarest(index, terms), vector), allowed)
    has_meaning = allowed & index.embedded & (vector is not None)
    return _Comparison(
        slot, matched, allowed, passages == 1, is_page, is_korean != is_korean[slot], has_meaning
    )


def _nearness(index: Index, compared: _Comparison) -> tuple[Scores, Scores]:
    """Each note's meaning, and that with its words.

    The second is 0 for a lesson, which states no fact, and for a text of several passages, which is
    a little like everything.
    """
    matched = compared.matched
    guess = _MEANING_OF_NO_WORDS + _MEANING_OF_ALL_WORDS * matched.coverage
    meaning = np.where(compared.has_meaning, matched.meaning, guess)
    # Two languages share few words, so there meaning stands in for them.
    stands_in = compared.is_foreign & compared.has_meaning
    words = np.where(stands_in, _FOREIGN_SHARE * meaning, _WORDS_WEIGHT * matched.coverage)
    is_fact = compared.allowed & compared.is_short & ~index.with_label("type", [str(Memory.LESSON)])
    return meaning, (meaning + words) * is_fact


def _likeness(
    compared: _Comparison, meaning: Scores, nearness: Scores, slot: int, rivals: Mask
) -> Likeness:
    others = nearness > _LEAST_NEARNESS
    others[slot] = False
    nearest = top(nearness, others, _CROWD)
    crowd = nearness[nearest[-1]] if len(nearest) == _CROWD else _LEAST_NEARNESS
    return Likeness(
        meaning=float(meaning[slot]),
        is_by_words=not compared.has_meaning[slot],
        lead=float(nearness[slot] - nearness.max(where=others & rivals, initial=_LEAST_NEARNESS)),
        lead_over_crowd=float(nearness[slot] - crowd),
        crowd=float(crowd),
    )


def _rarest(index: Index, terms: dict[str, float]) -> dict[str, float]:
    """The commonest terms take most of a search's time, and say least."""
    counts = {term: len(index.occurrences(term)) for term in terms}
    kept: dict[str, float] = {}
    total = 0
    for term in sorted(terms, key=lambda term: counts[term]):
        total += counts[term]
        if total > _MOST_OCCURRENCES and len(kept) >= _FEWEST_TERMS:
            break
        kept[term] = terms[term]
    return kept


def _readable(index: Index, reader: Reader, room_id: str) -> Mask:
    """A room's note may pair with that room's and the company's, and the company's with any."""
    allowed = reader.mask(index)
    if room_id:
        return allowed & index.with_label("room", ["", room_id])
    rooms = index.label_values("room")
    closed = [room for room in rooms if room and not reader.caller.may_enter(room)]
    return allowed & ~index.with_label("room", closed)
