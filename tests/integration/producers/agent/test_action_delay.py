"""The rule `action_delay_seconds`, in whole runs."""

import asyncio

import pytest

from longplay.producers.games.atari.game import GAME as ATARI
from longplay.schemas import events
from stand_ins.toy_mine import Mine
from support import runs
from support.outside import play_outside, session_of, turn
from support.runs import calls, wait

UP, DOWN = (("controls", {"move": move}) for move in ("up", "down"))
MINER = {"model": "baseline:script", "max_turns": 4, "footage": False, "action_delay_seconds": 6}
EVERY_CALL = 1e-9


def result_of(card):
    return card.score, card.game_seconds, card.ending, card.valid


def test_an_emulator_runs_on_once_for_each_reply_that_acts(play):
    replies = [calls(DOWN), calls("observe", UP, wait(1), DOWN), calls(wait(1)), calls(wait(1), UP)]

    played = play(replies, game=ATARI, max_turns=4, action_delay_seconds=0.2, footage=False)

    assert [held.frame for held in played.of("controls.held")] == [12, 30, 90, 228]
    assert [result.age_ms for result in played.results if result.age_ms] == [200, 200, 1200, 1200]
    assert played.card.observation_age_ms == pytest.approx((200 + 200 + 1200) / 3, abs=0.1)
    assert "reaches the game 0.2 game seconds late" in played.of("run.started")[0].opening
    seen, acted = (result.standing.stats["paddle_y"] for result in played.results[1:3])
    assert acted > seen + 10  # It went on down during the second delay.


def test_a_delay_that_reaches_the_budgets_end_sends_no_input(play):
    replies = [calls(("dig", {"mark": "in time"})), calls(("dig", {"mark": "late"}))]

    played = play(replies, game_seconds=14, action_delay_seconds=6)

    assert [result.status for result in played.results] == ["ok", "refused"]
    assert result_of(played.card) == (10, 14, "budget_used", True)


def test_a_game_that_ends_during_the_delay_gets_no_input(play):
    played = play([calls(UP)], game=ATARI, action_delay_seconds=100, footage=False)

    assert (played.card.ending, played.card.valid, played.of("controls.held")) == ("game_over", True, [])
    assert played.card.game_seconds < 100


def test_in_real_time_the_delay_is_added_to_the_time_that_the_model_took(play):
    flags = {"game": {"speed": 10}, "real_time": True, "game_seconds": 10**6, "max_turns": 2}

    played = play([calls("dig", "dig")] * 2, action_delay_seconds=3, **flags)

    delays = [call for call in played.of("tool.called") if '"seconds":3' in call.arguments]
    assert len(delays) == 2
    assert [result.text for result in played.results] == ["Dug 10; paused=False."] * 4
    assert played.results[2].age_ms >= 300 + played.of("model.replied")[1].latency_ms - 1


def test_an_outside_agents_actions_are_delayed(broker, tmp_path):
    async def agent(stage):
        async with session_of(stage) as session:
            assert "20 game seconds late" in (await session.briefing()).text
            for call in ("dig", wait(10), "dig"):
                await session.play(turn(call))

    played = play_outside(broker, tmp_path, agent, max_turns=3, action_delay_seconds=20)

    assert played.clocks == [25, 35, 60]
    assert played.card.observation_age_ms == 20_000


@pytest.fixture(scope="module")
def undisturbed(broker, tmp_path_factory):
    return result_of(runs.play(broker, tmp_path_factory.mktemp("whole"), [], game=Mine(), **MINER).card)


@pytest.mark.parametrize(
    ("dies_in", "checkpoint_seconds"),
    [
        (["advance 3"], 0),  # In the second delay, with no checkpoint.
        (["advance 3"], EVERY_CALL),
        (["dig 1", "dig 3"], EVERY_CALL),  # After a delay, and between two actions of one reply.
    ],
    ids=str,
)
def test_a_crash_neither_repeats_nor_skips_a_delay(play, undisturbed, dies_in, checkpoint_seconds):
    card = play([], game=Mine(dies_in), checkpoint_seconds=checkpoint_seconds, **MINER).card

    assert (result_of(card), card.restores) == (undisturbed, len(dies_in))


def test_a_delay_that_a_stop_cut_short_is_finished_after_the_resume(play):
    game = Mine(lingers_at=4)

    async def meddle(stage):
        await stage.until("reader.sampled", lambda sample: sample.clock == 4)
        await stage.operator.append(events.StopRequested("Now."))
        await asyncio.gather(*stage.tasks.values())
        game.lingers_at = None
        await stage.operator.append(events.RunResumed())
        for role in list(stage.tasks):
            stage.begin(role)

    played = play([calls("dig")], meddle, game=game, max_turns=1, action_delay_seconds=6)

    (dug,) = played.results
    assert (dug.status, dug.standing.clock, dug.age_ms, played.card.rollbacks) == ("ok", 6, 6000, 0)
