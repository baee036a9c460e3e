"""What a model call costs: by the operator's prices, by ours, or by those of genai-prices."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial

from hive.agent.v1.agent_pb2 import Usage
from hivecorp_agent.settings import ModelPrice
from hivecorp_client.usage import total_tokens

type Tariff = Callable[[Usage, str], float]
"""The dollars for one call, given its usage and its cache's lifetime."""

# genai-prices lacks the default model. `docs/agents.md` says where these figures are from.
_BUILT_IN = {"claude-sonnet-5-6": ModelPrice(input=2, output=10, cache_read=0.1)}
# How Anthropic prices the cache, in multiples of the input price.
_READ, _WRITE, _WRITE_FOR_AN_HOUR = 0.1, 1.25, 2.0


class Prices:
    def __init__(self, configured: Mapping[str, ModelPrice]) -> None:
        self._tariffs: dict[str, Tariff | None] = {
            model: partial(_cost, price) for model, price in {**_BUILT_IN, **configured}.items()
        }

    async def tariff(self, model: str) -> Tariff | None:
        """None if the model's price is unknown."""
        if model not in self._tariffs:
            self._tariffs[model] = await asyncio.to_thread(_library_tariff, model)
        return self._tariffs[model]


def _cost(price: ModelPrice, usage: Usage, cache_ttl: str) -> float:
    read = price.input * _READ if price.cache_read is None else price.cache_read
    if cache_ttl == "1h":
        write, multiple = price.cache_write_1h, _WRITE_FOR_AN_HOUR
    else:
        write, multiple = price.cache_write, _WRITE
    if write is None:
        write = price.input * multiple
    return (
        usage.input_tokens * price.input
        + usage.output_tokens * price.output
        + usage.cache_read_input_tokens * read
        + usage.cache_creation_input_tokens * write
    ) / 1_000_000


def _library_tariff(model: str) -> Tariff | None:
    import genai_prices  # here, on a thread, as loading it takes a second

    def tariff(usage: Usage, cache_ttl: str) -> float:
        written = usage.cache_creation_input_tokens
        counts = genai_prices.Usage(
            input_tokens=total_tokens(usage) - usage.output_tokens,  # the cached ones too
            output_tokens=usage.output_tokens,
            cache_read_tokens=usage.cache_read_input_tokens,
            cache_write_tokens=written,
            cache_write_1h_tokens=written if cache_ttl == "1h" else 0,
        )
        return float(genai_prices.calc_price(counts, model, provider_id="anthropic").total_price)

    try:
        tariff(Usage(), "")
    except LookupError:
        return None
    return tariff
