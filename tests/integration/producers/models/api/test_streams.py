"""Streams over HTTP, and streams that are very long or have any one field damaged."""

import asyncio
import itertools
import json

import httpx2
import pytest

from longplay.producers.models.api import stream
from longplay.producers.models.registry import provider_for
from longplay.schemas.model import ModelSettings
from stand_ins.model_server import Fail, Raw, Say
from stand_ins.model_server.streams import event, typed
from support.model_conversation import Conversation, failure
from support.model_offline import Offline, assembled
from support.model_streams import CHAT, CLAUDE, FULL, OPENAI, ROUTED, chat_reply, delta

SSE = {"Content-Type": "text/event-stream"}


@pytest.mark.heavy
def test_the_sdks_read_the_stand_ins_streams_as_longplay_does():
    import anthropic
    import openai

    def client(sdk, model):
        data = b"".join(Offline(model).written(FULL)[1])
        transport = httpx2.MockTransport(lambda _: httpx2.Response(200, headers=SSE, content=data))
        return sdk(api_key="none", http_client=httpx2.Client(transport=transport)), assembled(model, [data])

    sdk, ours = client(anthropic.Anthropic, CLAUDE)
    with sdk.messages.stream(model="m", max_tokens=9, messages=[]) as events:
        blocks = [block.to_dict(exclude_none=True) for block in events.get_final_message().content]
    assert blocks == ours["content"]

    sdk, ours = client(openai.OpenAI, CHAT)
    with sdk.chat.completions.stream(model="m", messages=[]) as events:
        calls = events.get_final_completion().choices[0].message.tool_calls
    assert [made.function.arguments for made in calls] == [
        made["function"]["arguments"] for made in ours["choices"][0]["message"]["tool_calls"]
    ]


JUNK = [None, True, 0.5, "", "\ud800", [None], {"text": 1}]


def damaged(value):
    """Copies of the value, each with one field replaced."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        for other in [*JUNK, *damaged(value[key])]:
            (copy := value.copy())[key] = other
            yield copy


@pytest.mark.parametrize("model", [OPENAI, CLAUDE, ROUTED, "chat:magistral-small-latest"])
def test_no_damaged_event_raises(model):
    provider = provider_for(ModelSettings(model))
    written = Offline(model).written(Say("Hi.", [("look", {"x": 1})], reasoning="Hm."))[1]
    texts = [data.partition(b"data: ")[2] for data in written if b"data: {" in data]
    outcomes = set()
    for at, text in enumerate(texts):
        for other in [*JUNK, *damaged(json.loads(text))]:
            assembler = provider.assembler()
            for data in [*texts[:at], json.dumps(other), *texts[at + 1 :]]:
                assembler.add(json.loads(data))
            body = assembler.whole()
            failed = body is None or provider.error_of(body) is not None
            outcomes.add("failed" if failed else provider.read(body, {}).status)

    assert outcomes >= {"ok", "failed"}


@pytest.mark.heavy
def test_a_reply_of_64_000_tokens_passes_and_an_endless_stream_does_not():
    token = event({"choices": [{"delta": {"content": "word "}}], "id": "x" * 500})

    assert len(chat_reply(*[token * 100] * 640).text) == 5 * 64_000
    for endless in (b": wait" + b"." * 2**16 + b"\n\n", delta(content="x" * 2**16)):
        with pytest.raises(stream.TooLargeError, match="256 MiB"):
            assembled(CHAT, itertools.repeat(endless))


def test_the_heartbeat_comes_while_the_reply_is_still_being_written(talk, name):
    model = talk(name, [Say("East. " * 100, pace=3600)])

    async def run():
        beats = asyncio.Semaphore(0)
        sending = asyncio.create_task(model.provider.send(model.body(), "run-1", beats.release))
        await beats.acquire()  # The headers.
        await beats.acquire()  # The first event.
        assert not sending.done()
        sending.cancel()
        await asyncio.wait([sending])
        await model.provider.close()
        assert sending.cancelled()

    asyncio.run(run())


def test_a_broken_stream_is_transient_and_its_cost_unknown(talk, name):
    error = failure(talk(name, [Say("East. " * 20, [("look", {})], broken=True)]))

    assert (error.kind, error.free, error.usage) == ("transient", False, None)
    assert "ended before" in str(error)


BEGUN = {"type": "message_start", "message": {"usage": {"input_tokens": 9, "output_tokens": 1}}}
OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "Oh no."}}
TOO_LONG = {"code": 400, "message": "Oh no. The prompt exceeds the context length."}


@pytest.mark.parametrize(
    ("model", "events", "kind"),
    [
        (CLAUDE, typed([BEGUN, OVERLOADED]), "transient"),
        (OPENAI, typed([{"type": "error", "code": "insufficient_quota", "message": "Oh no."}]), "fatal"),
        (CHAT, [delta(content="Go"), event({"error": TOO_LONG}), event("[DONE]")], "overflow"),
        (CHAT, [delta("stop", content="Go"), event({"error": "Oh no."})], "transient"),
        (CHAT, [event({"object": "error", **TOO_LONG})], "overflow"),
        (CHAT, [b"error: " + json.dumps(TOO_LONG).encode() + b"\n\n"], "overflow"),
        (CHAT, [b"error: " + json.dumps(TOO_LONG).encode() + b"\n\n", event("[DONE]")], "overflow"),
        (CHAT, [b": wait\n\n", json.dumps([{"error": TOO_LONG}], indent=2).encode()], "overflow"),
        (CHAT, [delta(content="The context length"), event("Oh no.")], "transient"),
    ],
)
def test_an_error_inside_a_stream_is_sorted_and_quoted(talk, model, events, kind):
    error = failure(talk(model, [Raw(b"".join(events), headers=SSE)]))

    assert (error.kind, error.free, error.usage) == (kind, False, None)
    assert "Oh no." in str(error)


def test_a_badly_written_call_is_a_malformed_reply_in_a_stream_or_not(talk):
    bad_call = {"error": {"code": "tool_use_failed", "message": "Failed.", "failed_generation": "<move x>"}}
    steps = [Raw(json.dumps(bad_call).encode(), 400), Raw(delta(content="") + event(bad_call), headers=SSE)]
    model = talk(CHAT, steps)

    assert [(reply.status, reply.text) for reply in (model.ask(), model.ask())] == [
        ("malformed", "<move x>")
    ] * 2


def test_a_server_may_ignore_stream_or_stay_open_after_the_end(talk):
    whole, events = Offline(CHAT).written(Say("East."))
    data = b"".join(events)
    steps = [
        Raw(json.dumps(whole).encode(), headers=SSE),
        Raw(data, headers={"Content-Length": len(data) + 9}),
    ]
    model = talk(CHAT, steps)

    assert [model.ask().text for _ in steps] == ["East.", "East."]


def test_streaming_can_be_turned_off(talk, name):
    model = talk(name, [FULL], extra_body={"stream": False})
    reply = model.ask()

    assert Conversation(name).body()["stream"] is True
    assert model.server.requests[0].body["stream"] is False
    assert (reply.text, [reply.usage]) == (FULL.text, model.server.delivered)


def test_a_refusal_to_stream_names_the_remedy(talk):
    words = [
        "Unknown field: stream_options",
        "You must be verified to stream this model.",
        "Upstream said no.",
    ]
    model = talk(CHAT, [Fail(400, message=message) for message in words])

    assert "`stream_options = false`" in str(failure(model))
    assert "`stream = false`" in str(failure(model))
    assert "extra_body" not in str(failure(model))
