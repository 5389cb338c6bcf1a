"""Reading a file of odds, and refusing one that does not fit the run."""

import json

import pytest
from msgspec.structs import replace

from longplay.ops.run import odds_file
from longplay.schemas.errors import UsageError
from longplay.schemas.game import Win
from longplay.schemas.rules import Rules
from support.odds import Winnable, odds_at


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
