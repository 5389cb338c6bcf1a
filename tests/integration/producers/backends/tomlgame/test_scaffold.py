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
