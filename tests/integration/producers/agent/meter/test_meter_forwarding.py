"""What passes between an agent and its provider, and what does not."""

import asyncio
import functools
import gzip
import json

import pytest
from starlette.responses import JSONResponse, RedirectResponse, StreamingResponse

from longplay.schemas.events import MAX_REQUEST_BYTES
from longplay.schemas.model import Usage
from stand_ins.model_server import ModelServer
from support.meter import KEY, play_metered

ASKED = {"model": "stand-in", "messages": [{"role": "user", "content": "Hello."}]}
USAGE = {"prompt_tokens": 10, "completion_tokens": 5}
COMPLETION = {"choices": [{"message": {"content": "Hi."}, "finish_reason": "stop"}], "usage": USAGE}


@pytest.fixture
def metered(broker, tmp_path):
    return functools.partial(play_metered, broker, tmp_path, price="3,15")


def event(data):
    return f"data: {json.dumps(data)}\n\n".encode()


def delta(text, finish=None):
    return event({"choices": [{"delta": {"content": text}, "finish_reason": finish}]})


@pytest.mark.parametrize(
    ("path", "chunks"),
    [
        ("/chat/completions", [delta("a"), delta("b", "stop"), b"data: [DONE]\n\n"]),
        (
            "/messages",
            [
                b": \n\n",  # Too short to tell that it is a stream.
                event({"type": "content_block_start", "content_block": {"type": "text", "text": "ab"}}),
                event({"type": "message_delta", "delta": {"stop_reason": "end_turn"}}),
                event({"type": "message_stop"}),
            ],
        ),
    ],
)
def test_each_chunk_reaches_the_agent_before_the_next_is_sent(metered, path, chunks):
    seen = asyncio.Queue()

    async def upstream(request):
        async def one_by_one():
            for chunk in chunks:
                yield chunk
                await seen.get()

        return StreamingResponse(one_by_one(), media_type="text/event-stream")

    async def agent(meter):
        async with meter.http.stream("POST", path, json=ASKED | {"stream": True}) as response:
            got = []
            async for chunk in response.aiter_bytes():
                got.append(chunk)
                seen.put_nowait(None)
        assert got == chunks

    assert [one.reply.text for one in metered(agent, upstream=upstream).of("model.replied")] == ["ab"]


def test_only_what_the_api_needs_is_passed_on(metered):
    received = []

    async def upstream(request):
        received.append((request.url, request.headers, await request.body()))
        headers = {"retry-after": "7", "set-cookie": "a=b", "anthropic-organization-id": "ours"}
        return JSONResponse({"error": {"message": "Slow down."}}, 429, headers)

    async def agent(meter):
        headers = {"anthropic-beta": "x,y", "anthropic-version": "2023-06-01", "content-encoding": "gzip"}
        own = {"x-api-key": "agents-own", "cookie": "agents-own", "host": "agents-own.invalid"}
        twice = gzip.compress(b'{"model": "cheap", "model": "stand-in"}')
        for path in ("/messages", "/messages/count_tokens"):
            answer = await meter.http.post(
                f"{path}?beta=true&token={KEY}", content=twice, headers=headers | own
            )
            assert (answer.status_code, answer.json()) == (429, {"error": {"message": "Slow down."}})
            assert answer.headers["retry-after"] == "7"
            assert not {"set-cookie", "anthropic-organization-id"} & set(answer.headers)

    played = metered(agent, provider="anthropic", upstream=upstream)
    assert [url.path for url, *_ in received] == ["/v1/messages", "/v1/messages/count_tokens"]
    for url, headers, content in received:
        assert (url.hostname, url.query, content) == ("127.0.0.1", "beta=true", b'{"model":"stand-in"}')
        assert (headers["authorization"], headers["anthropic-beta"]) == (f"Bearer {ModelServer.key}", "x,y")
        assert not any(word in str(headers.items()) for word in ("agents-own", KEY, "gzip"))
    assert [(one.error, one.cost_usd) for one in played.of("model.failed")] == [("transient", 0)]


def test_the_real_key_and_a_redirect_reach_neither_the_agent_nor_the_log(metered):
    key, paths = ModelServer.key, []
    error = {"error": {"message": f"Trouble with {key}."}}
    answers = [
        JSONResponse(error, 400, {"x-request-id": key}),
        StreamingResponse(iter([event(error)[:45], event(error)[45:]]), media_type="text/event-stream"),
        RedirectResponse("/elsewhere"),
        JSONResponse(error, 500),
    ]

    async def upstream(request):
        paths.append(request.url.path)
        return answers.pop(0)

    async def agent(meter):
        got = [await meter.chat(), await meter.chat(stream=True), await meter.chat()]
        got.append(await meter.http.get("/models"))
        assert ["Trouble with [key]." in answer.text for answer in got] == [True, True, False, True]
        assert not any(word in str(answer.headers) for answer in got for word in (key, "elsewhere"))

    played = metered(agent, provider="openai", upstream=upstream)
    assert paths == ["/v1/chat/completions"] * 3 + ["/v1/models"]
    assert len(played.of("model.failed")) == 3 and key not in str(played.events)


def test_what_could_cost_money_unseen_is_refused_in_the_apis_own_shape(metered):
    async def agent(meter):
        post, huge = meter.http.post, b" " * (MAX_REQUEST_BYTES + 1)
        upgrade = {"connection": "upgrade", "upgrade": "websocket"}
        for status, words, answer in [
            (
                401,
                "not the key",
                await post("/responses", json=ASKED, headers={"authorization": "Bearer no"}),
            ),
            (403, "web pages", await post("/responses", json=ASKED, headers={"origin": "http://a.invalid"})),
            (404, "does not forward", await post("/embeddings", json=ASKED)),
            (404, "does not forward", await meter.http.get("/models/%2e%2e/files")),
            (426, "no WebSocket", await meter.http.get("/responses", headers=upgrade)),
            (400, "background", await post("/responses", json=ASKED | {"background": True})),
            (400, "needs a `model`", await post("/responses", json={})),
            (400, "no price for the model openai:other", await meter.chat(model="other")),
            (400, "no price for the tool file_search", await meter.chat(tools=[{"type": "file_search"}])),
            (413, "32 MiB", await post("/responses", content=huge)),
            (413, "16 MiB of new text", await meter.chat("a" * 2**24)),
        ]:
            assert answer.status_code == status and words in answer.json()["error"]["message"]
        answer = (await post("/messages", json=ASKED)).json()
        assert (answer["type"], answer["error"]["type"]) == ("error", "not_found_error")

    played = metered(agent, provider="openai", max_cost=100)
    assert played.server.requests == played.of("model.requested") == []


def test_a_server_that_refuses_to_report_usage_gets_the_request_as_it_came(metered):
    asked = []

    async def upstream(request):
        asked.append("stream_options" in await request.json())
        if asked[-1]:
            return JSONResponse({"error": {"message": "Unknown field stream_options"}}, 400)
        return StreamingResponse(iter([delta("Hi.", "stop")]), media_type="text/event-stream")

    async def agent(meter):
        for _ in range(2):
            assert (await meter.chat(stream=True)).content == delta("Hi.", "stop")

    played = metered(agent, upstream=upstream)
    assert asked == [True, False, False]
    assert played.card.cost_usd is None


@pytest.mark.parametrize(("provider", "cost"), [("ollama", 105e-6), ("openrouter", 0.25)])
def test_ollama_is_asked_at_its_openai_routes_and_openrouters_bill_is_the_cost(metered, provider, cost):
    async def upstream(request):
        assert request.url.path == "/v1/chat/completions"
        return JSONResponse(COMPLETION | {"usage": USAGE | {"cost": 0.25}})

    async def agent(meter):
        assert (await meter.chat()).status_code == 200

    (replied,) = metered(agent, provider=provider, upstream=upstream).of("model.replied")
    assert (replied.cost_usd, replied.reply.usage) == (pytest.approx(cost), Usage(10, output=5))
