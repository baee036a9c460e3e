import unicodedata
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hivecorp_search import text


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("deploying", "Deployed"),
        ("went", "going"),
        ("Ｃａｆé", "cafe"),
        ("серверы", "сервер"),
        ("배포", unicodedata.normalize("NFD", "배포")),
    ],
)
def test_forms_of_a_word_have_the_same_terms(one, other):
    assert text.terms(one) == text.terms(other) != []


def test_identifiers_are_kept_whole_and_in_parts():
    assert text.terms("ERR_4012") == ["err_4012", "err", "4012"]
    assert text.terms("getHTTPOrders")[1:] == ["get", "http", "order"]
    assert {"c++", "c#", "v1.2.3"} <= set(text.terms("C++, C# (v1.2.3)."))


def test_unspaced_scripts_are_cut_into_pairs_and_marks_stay_in_their_words():
    assert text.terms("API를 금요일에") == ["api", "를", "금요", "요일", "일에"]
    assert text.terms("東京で") == ["東京", "京で", "東", "京"]
    assert text.terms("हिन्दी भाषा") == ["हिन्दी", "भाषा"]


def test_function_words_and_korean_endings_count_for_less_in_a_query():
    assert list(text.query_terms("What is the IT budget?")) == ["it", "budget"]
    assert list(text.query_terms("to be")) == ["to", "be"]
    weights = text.query_terms("배포를 어떻게")
    assert weights["배포"] > weights["포를"] > weights["어떻"]


def test_a_long_query_keeps_both_ends():
    short = text.shorten("first " + "x " * 100_000 + "last")
    assert (short[:5], short[-4:], len(short) < 2100) == ("first", "last", True)


@pytest.mark.parametrize("split", [text.passages, text.sentences])
@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.lists(st.sampled_from(["a. ", "\n\n", " ", "가" * 70, "x" * 500, "🙂?", "。"]), max_size=30)
)
def test_passages_cover_a_text_exactly(split, parts):
    whole = "".join(parts)
    spans = split(whole)
    assert (spans[0][0], spans[-1][1]) == (0, len(whole))
    assert all(first[0] < first[1] == second[0] for first, second in pairwise(spans))
    assert all(len(whole[start:end].encode()) <= 720 for start, end in spans)


@pytest.mark.parametrize("marks", ["\u0315\u0300", "\u0f73\u0f71", "\uff9e\u0334"])
def test_an_endless_run_of_marks_is_cut_before_it_is_sorted(marks):
    assert text.normalize(f"a{marks * 1000} word") == text.normalize(f"a{marks * 15} word")
