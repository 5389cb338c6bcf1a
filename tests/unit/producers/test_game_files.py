"""Which files define a user's game, and what changes their hash."""

import re
import sys

import pytest

from longplay.ops.config import plugins
from longplay.producers import game_files
from longplay.projections.benchmark import of_files
from longplay.schemas.errors import UsageError

GAME = """import importlib, json, sys
from pathlib import Path

import msgspec
from longplay.producers.game import Game

HERE = Path(__file__).parent


class Mine(Game):
    name, tools = "mine", ()
    describe = open = None
    path_settings = ("levels", "install")

    def configured(self, options):
        return self

    def files(self):
        return [HERE / "levels.toml", HERE / "tiles.bin"]

    def score(self):
        sys.path.insert(0, str(HERE))
        from my_rules import scoring

        importlib.import_module("my_rules.bonus")


GAME, OTHER = Mine(), Mine()
"""
FILES = {
    "mine.py": GAME,
    "levels.toml": 'name = "one"\n',
    "my_rules/__init__.py": "",
    "my_rules/scoring.py": "from . import weights\nfrom .weights import GOLD\n",
    "my_rules/weights.py": "GOLD = 1\n",
    "my_rules/bonus.py": "",
    "my_rules/unused.py": "",
}


def files_of(folder, changes=(), name="", **options):
    for path, text in (FILES | {"tiles.bin": b"\xff\xfe\xfd"} | dict(changes)).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text if isinstance(text, bytes) else text.encode())
    return game_files.of(plugins.configured_game(f"{folder / 'mine.py'}{name}", options, folder))


def test_a_game_has_its_listed_files_and_the_users_modules_but_no_library(tmp_path):
    texts = {file.name: file.text for file in files_of(tmp_path)}

    assert texts == {name: text for name, text in FILES.items() if "unused" not in name} | {"tiles.bin": None}
    assert "my_rules" not in sys.modules


@pytest.mark.parametrize(
    "changes",
    [
        {"mine.py": GAME.replace('"mine"', '"mine" ')},
        {"my_rules/weights.py": "GOLD = 2\n"},
        {"levels.toml": 'name = "two"\n'},
        {"tiles.bin": b"\xff\xfe\xfc"},
    ],
)
def test_a_change_to_any_of_them_changes_the_hash(tmp_path, changes):
    assert of_files(files_of(tmp_path / "a")) != of_files(files_of(tmp_path / "b", changes))


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"mine.py": "\ufeff" + GAME.replace("\n", "\r\n")},
        {"my_rules/weights.py": "GOLD = 1"},
        {"levels.toml": "# The first.\r\nname = 'one'".encode("utf-16")},
        {"my_rules/unused.py": "X = 1\n"},
    ],
)
def test_where_they_lie_and_how_they_were_saved_do_not(tmp_path, changes):
    assert of_files(files_of(tmp_path / "a")) == of_files(files_of(tmp_path / "b", changes))


def test_two_games_of_one_file_differ(tmp_path):
    assert of_files(files_of(tmp_path, name=":OTHER")) != of_files(files_of(tmp_path))
    assert files_of(tmp_path, name=":GAME") == files_of(tmp_path)


def test_options_count_and_a_path_counts_by_what_its_file_holds(tmp_path):
    def hashed(place, **options):
        return of_files(files_of(tmp_path / place, {"easy": "1", "copy": "1", "hard": "2"}, **options))

    different = [
        {},
        {"lives": 3},
        {"lives": 4},
        {"map": [1]},
        {"map": [2]},
        {"levels": "easy"},
        {"levels": "hard"},
    ]

    assert len({hashed("a", **options) for options in different}) == len(different)
    assert hashed("a", levels="easy", install="my_rules") == hashed("b", levels="copy")


def test_no_path_or_secret_among_the_options_is_logged(tmp_path):
    options = {"mode": "hard", "lives": 3, "password": "hunter2", "server": "/home/me/socket"}

    text = files_of(tmp_path, **options)[-1].text

    assert re.fullmatch(r'lives=3\nmode="hard"\npassword=#\w{12}\nserver=#\w{12}\n', text)


def test_a_file_that_finds_no_room_in_the_log_is_still_hashed(tmp_path):
    large = {"my_rules/weights.py": f"GOLD = 1\n#{'x' * game_files.MOST_BYTES}"}
    other = {"my_rules/weights.py": large["my_rules/weights.py"] + "y"}

    files = files_of(tmp_path, large)

    assert [file.name for file in files if file.text is None] == ["tiles.bin", "my_rules/weights.py"]
    assert of_files(files) != of_files(files_of(tmp_path, other))


def test_a_listed_file_that_is_missing_is_refused(tmp_path):
    with pytest.raises(UsageError, match=r"Cannot read .*gone\.toml"):
        files_of(tmp_path, {"mine.py": GAME.replace("levels.toml", "gone.toml")})


@pytest.mark.parametrize("name", ["trek", "ltris", "atari"])
def test_a_shipped_game_has_none(name):
    assert game_files.of(plugins.configured_game(name, {})) == ()
