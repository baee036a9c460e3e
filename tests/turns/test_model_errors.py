"""What the provider refuses for a reason that lasts, worded as its API words it."""

import pytest

from hivecorp_testing.model import REQUEST_ID, Error

NO_RETRY = {"x-should-retry": "false"}
NEEDS_WORKSPACE = "anthropic-workspace-id is required when authenticating with this key"
LASTING = {
    "no credit": (Error(400, "Your credit balance is too low."), "MODEL_BILLING", "no credit"),
    "payment": (Error(402), "MODEL_BILLING", "billing"),
    "tier's cap": (
        Error(429, code="enforced_spend_limit_reached"),
        "MODEL_SPEND_LIMIT",
        "spending limit",
    ),
    "cap by header alone": (Error(429, headers=NO_RETRY), "MODEL_SPEND_LIMIT", "spending limit"),
    "own limit": (
        Error(400, "You have reached your specified workspace API usage limits."),
        "MODEL_SPEND_LIMIT",
        "spending limit",
    ),
    "no workspace": (
        Error(400, NEEDS_WORKSPACE),
        "MODEL_REFUSED_REQUEST",
        "ANTHROPIC_WORKSPACE_ID",
    ),
    "not to be retried": (Error(500, headers=NO_RETRY), "MODEL_UNAVAILABLE", "unavailable"),
}


@pytest.mark.parametrize(("error", "reason", "cause"), LASTING.values(), ids=LASTING)
def test_lasting_refusal_is_tried_once_and_names_its_cause_and_request(
    hive, model, error, reason, cause
):
    model.script = lambda _: error
    failure = hive.turn("hi").error
    assert (failure.reason, len(model.requests)) == (reason, 1)
    for words in (cause, error.message, REQUEST_ID):
        assert words in failure.message
    assert "rate limit" not in failure.message
    assert "agent's model" not in failure.message


@pytest.mark.parametrize(("setting", "header"), [("wrkspc_1\n", "wrkspc_1"), (" ", None)])
def test_workspace_is_sent_only_if_one_is_set(start, model, setting, header):
    start(ANTHROPIC_WORKSPACE_ID=setting).turn("hi")
    assert model.requests[0].headers.get("anthropic-workspace-id") == header
