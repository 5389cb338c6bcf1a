"""The scripted players of the real games, against doing nothing."""

import statistics

import pytest


@pytest.mark.heavy
def test_in_real_time_the_baseline_clears_rows_and_idle_fills_the_bowl(cli):
    words = ("run", "ltris", "--real-time", "--rule", "footage=false")

    script = cli.json(*words, "-m", "baseline:script", "--game-seconds", 40)
    idle = cli.json(*words, "-m", "baseline:idle", "--scenario", "level-5")

    assert script["score"] > idle["score"] == 0
    assert (script["valid"], idle["valid"], idle["ending"]) == (True, True, "game_over")
    assert script["observation_age_ms"] > 0
    assert cli.json("verify", script["run"])["ok"]


@pytest.mark.heavy
@pytest.mark.timeout(1200)
def test_the_mayor_of_micropolis_beats_idle(cli):
    def median(model):
        words = ("run", "micropolis", "-m", model, "--game-option", "speed=fast", "--rule", "footage=false")
        return statistics.median(cli.json(*words)["score"] for _ in range(3))

    assert median("baseline:script") > 1.1 * median("baseline:idle")
