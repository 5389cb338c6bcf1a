"""Whether the real game was won, and the profile's `win` key."""

import pytest

from longplay.producers.backends.terminal.game import load_profile, scenarios
from longplay.producers.games.trek import GAME
from longplay.schemas.errors import UsageError
from longplay.schemas.game import Win
from support.runs import calls


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("scenario", "seed", "words", "won"),
    [
        ("novice", 3, "you have saved the Federation", True),
        ("novice", 1, "You ran out of time", False),
        ("expert", 2, "You have been destroyed", False),
    ],
)
def test_won_agrees_with_the_last_screen(play, scenario, seed, words, won):
    played = play([], game=GAME, model="baseline:script", scenario=scenario, seed=seed)
    assert words in played.results[-1].text
    assert (played.card.ending, played.card.won) == ("game_over", won)


def test_resigning_is_a_loss(play):
    card = play([calls(("interact", {"text": "terminate"}))], game=GAME).card
    assert (card.ending, card.won) == ("game_over", False)


def edited(tmp_path, old, new):
    text = GAME.path.read_text()
    assert old in text
    (path := tmp_path / "trek.toml").write_text(text.replace(old, new))
    return path


def test_a_scenario_may_have_a_win_of_its_own(tmp_path):
    path = edited(tmp_path, "max_turns = 3000", 'win = { stat = "score", at_least = 500 }')
    wins = {scenario.name: scenario.win for scenario in scenarios(load_profile(path).profile)}
    assert (wins["novice"], wins["expert"]) == (Win("klingons", at_most=0), Win("score", at_least=500))


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ('stat = "klingons"', 'stat = "klingon"', "`win.stat`: Unknown stat 'klingon'. Did you mean"),
        ("at_most = 0", "", "no bound"),
        ("at_most = 0", "at_most = 0\nat_least = 1", "no game can be won"),
        ("at_most = 0", "at_most = nan", "win.at_most"),
    ],
)
def test_a_win_that_cannot_work_is_refused(tmp_path, old, new, error):
    with pytest.raises(UsageError, match=error):
        load_profile(edited(tmp_path, old, new))
