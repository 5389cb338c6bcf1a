"""The list prices and windows that are bundled with genai-prices. Nothing here uses the network.

The package is slow to import, so it is imported only when a figure is asked for.
"""

from datetime import UTC, datetime
from typing import Any

from longplay.producers.models.provider import Provider
from longplay.schemas.model import Prices, Rates

MODEL_FACING = False
TIERING = ("service_tier", "speed")  # Request fields that select another price list.


def window(provider: Provider) -> int | None:
    """The model's context window, in tokens."""
    return getattr(_entry(provider), "context_window", None)


def search_price(provider: Provider) -> float | None:
    """Today's price of one web search, in USD."""
    thousand = getattr(_todays(provider), "web_searches_kcount", None)
    return None if thousand is None else float(thousand) / 1000


def has_tiers(provider: Provider) -> bool:
    """Whether the list has prices for each service tier and speed that the model's `extra_body` names."""
    extra = provider.settings.extra_body
    variants = [variant.when for variant in getattr(_entry(provider), "price_variants", None) or ()]
    return all({name: str(extra[name])} in variants for name in TIERING if name in extra)


def token_prices(provider: Provider) -> Prices | None:
    """Today's prices, or None where they are unknown, or have a charge that `Rates` cannot hold."""
    if (price := _todays(provider)) is None:
        return None
    import genai_prices

    source = f"genai-prices {genai_prices.__version__}"
    if provider.settings.model.endswith(":free") and not any(vars(price).values()):
        return Prices(source, (Rates(0, 0, 0, 0),))
    fresh, output = price.input_mtok, price.output_mtok
    if output is None and not provider.bills_output:
        output = 0
    if fresh is None or output is None or price.requests_kcount or price.output_reasoning_mtok:
        return None
    cached = [fresh if rate is None else rate for rate in (price.cache_read_mtok, price.cache_write_mtok)]
    rates = [fresh, output, *cached]
    starts = sorted({0, *(tier.start for rate in rates for tier in getattr(rate, "tiers", ()))})
    return Prices(source, tuple(_tier(rates, start) for start in starts))


def _tier(rates: list[Any], start: int) -> Rates:
    """The rates for a prompt of more than `start` tokens. Each is listed as a number or with tiers."""

    def applying(rate: Any) -> float:
        reached = [tier.price for tier in getattr(rate, "tiers", ()) if tier.start <= start]
        return float(reached[-1] if reached else getattr(rate, "base", rate))

    fresh, output, cache_read, cache_write = map(applying, rates)
    return Rates(fresh, output, cache_read, cache_write, start)


def _todays(provider: Provider) -> Any:
    if (entry := _entry(provider)) is None:
        return None
    extra = provider.settings.extra_body
    return entry.get_prices(datetime.now(UTC), {name: str(extra[name]) for name in TIERING if name in extra})


def _entry(provider: Provider) -> Any:
    if provider.price_list is None:
        return None
    from genai_prices.data_snapshot import get_snapshot

    try:
        return get_snapshot().find_provider_model(provider.settings.model, None, provider.price_list, None)[1]
    except LookupError:
        return None
