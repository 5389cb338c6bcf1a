"""Ollama's requests and replies, against the stand-in. `test_real_ollama.py` has the real one."""

import contextlib
import json

import pytest

from longplay.producers.models.provider import ProviderError
from longplay.schemas.model import Call, Native, Usage
from longplay.schemas.request import AssistantMessage, Request, UserMessage
from stand_ins.ollama_server import OllamaServer, RefusedError, call, lines
from support.model_conversation import Conversation

ALL = ("completion", "tools", "vision", "thinking")


@pytest.fixture
def talk():
    with contextlib.ExitStack() as servers:

        def start(settings=None, path="", **options):
            server = servers.enter_context(OllamaServer(**options))
            usual = {"base_url": server.address + path, "window": 8192, "max_output_tokens": 100}
            return Conversation("ollama:m", **usual | (settings or {})), server

        yield start


@pytest.mark.parametrize("path", ["", "/", "/v1", "/v1/"])
def test_a_streamed_reply_is_joined_and_goes_back_whole(talk, path):
    stream = lines(
        {"thinking": "Hm"}, {"thinking": "m."}, "Ea", "st.", call("move", x=1), prompt_eval_count=9
    )
    chat, server = talk(path=path, script=lambda _: stream, capabilities=ALL)
    reply = chat.turn()
    chat.ask()

    assert (reply.status, reply.reasoning, reply.text, reply.usage) == (
        "ok",
        "Hmm.",
        "East.",
        Usage(9, 0, 0, 5),
    )
    assert server.requests[1] == chat.body()
    assert server.requests[1]["options"] == {"num_ctx": 8192, "num_predict": 100}
    assert server.requests[1]["messages"][3] == {
        "role": "assistant",
        "content": "East.",
        "thinking": "Hmm.",
        "tool_calls": [{"id": "call_1", "function": {"name": "move", "arguments": {"x": 1}}}],
    }


def test_reasoning_in_tags_reaches_the_log_and_goes_back(talk):
    chat, _ = talk(script=lambda _: lines("<think>Hmm.</think>", "East."))
    reply = chat.turn()

    assert (reply.reasoning, reply.text) == ("Hmm.", "East.")
    assert chat.body()["messages"][3]["content"] == "<think>Hmm.</think>East."


def test_every_picture_reaches_the_model_in_a_user_message_of_its_own(talk):
    chat, server = talk(capabilities=ALL)
    chat.messages[0] = UserMessage("The guide to [img-0].", (chat.picture("red"), chat.picture("blue")))
    chat.turn(pictures=(chat.picture("green"), chat.picture("black")))
    chat.ask()

    assert len({one for message in server.requests[1]["messages"] for one in message.get("images", ())}) == 4


def test_a_request_that_ends_in_a_result_is_the_start_of_the_next(talk):
    chat, server = talk()
    for _ in range(3):
        chat.turn()
        chat.messages.pop()
    earlier, later = (request["messages"] for request in server.requests[1:])

    assert later[: len(earlier)] == earlier


def test_a_picture_for_a_text_model_is_refused_and_not_dropped(talk):
    chat, server = talk()
    chat.messages.append(UserMessage("Look.", (chat.picture(),)))
    with pytest.raises(ProviderError, match="--no-vision") as raised:
        chat.ask()

    assert (raised.value.kind, raised.value.free, server.requests) == ("fatal", True, [])


def test_where_a_template_lets_text_hide_a_call_the_two_are_sent_apart(talk):
    chat, server = talk(script=lambda _: lines("East.", call("move", x=1)), hides=("calls",))
    chat.turn()
    chat.ask()
    said, _, after, _ = server.requests[1]["messages"][3:]

    assert (said["content"], len(said["tool_calls"])) == ("", 1)
    assert after["content"].endswith("East.")


def test_an_old_request_is_shown_as_it_was_sent_and_its_history_goes_on(talk):
    chat, server = talk({"extra_body": {"top_p": 0.9}})
    slots = [{"thought": {"reasoning": "Hmm."}}, {"text": {}, "span": [0, 0]}, {"call": {}}, {"call": {}}]
    calls = (Call("a", "move", '{"x": 1}'), Call("b", "move", '{"x"'))
    chat.add(AssistantMessage("", calls, Native("ollama:m", json.dumps(slots))))
    old = Request(chat.system, chat.tools, tuple(chat.messages), "run-1", wire=1)
    shown = chat.provider.render(old, {})

    assert list(shown) == ["model", "max_tokens", "tools", "messages", "top_p"]
    assert shown["messages"][2]["reasoning"] == "Hmm."
    assert chat.ask().status == "ok"
    assert server.requests[0]["messages"][3]["thinking"] == "Hmm."


@pytest.mark.parametrize(
    ("stream", "status"),
    [
        (lines("Long", reason="length", eval_count=100), "cut_off"),
        (lines(eval_count=1), "empty"),
        (lines(eval_count=31), "malformed"),
        (lines(*["ha "] * 31)[:-1], "malformed"),
        (lines({"tool_calls": [7]}), "malformed"),
        (
            [*lines("Hm.")[:-1], {"error": "error parsing tool call: raw='{', err=unexpected end"}],
            "malformed",
        ),
    ],
    ids=["limit", "silence", "swallowed call", "repeats", "odd call", "badly written call"],
)
def test_a_bad_reply_gets_a_status(talk, stream, status):
    assert talk(script=lambda _: stream)[0].ask().status == status


def refuse(message):
    raise RefusedError(message, 500)


@pytest.mark.parametrize(
    ("script", "kind"),
    [
        (lambda _: lines(reason="length", prompt_eval_count=8180, eval_count=12), "overflow"),
        (lambda _: lines("Half")[:-1], "transient"),
        (lambda _: [*lines("Half")[:-1], {"error": "an error was encountered while running"}], "transient"),
        (lambda _: refuse("this model is missing data required for image input"), "fatal"),
        (lambda _: refuse("model requires more system memory (9 GiB)"), "fatal"),
    ],
    ids=["window fills", "broken", "crash", "no projector", "memory"],
)
def test_a_failure_gets_a_kind(talk, script, kind):
    with pytest.raises(ProviderError) as raised:
        talk(script=script)[0].ask()

    assert raised.value.kind == kind


def test_a_prompt_past_the_window_is_an_overflow(talk):
    chat, _ = talk()
    chat.messages.append(UserMessage("Word. " * 8000))
    with pytest.raises(ProviderError) as raised:
        chat.ask()

    assert (raised.value.kind, raised.value.free) == ("overflow", True)
