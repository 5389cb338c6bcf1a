"""Longplay's rates against the price library's own sums."""

import genai_prices
import pytest
from genai_prices.data_snapshot import get_snapshot

from longplay.producers.models import prices
from longplay.schemas.model import ModelSettings, Usage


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
