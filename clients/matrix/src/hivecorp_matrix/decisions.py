"""What a reaction's emoji or a reply's words decide."""

import re

from hive.work.v1.work_pb2 import ResolveTaskRequest
from hivecorp_matrix.rendering import APPROVE, DENY, RETRY

THUMBS = {"👍": True, "👎": False}
APPROVAL_EMOJIS = (APPROVE, DENY, *THUMBS)
TASK_EMOJIS = (APPROVE, RETRY, DENY)

_YES = (APPROVE, "👍", "approve", "approved", "yes", "ok", "lgtm", "승인", "네")
_NO = (DENY, "👎", "deny", "no", "거절", "아니요")
# A thumb is not among these, since people use it to say that they have seen a message.
_TASK_WORDS = {
    **dict.fromkeys((APPROVE, "accept", "수락"), ResolveTaskRequest.ACCEPT),
    **dict.fromkeys((RETRY, "🔄", "retry", "재시도"), ResolveTaskRequest.RETRY),
    **dict.fromkeys((DENY, "cancel", "취소"), ResolveTaskRequest.CANCEL),
}
_ENDINGS = " .!\ufe0f🏻🏼🏽🏾🏿"


def _word(text: str) -> str:
    return text.strip().rstrip(_ENDINGS).casefold()


def read_approval(text: str) -> tuple[bool, str]:
    """Whether it approves and, if not, the reason. "Yes, but later" is a reason."""
    word = _word(text)
    return word in _YES, "" if word in _YES + _NO else text


def read_task_decision(text: str) -> tuple[ResolveTaskRequest.Decision.ValueType | None, str]:
    """The decision, if there is one, and the comment that follows it."""
    word, _, comment = text.partition(":")
    if decision := _TASK_WORDS.get(_word(word)):
        return decision, comment.strip()
    # "Accept empty input" and "cancel the order" may be advice, but "retry with pytest" is plain.
    word, *advice = re.split(r",?\s+", text, maxsplit=1)
    if _TASK_WORDS.get(_word(word)) == ResolveTaskRequest.RETRY:
        return ResolveTaskRequest.RETRY, "".join(advice)
    return None, ""
