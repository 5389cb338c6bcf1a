"""What a metered request costs, by the model, the tier and the tools that it names."""

import pytest
from msgspec.structs import replace

from longplay.producers.agent.outside.meter.apis import CHAT, MESSAGES, RESPONSES
from longplay.producers.agent.outside.meter.pricing import Tariff
from longplay.producers.models import prices
from longplay.schemas.model import ModelSettings, Usage

CLAUDE = ModelSettings("anthropic:claude-sonnet-4-5", prices=prices.parse("1,2,0.5,1.25"))
GPT = ModelSettings("openai:gpt-5.4", prices=prices.parse("1,2"))
USED = {"input_tokens": 1000, "output_tokens": 100}
SEARCH = {"type": "web_search_20250305", "name": "web_search", "max_uses": 3}


def tariff(configured, api=None, **body):
    api = api or (MESSAGES if configured.provider == "anthropic" else RESPONSES)
    name = f"{configured.provider}:{body.setdefault('model', configured.model)}"
    return Tariff(configured, api(replace(configured, name=name)), body)


def listed(name, **extra_body):
    return prices.lookup(ModelSettings(name, extra_body=extra_body)).cost(Usage(1000, output=100))


def test_the_runs_price_is_for_its_model_and_others_go_by_the_list():
    assert tariff(CLAUDE).cost({"usage": USED}) == pytest.approx(0.0012)
    assert tariff(CLAUDE, model="claude-haiku-4-5").cost({"usage": USED}) == pytest.approx(0.0015)


def test_the_tier_that_the_response_states_is_the_one_that_is_billed():
    priority = listed("openai:gpt-5.4", service_tier="priority")
    assert priority > listed("openai:gpt-5.4")
    asked = tariff(GPT, service_tier="priority")
    assert asked.cost({"usage": USED}) == pytest.approx(priority)
    assert asked.cost({"usage": USED, "service_tier": "default"}) == pytest.approx(0.0012)
    assert tariff(GPT).cost({"usage": USED, "service_tier": "priority"}) == pytest.approx(priority)
    assert tariff(GPT).cost({"usage": USED, "service_tier": "unheard-of"}) is None


@pytest.mark.parametrize(
    ("more", "usd"),
    [
        ({"cache_creation_input_tokens": 1000}, 0.00125),
        ({"cache_creation_input_tokens": 1000, "cache_creation": {"ephemeral_1h_input_tokens": 1000}}, 0.002),
        ({"iterations": [{"type": "compaction", **USED}, {"type": "message", **USED}]}, 0.0012),
        ({"server_tool_use": {"web_search_requests": 2}}, 0.02),
        ({"inference_geo": "us"}, 0.00012),
    ],
    ids=["a cache", "a cache for an hour", "a compaction", "searches", "the US alone"],
)
def test_what_anthropic_bills_beside_plain_tokens_is_added(more, usd):
    assert tariff(CLAUDE, tools=[SEARCH]).cost({"usage": USED | more}) == pytest.approx(0.0012 + usd)


def test_openais_searches_are_counted():
    output = [{"type": "web_search_call", "action": {"type": action}} for action in ("search", "open_page")]
    cost = tariff(GPT, tools=[{"type": "web_search"}]).cost({"usage": USED, "output": output})
    assert cost == pytest.approx(0.0112)


@pytest.mark.parametrize(
    ("configured", "body", "why"),
    [
        (CLAUDE, {"model": "nobody"}, "the model anthropic:nobody"),
        (CLAUDE, {"speed": "fast"}, "at the tier fast"),
        (CLAUDE, {"tools": [{"type": "code_execution_20260120"}]}, "the tool code_execution"),
        (CLAUDE, {"fallbacks": [{"model": "other"}]}, "the field fallbacks"),
        (GPT, {"tools": [{"type": "image_generation"}]}, "the tool image_generation"),
        (GPT, {"tools": [{"type": "shell", "environment": {"type": "container_auto"}}]}, "the tool shell"),
        (GPT, {"prompt": {"id": "stored"}}, "the field prompt"),
        (GPT, {"api": CHAT, "web_search_options": {}}, "the field web_search_options"),
    ],
)
def test_a_fee_with_no_price_makes_the_cost_unknown(configured, body, why):
    found = tariff(configured, **body)
    assert why in found.unpriced
    assert (found.cost({"usage": USED}), found.worst_case(1000)) == (None, None)


def test_tools_that_the_agent_runs_have_no_fee_and_a_free_model_none_at_all():
    tools = [{"type": kind} for kind in ("function", "custom", "namespace", "shell", "apply_patch")]
    assert tariff(GPT, tools=tools).cost({"usage": USED}) == pytest.approx(0.0012)
    free = tariff(ModelSettings("chat:local", prices=prices.parse("0,0")), tools=[{"type": "anything"}])
    assert (free.unpriced, free.cost(None), free.worst_case(1000)) == (None, 0, 0)


def test_the_worst_case_covers_every_choice_and_what_the_server_holds():
    assert tariff(GPT, max_output_tokens=100).worst_case(1000) == pytest.approx(0.0012)
    assert tariff(GPT, CHAT, max_tokens=100, n=3).worst_case(1000) == pytest.approx(0.0016)
    assert tariff(GPT).worst_case(1000) == pytest.approx(0.257)
    assert tariff(GPT, max_output_tokens=100, previous_response_id="r").worst_case(1000) > 1
    assert tariff(CLAUDE, max_tokens=100).worst_case(1000) == pytest.approx(0.0022)
