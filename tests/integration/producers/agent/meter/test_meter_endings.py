"""The cost cap, requests that bring no bill, and a provider's trouble."""

import asyncio
import functools

import httpx2
import pytest

from longplay.producers.agent.outside.meter import meter as meter_module
from longplay.schemas import events
from stand_ins.model_server import Fail, Hang, ModelServer, Raw, Say
from support.meter import meter_of, play_metered
from support.outside import play_outside, turn

PRICE = "0,10000"  # A cent for each token of output.


@pytest.fixture
def metered(broker, tmp_path):
    return functools.partial(play_metered, broker, tmp_path, price=PRICE)


def costing(cents, **more):
    return Say("Dig.", output=cents, **more)


def test_a_spent_cap_ends_the_run_and_a_higher_one_lets_it_go_on(broker, tmp_path):
    async def agent(stage):
        async with meter_of(stage) as meter:
            assert [(await meter.chat()).status_code for _ in range(2)] == [200, 200]
            refused = await meter.chat()
            assert refused.status_code == 400 and "the cap is $1" in refused.text
            await meter.session.until_done()
            assert "has ended (cost_cap)" in (await meter.chat()).text
        await asyncio.gather(*stage.tasks.values())
        await stage.operator.append(events.RunResumed(max_cost=5))
        stage.begin("host")
        async with meter_of(stage) as meter:
            assert (await meter.chat()).status_code == 200
            await meter.session.play(turn("observe"))

    played = play_outside(
        broker, tmp_path, agent, [costing(60)] * 3, "chat", price=PRICE, max_cost=1, max_turns=1
    )
    assert [one.ending for one in played.of("run.finished")] == ["cost_cap", "turn_cap"]
    assert (played.card.valid, played.card.cost_usd) == (True, pytest.approx(1.8))
    assert [bool(one.metered.parts) for one in played.of("model.requested")] == [True, False, False]


@pytest.mark.parametrize(("cents", "status"), [(10, 200), (100, 400)])
def test_a_request_waits_while_open_ones_could_use_up_the_cap(metered, cents, status):
    slow = Hang(then=costing(cents))

    async def agent(meter):
        first = asyncio.create_task(meter.chat(max_tokens=200))
        await meter.until_received(1)
        second = asyncio.create_task(meter.chat(max_tokens=200))
        for _ in range(2):  # The referee plays on, although the open request's worst case is over the cap.
            assert not (await meter.session.play(turn("observe"))).done
        assert len(meter.stage.server.requests) == 1 and not second.done()
        slow.event.set()
        assert [(await one).status_code for one in (first, second)] == [200, status]

    played = metered(agent, [slow, costing(10)], max_cost=1)
    assert played.card.ending == ("agent_left" if status == 200 else "cost_cap")


def test_requests_in_parallel_are_each_billed(metered):
    steps = [Hang(then=costing(cents)) for cents in range(1, 9)]

    async def agent(meter):
        asked = [meter.chat(f"Number {at}", stream=at % 2 == 0, max_tokens=10) for at in range(8)]
        answers = asyncio.gather(*asked)
        await meter.until_received(8)
        for step in reversed(steps):
            step.event.set()
        assert {answer.status_code for answer in await answers} == {200}

    card = metered(agent, steps, max_cost=1).card
    assert (card.cost_usd, card.spent_usd) == (pytest.approx(0.36), pytest.approx(0.36))


def test_a_reply_that_ends_soon_after_a_hang_up_or_the_last_move_is_billed(metered):
    last = Hang(then=costing(2))

    async def agent(meter):
        body = {"model": "stand-in", "messages": [{"role": "user", "content": "Hi."}], "stream": True}
        async with meter.http.stream("POST", "/chat/completions", json=body):
            pass
        await meter.stage.until("model.replied")
        asked = asyncio.create_task(meter.chat())
        await meter.until_received(2)
        playing = asyncio.create_task(meter.session.play(turn("observe")))
        await meter.stage.until("turn.ended", lambda ended: ended.turn == 1)
        late = asyncio.create_task(meter.chat())
        last.event.set()
        assert (await playing).done
        assert [(await one).status_code for one in (asked, late)] == [200, 400]

    played = metered(agent, [costing(1, pace=0.02), last], max_turns=1)
    assert (played.card.valid, played.card.cost_usd) == (True, pytest.approx(0.03))
    assert len(played.server.requests) == 2


def test_a_request_with_no_bill_counts_at_its_worst_case(metered, monkeypatch):
    monkeypatch.setattr(meter_module, "GRACE_SECONDS", 0.05)
    dropped = Raw(b'data: {"choices": []}\n\n', headers={"Content-Length": 999})

    async def agent(meter):
        assert "[DONE]" not in (await meter.chat(stream=True, max_tokens=1)).text
        assert '"error"' in (await meter.chat(stream=True, max_tokens=2)).text
        asked = asyncio.create_task(meter.chat(max_tokens=4))
        await meter.until_received(3)
        asked.cancel()
        await meter.stage.until("model.failed", count=3)
        asked = asyncio.create_task(meter.chat(max_tokens=8))
        await meter.until_received(4)
        await meter.session.play(turn("observe"))
        assert (await asked).status_code == 502

    played = metered(agent, [costing(1, broken=True), dropped, Hang(), Hang()], max_turns=1)
    failures = [(one.error, one.cost_usd) for one in played.of("model.failed")]
    assert failures == [("transient", None)] * 2 + [("cut", None)] * 2
    assert (played.card.cost_usd, played.card.spent_usd) == (None, pytest.approx(0.15))


def test_the_next_process_closes_the_requests_of_a_killed_one(broker, tmp_path):
    async def agent(stage):
        async with meter_of(stage) as meter:
            asked = [asyncio.create_task(meter.chat(max_tokens=tokens)) for tokens in (10, 20)]
            await meter.until_received(2)
        for outcome in await asyncio.gather(*asked, return_exceptions=True):
            assert isinstance(outcome, httpx2.HTTPError) or outcome.status_code == 503
        async with meter_of(stage) as meter:
            await meter.chat(max_tokens=10)
            await meter.session.play(turn("observe"))

    played = play_outside(
        broker, tmp_path, agent, [Hang(), Hang(), costing(1)], "chat", price=PRICE, max_turns=1
    )
    assert [(one.error, one.cost_usd) for one in played.of("model.failed")] == [("cut", None)] * 2
    assert (played.card.cost_usd, played.card.spent_usd) == (pytest.approx(0.01), pytest.approx(0.31))
    assert str(played.of("model.requested")).count("Hello.") == 1


def test_an_outage_is_not_the_agents_silence(metered):
    async def agent(meter):
        assert [(await meter.chat()).status_code for _ in range(7)] == [503, 529, 503, 200, 500, 429, 503]
        await meter.session.until_done()

    script = [Fail(503), Fail(529), Fail(503), Say("Back."), Fail(500), Fail(429), Fail(503, message="Away.")]
    played = metered(agent, script, outage_seconds=3.5, agent_silence_seconds=3)
    kinds = [event.kind for event in played.events if event.kind.startswith("outage.")]
    assert kinds == ["outage.began", "outage.ended", "outage.began"]
    assert played.card.ending == "provider_unreachable" and "Away." in played.of("run.finished")[0].detail


def test_a_provider_that_sends_nothing_is_an_outage_at_once(metered):
    async def agent(meter):
        answer = await meter.chat(stream=True)
        assert answer.status_code == 504 and "sent nothing for 0.3 s" in answer.text

    assert len(metered(agent, [Hang()], silence_timeout=0.3).of("outage.began")) == 1


def test_requests_that_the_agent_gives_up_unanswered_are_an_outage_too(metered, monkeypatch):
    monkeypatch.setattr(meter_module, "GRACE_SECONDS", 0.05)

    async def agent(meter):
        asked = asyncio.gather(*(meter.chat() for _ in range(3)), return_exceptions=True)
        await meter.until_received(3)
        asked.cancel()
        await meter.session.until_done()

    assert metered(agent, [Hang()] * 3, outage_seconds=0).card.ending == "provider_unreachable"


@pytest.mark.parametrize(
    ("failure", "remedy"),
    [
        (Fail(401, message=f"Incorrect API key: {ModelServer.key}"), "Check OPENAI_API_KEY."),
        (Fail(429, code="insufficient_quota"), "Add credit"),
    ],
)
def test_a_refused_key_or_an_empty_balance_ends_the_run_and_a_bad_request_does_not(metered, failure, remedy):
    async def agent(meter):
        assert [(await meter.chat()).status_code for _ in range(3)] == [400, 403, failure.status]
        await meter.session.until_done()

    (finished,) = metered(agent, [Fail(400), Fail(403), failure], "openai").of("run.finished")
    assert finished.ending == "provider_refused" and remedy in finished.detail


@pytest.mark.parametrize("asks", [False, True])
def test_a_cap_ends_the_run_of_an_agent_that_does_not_use_the_meter(metered, asks):
    async def agent(meter):
        if asks:
            await meter.chat()
        while not meter.session.done:
            await meter.session.play(turn("survey"))

    card = metered(agent, [costing(1)], max_cost=5, max_turns=11).card

    assert (card.ending, card.tool_calls) == (("turn_cap", 11) if asks else ("cost_cap", 10))
    assert asks or "meter's address" in card.detail
