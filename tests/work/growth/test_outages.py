"""A fault that happened is an outage, and a rule about faults is not."""

import pytest

from hivecorp_work.growth.detectors.outages import tells_of_outage


@pytest.mark.parametrize(
    ("comment", "is_passing"),
    [
        ("Search failed with error 503", True),
        ("The CRM could not be reached", True),
        ("The GitHub outage broke the deploy", True),
        ("Don't use the billing API, it is failing", True),
        ("네트워크 문제로 실패했어요", True),
        ("429 too many requests", True),
        ("The upstream was unhealthy", True),
        ("메일 서버 응답 지연", True),
        ("The Starter plan is unavailable in Japan, offer Pro", False),
        ("Our store is offline only, we have no web shop", False),
        ("Use the staging database for now, not production", False),
        ("지금은 팀장 결재 없이 구매하면 안 됩니다", False),
        ("This test is flaky, mock the clock", False),
        ("Server errors need a request id", False),
        ("Return 429 for quota errors", False),
        ("Retry network errors three times", False),
        ("If the API call failed, retry twice", False),
        ("The timeout was raised to 60 seconds", False),
        ("연결 실패 시 세 번 재시도하세요", False),
    ],
)
def test_a_fault_is_an_outage_only_if_it_is_said_to_have_happened(comment, is_passing):
    assert tells_of_outage(comment) == is_passing
