"""Each provider's own web search, with its sources and its bill, against the stand-in."""

import asyncio
import json

import pytest

from longplay.producers.models import prices
from longplay.producers.models.api import search
from longplay.producers.models.provider import ProviderError
from longplay.producers.models.registry import can_search, provider_for
from longplay.schemas.model import ModelSettings, Usage
from longplay.schemas.request import WIRE, Request, UserMessage
from stand_ins.model_server import Fail, ModelServer, Raw, Say

OPENAI, CLAUDE, ROUTED = "openai:gpt-5.5", "anthropic:claude-sonnet-5-5", "openrouter:openai/gpt-5.5"
PAGES = ["https://a.example/pong", "https://b.example/?q=1"]
PRICE = prices.parse("1,1")
FOUND = Say("Hit with the edge.", searches=2, sources=[*PAGES, PAGES[0], "javascript:x"])


def ask(name, script, allowed=True, price=PRICE):
    async def send(provider):
        try:
            request = Request(
                "Research.", (), (UserMessage("How is Pong won?"),), "run", search=allowed, wire=WIRE
            )
            return await provider.send(provider.render(request, {}), "run", lambda: None)
        finally:
            await provider.close()

    with ModelServer(script) as server:
        settings = ModelSettings(name, server.base_url(name.partition(":")[0]), prices=price)
        try:
            return asyncio.run(send(provider_for(settings))), server
        except ProviderError as error:
            return error, server


def tokens_usd(server):
    return sum(usage.prompt + usage.output for usage in server.delivered) / 1e6


@pytest.mark.parametrize("name", [OPENAI, CLAUDE, ROUTED])
def test_the_answer_is_followed_by_its_sources_and_searches_are_paid_for(name):
    reply, server = ask(name, [FOUND])

    assert can_search(ModelSettings(name)) and server.requests[0].search
    assert (reply.status, reply.native) == ("ok", None)
    assert reply.text == "\n".join(["Hit with the edge.\n", "Sources:", *PAGES])
    assert reply.usage == server.delivered[0]
    assert reply.billed_usd == pytest.approx(tokens_usd(server) + (0 if name == ROUTED else 0.02))


@pytest.mark.parametrize("name", [OPENAI, CLAUDE, ROUTED])
def test_other_requests_cannot_search(name):
    assert not ask(name, [Say("No.")], allowed=False)[1].requests[0].search


@pytest.mark.parametrize("name", ["chat:m", "ollama:m", "command:m", "decisions:m", "baseline:idle"])
def test_other_providers_cannot_search(name):
    assert not can_search(ModelSettings(name))


@pytest.mark.parametrize("name", [OPENAI, CLAUDE])
def test_an_answer_that_cites_nothing_lists_what_was_found(name):
    reply, _ = ask(name, [Say("Move early.", searches=1, sources=PAGES, cites=False)])

    assert reply.text == "\n".join(["Move early.\n", "Pages found:", *PAGES])


@pytest.mark.parametrize("name", ["openai:unlisted", "anthropic:unlisted"])
def test_searches_with_no_price_make_the_cost_unknown(name):
    searched, _ = ask(name, [FOUND])
    unsearched, server = ask(name, [Say("I know.")])

    assert (searched.status, searched.usage, searched.billed_usd) == ("ok", None, None)
    assert unsearched.billed_usd == pytest.approx(tokens_usd(server))


def test_a_paused_search_goes_on_and_every_response_is_paid_for():
    pause = Say("Let me look.", reasoning="Hm.", stop="pause", searches=1, sources=PAGES, cites=False)
    reply, server = ask(CLAUDE, [pause, FOUND])

    assert [message["role"] for message in server.requests[1].body["messages"]] == ["user", "assistant"]
    assert (reply.status, reply.reasoning) == ("ok", "Hm.")
    assert reply.text.startswith("Let me look.\nHit with the edge.\n\nSources:")
    assert reply.usage.output == sum(usage.output for usage in server.delivered)
    assert reply.billed_usd == pytest.approx(tokens_usd(server) + 0.03)


def test_a_search_that_keeps_pausing_is_cut_off():
    reply, server = ask(CLAUDE, lambda _: Say(stop="pause", searches=1, sources=PAGES))

    assert (reply.status, len(server.requests)) == ("cut_off", search.MAX_RESPONSES)
    assert reply.billed_usd == pytest.approx(tokens_usd(server) + 0.01 * search.MAX_RESPONSES)


def test_a_failure_after_a_pause_is_not_free():
    error, server = ask(CLAUDE, [Say(stop="pause", searches=1), Fail(529)])

    assert (error.kind, error.free, error.usage) == ("transient", False, server.delivered[0])
    assert error.billed_usd == pytest.approx(tokens_usd(server) + 0.01)


def test_a_search_that_the_provider_could_not_make_leaves_the_answer():
    failed = {"type": "web_search_tool_result_error", "error_code": "unavailable"}
    content = [{"type": "web_search_tool_result", "content": failed}, {"type": "text", "text": "Unsure."}]
    body = {"content": content, "stop_reason": "end_turn", "usage": {"input_tokens": 5, "output_tokens": 5}}
    reply, _ = ask(CLAUDE, [Raw(json.dumps(body).encode())])

    assert (reply.status, reply.text, reply.usage) == ("ok", "Unsure.", Usage(5, 0, 0, 5))
