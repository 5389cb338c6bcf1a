"""The three APIs against a real server with a real model."""

import asyncio
import json

import pytest

from longplay.producers.models.provider import ProviderError
from longplay.schemas.model import Call
from longplay.schemas.request import AssistantMessage, UserMessage
from support.llama import MODEL, llama_server
from support.model_conversation import Conversation

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(1800)]


@pytest.fixture(scope="module")
def address():
    with llama_server(context_tokens=2048) as running:
        yield running


@pytest.fixture(params=["openai", "anthropic", "chat"])
def local(request, address):
    def start(force_call=False, max_output_tokens=128, **extra_body):
        anthropic = request.param == "anthropic"
        if force_call:
            extra_body["tool_choice"] = {"type": "any"} if anthropic else "required"
        return Conversation(
            f"{request.param}:{MODEL}",
            base_url=address if anthropic else f"{address}/v1",
            temperature=0,
            max_output_tokens=max_output_tokens,
            extra_body=extra_body,
        )

    return start


def question(chat, text):
    chat.tools, chat.messages = (), [UserMessage(text)]
    return chat


def test_it_answers(local):
    reply = question(local(), "What is the capital of France?").ask()

    assert (reply.status, "Paris" in reply.text) == ("ok", True), reply


def test_a_stream_comes_in_parts_and_adds_up_to_the_whole_reply(local):
    streamed, whole = (question(local(stream=stream), "Name three rivers.") for stream in (True, False))
    beats = []

    async def send():
        reply = await streamed.provider.send(streamed.body(), "run-1", lambda: beats.append(None))
        await streamed.provider.close()
        return reply

    whole.ask()  # The two that are compared then read the same cache.
    ours, theirs = asyncio.run(send()), whole.ask()

    assert (ours.status, ours.text, ours.usage) == (theirs.status, theirs.text, theirs.usage)
    assert len(beats) > 3


def test_a_tool_loop_runs_and_reads_from_the_cache(local):
    chat = local(force_call=True)
    replies = [chat.turn() for _ in range(3)]

    for reply in replies:
        assert (reply.status, reply.calls[0].name) == ("ok", "move"), reply
        assert isinstance(json.loads(reply.calls[0].arguments)["x"], int)
    assert replies[0].usage.prompt < replies[1].usage.prompt < replies[2].usage.prompt
    assert 0 < replies[1].usage.cache_read < replies[2].usage.cache_read


def test_a_history_with_foreign_ids_and_malformed_arguments_is_accepted(local):
    chat = local(force_call=True)
    written = ['{"x": 1', '{"x": NaN}', '{"x": "\\ud800"}', '{"x": 1' + "0" * 400 + "}"]
    chat.add(AssistantMessage("Odd \0.", tuple(Call("a:0", "move", text) for text in written)), result="")

    assert chat.ask().usage.output > 0


def test_the_output_limit_cuts_a_reply_off(local):
    reply = question(local(max_output_tokens=16), "Write a long story about a ship.").ask()

    assert (reply.status, reply.usage.output) == ("cut_off", 16)


def test_a_prompt_past_the_window_is_an_overflow(local):
    with pytest.raises(ProviderError) as raised:
        question(local(), "Word. " * 3000).ask()

    assert (raised.value.kind, raised.value.free) == ("overflow", True), raised.value


def test_a_picture_for_a_model_that_cannot_see_names_the_fix(local):
    chat = local()
    chat.messages.append(UserMessage("Look.", (chat.picture(),)))
    with pytest.raises(ProviderError, match="--no-vision") as raised:
        chat.ask()

    assert raised.value.kind == "fatal"


@pytest.mark.parametrize("api", ["openai", "anthropic", "chat"])
def test_the_doctor_finds_the_window_and_that_pictures_are_refused(cli, address, api):
    url = address if api == "anthropic" else f"{address}/v1"
    choice = '{ type = "any" }' if api == "anthropic" else '"required"'
    (config := cli.folder / "model.toml").write_text(
        f"temperature = 0\nextra_body = {{ tool_choice = {choice} }}"
    )
    flags = ("--model", f"{api}:{MODEL}", "--base-url", url, "--max-output-tokens", 128, "--config", config)
    checks = {check["name"]: check for check in cli.json("doctor", *flags, code=1)}

    assert [name for name, check in checks.items() if check["state"] == "missing"] == ["pictures"], checks
    assert "--no-vision" in checks["pictures"]["detail"]
    assert "2,048 tokens, from llama.cpp" in checks["window"]["detail"]
    assert checks["usage"]["state"] == "ok"
