"""Odds during play: the estimates that are logged, and the runs that are abandoned."""

import asyncio

from longplay.broker.log import connect
from longplay.broker.source import LoggedRun
from longplay.producers.games.trek import GAME
from longplay.producers.watchdogs import watchdog
from longplay.projections.watchdog_rules import WatchdogReplay
from longplay.projections.win_probability import Cutoff
from longplay.replay.odds import histories
from longplay.replay.odds.backtest import cut_at
from longplay.replay.odds.fitting import Forecast
from longplay.schemas.game import Win
from support.odds import RICH, Winnable, odds_at
from support.runs import calls, wait

TREK = {"game": "trek", "scenario": "novice", "win": Win("klingons", at_most=0)}


def looked_back(broker, played, **rules):
    """The run's history, and what the watchdogs would have said under other rules."""

    async def read():
        async with connect(broker) as log:
            source = LoggedRun(log, played.run)
            return await histories.read(source, played.card), (
                await source.fold(WatchdogReplay(overrides=rules))
            ).said

    return asyncio.run(read())


def test_the_watchdog_and_the_back_test_see_the_same_chances_in_the_real_game(play, broker, tmp_path):
    path = odds_at(tmp_path / "odds.json", **TREK, intercept=4, klingons=-1, time=-0.1)
    played = play([], game=GAME, model="baseline:script", seed=3, odds=path)
    odds = played.of("run.started")[0].odds
    history, said = looked_back(broker, played, abandon_below=0.3, abandon_after=2, abandon_grace=1)
    chances = [odds.of(step.position.time, step.position.stats) for step in history.steps]
    live = [estimate.probability for estimate in played.of("odds.estimated")]
    assert list(dict.fromkeys(live)) == [chance for chance in chances if chance is not None]
    assert (played.card.won, [step.position.time for step in history.steps]) == (True, list(range(20)))
    cut = cut_at(Forecast(history, 0, chances, 0.5), Cutoff(0.3, 2, 1))
    assert [one["reason"].partition(",")[0] for one in said] == [f"After {cut.position.time} turns"]


def test_the_real_game_is_abandoned_as_a_valid_loss(play, broker, tmp_path):
    path = odds_at(tmp_path / "odds.json", **TREK, intercept=0, time=-1)
    rules = {"abandon_below": 0.2, "abandon_after": 2, "abandon_grace": 0, "stagnation_turns": 0}
    played = play(lambda _: calls(("interact", {"text": "srscan"})), game=GAME, odds=path, **rules)
    card = played.card
    assert (card.ending, card.outcome, card.valid, card.won) == ("abandoned", "completed", True, False)
    assert card.detail == "After 4 turns, the chance to win was 1.8%, and had been under 20% for 2."
    last = played.of("tool.finished")[-1]
    assert (last.call_id.split(".")[0], last.status, card.score) == ("last", "ok", -2000)
    assert looked_back(broker, played)[0] == "played under an abandon rule"


def test_a_long_wait_is_cut_short_and_the_game_left_paused(play, tmp_path):
    path = odds_at(tmp_path / "odds.json", intercept=-5, gold=0.001)
    rules = {"abandon_below": 0.1, "abandon_after": 4, "abandon_grace": 2, "game_seconds": 10**5}
    script = lambda _: calls(("dig", {"gold": 500}), wait(600))  # noqa: E731
    played = play(script, game=Winnable(tmp_path, speed=20), odds=path, **rules)
    card, last = played.card, played.of("tool.finished")[-1]
    assert (card.ending, card.valid, card.turns, last.standing.paused) == ("abandoned", True, 1, True)
    assert 6 <= card.game_seconds < 600
    assert (RICH.of(card.stats), card.won) == (True, False)


def test_an_estimate_is_repeated_while_the_game_stands_still(play, tmp_path, monkeypatch):
    monkeypatch.setattr(watchdog, "_REPEAT_ODDS_SECONDS", 0.01)

    async def meddle(stage):
        await stage.until("odds.estimated", count=3)
        stage.switch("digging", False)

    (switches := tmp_path / "switches").mkdir()
    (switches / "digging").touch()
    script = [calls(("dig", {"hold": "digging"}))]
    played = play(script, meddle, game=Winnable(switches), odds=odds_at(tmp_path / "odds.json"), max_turns=1)
    assert [estimate.probability for estimate in played.of("odds.estimated")[:3]] == [0.5] * 3
