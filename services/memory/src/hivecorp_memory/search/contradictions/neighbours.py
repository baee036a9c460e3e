"""Finding the few memories that are enough like a note to be worth reading beside it."""

import numpy as np

from hive.memory.v1.memory_pb2 import Memory
from hivecorp_memory.access import Reader
from hivecorp_memory.search import shelving
from hivecorp_search import text
from hivecorp_search.embedder import Embedder
from hivecorp_search.index import Index, Mask
from hivecorp_search.scoring import Query, match, top

_BY_WORDS, _BY_MEANING, _PAGES = 8, 3, 2
_LEAST_COVERAGE = 0.15
_LEAST_MEANING = 5.0
_FEWEST_TERMS, _MOST_TERMS = 3, 40
_NOTE_PASSAGES = 2
_MOST_OCCURRENCES = 5000


def neighbours(
    index: Index, embedder: Embedder, reader: Reader, note: Memory
) -> dict[str, text.Span]:
    """By id, where each one's indexed text is most like the note."""
    terms = dict(list(text.query_terms(shelving.memory_text(note)).items())[:_MOST_TERMS])
    with index.lock:
        if (slot := index.slots.get(note.id)) is None:
            return {}
        allowed = _readable(index, reader, note.room_id)
        allowed[slot] = False
        is_page = np.diff(index.first_passages, append=len(index.owners)) > _NOTE_PASSAGES
        times = index.numbers("time")
        allowed &= ~is_page | (times >= times[slot])  # an older page would not be retired
        is_korean = index.korean[index.first_passages]
        foreign = allowed & index.embedded & (is_korean != is_korean[slot])

        vector = index.mean_vector(np.array(index.passages_of(slot))) if foreign.any() else None
        matched = match(index, Query(_rarest(index, terms), embedder.as_query(vector)), allowed)
        shares_words = matched.coverage >= _LEAST_COVERAGE
        slots = [
            *top(matched.passage, shares_words & ~is_page, _BY_WORDS),
            *top(matched.passage, shares_words & is_page, _PAGES),
            *top(matched.meaning, foreign & (matched.meaning >= _LEAST_MEANING), _BY_MEANING),
        ]
        return {
            index.ids[each]: index.span(matched.best_passages(index, each)[0]) for each in slots
        }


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
