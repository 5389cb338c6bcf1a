"""A user's own Python is part of the benchmark, and goes into its bundle."""

import json
from pathlib import Path

import pytest

import longplay
from support.cli import TOY

# The two games differ only in a function of a second file, which decides what a dig is worth.
GAME = Path(TOY).read_text().replace("self.gold += dig.gold", "self.gold += my_scoring.worth(dig.gold)")
GAME = GAME.replace(
    "JOURNAL_WRITER = ", "sys.path.append(str(Path(__file__).parent))\nimport my_scoring\n\nJOURNAL_WRITER = "
)
SCORING = "# Tuned in /home/ada/games.\ndef worth(gold):\n    return gold\n"
DOUBLED = "def worth(gold):\n    return 2 * gold\n"


def test_two_scoring_functions_are_two_benchmarks(cli):
    (cli.folder / "mine.py").write_text(GAME)
    (scoring := cli.folder / "my_scoring.py").write_text(SCORING)
    series = "game = 'mine.py'\nmodels = ['baseline:script']\nseeds = [1]\nidle = false\nmax_turns = 2"
    (cli.folder / "demo.toml").write_text(series)
    cli("series", "demo.toml")
    scoring.write_text(DOUBLED)
    doubled = cli.json("run", "mine.py", "--model", "baseline:script", "--max-turns", 2)

    groups = cli.json("report")["groups"]
    assert [[row["score"]["value"] for row in group["rows"]] for group in groups] == [[20], [40]]
    assert groups[0]["differs_from"] == {"2": ["files"]}
    assert doubled["valid"]
    assert (
        "not those that the run began with: my_scoring.py"
        in cli("fork", "demo-001", "--turn", 1, code=2).stderr
    )

    cli("publish", "demo", "--no-videos")
    bundle = cli.folder / "demo"
    assert (bundle / "game" / "mine.py").read_text() == GAME
    assert (bundle / "game" / "my_scoring.py").read_text() == SCORING.replace("/home/ada", "~")
    assert (
        "were scrubbed, or left out as binary or large: my\\_scoring.py" in (bundle / "README.md").read_text()
    )
    assert "game/mine.py" in json.loads((bundle / "manifest.json").read_text())["files"]


def test_a_run_does_not_go_on_with_other_python(cli):
    (game := cli.folder / "mine.py").write_text(played := Path(TOY).read_text())
    settings = {"agent": "me", "run_id": "a", "max_turns": 2, "home": cli.home, "quiet": True}
    with longplay.play(game, **settings) as session:
        session.call("dig")

    game.write_text(played.replace("self.gold += dig.gold", "self.gold += 100 * dig.gold"))
    with pytest.raises(longplay.UsageError, match=r"cannot be resumed.*began with: mine\.py"):
        longplay.play(game, **settings)

    game.write_text(played)
    with longplay.play(game, **settings) as session:
        session.call("dig")
    assert (session.scorecard.valid, session.scorecard.score) == (True, 20)
