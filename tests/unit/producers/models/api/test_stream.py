"""A stream gives the reply that one body would have, or an error, and never a part of a reply."""

import itertools
import json

import pytest

from longplay.producers.models.api import stream
from longplay.producers.models.lenient_json import without
from longplay.producers.models.provider import ProviderError
from longplay.producers.models.registry import provider_for
from longplay.schemas.errors import UsageError
from longplay.schemas.model import ModelSettings, Usage
from stand_ins.model_server import Say
from stand_ins.model_server.streams import event, typed
from support.model_conversation import Conversation
from support.model_offline import Offline, assembled, reply_to
from support.model_streams import CHAT, CLAUDE, FULL, OPENAI, ROUTED, chat_reply, delta


@pytest.mark.parametrize(
    "say", [FULL, Say("I will", [("move", '{"x": ')], stop="length"), Say(stop="refusal")]
)
def test_a_stream_gives_the_same_reply_as_one_body(name, say):
    body, events = Offline(name).written(say)
    streamed, whole = reply_to(name, assembled(name, events)), reply_to(name, body)

    for field in ("status", "text", "reasoning", "calls", "usage", "billed_usd"):
        assert getattr(streamed, field) == getattr(whole, field)
    assert json.loads(streamed.native.json) == json.loads(whole.native.json)
    assert streamed.usage == Usage(5, 4, 0, 3)


FRAMINGS = {
    "byte by byte": lambda data: [data[at : at + 1] for at in range(len(data))],
    "CRLF": lambda data: [data.replace(b"\n", b"\r\n")],
    "no spaces": lambda data: [data.replace(b"data: ", b"data:")],
    "comments and pings": lambda data: [data.replace(b"\n\n", b"\n\n: wait\n\nevent: ping\ndata: ping\n\n")],
    "a byte order mark": lambda data: [b"\xef\xbb\xbf", data],
    "blank lines first": lambda data: [b"\n"] * 30 + [data],
    "no ending": lambda data: [data.removesuffix(event("[DONE]")).rstrip()],
}


@pytest.mark.parametrize("framing", FRAMINGS)
def test_framing_and_the_content_type_make_no_difference(framing):
    events = Offline(CHAT).written(FULL)[1]
    data = b"".join(events).replace(rb"\u00e9", "é".encode()).replace(rb"\u2028", "\u2028".encode())

    assert assembled(CHAT, FRAMINGS[framing](data), "application/json") == assembled(CHAT, events)


def test_a_stream_that_ends_before_its_stop_reason_is_no_reply(name):
    events = Offline(name).written(Say("East.", [("look", {})]))[1]
    endings = (b'"finish_reason": "', b'"stop_reason": "', b"response.completed")
    stop = next(at for at, data in enumerate(events) if any(ending in data for ending in endings))

    for count in range(1, stop + 1):
        with pytest.raises(ProviderError, match="ended before the reply did"):
            assembled(name, events[:count])
    done = [*events[:stop], event("[DONE]")]
    if name.startswith(("chat:", "openrouter:")):
        with pytest.raises(ProviderError, match="ended before the reply did"):
            assembled(name, done)
    else:
        assert assembled(name, done) == {"error": "The stream ended with: [DONE]"}
    assert reply_to(name, assembled(name, events[: stop + 1])).calls


def test_a_garbled_event_is_not_passed_over():
    with pytest.raises(ValueError, match="not JSON"):
        chat_reply(
            delta(content="Do "), event('{"choices": [{"delta": {"content": "not'), delta(content=" go.")
        )


def call(name=None, arguments=None, **fields):
    return delta(tool_calls=[without(fields | {"function": {"name": name, "arguments": arguments}})])


ONE, TWO = ("move", '{"x": 1}'), ("move", '{"x": 2}')
CALLS = {
    "interleaved": (
        [
            *(call("move", '{"x"', index=at, id=f"c{at}") for at in (0, 1)),
            *(call(None, f": {at + 1}}}", index=at) for at in (1, 0)),
        ],
        [ONE, TWO],
    ),
    "one index, two ids": ([call(*ONE, index=0, id="a"), call(*ONE, index=0, id="b")], [ONE, ONE]),
    "no index, blank ids": ([call(*ONE, id=""), call(*ONE, id=""), call(*TWO, id="")], [ONE, ONE, TWO]),
    "two indexes, one id": ([call(*ONE, index=0, id="a"), call(*ONE, index=1, id="a")], [ONE, ONE]),
    "one index, one id": ([call(*ONE, index=0, id="a"), call(*TWO, index=0, id="a")], [ONE, TWO]),
    "no index, in pieces": (
        [call("move", id="a"), call(None, ONE[1]), call("move", id="b"), call(None, TWO[1])],
        [ONE, TWO],
    ),
    "no index or id, in pieces": (
        [call("move"), call(None, ONE[1]), call("move"), call(None, '{"x"'), call(None, ": 2}")],
        [ONE, TWO],
    ),
    "a broken call, then another": (
        [call("move", '{"x": 1', index=0, id="a"), call(*TWO, index=0, id="b")],
        [("move", '{"x": 1'), TWO],
    ),
    "name and id repeated": (
        [call("move", text, index=0, id="a") for text in ("", '{"x"', ": 1}", "")],
        [ONE],
    ),
    "a new id each time": (
        [call("move", '{"x": ', index=0, id="a"), call("move", "1}", index=0, id="b")],
        [ONE],
    ),
    "a name in pieces": ([call("mo", index=0, id="a"), call("ve", ONE[1], index=0)], [ONE]),
    "the name last": ([call(None, ONE[1], index=0, id="a"), call("move", index=0)], [ONE]),
    "sent again whole": (
        [call("move", '{"x"', index=0, id="a"), call(None, ": 1}", index=0), call(*ONE, index=0, id="a")],
        [ONE],
    ),
    "a placeholder first": ([call("move", "{}", index=0, id="a"), call(None, ONE[1], index=0)], [ONE]),
    "arguments as an object": ([call("move", {"x": 1}, index=0)], [ONE]),
}


@pytest.mark.parametrize("case", CALLS)
def test_calls_are_told_apart_however_they_are_numbered(case):
    events, expected = CALLS[case]
    reply = chat_reply(*events)

    assert (reply.status, [(made.name, made.arguments) for made in reply.calls]) == ("ok", expected)


def test_reasoning_details_are_joined_into_their_blocks():
    text, summary = {"type": "reasoning.text", "index": 0}, {"type": "reasoning.summary", "index": 0}
    sealed = {"type": "reasoning.encrypted", "index": 0}
    pieces = [
        *(text | {"text": piece, "signature": ""} for piece in ("O", "ne.")),
        text | {"signature": "first"},
        text | {"text": "Two.", "signature": "second"},
        *(summary | {"summary": piece} for piece in ("Thr", "ee.")),
        *(sealed | {"data": data} for data in "ab"),
    ]
    reply = chat_reply(*(delta(reasoning_details=[piece]) for piece in pieces), delta(content="Go."))

    assert reply.reasoning == "One.\nTwo.\nThree."
    assert json.loads(reply.native.json)[0]["thought"]["reasoning_details"] == [
        text | {"text": "One.", "signature": "first"},
        text | {"text": "Two.", "signature": "second"},
        summary | {"summary": "Three."},
        *pieces[-2:],
    ]


def counts(output):
    return {"prompt_tokens": 9, "completion_tokens": output}


@pytest.mark.parametrize(
    "chunks",
    [
        [{"usage": counts(1)}, {"usage": counts(2)}, {"usage": None}],
        [{"choices": [{"usage": counts(2)}]}],
        [{"x_groq": {"usage": counts(2)}}],
    ],
)
def test_the_last_usage_counts_wherever_it_is(chunks):
    assert chat_reply(delta(content="Go."), *map(event, chunks)).usage == Usage(9, 0, 0, 2)


def test_responses_has_its_items_whichever_event_holds_them():
    body = Offline(OPENAI).written(FULL)[0]
    done = [{"type": "response.output_item.done", "item": item} for item in body["output"]]
    last = {"type": "response.completed", "response": body}

    assert assembled(OPENAI, typed([last])) == body
    assert assembled(OPENAI, typed([*done, last | {"response": body | {"output": []}}])) == body


@pytest.mark.parametrize("model", [OPENAI, CLAUDE, ROUTED])
def test_a_streamed_search_keeps_its_citations_and_its_count(model):
    body, events = Offline(model).written(Say("Hit it.", searches=2, sources=["https://a.example"]))
    provider = provider_for(ModelSettings(model))
    web, streamed = provider.web_search, assembled(model, events)
    reply = web.joined(provider, [(streamed, reply_to(model, streamed))])

    assert reply.text == "Hit it.\n\nSources:\nhttps://a.example"
    assert web.count(streamed) == web.count(body)
    assert streamed.get("content", [])[:4] == body.get("content", [])[:4]


@pytest.mark.parametrize(
    ("chunks", "content_type"),
    [
        ([delta(content="x" * 2**20)] * 5 + [delta("stop")], ""),
        (itertools.chain([b"data: "], itertools.repeat(b"x" * 2**20)), ""),
        (itertools.repeat(b"x" * 2**20), "application/x-ndjson"),
        (itertools.repeat(b" " * 2**20), ""),
    ],
)
def test_a_streamed_reply_has_the_size_limit_of_any_other(chunks, content_type):
    with pytest.raises(stream.TooLargeError, match="4 MiB"):
        assembled(CHAT, chunks, content_type)


@pytest.mark.parametrize(
    ("model", "settings", "asks"),
    [
        (CHAT, {}, True),
        ("chat:mistralai/Devstral-Small-2507", {}, True),
        ("chat:mistral-large-latest", {}, False),
        ("chat:mistral-large-2512", {"base_url": "https://api.mistral.ai/v1"}, False),
        (CHAT, {"extra_body": {"stream_options": False}}, False),
    ],
)
def test_usage_is_asked_for_unless_the_server_rejects_that(model, settings, asks):
    body = Conversation(model, **settings).body()

    assert body["stream"] is True
    assert body.get("stream_options", "absent") == ({"include_usage": True} if asks else "absent")


def test_decisions_cannot_be_made_to_stream():
    with pytest.raises(UsageError, match="cannot stream"):
        provider_for(ModelSettings("decisions:gpt-6-luna", extra_body={"stream": True})).check()


def test_openrouter_is_told_not_to_compress_the_prompt():
    assert Offline(ROUTED).accepted()["plugins"] == [{"id": "context-compression", "enabled": False}]
