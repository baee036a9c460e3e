"""Whether a Korean claim and an English one have the same words.

Whole sentences won't do: "shipping fee" is as close to "반품 배송비" as to "배송비". So each Korean
word must have an English one of its own.
"""

from itertools import permutations

import numpy as np

from hivecorp_memory.search.contradictions.claims import Claim
from hivecorp_memory.search.contradictions.english import stem_of
from hivecorp_runtime.errors import Unavailable
from hivecorp_search.embedder import Embedder, State

_MOST_WORDS = 6
_SAME_WORD = 8.5  # a standard score
# Korean makes these the last syllable of a word, as in 배송비 and 병가.
_SUFFIXES = {stem_of(word) for word in ("fee", "price", "amount", "period", "date", "day", "leave")}
# A word is nearly as close to its opposite as to its translation, so both are offered.
_OPPOSITES = {
    stem_of(word): other
    for pair in ["open close", "start end", "before after", "buy sell", "import export"]
    for word, other in permutations(pair.split())
}


async def have_same_words(embedder: Embedder, one: Claim, other: Claim) -> bool:
    """False while the embedder isn't ready."""
    korean, english = (one.words(), other.words())[:: 1 if one.is_korean else -1]
    borrowed = korean.keys() & english.keys()
    korean_words = [word for stem, word in korean.items() if stem not in borrowed]
    english_stems = [stem for stem in english if stem not in borrowed]
    needed = set(english_stems) - _SUFFIXES
    if not korean or not len(needed) <= len(korean_words) <= len(english_stems) <= _MOST_WORDS:
        return False
    if not korean_words:
        return True
    if embedder.state is not State.READY:
        return False
    opposites = [_OPPOSITES[stem] for stem in english_stems if stem in _OPPOSITES]
    english_words = [english[stem].lower() for stem in english_stems] + opposites
    try:
        vectors = await embedder.passages(english_words + korean_words)
    except Unavailable:
        return False

    matched = set()
    english_vectors = vectors[: len(english_words)]
    for vector in vectors[len(english_words) :]:
        query = embedder.as_query(vector)
        assert query
        scores = query.standard_scores(english_vectors, np.zeros(len(english_words), np.bool_))
        best = int(scores.argmax())
        if scores[best] >= _SAME_WORD and best < len(english_stems):
            matched.add(english_stems[best])
    return len(matched) == len(korean_words) and needed <= matched
