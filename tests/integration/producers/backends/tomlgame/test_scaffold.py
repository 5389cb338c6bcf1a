"""The first file that is written for a new game."""

import re

import pytest

from longplay.ops.config import plugins
from longplay.producers.backends.tomlgame import scaffold
from longplay.schemas.errors import UsageError


def test_a_new_file_loads_with_its_comments_taken_up_and_overwrites_nothing(tmp_path):
    scaffold.write(path := tmp_path / "My Game.toml", "ltris")

    game = plugins.find_game(str(path))
    assert (game.name, game.describe().seeded, game.definition.program.copy) == ("my-game", False, True)
    path.write_text(
        re.sub(r"^# (?=\[tools|description|arg|example|cost|steps|confirm)", "", path.read_text(), flags=re.M)
    )
    with pytest.raises(UsageError, match="exists already"):
        scaffold.write(path, "ltris")
    assert plugins.find_game(str(path)).tools[0].name == "buy"


def test_a_file_for_the_screen_takes_a_script_and_loads_with_each_of_its_suggestions(tmp_path):
    scaffold.write(path := tmp_path / "city.toml", "micropolis", from_screen=True)
    (tmp_path / "scoring.py").write_text("def points(look):\n    return 1\n")
    written = re.sub(r"^# (?=game_over|lamp|areas|\[|suspend)", "", path.read_text(), flags=re.M)
    suggested = re.findall(r"^# (points = .*)", written, re.M)

    for line in suggested:
        path.write_text(written.replace("points = { value = 0 }", line))
        assert plugins.find_game(str(path)).describe().needs_last_score
    assert len(suggested) == 4


@pytest.mark.parametrize(
    ("name", "program", "words"),
    [
        ("a.txt", "ltris", "End it with .toml"),
        ("a.toml", "no-such-game", "There is no program"),
        ("a.toml", "micropolis", "name the program that it starts"),
    ],
)
def test_a_refused_scaffold_leaves_no_file(tmp_path, name, program, words):
    with pytest.raises(UsageError, match=words):
        scaffold.write(tmp_path / name, program)

    assert list(tmp_path.iterdir()) == []
