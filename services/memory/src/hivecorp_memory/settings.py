"""The memory service's settings."""

from functools import cache
from zoneinfo import available_timezones

from pydantic import Field, field_validator

from hivecorp_runtime.settings import Port
from hivecorp_search.settings import EmbedderSettings


class MemorySettings(EmbedderSettings):
    port: Port = 50052
    """The gRPC port; 0 picks a free one."""
    time_zone: str = "UTC"
    """The IANA zone, such as Asia/Seoul, of a company that has not set its own."""
    context_tokens: int = Field(16_000, ge=1)
    """The token budget of a context whose request gives none."""
    upkeep_seconds: float = Field(3600, gt=0)
    """The time between two runs of a company's upkeep."""
    fade_days: float = Field(90, ge=0)
    """The days in which an unused lesson or piece of knowledge loses half its vitality (twice as
    long at L1, four times at L2). At a tenth it is archived. 0: nothing fades."""

    @field_validator("time_zone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        return zone_name(name)


def zone_name(name: str) -> str:
    """The zone's proper spelling. Raises ValueError if there is no such zone."""
    try:
        return _zones()[name.strip().casefold()]
    except KeyError:
        raise ValueError("must be an IANA time zone, such as Asia/Seoul or UTC") from None


@cache
def _zones() -> dict[str, str]:
    """The name of every zone, by that name without case."""
    # "localtime" would be whatever zone each replica's machine has.
    return {name.casefold(): name for name in available_timezones() - {"localtime"}}
