"""Errors from a server over HTTP, each with the kind that says what helps."""

import asyncio

import pytest

from longplay.producers.models.provider import ProviderError
from stand_ins.model_server import Fail, Raw, Say
from support.model_conversation import failure


def error(message, **fields):
    return {"error": {"message": message, **fields}}


def test_failures_are_sorted_by_what_helps(talk, name):
    cases = [
        (Fail(400), "rejected", True),
        (Fail(402), "fatal", True),
        (Fail(403), "rejected", True),
        (Fail(404), "rejected", True),
        (Fail(429, code="insufficient_quota"), "fatal", True),
        (Fail(400, message="Your credit balance is too low."), "fatal", True),
        (Fail(500, message="image input is not supported"), "fatal", True),
        (Fail(413), "overflow", True),
        (Fail(429), "transient", True),
        (Fail(500), "transient", True),
        (Fail(529), "transient", True),
        (Fail(504), "transient", False),
        (Fail(200), "transient", False),
        (Fail(200, code="insufficient_quota"), "fatal", False),
        (Fail(200, code="invalid_prompt"), "rejected", False),
        (Raw(b"<html>\nBad gateway\x1b[0m\xff", 502), "transient", True),
        (Raw(b"[" * 100_000, 500), "transient", True),
        (Raw(b"null", 503), "transient", True),
        (Raw(b"", 307, {"Location": "/elsewhere"}), "rejected", True),
        *((Raw(data), "transient", False) for data in (b"", b"<html>", b"null", b"[]", b"{}", b'{"a": 1}')),
        (Raw(b"[" * 100_000), "transient", False),
        (Raw(b'{"content": [', headers={"Content-Length": 99}), "transient", False),
        (Raw(b"not gzip", headers={"Content-Encoding": "gzip"}), "transient", False),
    ]
    model = talk(name, [step for step, _, _ in cases])

    async def run():
        for step, kind, free in cases:
            with pytest.raises(ProviderError) as raised:
                await model.provider.send(model.body(), "run-1", lambda: None)
            assert (raised.value.kind, raised.value.free) == (kind, free), (step, raised.value)
            assert str(raised.value).isprintable()
        await model.provider.close()

    asyncio.run(run())
    assert (len(model.server.requests), model.server.rejections) == (len(cases), [])


def test_a_server_that_closes_its_connections_unannounced_fails_no_request(talk, name):
    model = talk(name, [Say("one"), Say("two")])
    model.server.answers_once = True

    async def run():
        replies = [await model.provider.send(model.body(), "run-1", lambda: None) for _ in range(2)]
        await model.provider.close()
        return [reply.text for reply in replies]

    assert asyncio.run(run()) == ["one", "two"]


def test_a_prompt_past_the_window_is_an_overflow(talk, name):
    error = failure(talk(name, [], context_tokens=10))

    assert (error.kind, error.free) == ("overflow", True)


def test_a_bad_key_is_rejected_and_not_repeated(talk, monkeypatch, name):
    monkeypatch.setenv("MY_KEY", "wrong-and-private")
    error = failure(talk(name, [], api_key_env="MY_KEY"))

    assert (error.kind, error.free) == ("rejected", True)
    assert "Incorrect API key provided: [key]" in str(error)
    assert "private" not in str(error)
    assert str(error).endswith("Check MY_KEY.")
