"""Prices from the price list and from the user."""

import pytest

from longplay.producers.models import prices
from longplay.schemas.errors import UsageError
from longplay.schemas.model import ModelSettings, Rates


@pytest.mark.parametrize(
    "model",
    [
        "chat:gpt-5",
        "ollama:gpt-5",
        "command:gpt-5",
        "baseline:idle",
        "openai:claude-opus-5",
        "anthropic:no-such-model",
        "openai:moderation",
    ],
)
def test_an_unknown_price_is_not_guessed(model):
    assert prices.lookup(ModelSettings(model)) is None


@pytest.mark.parametrize(
    ("text", "rates"),
    [
        ("3,15", Rates(3, 15, 3, 3)),
        (" 3, 15, .3", Rates(3, 15, 0.3, 3)),
        ("3,15,0,3.75", Rates(3, 15, 0, 3.75)),
        ("0,0", Rates(0, 0, 0, 0)),
    ],
)
def test_missing_cache_rates_are_the_input_rate(text, rates):
    assert prices.parse(text).tiers == (rates,)


@pytest.mark.parametrize("text", ["", "3", "3,", "1,2,3,4,5", "$3,15", "-1,2", "nan,1", "1,inf", "1e99,1"])
def test_a_malformed_price_is_refused_with_the_form(text):
    with pytest.raises(UsageError, match=r"IN,OUT\[,CACHE_READ"):
        prices.parse(text)
