"""A score and a win may use `max(STAT)` in each kind of game file."""

import pytest

from longplay.ops.config.plugins import find_game
from longplay.schemas.errors import UsageError
from support import console_files
from support.cli import ROOT


def edited(folder, game, stat, term):
    if game == "console":
        text = console_files.write_file(folder).read_text(encoding="utf-8")
    else:
        text = (ROOT / "producers" / "games" / game / f"{game}.toml").read_text(encoding="utf-8")
    assert f"weights = {{ {stat} = 1 }}" in text
    path = folder / "mine.toml"
    path.write_text(text.replace(f"weights = {{ {stat} = 1 }}", f'weights = {{ "{term}" = 1 }}'), "utf-8")
    return str(path)


@pytest.mark.parametrize(("game", "stat"), [("trek", "score"), ("ltris", "lines"), ("console", "presses")])
def test_the_stat_inside_it_must_exist(tmp_path, game, stat):
    spec = find_game(edited(tmp_path, game, stat, f"max({stat})")).describe()

    assert spec.scenarios[0].score.weights == {f"max({stat})": 1}
    with pytest.raises(UsageError, match=f"Did you mean '{stat}'"):
        find_game(edited(tmp_path, game, stat, f"max({stat}x)"))
