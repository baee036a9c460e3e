"""Telling from their texts which memories follow which on one subject.

A fact often changes without anyone saying which memory is now out of date, and the new memory may
share no word with a question that the old one answers well. So a search looks at what was written
after its best hits.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hivecorp_memory.search.times import HOUR
from hivecorp_search import text
from hivecorp_search.embedder import Embedder
from hivecorp_search.index import Index, Mask, Scores
from hivecorp_search.scoring import Match, Query, match, top

CHANGE_BONUS = 1.5
"""What a subject score is worth more if the newer of the two memories `tells_of_change`."""
_WORDS_WEIGHT = 6.0
_LENGTH_PENALTY = 2.0
_NOTE_TERMS = 40
_CROWD = 10
_CROWD_SCORE = 3.0
_CHANGE = re.compile(
    r"\b(?:now|no longer|any ?more|instead|from today|chang(?:ed|es to)|mov(?:ed|es|ing) to"
    r"|switch(?:ed|es|ing)|replac(?:ed|es|ing)|migrated|dropped|raised|lowered|increased|reduced"
    r"|extended|shortened|renamed|retired|abolished|cancell?ed|t(?:akes|ook) over|previous(?:ly)?"
    r"|former(?:ly)?|used to|updated?|correction)\b"
    r"|변경|교체|전환|폐지|중단|인상|인하|상향|하향|축소|확대|개정|정정"
    r"|바[꾸꾼꿨꿔뀌뀐뀜뀝]|옮[기긴겼겨김]|늘[린렸]|줄[인였]|올렸|낮[춘췄]"
    r"|앞으로|이제|더 이상|예전|기존|(?:오늘|이번 \w+|다음 \w+|\d[월일])부터",
    re.I,
)

# A newer memory is a likely successor by its subject score, and by its match with the query.
_QUERY_WEIGHT = 0.5
_LEAST_LIKELIHOOD = 3.0
_CERTAIN_LIKELIHOOD = 12.0
_SUCCESSORS = 3
# To go ahead of an older memory, a newer one needs this subject score, and must answer as well.
_SAME_SUBJECT = 6.0
_MEANING_MARGIN = 1.5
_SHARE_OF_COVERAGE = 0.8
_STEP = 0.01


class Seed(NamedTuple):
    """One of a search's best hits."""

    slot: int
    text: str
    is_rated_well: bool


def tells_of_change(memory_text: str) -> bool:
    """Whether it begins with words such as "no longer", "switched" or 변경."""
    return bool(_CHANGE.search(memory_text, endpos=text.PASSAGE_BYTES))


def subject_scores(index: Index, passage: Query, allowed: Mask) -> Scores:
    """How likely each allowed memory is to be about the same thing as a passage of another."""
    matched = match(index, passage, allowed)
    scores: Scores = matched.passage_meaning + _WORDS_WEIGHT * matched.passage_words
    scores = scores[index.first_passages]
    # A long page is a little like everything.
    scores -= _LENGTH_PENALTY * np.log(np.maximum(index.lengths / _NOTE_TERMS, 1))
    # Where many memories are that alike, they share a field and not a subject.
    if np.count_nonzero(allowed) > _CROWD:
        scores -= max(scores[top(scores, allowed, _CROWD)[-1]] - _CROWD_SCORE, 0)
    return scores


def successor_gains(
    index: Index,
    embedder: Embedder,
    seeds: Sequence[Seed],
    matched: Match,
    scores: Scores,
    allowed: Mask,
    *,
    may_pass: bool,
) -> Scores:
    """What each memory gains as the likely successor of a seed.

    It gains a share of the gap to the seed's score. With `may_pass`, one that is on the same
    subject and answers the query as well goes ahead of the seed.
    """
    times, is_change = index.numbers("time"), index.numbers("is_change") > 0
    is_note = index.lengths <= 2 * _NOTE_TERMS
    raised = scores.copy()
    for seed in sorted(seeds, key=lambda seed: times[seed.slot]):
        # Memories that are written together complete each other, unless a note says otherwise.
        gap = times - times[seed.slot]
        newer = allowed & ((gap >= HOUR) | (gap > 0) & is_change & is_note)
        if not newer.any():
            continue
        passage = matched.best_passages(index, seed.slot)[0]
        start, end = index.span(passage)
        vector = embedder.as_query(index.mean_vector(np.array([passage])))
        subject = subject_scores(
            index, Query(text.query_terms(seed.text[start:end]), vector), allowed
        )
        likelihood = subject + CHANGE_BONUS * is_change + _QUERY_WEIGHT * matched.meaning

        for slot in top(likelihood, newer & (likelihood > _LEAST_LIKELIHOOD), _SUCCESSORS):
            share = np.interp(likelihood[slot], [_LEAST_LIKELIHOOD, _CERTAIN_LIKELIHOOD], [0, 0.95])
            gain = share * max(scores[seed.slot] - scores[slot], _STEP)
            raised[slot] = max(raised[slot], scores[slot] + gain)

        if may_pass:
            # People's ratings outweigh a guess, unless the newer one says that things changed.
            rivals = newer & is_change if seed.is_rated_well else newer
            slots = np.flatnonzero(rivals & _may_pass(index, matched, subject, seed.slot))
            oldest_first = slots[np.argsort(times[slots], kind="stable")]
            ahead = raised[seed.slot] + _STEP * np.arange(1, len(slots) + 1)
            raised[oldest_first] = np.maximum(raised[oldest_first], ahead)
    return raised - scores


def _may_pass(index: Index, matched: Match, subject: Scores, seed: int) -> Mask:
    """The memories that are on the seed's subject and answer the query about as well."""
    allowance = CHANGE_BONUS * index.numbers("is_change")
    is_close = matched.meaning + allowance >= matched.meaning[seed] - _MEANING_MARGIN
    # Asked about Acme's contract, a newer note on Beta's is alike, but it lacks the name.
    has_the_words = matched.coverage >= _SHARE_OF_COVERAGE * matched.coverage[seed]
    is_korean = index.korean[index.first_passages]
    may_pass: Mask = is_close & np.where(
        is_korean == is_korean[seed],
        (subject >= _SAME_SUBJECT) & has_the_words,
        subject + allowance >= _SAME_SUBJECT,
    )
    return may_pass
