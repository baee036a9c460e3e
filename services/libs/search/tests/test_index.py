import numpy as np

from hivecorp_search import scoring, text
from hivecorp_search.index import Entry, Index
from hivecorp_search.vectors import QueryVector, quantize


def index_of(**texts):
    index = Index()
    index.add([Entry(name, body) for name, body in texts.items()])
    return index


def words(index, query, allowed):
    scores = scoring.match(index, scoring.Query(text.query_terms(query)), allowed).words
    return {index.ids[slot]: scores[slot] for slot in scoring.top(scores, scores > 0, 10)}


def test_items_that_are_gone_or_not_allowed_leave_no_trace_in_the_scores():
    alone = index_of(a="red fox", b="red red hen")
    crowded = index_of(a="old text", hidden="fox " * 50, gone="red fox", b="red red hen")
    crowded.remove("gone")
    crowded.add([Entry("a", "red fox")])
    found = words(crowded, "red fox", crowded.with_ids(["a", "b", "gone"]))
    assert found == words(alone, "red fox", alone.live)
    assert list(found) == ["a", "b"]


def test_a_long_item_matches_by_its_closest_passage():
    body = "Filler goes here. " * 60
    index = index_of(short="no vector yet", long=body)
    spans = text.passages(body)
    vectors = quantize(np.random.default_rng(0).normal(size=(len(spans), 384)).astype(np.float32))
    index.set_vectors({"long": vectors.tobytes()})
    query = QueryVector(vectors[1], english_mean=0, korean_mean=0, deviation=0.1, small_talk=0)
    found = scoring.match(index, scoring.Query({}, query), index.live)
    assert found.meaning.astype(float).round().tolist() == [0, 10]
    assert found.best_spans(index, 1) == [spans[1]]
