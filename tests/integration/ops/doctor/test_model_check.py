"""`longplay doctor --model`, against the stand-ins. The real servers' tests run it too."""

import asyncio
import base64
import io
import json
import re
import shlex
import threading
from pathlib import Path

import pytest
from PIL import Image, ImageColor

from longplay.ops.config import settings
from longplay.ops.doctor import model_check, trial
from longplay.producers.models import windows
from longplay.producers.models.windows import ContextWindow
from longplay.schemas.model import Call, ModelSettings, Reply, Usage
from longplay.schemas.rules import Rules
from stand_ins.model_server import Fail, Hang, ModelServer, Raw, Say
from support.model_fixtures import model_keys  # noqa: F401

LOOK = Say(calls=[("inspect_flag", {"side": "front"})], reasoning="I must look.")
NAMES = {ImageColor.getrgb(name): name for name in trial.REPORT.parameters["properties"]["left"]["enum"][:-1]}
CALL = (Call("a", "inspect_flag", "{}"),)


def examine(**flags):
    checks = asyncio.run(model_check.examine(settings.from_table({}, flags, "Settings", Path())))
    return {check.name: check for check in checks}


def against(script, name="chat:local", **flags):
    with ModelServer(script) as server:
        checks = examine(model=name, base_url=server.base_url(name.partition(":")[0]), **flags)
    assert len(server.requests) <= 2
    return checks


def sighted(received):
    """Reads the colours from the picture's pixels."""
    if not received.images:
        return LOOK
    flag = Image.open(io.BytesIO(base64.b64decode(re.search(rb"iVBOR[\w+/=]+", received.data)[0])))
    colours = [NAMES[flag.getpixel((flag.width * sixth // 6, 0))] for sixth in (5, 3, 1)]
    return Say(calls=[("report_colours", dict(zip(("right", "middle", "left"), colours, strict=True)))])


@pytest.mark.parametrize("name", ["openai:gpt", "anthropic:claude", "openrouter:a/b", "decisions:gpt-6-luna"])
def test_a_model_that_works_passes(name):
    checks = against(sighted, name, price="1,2")

    assert {name: check.state for name, check in checks.items()} == {
        "key": "ok",
        "tool calls": "ok",
        "pictures": "ok",
        "usage": "ok",
        "price": "ok",
        "window": "ok" if name.startswith("decisions") else "note",  # The others are not in the price list.
    }


@pytest.mark.parametrize(
    "second",
    [Say(calls=[("report_colours", dict.fromkeys(("left", "middle", "right"), "unknown"))]), Fail(400)],
    ids=["dropped", "refused"],
)
def test_a_picture_that_is_not_seen_is_missing(second):
    pictures = against([LOOK, second])["pictures"]

    assert (pictures.state, "--no-vision" in pictures.detail) == ("missing", True)


def test_a_text_model_whose_calls_are_recovered_passes_with_notes():
    def writer(received):
        told = "flag is" in received.last_text
        return Say(received.last_text if told else '{"name": "inspect_flag", "arguments": {}}', usage=False)

    checks = against(writer, vision=False)

    assert checks["tool results"].state == "ok"
    assert {checks[name].state for name in ("tool calls", "pictures", "usage", "price")} == {"note"}
    assert "recovers" in checks["tool calls"].detail


@pytest.mark.parametrize(
    ("reply", "state", "words"),
    [
        (Reply(text="Which flag?", usage=Usage(30)), "missing", "too few to hold the tools"),
        (Reply(calls=CALL, usage=Usage(30)), "note", "too few to hold the tools"),
        (Reply(text="Which flag?", usage=Usage(300)), "missing", "wrote `Which flag?`"),
        (Reply(calls=(Call("a", "look", "{}"),)), "missing", "not on offer"),
        (Reply("cut_off"), "missing", "--max-output-tokens"),
    ],
)
def test_trouble_with_tools_is_named(reply, state, words):
    check = model_check.tool_calls(trial.Answer(reply, recovered=False), Rules())

    assert (check.state, words in check.detail) == (state, True)


def test_a_key_that_is_absent_or_wrong_is_missing_and_not_shown(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-very-private-key")
    wrong = against([], "openai:gpt")["key"]
    monkeypatch.delenv("OPENAI_API_KEY")
    absent = against([], "openai:gpt")["key"]

    for check in (wrong, absent):
        assert (check.state, "OPENAI_API_KEY" in check.detail) == ("missing", True)
    assert "very-private" not in wrong.detail


def test_a_server_that_never_answers_meets_the_deadline():
    checks = against([Hang(threading.Event())], request_timeout=0.05)

    assert (checks["request"].state, "--request-timeout" in checks["request"].detail) == ("missing", True)


def test_a_command_client_and_a_fallback_are_checked():
    def printing(answer):
        return "command:" + shlex.join(["printf", "%s", json.dumps(answer)])

    proper = printing({"calls": [{"name": "inspect_flag"}], "cost_usd": 0.25})
    checks = examine(model=proper, fallback=printing({"type": "result", "result": "Hi."}), max_cost=1)

    assert (checks["tool calls"].state, checks["price"].state) == ("ok", "ok")
    assert (checks["fallback tool calls"].state, checks["fallback price"].state) == ("missing", "missing")
    assert "adapter" in checks["fallback tool calls"].detail


@pytest.mark.parametrize(
    ("name", "page"),
    [
        ("chat:m", {"default_generation_settings": {"n_ctx": 9000}}),
        ("chat:m", {"data": [{"id": "other", "max_model_len": 1}, {"id": "m", "max_model_len": 9000}]}),
        ("openrouter:a/b:nitro", {"data": [{"id": "a/b", "context_length": 9000}]}),
        ("anthropic:claude", {"max_input_tokens": 9000}),
    ],
)
def test_the_window_comes_from_the_server(name, page):
    with ModelServer([]) as server:
        server.outage = Raw(json.dumps(page).encode())
        model = ModelSettings(name, server.base_url(name.partition(":")[0]))

        assert asyncio.run(windows.find(model, ask=True)).tokens == 9000


def test_otherwise_the_window_comes_from_the_price_list():
    assert asyncio.run(windows.find(ModelSettings("openai:gpt-4o"), ask=False)) == (128_000, "the price list")


@pytest.mark.parametrize(
    ("given", "found", "state", "words"),
    [
        (None, 200_000, "ok", "200,000 tokens"),
        (None, 32_768, "note", "--context-tokens 24576"),
        (None, 4096, "missing", "--max-output-tokens 1024"),
        (None, None, "note", "Unknown"),
        (32_768, None, "ok", "from the settings"),
        (32_768, 16_000, "missing", "Lower `window`"),
    ],
)
def test_the_window_is_held_against_what_a_run_needs(given, found, state, words):
    check = model_check.window(
        ModelSettings("chat:m", window=given), found and ContextWindow(found, "it"), Rules()
    )

    assert (check.state, words in check.detail) == (state, True)
