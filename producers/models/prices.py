"""What a model's tokens cost: from the data bundled with genai-prices, or as the user gives it."""

from datetime import UTC, datetime
from typing import Any

import msgspec

from longplay.schemas.errors import UsageError
from longplay.schemas.model import ModelSettings, Prices, Rate, Rates

_LISTED = {name: name for name in ("openai", "anthropic", "openrouter")} | {"decisions": "openai-decisions"}
_TIERING = ("service_tier", "speed")  # Request fields that select another price list.
_INEXPRESSIBLE = ("requests_kcount", "output_reasoning_mtok")


def _entry(settings: ModelSettings) -> Any:
    if settings.provider not in _LISTED:
        return None
    from genai_prices.data_snapshot import get_snapshot

    try:
        _, model = get_snapshot().find_provider_model(settings.model, None, _LISTED[settings.provider], None)
    except LookupError:
        return None
    return model


def listed_window(settings: ModelSettings) -> int | None:
    """The model's context window, in tokens."""
    return getattr(_entry(settings), "context_window", None)


def _listed(settings: ModelSettings) -> Any:
    if (model := _entry(settings)) is None:
        return None
    context = {name: str(settings.extra_body[name]) for name in _TIERING if name in settings.extra_body}
    return model.get_prices(datetime.now(UTC), context)


def sends_bills(settings: ModelSettings) -> bool:
    """Whether its replies can say what they cost, so that a cap needs no price."""
    return settings.provider in ("openrouter", "command")


def of_search(settings: ModelSettings) -> float | None:
    """Today's list price of one web search, in USD."""
    thousand = getattr(_listed(settings), "web_searches_kcount", None)
    return None if thousand is None else float(thousand) / 1000


def lookup(settings: ModelSettings) -> Prices | None:
    """Today's list prices, or None where they are unknown. It makes no network request."""
    if (price := _listed(settings)) is None:
        return None
    import genai_prices

    output = price.output_mtok or 0 if settings.provider == "decisions" else price.output_mtok
    source = f"genai-prices {genai_prices.__version__}"
    if settings.model.endswith(":free") and not any(vars(price).values()):
        return Prices(source, (Rates(0, 0, 0, 0),))
    if price.input_mtok is None or output is None or any(getattr(price, n) for n in _INEXPRESSIBLE):
        return None
    cached = (
        price.input_mtok if rate is None else rate for rate in (price.cache_read_mtok, price.cache_write_mtok)
    )
    rates = [price.input_mtok, output, *cached]
    starts = sorted({0, *(tier.start for rate in rates for tier in getattr(rate, "tiers", ()))})
    return Prices(source, tuple(_tier(rates, start) for start in starts))


def _tier(rates: list[Any], start: int) -> Rates:
    def above(rate: Any) -> float:
        reached = [tier.price for tier in getattr(rate, "tiers", ()) if tier.start <= start]
        return float(reached[-1] if reached else getattr(rate, "base", rate))

    fresh, output, cache_read, cache_write = map(above, rates)
    return Rates(fresh, output, cache_read, cache_write, start)


def parse(text: str) -> Prices:
    """From IN,OUT[,CACHE_READ[,CACHE_WRITE]]. A cache rate that is left out is the input rate."""
    try:
        rates = msgspec.convert([float(word) for word in text.split(",")], list[Rate])
    except ValueError:
        rates = []
    if not 2 <= len(rates) <= 4:
        raise UsageError(
            f"{text!r} is not a price. Give IN,OUT[,CACHE_READ[,CACHE_WRITE]] "
            "in USD for a million tokens, such as 3,15,0.3,3.75."
        )
    fresh, output, cache_read, cache_write = [*rates, rates[0], rates[0]][:4]
    return Prices("given", (Rates(fresh, output, cache_read, cache_write),))
