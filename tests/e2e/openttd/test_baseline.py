import pytest


def score(cli, model, seed, *more):
    card = cli.json("run", "openttd", "--model", f"baseline:{model}", "--seed", seed, *more)
    assert (card["ending"], card["valid"]) == ("budget_used", True)
    return card


@pytest.mark.heavy
@pytest.mark.timeout(3600)
def test_the_script_beats_idle_on_nine_of_ten_seeds(cli):
    """With `-s`, it prints the rows of the table in docs/reference/evidence.md."""
    wins = 0
    for seed in range(1, 11):
        idle, script = (score(cli, model, seed) for model in ("idle", "script"))
        assert idle["game_seconds"] == script["game_seconds"] == 2190
        assert idle["score"] < 0
        wins += script["score"] > max(idle["score"], 0)
        row = (seed, idle["score"], script["score"], script["stats"]["vehicles"], script["real_seconds"])
        print("| " + " | ".join(f"{value:,.0f}" for value in row) + " |", script["tool_results"])
    assert wins >= 9


@pytest.mark.heavy
@pytest.mark.timeout(900)
def test_a_seed_plays_out_the_same_twice_among_hills(cli):
    first, second = (score(cli, "script", 3, "--scenario", "hills", "--game-seconds", 1460) for _ in range(2))
    assert first["stats"] == second["stats"]
    assert first["score"] > 0
