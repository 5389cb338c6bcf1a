import pkgutil
import re

from longplay.ops.config.plugins import find_game
from longplay.producers import games
from support.cli import ROOT


def test_the_table_gives_each_games_standing_as_longplay_games_does():
    page = (ROOT / "docs/games/games.md").read_text(encoding="utf-8")

    rows = re.findall(r"^\| \[`(\w+)`\]\S+ \| .*? \| (.*?) \|", page, re.M)

    names = sorted(module.name for module in pkgutil.iter_modules(games.__path__))
    assert sorted(rows) == [(name, find_game(name).tried) for name in names]
