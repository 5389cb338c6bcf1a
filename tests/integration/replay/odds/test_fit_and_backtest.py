"""What `odds fit` and `odds backtest` print for exported runs."""

import json

import pytest

from longplay.ops.cli.commands import odds
from longplay.ops.run import odds_file
from longplay.schemas.errors import UsageError


def test_fit_says_what_it_rests_on_and_writes_the_odds(exported_runs, tmp_path, capfd):
    odds.fit(exported_runs, path := tmp_path / "odds.json", game=["toy"], as_json=True)
    printed = json.loads(capfd.readouterr().out)
    data, judged = printed["data"], printed["validation"]
    assert (data["wins"], data["losses"], data["unit"], data["stats"]) == (6, 6, "game seconds", ["gold"])
    assert data["left_out"] == {
        "played under an abandon rule": 2,
        "unfinished or invalid": 1,
        "idle baselines": 1,
    }
    assert judged["positions"] == 120
    assert judged["brier"] < judged["base_brier"]
    fitted = odds_file.load(path)
    assert fitted.of(50, {"gold": 0}) < 0.4 < 0.6 < fitted.of(50, {"gold": 200})
    odds.fit(exported_runs, path, game=["toy"])
    assert "6 wins and 6 losses, in 12 independent families" in capfd.readouterr().out


def test_backtest_tries_each_combination(exported_runs, capfd):
    odds.backtest(exported_runs, [1, 1e-30], [0], [0, 50], game=["toy"])
    rows = [" ".join(line.split()) for line in capfd.readouterr().out.splitlines()[-4:]]
    assert [row.partition("%)")[0] for row in rows] == [
        "1e-30 0 0 0 of 6 0% to 39% 0 of 6 0 (0",
        "1e-30 0 50 0 of 6 0% to 39% 0 of 6 0 (0",
        "1 0 0 6 of 6 61% to 100% 6 of 6 1,200 (100",
        "1 0 50 6 of 6 61% to 100% 6 of 6 600 (50",
    ]


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({}, "several games: other, toy"),
        ({"game": ["tyo"]}, "Did you mean 'toy'"),
        ({"game": ["other"]}, "these runs have 1 and 0"),
        ({"model": ["baseline:idle"]}, r"No run has a win or a loss to learn from \(left out: 1 idle"),
        ({"series": "absent"}, "Unknown series"),
        ({"below": [30]}, "write 0.3"),
        ({"grace": [float("nan")]}, "from 0 up"),
    ],
)
def test_bad_choices_are_refused(exported_runs, options, error):
    with pytest.raises(UsageError, match=error):
        odds.backtest(exported_runs, **options)
