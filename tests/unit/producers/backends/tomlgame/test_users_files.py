"""What follows from a user's file before its game is started."""

import pytest

from longplay.producers import game_files
from longplay.producers.games import winemine
from longplay.schemas.errors import UsageError
from stand_ins import counter


def test_a_script_that_the_program_runs_is_a_file_of_the_game_with_what_it_imports(tmp_path):
    (tmp_path / "main.py").write_text("import its_rules\n")
    (tmp_path / "its_rules.py").write_text("POINTS = 1\n")
    (tmp_path / "level.txt").write_text("Not the user's to publish.")

    game = counter.write(tmp_path, ('"{seed}"]', '"{seed}", "{here}/main.py", "{here}/level.txt"]'))

    names = [file.name for file in game_files.of(game)]
    assert names == ["counter.toml", "counting.py", "main.py", "its_rules.py"]


def test_a_game_behind_a_launcher_is_never_restored_since_its_exit_cannot_be_told_from_a_crash(tmp_path):
    game = counter.write(tmp_path)

    assert game.describe().restores == "inputs"
    assert game.configured({"launcher": "env"}).describe().restores == "never"


def test_a_function_whose_file_exits_is_refused_with_its_line(tmp_path):
    game = counter.write(tmp_path)
    (tmp_path / "counting.py").write_text("import sys\nsys.exit()\n")

    with pytest.raises(UsageError, match=r"SystemExit.*counting.py, line 2"):
        game.describe()


def test_a_game_that_is_played_by_its_memory_alone_does_not_wait_for_a_still_window(tmp_path):
    (path := tmp_path / "mines.toml").write_text(
        winemine.GAME.path.read_text().replace('view = "screen"', "")
    )

    assert winemine.GAME.definition.waits_for_rest
    assert not type(winemine.GAME)(path).definition.waits_for_rest
