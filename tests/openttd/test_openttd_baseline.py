import pytest

from longplay.producers.game import Seen
from longplay.producers.games.openttd.game import GAME


def score(cli, model, seed, *more):
    card = cli.json("run", "openttd", "--model", f"baseline:{model}", "--seed", seed, *more)
    assert (card["ending"], card["valid"]) == ("budget_used", True)
    return card


def test_the_script_lets_time_pass_when_it_finds_nothing_to_build():
    notes = {}
    assert GAME.players["script"]([], notes).calls == [("list_towns", {})]
    GAME.players["script"]([Seen("list_towns", True, '[{"id":0}]')], notes)
    move = GAME.players["script"]([Seen("find_sites", False, "There is no town 0.")], notes)
    assert [name for name, _ in move.calls] == ["wait"]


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
