"""The agent service's settings."""

from typing import Annotated

from pydantic import BaseModel, Field, HttpUrl, SecretStr, field_validator

from hivecorp_runtime.settings import Port, ServerSettings

_INT32 = 2**31 - 1

_Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class ModelPrice(BaseModel, extra="forbid"):
    """US dollars for a million tokens. A cache price that is left out follows from `input`."""

    input: _Dollars
    output: _Dollars
    cache_read: _Dollars | None = None
    cache_write: _Dollars | None = None
    cache_write_1h: _Dollars | None = None


class AgentSettings(ServerSettings):
    port: Port = 50051
    """The gRPC port; 0 picks a free one."""
    memory_address: str = "127.0.0.1:50052"
    """Where the memory service listens."""
    tools_address: str = "127.0.0.1:50053"
    """Where the tools service listens."""
    work_address: str | None = None
    """Where the work service listens, for PurgeRoom. Unset: there is none."""
    peer_wait_seconds: float = Field(15, ge=0)
    """How long a turn waits for the memory or tools service to come back, as after a restart."""

    anthropic_api_key: SecretStr | None = Field(None, validation_alias="ANTHROPIC_API_KEY")
    """The model provider's key. Chat needs this or ANTHROPIC_BASE_URL."""
    anthropic_workspace_id: str | None = Field(None, validation_alias="ANTHROPIC_WORKSPACE_ID")
    """The workspace to act in, which an organisation's key needs and a workspace's key doesn't."""
    anthropic_base_url: HttpUrl | None = Field(None, validation_alias="ANTHROPIC_BASE_URL")
    """Any server that speaks the Messages API, in place of Anthropic's."""
    model: str = "claude-sonnet-5-6"
    """The model of agents that name none."""
    model_prices: dict[str, ModelPrice] = Field(default_factory=dict)
    """Dollars for a million tokens, by model, as JSON: {"my-model": {"input": 1, "output": 5}}. It
    may also have `cache_read`, `cache_write` and `cache_write_1h`."""
    model_output_tokens: int = Field(16_000, ge=1, le=_INT32)
    """The most tokens in one response of the model, unless the agent sets its own."""
    model_attempts: int = Field(5, ge=1)
    """How often a model call is tried when the model is overloaded, away or cut off."""
    model_silence_seconds: float = Field(180, gt=0)
    """How long the model may send nothing before its call counts as cut off."""

    turn_max_steps: int = Field(25, ge=1, le=_INT32)
    """The most model calls in a turn, unless the agent sets its own."""
    turn_max_tokens: int = Field(1_000_000, ge=1, le=_INT32)
    """The tokens, cached ones included, after which a turn stops, unless the agent sets its own."""
    turn_max_seconds: int = Field(600, ge=1, le=_INT32)
    """The most seconds of work in a turn, unless the agent sets its own."""
    turn_max_depth: int = Field(2, ge=0, le=16)
    """How many times in a row a task may be delegated, unless the agent sets its own."""
    repository_turn_max_steps: int = Field(400, ge=1, le=_INT32)
    """HIVE_TURN_MAX_STEPS for a turn in a repository."""
    repository_turn_max_tokens: int = Field(40_000_000, ge=1, le=_INT32)
    """HIVE_TURN_MAX_TOKENS for a turn in a repository."""
    repository_turn_max_seconds: int = Field(3600, ge=1, le=_INT32)
    """HIVE_TURN_MAX_SECONDS for a turn in a repository."""
    turn_exchange_bytes: int = Field(200_000, ge=10_000)
    """How much of a turn's own steps its prompt keeps. Past it, old results give way to notes."""
    daily_token_budget: int | None = Field(None, ge=1)
    """The tokens, cached ones included, that each company may use in a UTC day; any if unset."""
    daily_budget_usd: float | None = Field(None, gt=0, allow_inf_nan=False)
    """The dollars that each company may spend in a UTC day; any if unset."""
    max_offered_tools: int = Field(16, ge=10, le=100)
    """How many tools an agent is offered at once, beside those of the board and of a repository.
    The one unneeded for longest gives way."""

    max_running_turns: int = Field(200, ge=1)
    """Turns that a replica runs at once. Past it, a company that has its share of them gets
    RESOURCE_EXHAUSTED."""
    max_queued_turns: int = Field(20, ge=0)
    """Turns that may wait in one thread; more get RESOURCE_EXHAUSTED."""
    turn_lease_seconds: float = Field(15, gt=0)
    """How long after a replica falls silent its turns are taken over."""
    event_retention_days: float | None = Field(None, gt=0, le=36_500)
    """How long after its end a turn keeps its events; for ever if unset. The turn itself stays."""

    @field_validator("anthropic_api_key", "anthropic_workspace_id", mode="before")
    @classmethod
    def _fits_a_header(cls, value: SecretStr | str | None) -> str | None:
        text = value.get_secret_value() if isinstance(value, SecretStr) else value or ""
        # A value read from a file or a Kubernetes secret often ends in a newline.
        text = text.strip()
        if not (text.isascii() and text.isprintable()):
            raise ValueError("has characters that no key or id has; copy it again")
        return text or None
