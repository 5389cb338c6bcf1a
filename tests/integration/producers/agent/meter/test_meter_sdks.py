"""The official SDKs, given only the meter's address and key."""

import json

import anthropic
import openai
import pytest

from longplay.broker.source import LoggedRun
from longplay.ops.run.request_body import body_of_turn
from stand_ins.model_server import ModelServer, Say
from support.meter import KEY, play_metered
from support.outside import turn

HELLO = [{"role": "user", "content": "Héllo."}]


async def messages(stream):
    async with anthropic.AsyncAnthropic() as client:
        asked = {"model": "stand-in", "max_tokens": 100, "messages": HELLO}
        if not stream:
            return (await client.messages.create(**asked)).content[0].text
        async with client.messages.stream(**asked) as events:
            return await events.get_final_text()


async def responses(stream):
    async with openai.AsyncOpenAI() as client:
        answer = await client.responses.create(model="stand-in", input=HELLO, store=False, stream=stream)
        return [event async for event in answer][-1].response.output_text if stream else answer.output_text


async def chat(stream):
    async with openai.AsyncOpenAI() as client:
        answer = await client.chat.completions.create(model="stand-in", messages=HELLO, stream=stream)
        if not stream:
            return answer.choices[0].message.content
        return "".join([chunk.choices[0].delta.content or "" async for chunk in answer])


@pytest.mark.parametrize(
    ("provider", "ask"), [("anthropic", messages), ("openai", responses), ("openai", chat)]
)
def test_an_sdk_is_answered_and_each_request_is_logged_and_priced(
    broker, tmp_path, monkeypatch, provider, ask
):
    bodies = []

    async def agent(metered):
        with monkeypatch.context() as patch:
            for name, value in metered.environment.items():
                patch.setenv(name, value)
            for stream in (False, True):
                assert await ask(stream) == "Go north."
                await metered.session.play(turn("observe"))
        source = LoggedRun(metered.stage.log, metered.stage.run)
        bodies.extend([await body_of_turn(source, 1), await body_of_turn(source, 2)])

    played = play_metered(broker, tmp_path, agent, [Say("Go north.")] * 2, provider, price="3,15")
    received, replies = played.server.requests, played.of("model.replied")
    assert [json.dumps(body) for body in bodies] == [json.dumps(request.body) for request in received]
    assert [(reply.turn, reply.model, reply.reply.text) for reply in replies] == [
        (number, f"{provider}:stand-in", "Go north.") for number in (1, 2)
    ]
    assert [reply.reply.usage for reply in replies] == played.server.delivered
    cost = sum(usage.prompt * 3 + usage.output * 15 for usage in played.server.delivered) / 1e6
    assert played.card.cost_usd == pytest.approx(cost) and cost > 0
    assert KEY not in str([request.headers for request in received])
    assert ModelServer.key not in str(played.events)
