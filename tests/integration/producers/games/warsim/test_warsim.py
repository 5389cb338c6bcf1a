"""Warsim's profile, on a stand-in that prints what it expects. This says nothing of the real game."""

import sys

from msgspec.structs import replace

from longplay.producers.games.warsim import GAME

STAND_IN = """
print("Welcome to Warsim", "1) Start a New Game", sep="\\n")
assert input() == "1"
print("KINGDOM MENU", "Year 1", "Gold: 12,500, Men: 300", "Lands: 4", "Public Opinion: 55", sep="\\n")
input()
"""


def test_the_command_and_the_files_come_from_the_settings(start, tmp_path):
    (tmp_path / "stand_in.py").write_text(STAND_IN)
    game = GAME.configured({"command": [sys.executable, "stand_in.py"], "files": str(tmp_path)})
    assert (game.describe().seeded, game.describe().restores) == (False, "never")
    # The stand-in blocks when it waits. Judged by silence, as Wine must be, the test would depend on load.
    game.profile = replace(game.profile, terminal=replace(game.profile.terminal, quiet_seconds=None))
    session = start(game)
    assert session.read().stats == {"year": 1, "gold": 12500, "men": 300, "lands": 4, "opinion": 55}
