"""Real time: the game runs while the model thinks, and only then."""

import json
import queue
import re

import pytest
from msgspec.structs import replace

from longplay.producers.game import Tool
from longplay.producers.games.trek import GAME as TREK
from longplay.schemas.errors import UsageError
from stand_ins.model_server import Fail
from stand_ins.toy_farm import FarmGame
from stand_ins.toy_game import Dig, Toy, ToyGame
from support.runs import calls, wait

LIVE = {"game": {"speed": 10}, "real_time": True, "game_seconds": 10**6}


class Thinker:
    """A model that thinks until the test hands it a reply."""

    def __init__(self):
        self.replies = queue.Queue()

    def __call__(self, request):
        return self.replies.get(timeout=200)


def after(stage, clock):
    return stage.until("reader.sampled", lambda sample: (sample.clock or 0) > clock and not sample.paused)


def test_the_game_runs_while_the_model_thinks_and_the_age_of_each_action_is_logged(play):
    model = Thinker()

    async def meddle(stage):
        clock = 0
        for turn in (1, 2, 3):
            await stage.until("model.requested", count=turn)
            clock = (await after(stage, clock + 3)).clock
            model.replies.put(calls("observe", ("dig", {"mark": f"m{turn}"})))

    played = play(model, meddle, **LIVE, max_turns=3, recent_actions=1)

    digs = [result for result in played.results if result.text.startswith("Dug")]
    assert [dig.text for dig in digs] == ["Dug 10; paused=False."] * 3
    ages, latencies = [dig.age_ms for dig in digs], [one.latency_ms for one in played.of("model.replied")]
    # The observe in the same reply does not make an action younger: the model had not read it.
    assert ages[0] >= 150
    assert all(age >= latency for age, latency in zip(ages[1:], latencies[1:], strict=True))
    assert played.card.observation_age_ms == pytest.approx(sum(ages) / 3, abs=0.1)
    assert played.card.latency_ms == pytest.approx(sum(latencies) / 3, abs=0.1)
    first, second, third = (request.last_text for request in played.server.requests)
    assert "is not known yet" in first
    assert f"about {ages[0] / 1000:.2f} real seconds old" in second
    assert re.findall(r"dig (m\d) \(", third) == ["m2"]
    assert all(request.images for request in played.server.requests)
    assert played.card.valid
    assert played.of("tool.finished")[-1].standing.paused


def test_a_failed_request_stops_the_clock_until_the_next_is_sent(play):
    async def meddle(stage):
        await stage.until("model.failed")
        stood = await stage.until("reader.sampled", lambda sample: sample.paused and sample.clock > 0)
        await stage.kill("agent")  # It would sleep for an hour.
        stage.begin("agent")
        await stage.until("model.requested", count=2)
        await after(stage, stood.clock)
        model.replies.put(calls("dig"))

    async def begin(stage):
        await after(stage, 0)
        model.replies.put(Fail(429))
        await meddle(stage)

    model = Thinker()
    played = play(model, begin, **LIVE, max_turns=1, retry_delays=[3600])

    assert played.card.ending == "turn_cap"


class SlowUntilBraked(ToyGame):
    """Its last second lasts four real ones, unless the host takes it to its mark."""

    def open(self, launch):
        toy = super().open(launch)

        def advance(to, stop):
            toy.limit, self.speed = to, 100
            Toy.advance(toy, to, stop)

        toy.advance, self.speed = advance, 0.25
        return toy


def test_the_budget_ends_exactly_while_the_model_thinks_and_its_late_action_is_refused(play):
    model = Thinker()

    async def meddle(stage):
        await stage.until("reader.sampled", lambda sample: sample.paused and sample.clock > 0)
        model.replies.put(calls("dig"))
        model.stage = stage

    played = play(model, meddle, kind=SlowUntilBraked, real_time=True, game_seconds=1.05)

    assert (played.card.ending, played.card.game_seconds) == ("budget_used", 1.05)
    assert [result.status for result in played.results] == ["refused"]
    assert model.stage.journal == []


class Framed(ToyGame):
    def describe(self):
        return replace(super().describe(), frame_rate=2)


def test_a_least_number_of_frames_passes_after_an_action_and_a_wait_does_not_pause(play):
    script = [calls("dig"), calls(wait(0.01)), calls("survey")]

    played = play(script, kind=Framed, **LIVE, max_turns=3, min_frames=4)

    (dug, waited, _), ends = played.results, played.clocks
    assert ends[0] >= dug.standing.clock + 2
    assert ends[1] >= ends[0] + 2
    assert ends[2] >= ends[1] + 2
    assert not waited.standing.paused


def test_a_reflex_acts_while_the_model_thinks(play):
    model = Thinker()

    async def meddle(stage):
        await stage.until("tool.finished", lambda result: result.text == "Picked.", count=2)
        model.replies.put(calls("dig"))

    played = play(model, meddle, kind=FarmGame, **LIVE | {"game": {"speed": 50}}, max_turns=1)

    assert played.card.assisted_calls["reflex"] >= 2
    assert played.card.tool_calls == 1


def test_a_person_is_only_recorded(play):
    played = play([], model="person:Ada", kind=FarmGame, game={"speed": 20}, game_seconds=30)

    assert (played.card.is_model, played.card.valid, played.card.assists) == (False, True, [])
    assert played.card.game_seconds >= 30
    assert played.of("input.sent") == played.of("game.saved") == []


@pytest.mark.parametrize("rule", ["real_time", "plan_mode"])
def test_a_game_with_no_clock_refuses(play, rule):
    with pytest.raises(UsageError, match=f"has no clock, so {rule}"):
        play([], game=TREK, **{rule: True})


class Looking(ToyGame):
    tools = (Tool("dig", Dig, lambda toy, dig: toy.observe(), observes=True),)


def test_the_age_counts_from_an_action_that_showed_the_game(play):
    model = Thinker()

    async def meddle(stage):
        await after(stage, 3)
        for _ in range(2):
            model.replies.put(calls("dig"))

    played = play(model, meddle, kind=Looking, **LIVE, max_turns=2)

    first, second = (json.loads(result.text)["clock"] / LIVE["game"]["speed"] for result in played.results)
    assert played.results[1].age_ms <= (second - first) * 1000 + 1


@pytest.mark.parametrize("look", ["observe", wait(0.01)])
def test_the_least_frames_also_pass_before_a_look_in_the_same_reply(play, look):
    model = Thinker()

    async def meddle(stage):
        await after(stage, 3)
        model.replies.put(calls("dig", look))

    dug, seen = play(model, meddle, kind=Framed, **LIVE, max_turns=1, min_frames=4).results

    assert json.loads(seen.text)["clock"] >= dug.standing.clock + 2
