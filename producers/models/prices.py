"""What a model's tokens cost: from the price list, or as the user gives it."""

import msgspec

from longplay.producers.models import price_list, registry
from longplay.schemas.errors import UsageError
from longplay.schemas.model import ModelSettings, Prices, Rate, Rates


def sends_bills(settings: ModelSettings) -> bool:
    """Whether the model's replies can say what they cost, so that a cap needs no price."""
    return registry.class_of(settings).sends_bills


def lookup(settings: ModelSettings) -> Prices | None:
    """Today's list prices, or None where they are unknown."""
    provider = registry.class_of(settings)
    return price_list.token_prices(provider(settings)) if provider.price_list else None


def parse(text: str) -> Prices:
    """The prices in IN,OUT[,CACHE_READ[,CACHE_WRITE]]. A cache rate that is left out is the input rate."""
    try:
        rates = msgspec.convert([float(word) for word in text.split(",")], list[Rate])
    except ValueError:
        rates = []
    if not 2 <= len(rates) <= 4:
        raise UsageError(
            f"{text!r} is not a price. Give IN,OUT[,CACHE_READ[,CACHE_WRITE]] "
            "in USD for a million tokens, such as 3,15,0.3,3.75."
        )
    while len(rates) < 4:
        rates.append(rates[0])
    fresh, output, cache_read, cache_write = rates
    return Prices("given", (Rates(fresh, output, cache_read, cache_write),))
