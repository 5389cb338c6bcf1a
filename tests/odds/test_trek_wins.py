"""Whether the real game was won, and the profile's `win` key."""

import re

import pytest

from longplay.producers.backends.terminal.game import load_profile, scenarios
from longplay.producers.games.trek import GAME
from longplay.schemas.errors import UsageError
from longplay.schemas.game import Win
from support.cli import ROOT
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


@pytest.mark.heavy
@pytest.mark.timeout(1800)
def test_the_figures_in_the_docs(cli):
    page = (ROOT / "docs/reference/evidence.md").read_text()
    (cli.folder / "fair.toml").write_text(re.search(r'title="fair.toml"\n(.*?)```', page, re.S)[1])
    cli("series", "fair.toml", "--parallel", 2)

    judged = cli.json("odds", "fit", "--series", "fair")["validation"]
    rules = cli.json("odds", "backtest", "--series", "fair", "--grace", 30)["rules"]

    rows = [
        f"| Odds | {judged['brier']:.3f} | {judged['log_loss']:.3f} |",
        f"| Base rate | {judged['base_brier']:.3f} | {judged['base_log_loss']:.3f} |",
        "skill is {value:.0%} ({low:.0%} to {high:.0%})".format(**judged["skill"]),
        *("| {positions:,} | {chance:.0%} | {won:.0%} |".format(**one) for one in judged["calibration"]),
        *(
            f"| {one['rule']['below']} | {len(one['wins_cut'])} of 21 | {one['losses_cut']} of 8 "
            f"| {one['time_saved']:g} "
            for one in rules
        ),
    ]
    assert [row for row in rows if row not in page] == []
