"""Only plain words approve, accept or cancel."""

import pytest

from hive.work.v1.work_pb2 import ResolveTaskRequest as Resolve
from hivecorp_matrix.decisions import read_approval, read_task_decision


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Approve.", (True, "")),
        ("👍🏽", (True, "")),
        ("승인", (True, "")),
        ("No!", (False, "")),
        ("ok?", (False, "ok?")),
        ("Yes, but leave out task 2", (False, "Yes, but leave out task 2")),
    ],
)
def test_reply_to_a_prompt(text, expected):
    assert read_approval(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Accept", (Resolve.ACCEPT, "")),
        ("취소: 필요 없음", (Resolve.CANCEL, "필요 없음")),
        ("retry: use http://a:80\nthen test", (Resolve.RETRY, "use http://a:80\nthen test")),
        ("Retry, with this: pytest", (Resolve.RETRY, "with this: pytest")),
        ("accept empty input too", (None, "")),
        ("cancel?", (None, "")),
        ("👍", (None, "")),
        ("", (None, "")),
    ],
)
def test_reply_to_a_stuck_task(text, expected):
    assert read_task_decision(text) == expected
