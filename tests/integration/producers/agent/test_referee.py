"""The turn loop with a real broker, host and game. The unit tests have the rules that need none of them."""

import asyncio
import functools
import itertools
import threading

import pytest

from longplay.broker.log import connect
from longplay.broker.source import LoggedRun
from longplay.producers.agent.referee import Referee
from longplay.producers.agent.state import AgentLog, agent_role
from longplay.projections.scorecard import ScorecardFold
from longplay.schemas.events import StopRequested
from stand_ins.calling_player import CallingPlayer
from stand_ins.model_server import Hang, ModelServer, Say
from stand_ins.toy_game import Toy
from support.runs import Stage, calls, wait


def always(step):
    return lambda received: step


@pytest.mark.parametrize("provider", ["openai", "anthropic", "chat", "openrouter"])
def test_a_model_plays_to_the_exact_budget_with_screenshots(play, provider):
    played = play(always(Say("On.", [("dig", {}), wait(30)], reasoning="Hm.")), provider=provider)

    card = played.card
    assert (card.ending, card.outcome, card.valid) == ("budget_used", "completed", True)
    assert (card.game_seconds, card.score, card.score_basis, card.turns, card.tool_calls) == (
        100,
        40,
        "final",
        4,
        8,
    )
    assert [request.images for request in played.server.requests] == [1, 2, 3, 4]
    assert played.of("tool.finished")[-1].standing.paused


def test_a_model_that_cannot_see_gets_text_alone(play):
    played = play(always(calls(wait(50))), vision=False)

    assert [request.images for request in played.server.requests] == [0, 0]
    assert all(result.picture for result in played.results), "people can still see what happened"


def test_each_request_states_the_time_left(play):
    played = play(always(calls(wait(40))))

    texts = [request.last_text for request in played.server.requests]
    assert [
        f"Time left: {left} game seconds" in text for left, text in zip((100, 60, 20), texts, strict=True)
    ] == [True] * 3


def test_the_game_is_paused_at_every_request_and_runs_during_actions(play):
    played = play(always(calls("survey", "dig")), game={"acts_paused": False, "speed": 20}, max_turns=2)

    paused = None
    for event in played.events:
        if event.kind == "reader.sampled":
            paused = event.data.paused
        elif event.kind == "model.requested":
            assert paused
    survey, dig = played.results[:2]
    assert survey.standing.paused
    assert "paused=False" in dig.text


def test_a_turn_that_acts_lasts_the_minimum_and_is_shown_the_game(play):
    played = play(
        [calls("dig"), calls(wait(1)), calls(wait(20), "dig"), calls(("click", {"x": 1, "y": 1}))],
        max_turns=4,
    )

    assert played.clocks == [8, 16, 41, 49], "acting without looking costs 5 s, or the rest of the minimum"
    assert [request.images for request in played.server.requests] == [1, 1, 2, 3]
    assert '"clock": 8' in played.server.requests[1].last_text
    assert played.of("tool.finished")[-2].picture, "a tool that takes pixels earns a picture"


def test_the_fourth_reply_in_a_row_without_a_call_is_the_models_failure(play):
    played = play([Say("Hm.")] * 3 + [calls("dig")] + [Say("Hm.")] * 4, game_seconds=1000)

    assert (played.card.ending, played.card.outcome, played.card.valid) == (
        "no_tool_calls",
        "model_failure",
        True,
    )
    assert played.clocks == [8 * turn for turn in range(1, 9)]
    second = played.server.requests[1]
    assert "called no tool" in second.last_text
    assert second.images == 2


def test_a_wait_ends_on_its_threshold_but_not_before_the_minimum(play):
    script = [calls(wait(500, stat="gold", at_least=0)), calls(wait(500, stat="food", at_most=950))]
    played = play(script, game={"speed": 100}, game_seconds=1000, max_turns=2)

    first, second = played.clocks
    assert first == 8
    assert 50 <= second < 508


def test_a_warning_ends_a_wait(play):
    async def meddle(stage):
        await stage.until("reader.sampled", lambda sample: sample.clock > 9)
        stage.switch("alarm")

    script = [calls(wait(10**5)), calls("survey")]
    played = play(script, meddle, game={"speed": 50}, game_seconds=10**5, max_turns=2, provider="anthropic")

    assert played.clocks[0] == played.results[0].standing.clock, "the model may react at once"
    assert played.server.requests[1].images == 2

    assert (played.results[0].status, "Fire!" in played.results[0].remedy) == ("partial", True)


def test_the_budget_stops_the_clock_in_the_middle_of_a_tool(play):
    async def meddle(stage):
        stage.switch("slow")
        await stage.until("reader.sampled", lambda sample: sample.paused and sample.clock > 0)
        stage.switch("slow", on=False)

    script = [calls(("dig", {"hold": "slow"}), "dig")]
    played = play(script, meddle, game={"acts_paused": False, "speed": 0.5}, game_seconds=1.2)

    assert (played.card.ending, played.card.game_seconds) == ("budget_used", 1.2)
    assert [result.status for result in played.results] == ["ok", "refused"]


MALFORMED = [
    (("dig", "{not json"), "malformed"),
    (("dig", "[1]"), "Expected `object`"),
    (("dig", {"gold": "much"}), "$.gold"),
    (("dig", {"depth": 3}), "unknown field `depth`"),
    (("dig", "[" * 100_000), "Bad arguments"),
    (("wait", {"seconds": -1}), "> 0"),
    (("wait", '{"seconds": NaN}'), "Bad arguments"),
    (wait(5, stat="silver", at_least=1), "Unknown stat 'silver'"),
    (wait(5, stat="gold"), "at_least"),
    (("digg", {}), "Did you mean 'dig'?"),
    (("settle", {}), "Unknown tool"),
]


def test_a_malformed_call_goes_back_to_the_model_as_an_error(play):
    script = [*(calls(call) for call, _ in MALFORMED), calls("dig")]
    played = play(script, max_turns=len(script), game_seconds=1000, provider="anthropic", vision=False)

    assert [result.status for result in played.results] == ["invalid"] * len(MALFORMED) + ["ok"]
    for turn, (_, complaint) in enumerate(MALFORMED):
        assert played.results[turn].remedy, complaint
        assert complaint in played.server.requests[turn + 1].last_text


def test_numbers_and_strings_are_taken_for_each_other(play, tmp_path):
    played = play([calls(("dig", {"mark": 3, "gold": "7"}))], max_turns=1)

    assert (played.card.score, (tmp_path / "switches" / "journal").read_text()) == (7, "3\n")


def test_a_tool_that_breaks_fails_its_call_and_shows_the_model_no_path(play, caplog):
    played = play([calls(("dig", {"gold": -1})), calls("dig")], max_turns=2)

    assert [result.status for result in played.results] == ["failed", "ok"]
    assert "toy_game.py" not in played.server.requests[1].data.decode()
    assert "toy_game.py" in caplog.text


def test_game_over_ends_the_run_and_refuses_what_follows(play):
    played = play([calls(("dig", {"gold": 10**6}), "dig")])

    assert (played.card.ending, played.card.score) == ("game_over", 10**6)
    assert played.results[1].status == "refused"


def test_clicks_on_a_smaller_screenshot_are_scaled_back(play, tmp_path):
    played = play([calls(("click", {"x": 100, "y": 50}))], picture_width=320, max_turns=1)

    assert (tmp_path / "switches" / "journal").read_text() == "click 201,101\n"
    assert {(r.picture.width, r.picture.height) for r in played.of("tool.finished") if r.picture} == {
        (320, 200)
    }


def test_the_real_time_backstop_ends_a_request_that_never_returns(play):
    played = play(always(Hang()), real_seconds=1)

    assert (played.card.ending, played.card.outcome, played.card.valid) == ("time_limit", "stopped", False)
    assert played.of("tool.finished")[-1].standing.paused


def test_a_stop_cuts_a_wait_short_pauses_and_saves(play):
    async def meddle(stage):
        await stage.until("reader.sampled", lambda sample: not sample.paused)
        await stage.operator.append(StopRequested("Enough."))

    played = play([calls(wait(10**5))], meddle, game={"speed": 1}, game_seconds=10**5)

    assert (played.card.ending, played.card.detail, played.card.valid) == ("stopped", "Enough.", False)
    assert played.of("game.saved")[-1].standing == played.of("tool.finished")[-1].standing
    assert played.of("game.saved")[-1].standing.paused


def test_a_stop_waits_for_a_slow_save_while_the_host_answers(play, monkeypatch):
    is_overdue, save, host_answers = threading.Event(), Toy.save, AgentLog.host_answers

    async def note_overdue(log):
        answer = await host_answers(log)
        is_overdue.set()
        return answer

    async def meddle(stage):
        await stage.until("reader.sampled", lambda sample: not sample.paused)
        await stage.operator.append(StopRequested("Enough."))

    monkeypatch.setattr(Toy, "save", lambda session: is_overdue.wait(60) and save(session))
    monkeypatch.setattr(AgentLog, "host_answers", note_overdue)
    monkeypatch.setattr(
        "longplay.producers.agent.agent.Referee", functools.partial(Referee, stop_seconds=0.1)
    )
    played = play([calls(wait(10**5))], meddle, game={"speed": 1}, game_seconds=10**5)

    assert is_overdue.is_set()
    assert played.card.ending == "stopped"
    assert played.of("game.saved")[-1].standing == played.of("tool.finished")[-1].standing


def test_a_game_that_will_not_pause_fails_the_run(play):
    async def meddle(stage):
        await stage.until("model.requested")
        stage.switch("nopause")
        hanging.event.set()

    hanging = Hang(then=calls("dig"))
    played = play([hanging], meddle)

    assert (played.card.ending, played.card.valid, played.card.turns) == ("host_failed", False, 1)
    assert "would not pause" in played.card.detail


def test_the_preparation_is_pinned_and_needs_begin(play):
    script = [Say("Let me think."), calls("dig"), Say("My plan is to dig. BEGIN"), calls("dig")]
    played = play(script, prepare_tries=3, max_turns=1, provider="anthropic")

    assert (played.card.turns, played.card.score, played.card.requests) == (1, 10, 4)
    last = played.server.requests[-1].data.decode()
    assert "My plan is to dig" in last
    assert "Let me think" not in last


def test_a_model_that_never_says_begin_plays_all_the_same(play):
    played = play(always(calls("dig")), prepare_tries=3, max_turns=1)

    assert (played.card.turns, played.card.score, played.card.requests) == (1, 10, 4)


def test_calls_written_as_text_are_recovered_and_shown_as_real_ones(play):
    written = "Digging.\n```python\ndig(gold=7)\n```"
    played = play([Say(written), Say('```json\n{"name": "dig", "arguments": {"gold": 5}}\n```')], max_turns=2)

    assert (played.card.score, played.card.recovered_replies) == (12, 2)
    assert played.of("model.replied")[0].recovered_from == written
    reply = next(m for m in played.server.requests[1].body["messages"] if m["role"] == "assistant")
    assert (reply["content"], reply["tool_calls"][0]["function"]["name"]) == ("Digging.", "dig")


def test_three_nudges_narrow_the_tools_for_as_long_as_the_model_does_not_play(play):
    script = [Say("Hm.", reasoning="a")] * 3 + [
        Say("", [("survey", {}), ("dig", {})], reasoning="b"),
        calls("dig"),
    ]
    played = play(script, preset="turns", max_turns=5, provider="anthropic")

    offered = [request.tools for request in played.server.requests]
    assert offered[3] == ["wait", "dig", "click"]
    assert offered[4] == offered[0] != offered[3]
    assert [result.status for result in played.results] == ["invalid", "ok", "ok"]


def test_the_baselines_are_labelled_and_cost_nothing(play):
    script, idle = (play([], model=f"baseline:{name}").card for name in ("script", "idle"))

    assert (script.score, idle.score, idle.game_seconds) == (50, 0, 100)
    assert (script.is_model, script.cost_usd, script.tokens.input) == (False, 0, 0)


def test_a_player_that_cannot_write_is_not_asked_to_prepare(play):
    played = play([], model="baseline:script", prepare_tries=3)

    assert {asked.purpose for asked in played.of("model.requested")} == {"play"}


def test_a_player_that_only_makes_calls_plays_under_the_same_referee(broker, tmp_path):
    async def play():
        async with connect(broker) as log:
            stage = Stage(log, tmp_path, server, game_seconds=20)
            await stage.start("host", "watchdog")
            async with agent_role(log, stage.run) as agent:
                await Referee(agent, CallingPlayer(agent, itertools.repeat(["dig"] * 9))).run()
            await asyncio.gather(*stage.tasks.values())
            return (await LoggedRun(log, stage.run).fold(ScorecardFold())).result()

    with ModelServer([]) as server:
        card = asyncio.run(play())

    assert (card.ending, card.game_seconds, card.turns, card.tool_calls) == ("budget_used", 20, 3, 27)
    assert card.score == 240, "the ninth action of each turn is refused"
    assert (server.requests, server.rejections) == ([], [])
