"""Reasoning reaches the log in any shape, and goes back as its server needs it."""

import json

import pytest
from msgspec.structs import replace

from longplay.producers.agent.text_tool_calls import mend
from longplay.schemas.model import Call, Native
from longplay.schemas.request import AssistantMessage
from stand_ins.model_server import Say, vendors
from stand_ins.model_server.prompt import RejectedError
from stand_ins.model_server.server import APIS
from support.model_conversation import Conversation
from support.model_offline import Offline, reply_to

BUDGETED = ["anthropic:claude-haiku-4-5", "openrouter:anthropic/claude-sonnet-4.5"]
SIGNING = ["openai:gpt", "anthropic:claude-sonnet-5-5", "openrouter:anthropic/claude-sonnet-5.5", *BUDGETED]
PLAIN = ["chat:local", "chat:deepseek-v4-pro", "chat:gpt-oss", "chat:qwq", "chat:magistral-medium-latest"]
GEMINI = "chat:gemini-3-pro"
MODELS = [*SIGNING, *PLAIN, GEMINI]
LOOK = [("look", {})]


def thinker(model):
    return Offline(model, reasoning_effort="low")


def replies(body):
    return [message for message in body["messages"] if message["role"] == "assistant"]


@pytest.mark.parametrize("model", [*SIGNING, *PLAIN])
def test_reasoning_is_logged_apart_from_the_text_and_goes_back(model):
    chat = thinker(model)
    reply = chat.play(Say("East.", LOOK, reasoning="The west is closed."))

    assert (reply.text, reply.reasoning) == ("East.", "The west is closed.")
    assert json.dumps(chat.accepted()).count("The west is closed.") == 1


def inherited(chat):
    """What a fork or a fallback finds: the replies of another model and of a baseline."""
    name = chat.name
    chat.use("anthropic:claude")
    chat.play(Say("North.", LOOK * 2, reasoning="Not yours."))
    chat.play(Say("No call."))
    chat.add(AssistantMessage("", (Call("b_1", "look", "{}"),), Native("baseline:script", "[1, {}]")))
    chat.use(name, reasoning_effort="low")


@pytest.mark.parametrize("model", [*MODELS, "chat:kimi-k2.5"])
def test_a_history_that_others_wrote_is_accepted(model):
    inherited(chat := thinker(model))
    chat.play(Say("East.", LOOK))

    assert "Not yours." not in json.dumps(chat.accepted())


@pytest.mark.parametrize("model", ["chat:deepseek-v4-pro", GEMINI])
def test_the_stand_in_rejects_that_history_without_the_placeholders(model):
    inherited(chat := Offline(model))
    chat.use("chat:local")
    body = chat.body() | {"model": model.removeprefix("chat:")}
    del body["stream"]

    with pytest.raises(RejectedError, match=r"must be passed back|missing a thought_signature"):
        APIS["chat"].read(body, {})


def test_an_empty_field_from_a_server_of_any_name_goes_back_on_every_reply():
    chat = Offline("chat:renamed-reasoner")
    chat.play(Say(calls=LOOK, reasoning=""))
    inherited(chat)

    assert [message["reasoning_content"] for message in replies(chat.accepted())] == [" "] * 4


@pytest.mark.parametrize(
    ("model", "settings", "filled"),
    [
        ("chat:m", {}, False),
        ("chat:m", {"base_url": "https://api.moonshot.ai/v1"}, True),
        ("chat:m", {"extra_body": {"thinking": {"type": "enabled"}}}, True),
        ("openrouter:deepseek/deepseek-v4-pro", {}, True),
        ("chat:moonshotai/kimi-k2-instruct", {"base_url": "https://api.groq.com/openai/v1"}, False),
    ],
)
def test_only_a_server_that_may_need_the_field_gets_it(model, settings, filled):
    (chat := Conversation(model, **settings)).add(AssistantMessage("Another wrote this."))

    assert ("reasoning_content" in replies(chat.body())[0]) == filled


def test_gemini_gets_its_own_signature_back_and_a_placeholder_for_others():
    inherited(chat := Offline(GEMINI))
    chat.play(Say(calls=LOOK * 2))
    calls = [call for message in replies(chat.accepted()) for call in message.get("tool_calls", ())]
    signatures = [call.get("extra_content", {}).get("google", {}).get("thought_signature") for call in calls]

    assert signatures == [vendors.UNSIGNED, None, vendors.UNSIGNED, vendors.sign("gemini-3-pro"), None]


@pytest.mark.parametrize("prose", ["", "East.\n"])
@pytest.mark.parametrize("model", MODELS)
def test_a_recovered_reply_keeps_its_reasoning(model, prose):
    chat = thinker(model)
    written = chat.answer(Say(prose + '<tool_call>{"name": "look"}</tool_call>', reasoning="Look first."))
    reply, _ = mend(written, chat.tools, "found_1")
    chat.add(AssistantMessage(reply.text, reply.calls, reply.native))
    chat.play(Say(calls=LOOK, reasoning="Again."))
    sent = json.dumps(chat.accepted())

    assert [call.name for call in reply.calls] == ["look"]
    assert "<tool_call>" not in sent
    assert ("Look first." in sent) == (model != GEMINI)


@pytest.mark.parametrize("model", MODELS)
def test_a_mended_name_keeps_its_reasoning(model):
    chat = thinker(model)
    reply = chat.answer(Say(calls=[("functions.look", {})], reasoning="Look first."))
    chat.add(AssistantMessage(reply.text, (replace(reply.calls[0], name="look"),), reply.native))
    sent = json.dumps(chat.accepted())

    assert "functions" not in sent and vendors.UNSIGNED not in sent
    assert ("Look first." in sent) == (model != GEMINI)


def test_responses_gets_no_reasoning_whose_item_was_merged_away():
    chat = Offline("openai:gpt")
    first, second = (chat.written(Say(text, reasoning=text))[0]["output"] for text in ("One.", "Two."))
    second = [item | {"id": item["id"] + "b"} for item in second]
    reply = reply_to(chat.name, {"output": first + second})
    chat.add(AssistantMessage("One.", (Call("found_1_0", "look", "{}"),), reply.native))

    assert [item.get("type") for item in chat.accepted()["input"][2:5]] == [
        "reasoning",
        "message",
        "function_call",
    ]


def clip_all(chat, max_bytes):
    chat.rebase()
    chat.messages = [
        replace(message, clipped=max_bytes) if isinstance(message, AssistantMessage) else message
        for message in chat.messages
    ]


@pytest.mark.parametrize("model", MODELS)
def test_clipped_reasoning_is_cut_or_left_out_and_the_request_is_accepted(model):
    chat = thinker(model)
    for word in ("early ", "later "):
        chat.play(Say("East.", LOOK, reasoning=word * 2000))
    before = len(json.dumps(chat.accepted()))
    clip_all(chat, 600)
    sent = json.dumps(chat.accepted())

    assert before > 24_000
    assert sent.count("early") <= 100
    assert sent.count("East.") == 2
    if model in BUDGETED:
        assert sent.count("later") == 2000
    else:
        assert len(sent) < 4000
    assert ("early" in sent) == (model in PLAIN and "magistral" not in model)


@pytest.mark.parametrize("model", ["openai:gpt", *BUDGETED, *PLAIN, GEMINI])
def test_reasoning_within_the_limit_is_not_clipped(model):
    chat = thinker(model)
    for _ in range(2):
        chat.play(Say("East.", LOOK, reasoning="Hm."))
    before = chat.accepted()
    clip_all(chat, 600)

    assert chat.accepted() == before


def test_a_clipped_reply_keeps_geminis_signature_at_openrouter():
    sealed = {"type": "reasoning.encrypted", "format": "google-gemini-v1", "data": "signed"}
    message = {
        "content": "Go.",
        "reasoning_details": [{"type": "reasoning.text", "text": "x" * 9000}, sealed],
    }
    reply = reply_to(model := "openrouter:google/gemini-3-pro", {"choices": [{"message": message}]})
    (chat := Conversation(model)).add(AssistantMessage(reply.text, (), reply.native, clipped=600))
    text, signature = replies(chat.body())[0]["reasoning_details"]

    assert (len(text["text"]) < 600, signature) == (True, sealed)
