"""Whatever a server sends becomes a storable Reply or a ProviderError."""

import asyncio
import gzip
import json
import socket

import msgspec
import pytest

from longplay.producers.models import failures, prices
from longplay.producers.models.lenient_json import MAX_RESPONSE_BYTES
from longplay.producers.models.registry import provider_for
from longplay.schemas.model import ModelSettings, Reply, Usage
from longplay.schemas.request import AssistantMessage
from stand_ins.model_server import Fail, Hang, ModelServer, Raw, Say, Trickle
from stand_ins.model_server.prompt import Prompt
from stand_ins.model_server.server import APIS
from support.model_conversation import Conversation, failure

SDKS = ["openai:gpt", "anthropic:claude"]


def raw(body, status=200, headers=()):
    return Raw(json.dumps(body).encode(), status, dict(headers))


def choice(finish="stop", **message):
    return {"choices": [{"message": message, "finish_reason": finish}]}


def stored(reply):
    return msgspec.json.decode(msgspec.json.encode(reply), type=Reply)


def test_unusable_replies_have_a_status_a_reason_and_their_usage(talk, name):
    script = [
        (Say(" \n", reasoning="Hm."), "empty"),
        (Say("I will", [("move", '{"x"')], stop="length"), "cut_off"),
        (Say(reasoning="Hm.", stop="length"), "cut_off"),
        (Say("No.", stop="refusal"), "refused"),
        (Say(calls=[("", {})]), "malformed"),
    ]
    model = talk(name, [step for step, _ in script])
    replies = [model.ask() for _ in script]

    assert [reply.status for reply in replies] == [status for _, status in script]
    assert [reply.usage for reply in replies] == model.server.delivered
    assert all(reply.detail for reply in replies)


def test_unreported_usage_is_unknown(talk, name):
    reply = talk(name, [Say("Hello.", usage=False)]).ask()

    assert (reply.status, reply.usage, reply.billed_usd) == ("ok", None, None)


@pytest.mark.parametrize(
    ("reported", "usage", "billed"),
    [
        ({"prompt_tokens": 9, "completion_tokens": 2, "cost": 0.25}, Usage(9, 0, 0, 2), 0.25),
        ({"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 30, "cost": 0}, Usage(9, 0, 0, 21), 0),
        ({"prompt_tokens": 9}, None, None),
        ({"prompt_tokens": 0, "completion_tokens": 0}, None, None),
        ({"prompt_tokens": 10**30, "completion_tokens": 1, "cost": float("nan")}, None, None),
        ({"prompt_tokens": "9", "completion_tokens": -1, "cost": -1}, None, None),
        (
            {"prompt_tokens": 9, "completion_tokens": 1, "prompt_tokens_details": {"cached_tokens": 10}},
            None,
            None,
        ),
        ({"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 1}}, None, 1.25),
    ],
)
def test_usage_and_cost_count_only_when_they_can_be_true(reported, usage, billed):
    provider, response = provider_for(ModelSettings("openrouter:a/b")), {"usage": reported}

    assert (provider.usage_of(response), provider.bill_of(response)) == (usage, billed)


def test_only_openrouter_bills(talk):
    body = raw(choice(content="Hi.") | {"usage": {"cost": 0.5}})

    assert talk("openrouter:a/b", [body]).ask().billed_usd == 0.5
    assert talk("chat:m", [body]).ask().billed_usd is None


def test_missing_and_repeated_call_ids_are_replaced(talk, name):
    model = talk(name, [Say(calls=[("look", {})] * 5, ids=[None, "", "a", "a", 7]), Say("Yes.")])
    ids = [call.id for call in model.turn().calls]

    assert len(set(filter(None, ids))) == 5
    assert model.ask().text == "Yes."


def test_malformed_arguments_are_kept_and_can_be_replayed(talk, name):
    written = ['{"x": 1', "[1, 2]", '{"x": NaN}', "x=1", "[" * 5000, '{"x": ' + "[" * 99 + "]" * 99 + "}"]
    model = talk(name, [Say(calls=[("move", text) for text in written]), Say("Yes.")])
    reply = model.turn()

    assert reply.status == "ok"
    assert [call.arguments for call in reply.calls] == written
    assert model.ask().text == "Yes."
    assert model.server.requests[1].data.count(b"malformed_arguments") == len(written)


def test_any_unicode_is_storable_and_reasoning_goes_back_exactly(talk, name):
    odd = "a\ud83d b\0 \U0001f680 \ufffe"
    model = talk(name, [Say(odd, [(odd, {"x": odd})], reasoning=odd), Say("Yes.")])
    reply = stored(model.turn())

    assert reply.text == reply.reasoning == reply.calls[0].name == "a\\ud83d b\0 \U0001f680 \ufffe"
    assert json.loads(reply.calls[0].arguments) == {"x": odd}
    assert json.dumps(odd) in reply.native.json
    assert model.ask().text == "Yes."
    assert json.dumps(odd).encode() in model.server.requests[1].data


def test_huge_numbers_keep_their_digits(talk):
    numbers = ["9" * 5000, "1e999", "123456789012345678901234567890", "-Infinity"]
    call = '{"type": "tool_use", "id": "a", "name": "move", "input": {"x": [' + ",".join(numbers) + "]}}"
    model = talk("anthropic:claude", [Raw(f'{{"content": [{call}]}}'.encode()), Say("Yes.")])
    reply = stored(model.turn())

    assert all(number in reply.calls[0].arguments for number in numbers)
    assert model.ask().text == "Yes."


def test_interleaved_blocks_go_back_in_order(talk):
    content = [
        {"type": "redacted_thinking", "data": "opaque"},
        {"type": "text", "text": "One."},
        {"type": "tool_use", "id": "a", "name": "look", "input": {}},
        {"type": "thinking", "thinking": "", "signature": "signed"},
        {"type": "text", "text": "Two."},
    ]
    model = talk("anthropic:claude", [raw({"content": content})])

    assert model.turn().text == "One.\nTwo."
    assert model.body()["messages"][1]["content"] == content


def test_chat_servers_may_answer_in_their_own_ways(talk):
    signed = {"google": {"thought_signature": "signed"}}
    calls = [
        {"id": "a", "function": {"name": "move", "arguments": {"x": 1}}, "extra_content": signed},
        {"id": "b", "function": {"name": "look", "arguments": ""}},
    ]
    content = [{"type": "thinking", "thinking": []}, {"type": "text", "text": "Hi."}]
    model = talk("chat:m", [raw(choice(None, content=content, tool_calls=calls, reasoning="Hm."))])
    reply = model.turn()
    replayed = model.body()["messages"][2]

    assert (reply.text, [call.arguments for call in reply.calls]) == ("Hi.", ['{"x": 1}', "{}"])
    assert (replayed["reasoning"], replayed["tool_calls"][0]["extra_content"]) == ("Hm.", signed)


def test_an_error_inside_a_success_is_still_billed(talk):
    body = choice("error", content="Half") | {
        "usage": {"prompt_tokens": 9, "completion_tokens": 2, "cost": 0.5}
    }
    body["choices"][0]["error"] = {"code": 429, "message": "Slow down.", "metadata": {"raw": "Upstream."}}
    error = failure(talk("openrouter:a/b", [raw(body)]))

    assert (error.kind, error.free, error.usage, error.billed_usd) == (
        "transient",
        False,
        Usage(9, 0, 0, 2),
        0.5,
    )
    assert "Slow down. (Upstream.)" in str(error)


def test_a_reply_that_fills_the_window_is_a_billed_overflow(talk):
    usage = {"input_tokens": 9, "output_tokens": 2}
    body = {"content": [], "stop_reason": "model_context_window_exceeded", "usage": usage}
    error = failure(talk("anthropic:claude", [raw(body)]))

    assert (error.kind, error.usage) == ("overflow", Usage(9, 0, 0, 2))


def test_a_missing_key_is_fatal_without_a_request(talk, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    error = failure(model := talk("openai:gpt", []))

    assert (error.kind, error.free, model.server.rejections) == ("fatal", True, [])


@pytest.mark.parametrize("model", SDKS)
def test_retry_after_is_passed_on_and_not_slept(talk, model):
    assert failure(talk(model, [Fail(429, retry_after=86400)])).retry_after == 86400


@pytest.mark.parametrize("model", SDKS)
def test_a_response_has_a_size_limit(talk, model):
    large = b" " * (MAX_RESPONSE_BYTES + 1)
    steps = [Raw(large), Raw(large, 500), Raw(gzip.compress(large), headers={"Content-Encoding": "gzip"})]
    conversation = talk(model, steps)

    assert all("larger than 4 MiB" in str(failure(conversation)) for _ in steps)


@pytest.mark.parametrize("model", SDKS)
def test_a_server_that_is_down_costs_nothing_and_one_that_hangs_up_may(talk, model):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        down = failure(Conversation(model, base_url=f"http://127.0.0.1:{unused.getsockname()[1]}"))
    (hang := Hang()).event.set()
    dropped = failure(talk(model, [hang]))

    assert (down.kind, down.free, dropped.kind, dropped.free) == ("transient", True, "transient", False)
    assert "Cannot reach http://127.0.0.1" in str(down)


@pytest.mark.parametrize("model", SDKS)
def test_cancelling_ends_a_trickle_and_leaves_the_provider_usable(talk, model):
    conversation = talk(model, [trickle := Trickle(), Say("Yes.")])

    async def run():
        sending = asyncio.create_task(conversation.provider.send(conversation.body(), "run-1", lambda: None))
        assert await asyncio.to_thread(trickle.started.wait, 60)
        sending.cancel()
        with pytest.raises(asyncio.CancelledError):
            await sending
        assert await asyncio.to_thread(trickle.dropped.wait, 60)
        return await conversation.send()

    assert asyncio.run(run()).text == "Yes."


def test_a_local_server_is_not_reached_through_a_proxy(talk, monkeypatch):
    with ModelServer([]) as proxy:
        monkeypatch.setenv("http_proxy", proxy.base_url("anthropic"))
        monkeypatch.setenv("no_proxy", "")

        assert talk("chat:m", [Say("Yes.")]).ask().text == "Yes."
        assert proxy.rejections == []


JUNK = [None, True, -1, 0.5, 10**300, float("nan"), "", "\ud800", "text", [], [None], [[]], {}, {"text": 1}]


def damaged(value):
    """Changes the value in place, one field at a time, and yields after each change."""
    keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        original = value[key]
        for value[key] in JUNK:
            yield
        value[key] = original
        yield from damaged(original)


@pytest.mark.parametrize(
    ("model", "api"),
    [("openai:gpt", "responses"), ("anthropic:c", "messages"), ("openrouter:a", "openrouter")],
)
def test_a_reply_with_any_field_damaged_is_an_error_or_can_be_stored_and_replayed(model, api):
    provider = provider_for(ModelSettings(model))
    say = Say("Hi.", [("move", {"x": 1})], reasoning="Hm.")
    body = APIS[api].write(say, Prompt("m"), Usage(5, 4, 0, 3), 1, {})
    seen = set()
    for _ in damaged(body):
        provider.usage_of(body)
        provider.bill_of(body)
        if (problem := provider.error_of(body)) is not None:
            seen.add(failures.from_response(200, {}, problem, "", "").kind)
            continue
        reply = provider.read(body, {})
        assert stored(reply) == reply
        seen.add(reply.status)
        if reply.status == "ok":
            conversation = Conversation(model)
            conversation.add(AssistantMessage(reply.text, reply.calls, reply.native))
            assert json.dumps(conversation.body(), allow_nan=False)

    assert seen >= {"ok", "empty", "malformed", "transient"}


@pytest.mark.parametrize(
    ("model", "api"),
    [("openai:gpt", "responses"), ("anthropic:c", "messages"), ("openrouter:a", "openrouter")],
)
def test_a_search_with_any_field_damaged_can_be_stored(model, api):
    settings = ModelSettings(model, prices=prices.parse("1,1"))
    provider = provider_for(settings)
    say = Say("Hi there.", searches=1, sources=["https://a.example"])
    body = APIS[api].write(say, Prompt("m"), Usage(5, 4, 0, 3), 1, {})
    sourced = set()
    for _ in damaged(body):
        if provider.error_of(body) is None:
            reply = provider.web_search.joined(provider, [(body, provider.read(body, {}))])
            assert stored(reply) == reply
            sourced.add("https://a.example" in reply.text)

    assert sourced == {True, False}
