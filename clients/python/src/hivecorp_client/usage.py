"""Adding up tokens and their cost."""

from hive.agent.v1.agent_pb2 import Usage

TOKEN_KINDS = (
    "input_tokens",
    "output_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
)


def token_counts(usage: Usage) -> dict[str, int]:
    return {kind: getattr(usage, kind) for kind in TOKEN_KINDS}


def total_tokens(usage: Usage) -> int:
    return sum(token_counts(usage).values())


def unpriced_tokens(usage: Usage) -> int:
    return 0 if usage.HasField("cost_usd") else total_tokens(usage)


def usage_since(earlier: Usage, later: Usage) -> Usage:
    """What a turn has used between two readings of it."""
    more = Usage(**{kind: getattr(later, kind) - getattr(earlier, kind) for kind in TOKEN_KINDS})
    if later.HasField("cost_usd"):
        more.cost_usd = later.cost_usd - earlier.cost_usd
    return more


def add_usage(total: Usage, more: Usage) -> None:
    """A sum has a cost only while every token in it has a price."""
    if unpriced_tokens(total) or unpriced_tokens(more):
        total.ClearField("cost_usd")
    elif more.HasField("cost_usd"):
        total.cost_usd += more.cost_usd
    for kind, count in token_counts(more).items():
        setattr(total, kind, getattr(total, kind) + count)
