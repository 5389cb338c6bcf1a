"""A stream gives the reply that one body would have, or an error, and never a part of a reply."""

import asyncio
import itertools
import json

import httpx2
import pytest

from longplay.producers.models.api import stream
from longplay.producers.models.lenient_json import without
from longplay.producers.models.provider import ProviderError
from longplay.producers.models.registry import provider_for
from longplay.schemas.errors import UsageError
from longplay.schemas.model import ModelSettings, Usage
from stand_ins.model_server import Fail, Raw, Say
from stand_ins.model_server.streams import event, typed
from support.model_conversation import Conversation
from support.model_offline import Offline, assembled, reply_to

CHAT, CLAUDE, OPENAI, ROUTED = "chat:m", "anthropic:claude", "openai:gpt", "openrouter:anthropic/claude"
FULL = Say(
    "Café 🚀 is\u2028east.", [("move", {"x": 1, "y": 22}), ("look", {})], reasoning="Let me see.\nEast."
)
SSE = {"Content-Type": "text/event-stream"}


def delta(finish=None, **fields):
    return event({"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]})


def chat_reply(*events, model=CHAT):
    return reply_to(model, assembled(model, [*events, delta("stop"), event("[DONE]")]))


def failure(conversation):
    with pytest.raises(ProviderError) as raised:
        conversation.ask()
    return raised.value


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
        assert assembled(name, events[:count]) == stream.Unfinished()
    assert isinstance(assembled(name, [*events[:stop], event("[DONE]")]), stream.Unfinished)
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


def test_a_fumbled_call_is_a_malformed_reply_in_a_stream_or_not(talk):
    fumble = {"error": {"code": "tool_use_failed", "message": "Failed.", "failed_generation": "<move x>"}}
    steps = [Raw(json.dumps(fumble).encode(), 400), Raw(delta(content="") + event(fumble), headers=SSE)]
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


def test_decisions_cannot_be_made_to_stream():
    with pytest.raises(UsageError, match="cannot stream"):
        provider_for(ModelSettings("decisions:gpt-6-luna", extra_body={"stream": True})).check()


def test_openrouter_is_told_not_to_compress_the_prompt():
    assert Offline(ROUTED).accepted()["plugins"] == [{"id": "context-compression", "enabled": False}]
