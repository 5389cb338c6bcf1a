"""What each provider sends, judged by the strict server."""

import base64
import json
import subprocess
import sys

import pytest
from msgspec.structs import replace

from longplay.producers.models.provider import ProviderError
from longplay.schemas.model import Call
from longplay.schemas.request import AssistantMessage, ResultMessage, UserMessage
from stand_ins.model_server import ModelServer, Say
from support.model_conversation import LOOK, Conversation

MODELS = [
    "openai:gpt",
    "anthropic:claude",
    "chat:local",
    "openrouter:anthropic/claude",
    "openrouter:google/gemini",
]
CLAUDES = ["anthropic:claude", "openrouter:anthropic/claude"]


def thinker(received):
    calls = [("move", {"x": 1}), ("look", {})]
    return Say("Going east.", calls, reasoning=f"Thought at {received.tokens}.")


def history(body):
    """The messages, without the cache marks, which move."""
    text = json.dumps(body.get("input") or body["messages"])
    return json.loads(text.replace(', "cache_control": {"type": "ephemeral"}', ""))


def marked(value):
    """The text of each block that has a cache mark."""
    if isinstance(value, dict) and "cache_control" in value:
        return [value["text"]]
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [text for child in children for text in marked(child)]


@pytest.mark.parametrize("model", MODELS)
def test_each_request_is_as_rendered_extends_the_last_and_hits_the_cache(talk, model):
    chat = talk(model, thinker)
    bodies, replies = [], []
    for colour in ("red", "green", "blue"):
        bodies.append(chat.body())
        replies.append(chat.turn("Café \0 🚀", (chat.picture(colour),)))

    assert [json.dumps(body).encode() for body in bodies] == [sent.data for sent in chat.server.requests]
    assert [reply.usage for reply in replies] == chat.server.delivered
    assert [(c.name, c.arguments) for c in replies[2].calls] == [("move", '{"x": 1}'), ("look", "{}")]
    assert (replies[2].status, replies[2].text) == ("ok", "Going east.")
    assert history(bodies[2])[: len(history(bodies[1]))] == history(bodies[1])
    assert replies[2].usage.cache_read > replies[1].usage.cache_read >= replies[0].usage.prompt
    assert all(reply.reasoning.encode() in chat.server.requests[2].data for reply in replies[:2])
    assert replies[0].reasoning.startswith("Thought at")
    assert chat.server.requests[2].images == 4


@pytest.mark.parametrize("vision", [True, False])
def test_screenshots_go_only_to_models_that_see(talk, name, vision):
    chat = talk(name, thinker, vision=vision)
    chat.messages[0] = UserMessage("The guide.", (picture := chat.picture(),))
    chat.turn(pictures=(picture,))
    chat.messages.pop()
    chat.ask()

    sent = chat.server.requests[-1]
    assert sent.images == sent.data.count(base64.b64encode(chat.images[picture.blob.sha256])) == 3 * vision
    assert sent.last_text.count("Done.") == 2


def test_empty_texts_are_accepted(talk, name):
    chat = talk(name, [Say(" \n", [("look", {})], reasoning=""), Say("Yes.")])
    chat.system = ""
    chat.messages = [UserMessage(""), AssistantMessage(), UserMessage(" ")]
    chat.turn(result="")
    chat.messages[-2:] = [replace(chat.messages[-2], is_error=True)]

    assert chat.ask().text == "Yes."


def test_without_tools_earlier_calls_are_told_in_prose(talk, name):
    chat = talk(name, thinker)
    chat.turn()
    chat.tools = ()
    chat.ask()

    sent = chat.server.requests[-1]
    assert "tools" not in sent.body
    assert b"Called look with {}" in sent.data
    assert "Result of move:\nDone." in sent.last_text


@pytest.mark.parametrize("model", CLAUDES)
def test_claude_gets_four_cache_marks(talk, model):
    chat = talk(model, thinker)
    chat.turn()
    chat.messages[-1] = UserMessage("Turn 2.")
    chat.turn()
    chat.ask()

    assert marked(chat.server.requests[-1].body) == [chat.system, "The guide.", "Turn 2.", "Next turn."]


def test_the_session_is_the_cache_key(talk):
    direct, routed = talk("openai:gpt", thinker), talk("openrouter:meta/llama", thinker)
    direct.ask()
    routed.ask()

    assert direct.server.requests[0].body["store"] is False
    assert direct.server.requests[0].body["prompt_cache_key"] == "run-1"
    assert routed.server.requests[0].body["prompt_cache_key"] == "run-1"
    assert routed.server.requests[0].headers["x-session-id"] == "run-1"


def prune(chat):
    chat.messages = [replace(m, pictures=()) if isinstance(m, ResultMessage) else m for m in chat.messages]


def evict(chat):
    del chat.messages[1:5]


def narrow(chat):
    chat.tools = (LOOK,)


@pytest.mark.parametrize("change", [prune, evict, narrow])
@pytest.mark.parametrize("model", CLAUDES)
def test_bound_thinking_is_left_out_once_its_prefix_has_changed(talk, model, change):
    chat = talk(model, thinker)
    for _ in range(2):
        chat.turn(pictures=(chat.picture(),))
    change(chat)
    with pytest.raises(ProviderError, match="bound to a different prefix"):
        chat.ask()

    chat.rebase()
    newer = chat.turn()
    chat.ask()

    assert chat.server.requests[-1].data.count(b"Thought at") == 1
    assert newer.reasoning.encode() in chat.server.requests[-1].data


@pytest.mark.parametrize(
    ("model", "extra"),
    [
        ("openai:gpt", {}),
        ("openrouter:google/gemini", {}),
        ("anthropic:claude", {"thinking": {"type": "enabled", "budget_tokens": 1024}}),
    ],
)
def test_reasoning_that_is_not_bound_survives_a_changed_prefix(talk, model, extra):
    chat = talk(model, thinker, extra_body=extra)
    reply = chat.turn()
    narrow(chat)
    chat.rebase()
    chat.ask()

    assert reply.reasoning.encode() in chat.server.requests[-1].data


def test_models_share_a_history_but_not_their_reasoning(talk):
    chat = talk(MODELS[0], thinker)
    first = [chat.use(model) or chat.turn() for model in MODELS]
    for model, own in zip(MODELS, first, strict=True):
        chat.use(model)
        chat.ask()
        assert [r for r in first if r.reasoning.encode() in chat.server.requests[-1].data] == [own]


def test_calls_from_elsewhere_are_made_acceptable(talk, name):
    chat = talk(name, [Say("Yes.")])
    ids = ["functions.move:0", "x" * 200, "", "same", "same", "é"]
    for _ in range(2):
        chat.add(AssistantMessage(calls=tuple(Call(call_id, "multi.tool é" * 9, "{}") for call_id in ids)))

    assert chat.ask().text == "Yes."


def test_a_server_gets_its_own_ids_back_unless_it_repeats_them(talk):
    chat = talk("chat:kimi", lambda _: Say(calls=[("look", {})], ids=["functions.look:0"]))
    for _ in range(3):
        chat.turn()

    first, second = (
        m["tool_call_id"] for m in chat.server.requests[-1].body["messages"] if m["role"] == "tool"
    )
    assert first == "functions.look:0" != second


def test_a_reply_that_was_shortened_goes_back_shortened(talk, name):
    chat = talk(name, thinker)
    reply = chat.ask()
    chat.add(AssistantMessage("Going", reply.calls[:1], reply.native))
    chat.ask()

    assert b'"Going"' in chat.server.requests[-1].data
    assert reply.calls[1].id.encode() not in chat.server.requests[-1].data


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("openai:gpt", {"max_output_tokens": 500, "reasoning": {"effort": "low"}}),
        ("anthropic:claude", {"max_tokens": 500, "output_config": {"effort": "low"}}),
        ("chat:local", {"max_tokens": 500, "reasoning_effort": "low"}),
        ("openrouter:a/b", {"max_tokens": 500, "reasoning": {"effort": "low"}}),
    ],
)
def test_settings_reach_the_wire(talk, model, expected):
    extra = {"tool_choice": "auto"}
    chat = talk(
        model, thinker, reasoning_effort="low", temperature=0, max_output_tokens=500, extra_body=extra
    )
    chat.ask()

    assert chat.server.requests[0].body.items() >= (expected | extra | {"temperature": 0}).items()


def test_max_completion_tokens_replaces_max_tokens():
    assert "max_tokens" not in Conversation("chat:o", extra_body={"max_completion_tokens": 9}).body()


@pytest.mark.parametrize("model", ["chat:local", "openrouter:a/b"])
def test_no_other_server_gets_openai_credentials(talk, monkeypatch, model):
    for variable in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{variable}", "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer private\nX-Gateway: private")
    chat = talk(model, thinker)
    chat.ask()

    headers = chat.server.requests[0].headers
    assert "private" not in str(headers)
    assert ("authorization" in headers) == model.startswith("openrouter")


def test_api_key_env_names_the_key(talk, monkeypatch, name):
    for variable in ModelServer.environment:
        monkeypatch.setenv(variable, "wrong")
    monkeypatch.setenv("MY_KEY", f"{ModelServer.key}\r\n")
    chat = talk(name, thinker, api_key_env="MY_KEY")
    chat.ask()

    assert chat.server.requests[0].headers["authorization"] == f"Bearer {ModelServer.key}"


LOCAL = "http://127.0.0.1:1"


def test_checking_and_rendering_import_no_sdk():
    program = f"""
import sys
from longplay.producers.models import prices, registry
from longplay.schemas.model import ModelSettings
from longplay.schemas.request import Request, UserMessage
for name in {MODELS}:
    provider = registry.provider_for(ModelSettings(name, base_url="{LOCAL}"))
    provider.check()
    provider.render(Request("", (), (UserMessage("Hello."),), "run"), {{}})
print(sys.modules.keys() & {{"openai", "anthropic", "httpx2", "genai_prices"}})
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
