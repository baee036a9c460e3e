import numpy as np

from hivecorp_search import scoring, text
from hivecorp_search.embedder import quantize
from hivecorp_search.index import Entry, Index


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
    index.set_vectors("long", vectors.tobytes())
    found = scoring.match(index, scoring.Query({}, vectors[1]), index.live)
    assert found.meaning.astype(float).round(1).tolist() == [0, 1]
    assert found.best_span(index, 1) == spans[1]
