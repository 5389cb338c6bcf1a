"""`longplay.credit`, with real forks in a scratch home, of runs in a broker that others share."""

import asyncio

import pytest

import longplay
from longplay.broker.log import connect
from longplay.ops.config import plugins
from longplay.ops.credit.forks import Forker
from stand_ins import toy_orchard
from support.cli import TOY
from support.runs import calls, wait

ORCHARD = toy_orchard.__file__


@pytest.fixture
def home(play, broker, tmp_path, monkeypatch):
    monkeypatch.setenv("LONGPLAY_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("LONGPLAY_NATS_URL", broker.url)
    return tmp_path / "home"


@pytest.fixture
def orchard(play, home):
    return play([], game=plugins.configured_game(ORCHARD, {}), model="baseline:script").run


@pytest.fixture
def forks_played(monkeypatch):
    """The turn of each fork, as it is played."""
    turns, play = [], Forker.play

    async def counted(self, prepared, score):
        turns.append(prepared.start.parent.turn)
        return await play(self, prepared, score)

    monkeypatch.setattr(Forker, "play", counted)
    return turns


def last_seq(broker):
    async def ask():
        async with connect(broker) as log:
            return await log.last_seq()

    return asyncio.run(ask())


def credits(result):
    return [stretch.credit for stretch in result.stretches]


def test_each_stretch_gets_its_true_credit_and_the_forks_leave_only_their_results(
    orchard, home, broker, forks_played
):
    before = last_seq(broker)
    result = longplay.credit(orchard, turns=[3, 5], game=ORCHARD)

    assert [(one.first_turn, one.last_turn, one.credit, one.verdict) for one in result.stretches] == [
        (1, 2, 20, "gain"),
        (3, 4, -30, "loss"),
        (5, 8, 95, "gain"),
    ]
    assert (result.score, result.baseline_score, result.repeats, result.notes) == (85, 0, 1, [])
    assert result.stretches[2].did == "work \N{MULTIPLICATION SIGN}4 (rest \N{MULTIPLICATION SIGN}3; plant)"
    assert result.stretches[1].said == "Time to spill."
    assert last_seq(broker) == before
    assert list(home.glob("derived/scratch/*")) == list(home.glob("runs/*")) == []

    # The tree is credited to the turn that planted it, though the score shows it three turns later.
    finer = longplay.credit(orchard, turns=[3, 5, 6], game=ORCHARD)
    assert [(one.credit, one.score_change) for one in finer.stretches[2:]] == [(95, -5), (0, 100)]
    assert credits(longplay.credit(orchard, turns=[3, 5], game=ORCHARD, score="trees")) == [0, 0, 1]
    assert forks_played == [1, 3, 5, 6]
    assert result.df()["credit"].tolist() == [20, -30, 95]
    assert "-30" in repr(result) and result._repr_html_().startswith("<iframe")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"points": 0}, "--points is 0. Give a number from 1 to 200."),
        ({"repeats": 101}, "--repeats is 101"),
        ({"points": 3, "turns": [2]}, "both choose the points"),
        ({"turns": []}, "--turns names 0 turns"),
        ({"dashboard": "javascript:alert(1)"}, "--dashboard is not the address of a web page"),
        ({"html": "no/such/folder/credit.html"}, "Name a file in a folder that exists"),
    ],
)
def test_bad_flags_are_refused_before_the_run_is_looked_for(flags, words):
    with pytest.raises(longplay.UsageError, match=words):
        longplay.credit("absent", **flags)


def test_what_the_run_cannot_give_is_refused_in_one_line(orchard):
    for flags, words in [
        ({}, "its game, 'orchard', is not installed. Name the game's file"),
        ({"turns": [9]}, "has no turn 9. Give --turns from 1 to 8."),
        ({"score": "silver"}, "never had all of silver. Give --score a sum of its stats: day, gold, trees."),
    ]:
        with pytest.raises(longplay.UsageError, match=words):
            longplay.credit(orchard, **flags)


@pytest.mark.heavy
def test_a_game_that_cannot_be_restored_is_refused(play, home):
    options = {"restores": "never", "repeats": False}
    run = play([], game=plugins.configured_game(TOY, options), model="baseline:script").run
    with pytest.raises(longplay.UsageError, match="cannot be forked along its way: Toy cannot be restored"):
        longplay.credit(run, game=TOY, game_option=options)


@pytest.mark.heavy
@pytest.mark.parametrize("name", ["chat:stand-in", "agent:touch started", "person:Ada", "clever"])
def test_no_player_but_a_baseline_is_ever_started(orchard, name):
    with pytest.raises(longplay.UsageError, match="baseline for orchard"):
        longplay.credit(orchard, game=ORCHARD, baseline=name)


@pytest.mark.heavy
def test_a_fork_that_is_not_valid_has_no_value_and_is_played_again(orchard, forks_played):
    for _ in range(2):
        result = longplay.credit(orchard, turns=[3, 5], game=ORCHARD, baseline="fussy")
    assert [point.value for point in result.points] == [0, None, -10, 85]
    assert [(one.first_turn, one.last_turn, one.credit) for one in result.stretches] == [
        (1, 4, -10),
        (5, 8, 95),
    ]
    assert not result.is_complete
    assert "The value at turn 3 is unknown" in result.notes[-1] and "the third day" in result.notes[-1]
    assert forks_played == [1, 3, 5, 3]


@pytest.mark.heavy
def test_values_are_not_kept_across_a_change_to_a_shipped_baseline(
    orchard, forks_played, tmp_path, monkeypatch
):
    (code := tmp_path / "producers").mkdir()
    monkeypatch.setattr("longplay.ops.credit.finishes._PLAYING_CODE", code)

    for move, played in (("wait", [1]), ("wait", [1]), ("nothing", [1, 1])):
        (code / "players.py").write_text(f"MOVE = {move!r}")
        longplay.credit(orchard, points=1, game=ORCHARD)
        assert forks_played == played


@pytest.mark.heavy
def test_a_script_adds_nothing_to_itself(orchard):
    result = longplay.credit(orchard, points=3, game=ORCHARD, baseline="script", parallel=3)
    assert credits(result) == [0, 0, 0]
    assert result.summary.endswith("No stretch added or lost anything.")


@pytest.mark.heavy
def test_each_repeat_of_a_random_baseline_makes_other_moves(orchard):
    result = longplay.credit(orchard, points=2, game=ORCHARD, baseline="random", parallel=2)
    assert (result.noisy, result.repeats) == (True, 5)
    assert len({fork.score for fork in result.points[0].forks}) > 2
    assert all(one.low < one.credit < one.high for one in result.stretches)
    assert sum(credits(result)) == pytest.approx(result.score - result.baseline_score)


@pytest.mark.heavy
def test_with_a_clock_the_forks_end_when_the_turn_cap_ended_the_run(play, home):
    """Food falls with the clock alone, so a fork that ended at another time would earn credit in food."""
    script = [calls("dig", wait(10))] * 3
    game = plugins.configured_game(TOY, {})
    run = play(script, game=game, max_turns=3).run
    result = longplay.credit(run, game=TOY, score="food + gold")
    assert [point.game_seconds for point in result.points] == [0, 10, 20, 30]
    assert credits(result) == [10, 10, 10]
    assert "The run reached its turn cap, so the forks end at 30 game seconds too." in result.notes


@pytest.mark.heavy
def test_in_an_environment_the_forks_end_at_the_step_where_the_turn_cap_ended_the_run(play, home):
    """Every step costs 1, and idling usually makes a hundred in a turn."""
    script = [calls(("repeat", {"action": 2, "times": times})) for times in (5, 1, 7)]
    run = play(script, game=plugins.configured_game("gym:MountainCar-v0", {}), seed=1, max_turns=3).run
    result = longplay.credit(run, score="reward")
    assert [point.value for point in result.points] == [-13] * 4
