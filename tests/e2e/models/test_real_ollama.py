"""The real Ollama, with a real model and the real games."""

import asyncio
import json

import pytest

from longplay.producers.models import registry
from longplay.producers.models.provider import ProviderError
from longplay.schemas.errors import UsageError
from longplay.schemas.model import Call, ModelSettings
from longplay.schemas.request import AssistantMessage, UserMessage
from support.llama_ollama import TEMPLATE, real_ollama
from support.model_conversation import Conversation

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(3600)]

# So small a model never says that it is ready, and may write without end.
PATIENT = ("--rule", "prepare_tries=0", "--rule", "bad_reply_retries=5", "--request-timeout", 1800)


@pytest.fixture(scope="module")
def ollama():
    with real_ollama() as running:
        yield running


@pytest.fixture
def cli(cli, ollama):
    cli.env["OLLAMA_HOST"] = ollama.address
    return cli


@pytest.fixture
def chat(ollama):
    name = ollama.create("mover", example=("move", {"x": 1}))
    return Conversation(name, base_url=f"{ollama.address}/v1", window=512, max_output_tokens=100)


def sent(cli, run, turn):
    return json.loads(cli("context", run, "--turn", turn).stdout)


def started(cli, run):
    return next(event["data"] for event in cli.events(run) if event["kind"] == "run.started")


def test_a_tool_loop_runs_and_the_prompt_grows(chat):
    replies = [chat.turn() for _ in range(3)]

    assert [(reply.status, reply.calls[0].name) for reply in replies] == [("ok", "move")] * 3
    assert replies[0].usage.prompt < replies[1].usage.prompt < replies[2].usage.prompt


def test_a_prompt_past_the_window_is_an_overflow_and_is_not_cut(chat):
    for _ in range(30):
        chat.add(AssistantMessage("", (Call("a", "move", '{"x": 1}'),)))
    with pytest.raises(ProviderError) as raised:
        chat.ask()

    assert (raised.value.kind, raised.value.free) == ("overflow", True), raised.value


def test_a_reply_is_ended_by_its_limit_or_by_the_window(ollama):
    def story(**settings):
        chat = Conversation(ollama.create("teller"), base_url=ollama.address, **settings)
        chat.tools, chat.messages = (), [UserMessage("Write a long story about a ship.")]
        return chat.ask()

    reply = story(window=512, max_output_tokens=16)
    with pytest.raises(ProviderError) as raised:
        story(window=48, max_output_tokens=100)

    assert (reply.status, reply.usage.output) == ("cut_off", 16)
    assert raised.value.kind == "overflow", raised.value


def test_the_prompt_keeps_a_replys_text_and_call_though_the_template_shows_only_one(ollama, chat):
    chat.turn()
    chat.add(AssistantMessage("Go far, to [img-0].", (Call("a", "move", '{"x": 77}'),)))
    prompt = ollama.prompt_of(chat.body())

    assert "Go far" in prompt
    assert '{"x":77}' in prompt


def test_a_window_that_does_not_fit_in_memory_is_refused_or_made_smaller(ollama):
    model = ModelSettings(ollama.create("vast", trained_for=2**30), ollama.address)
    with pytest.raises(UsageError, match=r"cannot load .* HTTP 500: .*smaller --context-tokens"):
        asyncio.run(registry.window_for(model, 2**26, chosen=True))

    assert asyncio.run(registry.window_for(model, 120_000, chosen=False)) == 32_768


def test_ollamas_own_larger_window_is_used():
    with real_ollama(OLLAMA_CONTEXT_LENGTH="40000") as generous:
        model = ModelSettings(generous.create("long", trained_for=131_072), generous.address)

        assert asyncio.run(registry.window_for(model, 120_000, chosen=False)) == 40_000


def test_a_model_that_cannot_play_is_refused_before_anything_is_stored(cli, ollama):
    deaf = TEMPLATE.replace('ne .Role "system"', 'and (ne .Role "system") (ne .Role "tool")')
    for words, fix in [
        (("ollama:absent",), "ollama pull absent"),
        ((ollama.create("plain", template="{{ .Prompt }}"),), "cannot call tools"),
        ((ollama.create("deaf", template=deaf),), "leaves out the results of tools"),
        ((ollama.create("blind"), "--vision"), "cannot see"),
        (("ollama:blind", "--reasoning-effort", "low"), "does not support thinking"),
        ((ollama.create("tiny", trained_for=1024),), "too small"),
    ]:
        assert fix in cli("run", "trek", "--model", *words, code=2).stderr

    assert cli.json("runs") == []


def test_it_plays_trek_within_the_window_that_it_was_trained_for(cli, ollama):
    model = ollama.create("captain", example=("interact", {"text": "srscan"}), trained_for=5000)
    done = cli("run", "trek", "--model", model, "--max-turns", 12, "--max-cost", 1, *PATIENT, "--json")
    card = json.loads(done.stdout)
    run = card["run"]
    kinds = [event["kind"] for event in cli.events(run)]
    late = sent(cli, run, 12)
    prompt = ollama.prompt_of(late)

    cli("verify", run)
    assert (card["ending"], card["valid"], card["cost_usd"]) == ("turn_cap", True, 0), card
    assert "a window of 5,000 tokens, and replies of up to 1,250" in done.stderr
    assert "context.evicted" in kinds
    assert "model.failed" not in kinds
    assert all(message["content"] in prompt for message in late["messages"])
    assert started(cli, run)["game"]["guide"][:200] in prompt


def test_openttds_guide_is_still_in_a_prompt_that_ollama_would_have_cut(cli, ollama):
    model = ollama.create("tycoon", example=("list_towns", {}), trained_for=131_072)
    card = cli.json("run", "openttd", "--model", model, "--max-turns", 10, *PATIENT)
    start, late = started(cli, card["run"]), sent(cli, card["run"], 10)
    guide = start["text_only"]["guide"]
    unguarded = {name: late[name] for name in ("model", "messages", "tools")}
    prompt = ollama.prompt_of(late)

    cli("verify", card["run"])
    assert (card["ending"], card["valid"]) == ("turn_cap", True), card
    assert (start["model"]["window"], start["model"]["vision"]) == (32_768, False)
    assert not any("images" in message for message in late["messages"])
    assert guide in prompt
    assert guide not in ollama.prompt_of(unguarded)


def test_the_doctor_tells_what_the_model_can_do(cli, ollama):
    model = ollama.create("patient", example=("inspect_flag", {"side": "front"}))
    checks = {check["name"]: check for check in cli.json("doctor", "--model", model, code=1)}

    assert {name: check["state"] for name, check in checks.items()} == {
        "key": "ok",
        "tool calls": "ok",
        "tool results": "missing",  # It only repeats its example.
        "pictures": "note",
        "usage": "ok",
        "price": "ok",
        "window": "ok",
    }
    assert checks["window"]["detail"] == "8,192 tokens, from Ollama."
