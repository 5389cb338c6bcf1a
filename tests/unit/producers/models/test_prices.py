import genai_prices
import pytest
from genai_prices.data_snapshot import get_snapshot

from longplay.producers.models import prices
from longplay.schemas.errors import UsageError
from longplay.schemas.model import ModelSettings, Rates, Usage


def library_cost(provider, model, usage, context=None):
    counts = genai_prices.Usage(
        input_tokens=usage.prompt,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
        output_tokens=usage.output,
    )
    return float(
        genai_prices.calc_price(counts, model, provider_id=provider, price_context=context).total_price
    )


@pytest.mark.parametrize(("provider", "at_least"), [("openai", 80), ("anthropic", 20), ("openrouter", 600)])
def test_every_listed_model_costs_what_the_library_says_on_both_sides_of_each_tier(provider, at_least):
    listed = get_snapshot().find_provider(None, provider, None).models
    found = {m.id: known for m in listed if (known := prices.lookup(ModelSettings(f"{provider}:{m.id}")))}
    for model, known in found.items():
        edges = [tier.above + step for tier in known.tiers[1:] for step in (0, 1)]
        for prompt in [10_000, *edges]:
            usage = Usage(prompt - 7000, 5000, 2000, 300)
            assert known.cost(usage) == pytest.approx(library_cost(provider, model, usage)), model

    assert len(found) >= at_least
    assert any(len(known.tiers) > 1 for known in found.values())


def test_a_service_tier_has_its_own_price():
    usage, flex = Usage(1000, 0, 0, 1000), {"service_tier": "flex"}
    cost = prices.lookup(ModelSettings("openai:gpt-5.5", extra_body=flex)).cost(usage)

    assert cost == pytest.approx(library_cost("openai", "gpt-5.5", usage, flex))
    assert cost < prices.lookup(ModelSettings("openai:gpt-5.5")).cost(usage)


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
