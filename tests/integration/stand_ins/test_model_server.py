"""The stand-in is only worth something if it rejects. Each case spoils one thing in an accepted request."""

import http.client
import json
from urllib.parse import urlsplit

import pytest

from longplay.producers.models.registry import provider_for
from longplay.schemas.model import ModelSettings
from longplay.schemas.request import AssistantMessage
from stand_ins.model_server import Hang, ModelServer, Say
from support.model_conversation import Conversation

OPENAI, CLAUDE, CHAT, ROUTED = "openai:gpt", "anthropic:claude", "chat:m", "openrouter:anthropic/claude"
GONE = object()
MARK = {"type": "ephemeral"}
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,iVBORw=="}}


def post(server, model, body, key=ModelServer.key):
    settings = ModelSettings(model)
    url = urlsplit(server.base_url(settings.provider) + provider_for(settings).path)
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json", "anthropic-version": "1"}
    connection = http.client.HTTPConnection(url.netloc)
    whole = {name: value for name, value in body.items() if not name.startswith("stream")}
    connection.request("POST", url.path, json.dumps(whole), headers)
    response = connection.getresponse()
    answer = json.load(response)
    connection.close()
    return response.status, answer


def two_turns(server, model):
    chat = Conversation(model, server)
    provider = provider_for(ModelSettings(model))
    for _ in range(2):
        reply = provider.read(post(server, model, chat.body())[1], chat.body())
        chat.add(AssistantMessage(reply.text, reply.calls, reply.native), pictures=(chat.picture(),))
    return json.loads(json.dumps(chat.body()))


@pytest.fixture(scope="module")
def server():
    with ModelServer(lambda _: Say("East.", [("move", {"x": 1})], reasoning="Hm.")) as running:
        yield running


@pytest.mark.parametrize(
    ("model", "path", "value", "reason"),
    [
        *((model, "colour", 1, "unknown field") for model in (OPENAI, CLAUDE, CHAT, ROUTED)),
        (OPENAI, "temperature", float("nan"), "not JSON"),
        (OPENAI, "tools.0.name", "a b", "bad tool name"),
        (OPENAI, "input.2", GONE, "without its required reasoning"),
        (OPENAI, "input.2.summary", [], "could not be verified"),
        (OPENAI, "input.2.encrypted_content", GONE, "not found"),
        (OPENAI, "input.3.id", GONE, "without its required following"),
        (OPENAI, "input.3.content.0.type", "input_text", "not allowed"),
        (OPENAI, "input.4", GONE, "without its call"),
        (OPENAI, "input.4.id", "toolu_1", "bad item id"),
        (OPENAI, "input.4.call_id", "x" * 65, "bad call id"),
        (OPENAI, "input.5", GONE, "without a result"),
        (CLAUDE, "max_tokens", GONE, "missing field"),
        (CLAUDE, "tools.0.cache_control", MARK, "more than 4"),
        (CLAUDE, "tools.1", GONE, "different prefix"),
        (CLAUDE, "messages.0.content.0.text", "Other.", "different prefix"),
        (CLAUDE, "messages.1.content.0.thinking", "Other.", "invalid signature"),
        (CLAUDE, "messages.1.content.2.id", "a.b", "bad call id"),
        (CLAUDE, "messages.1.content.2.input", "{}", "must be an object"),
        (CLAUDE, "messages.2.content.0", GONE, "without a result"),
        (CLAUDE, "messages.2.content.0.content.1.source.media_type", "image/jpeg", "not of its type"),
        (CLAUDE, "messages.3.content.0", GONE, "lacks its reasoning"),
        (CLAUDE, "messages.4.content.1.text", " ", "must not be empty"),
        (CLAUDE, "messages.4.content.1.text", "\ud800", "lone surrogate"),
        (CHAT, "tools", [], "empty list"),
        (CHAT, "reasoning", {}, "unknown field"),
        (CHAT, "messages.1.content", [{"type": "text", "text": "a", "cache_control": MARK}], "unknown field"),
        (CHAT, "messages.2.tool_calls.0.function.arguments", "{", "must be a JSON object"),
        (CHAT, "messages.3", GONE, "without a result"),
        (CHAT, "messages.3.content", [IMAGE], "not allowed from the tool"),
        (CHAT, "messages.3.tool_call_id", "other", "without its call"),
        (ROUTED, "messages.2.content.0.cache_control", MARK, "more than 4"),
        (ROUTED, "messages.2.reasoning_details.0.text", "Other.", "invalid signature"),
        (ROUTED, "messages.4.content.1", GONE, "different prefix"),
        (ROUTED, "messages.5.reasoning_details", GONE, "lacks its reasoning"),
    ],
)
def test_it_rejects(server, model, path, value, reason):
    parent = body = two_turns(server, model)
    assert post(server, model, body)[0] == 200
    *steps, last = (int(step) if step.isdigit() else step for step in path.split("."))
    for step in steps:
        parent = parent[step]
    if value is GONE:
        del parent[last]
    else:
        parent[last] = value
    accepted = len(server.requests)

    assert post(server, model, body)[0] in (400, 404)
    assert reason in server.rejections[-1]
    assert len(server.requests) == accepted


def test_it_rejects_a_wrong_key(server, name):
    assert post(server, name, Conversation(name).body(), key="wrong")[0] == 401


def test_claude_caches_only_at_marks(server):
    body = {"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": "Unmarked."}]}

    assert [post(server, CLAUDE, body)[1]["usage"]["cache_read_input_tokens"] for _ in range(2)] == [0, 0]


def test_a_script_runs_in_order_and_then_out():
    (hang := Hang(then=Say("Late."))).event.set()
    with ModelServer([hang]) as server:
        statuses = [post(server, CHAT, Conversation(CHAT).body())[0] for _ in range(2)]

    assert (statuses, server.rejections) == ([200, 400], ["the script has no more steps"])
    assert (server.requests[0].api, server.requests[0].tools) == ("chat", ["move", "look"])
    assert server.requests[0].last_text == "The guide.\n\nTurn 1."


def test_a_mistake_in_a_script_fails_the_test():
    with (
        pytest.raises(ZeroDivisionError),
        ModelServer(lambda _: 1 / 0) as server,
        pytest.raises(ConnectionError),
    ):
        post(server, CHAT, Conversation(CHAT).body())
