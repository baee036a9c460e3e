from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hivecorp_memory.search import dates

WEDNESDAY = dates.Calendar(date(2026, 3, 11), years=[2026])


def periods(query):
    return [
        f"{each.first} {(each.end - each.first).days}" for each in dates.find(query, WEDNESDAY)[0]
    ]


@pytest.mark.parametrize(
    ("first_day_and_length", "spellings"),
    [
        (
            "2025-03-01 1",
            "2025-03-01|2025.3.1|2025. 3. 1.|1 March, 2025|March 1st 2025"
            "|2025년 3월 1일에|작년 3월 1일|2025年3月1日",
        ),
        ("2026-03-01 1", "the 1st of March|Mar 1|3월1일|10 days ago|10일 전"),
        ("2025-12-25 1", "25/12/2025|12/25/2025|25.12.2025"),
        ("2026-03-10 1", "Yesterday|어제는|昨日の会議|last Tuesday"),
        ("2026-03-09 1", "the day before yesterday|그저께|이틀 전|이번 주 월요일"),
        ("2026-03-02 7", "last week|지난주에|지난 주|a week ago|일주일 전"),
        ("2026-03-06 1", "지난주 금요일|last Friday"),
        ("2026-03-07 2", "last weekend|지난 주말"),
        ("2026-03-08 4", "the past 3 days|최근 3일"),
        ("2026-02-01 28", "last month|지난달|in February|2월에|26년 2월|2026-02|Feb 2026"),
        ("2025-06-01 92", "summer of 2025|작년 여름"),
        ("2025-10-01 92", "Q4 2025|2025년 4분기"),
        ("2025-01-01 365", "last year|작년에|in 2025|2025년"),
    ],
)
def test_spellings_of_a_period_agree(first_day_and_length, spellings):
    for spelling in spellings.split("|"):
        assert periods(spelling) == [first_day_and_length], spelling


def test_an_ambiguous_date_means_both():
    assert periods("on 3/1") == ["2026-03-01 1", "2026-01-03 1"]


@pytest.mark.parametrize(
    "query", ["may I march on", "port 2024", "ERR_2025", "v1.2.3", "2026-13-45", "결제 봄"]
)
def test_what_only_looks_like_a_date_is_none(query):
    assert periods(query) == []


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(
        st.sampled_from(
            [*"0129/-. 월일년전주", "999", "2024", "may", "last ", " years ago", "İ", "٣"]
        )
    )
)
def test_any_text_can_be_read(parts):
    query = "".join(parts)
    found, spans = dates.find(query, WEDNESDAY)
    assert all(each.first < each.end for each in found)
    assert all(0 <= start < end <= len(query) for start, end in spans)
