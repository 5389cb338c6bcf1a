import asyncio
import json

import pytest
from msgspec.structs import replace

from longplay.broker.log import connect
from longplay.broker.source import LoggedRun
from longplay.ops.run import odds_file
from longplay.producers.games.trek import GAME
from longplay.producers.watchdogs import watchdog
from longplay.projections.watchdog_rules import WatchdogReplay, changes
from longplay.projections.watchdog_state import WatchdogState
from longplay.projections.win_probability import Cutoff, Positions, Slump
from longplay.replay.odds import histories
from longplay.replay.odds.backtest import cut_at
from longplay.replay.odds.fitting import Forecast
from longplay.schemas import events
from longplay.schemas.errors import UsageError
from longplay.schemas.game import Standing, Win
from longplay.schemas.odds import Odds
from longplay.schemas.rules import Rules
from support.odds import RICH, Winnable, event, odds_at, start
from support.runs import calls, wait

TREK = {"game": "trek", "scenario": "novice", "win": Win("klingons", at_most=0)}


@pytest.mark.parametrize(
    ("chances", "rule", "cut"),
    [
        ([0.1] * 9, (0.3, 0, 0), 0),
        ([0.1] * 9, (0.3, 2, 0), 2),
        ([0.1] * 9, (0.3, 2, 3), 5),
        ([0.3] * 9, (0.3, 0, 0), None),
        ([0.0] * 9, (0, 0, 0), None),
        ([0.1, 0.1, 0.5, 0.1, 0.1, 0.1], (0.3, 2, 0), 5),
        ([0.1, None, None, None, 0.1, 0.1], (0.3, 2, 0), 5),
        ([0.1, None, None, None], (0.3, 1, 0), None),
    ],
)
def test_when_a_slump_calls_for_giving_up(chances, rule, cut):
    slump = Slump()
    assert next((t for t, p in enumerate(chances) if slump.calls_for(Cutoff(*rule), t, p)), None) == cut


def test_a_rollback_ends_a_slump():
    slump = Slump()
    assert [slump.calls_for(Cutoff(0.3, 10, 0), t, 0.1) for t in (20, 29, 15, 24, 25)] == [False] * 4 + [True]


def sample(clock, **fields):
    return events.ReaderSampled("ok", clock, False, {"gold": 1}, **fields)


def test_positions_are_2_game_seconds_apart_and_stop_at_the_end():
    positions, takeover = Positions(), event(events.EpochClaimed("x"), "watchdog")
    torn = events.ReaderSampled("torn")
    seen = [*map(event, [sample(0), sample(0), sample(1.9), sample(2), torn, torn, sample(3)]), takeover]
    seen += map(event, [sample(50), sample(60, game_over=True), sample(100)])
    taken = [(one.time, bool(one.stats)) for e in seen if (one := positions.take(e, start()))]
    assert taken == [(0, True), (2, True), (2, False), (3, True), (3, False), (50, True)]


@pytest.mark.parametrize(("last", "endings"), [(sample(5), ["abandoned"]), (sample(5, game_over=True), [])])
def test_a_game_that_ends_before_the_verdict_keeps_its_result(last, endings):
    rules = Rules(abandon_below=0.9, abandon_after=0, abandon_grace=0)
    vitals, begun = WatchdogState(), start(rules=rules, odds=Odds(1, "toy", ("mine",), RICH, 0, 0, {}))
    for body in (begun, events.GameOpened(Standing(0, True, {"gold": 1})), last):
        vitals.apply(event(body))
    assert [change.ending for change in changes(vitals, rules)] == endings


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


def test_odds_for_another_task_are_refused(tmp_path):
    spec, path = Winnable().describe(), odds_at(tmp_path / "odds.json")
    task = spec.scenarios[0]
    assert odds_file.for_run(path, spec, task, Rules()).game == "toy"
    for arguments, error in [
        ((None, spec, task, Rules(abandon_below=0.1)), "needs odds"),
        ((path, replace(spec, name="other"), task, Rules()), r"is for toy \(mine\), not for other"),
        ((path, spec, replace(task, name="hard"), Rules()), "--scenario hard"),
        ((path, spec, replace(task, win=None), Rules()), "nothing to win"),
        ((path, spec, replace(task, win=Win("gold", 5)), Rules()), "has changed"),
        ((str(tmp_path / "absent"), spec, task, Rules()), "Cannot read"),
    ]:
        with pytest.raises(UsageError, match=error):
            odds_file.for_run(*arguments)


FORMAT_1 = {
    "format": 1,
    "game": "toy",
    "scenarios": ["mine"],
    "win": {"stat": "gold", "at_least": 100},
    "intercept": -1,
    "time_weight": -0.5,
    "weights": {"gold": 0.2},
}


def test_format_1_is_read_for_good(tmp_path):
    (path := tmp_path / "odds.json").write_text(json.dumps(FORMAT_1), "utf-16")
    assert odds_file.load(path).of(2, {"gold": 10}) == 0.5


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (json.dumps(FORMAT_1 | {"format": 2, "new": 1}), "format 2, not 1. Upgrade"),
        (json.dumps(FORMAT_1 | {"intercpt": 1}), "Did you mean 'intercept'"),
        (json.dumps(FORMAT_1 | {"weights": {"gold": "1"}}), "for `weights"),
        (json.dumps(FORMAT_1 | {"intercept": float("nan")}), "does not hold odds"),
        ("{}", "does not hold odds"),
        ("[]", "does not hold odds"),
    ],
)
def test_a_file_that_is_not_odds_is_refused_and_not_overwritten(tmp_path, text, error):
    (path := tmp_path / "odds.json").write_text(text)
    with pytest.raises(UsageError, match=error):
        odds_file.load(path)
    with pytest.raises(UsageError, match="Name another file"):
        odds_file.check_output(path)
