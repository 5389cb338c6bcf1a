"""Fixtures for tests of terminal games."""

import json
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from longplay.producers.backends.terminal.game import load_profile
from longplay.producers.game import Launch
from stand_ins import castle

PROFILE = """\
format = 1
name = "castle"
command = COMMAND
guide = "Rule a château."
start = [{ expect = 'Name>', send = "{ruler} {seed}" }]
TOP

[terminal]
TERMINAL

[seed]
default = 7

[patterns]
prompt = '>$'
any_key = 'Press any key'
game_over = '^GAME OVER'
invalid = 'beg your pardon'

[stats]
gold = 'Gold: ([\\d,]+)'

[score]
description = "Half the gold."
weights = { gold = 0.5 }

[[scenarios]]
name = "reign"
goal = "Get rich."
values = { ruler = "Ada" }
"""


NETHACK = Path(__file__).with_name("nethack-console.toml")


def write_profile(folder, command, *lines, prompt=r"\S", stat=r"Score: (\d+)"):
    """The path of a small profile for a real program. `lines` are more top-level keys."""
    path = folder / "game.toml"
    keys = [
        *("format = 1", "name = 'game'", f"command = {json.dumps(command)}", "guide = 'Play.'"),
        *(f"patterns.prompt = '{prompt}'", f"stats.score = '{stat}'"),
        "score = { description = 'Points.', weights = { score = 1 } }",
        "scenarios = [{ name = 'any', goal = 'Score.' }]",
    ]
    path.write_text("\n".join([*keys, *lines]))
    return path


def rewrite(path, old, new):
    """Changes a profile's text."""
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")
    return path


@pytest.fixture
def profile(tmp_path):
    """Writes the stand-in's profile, with more top-level keys or [terminal] keys."""

    def write(top="", terminal="", arguments=()):
        command = json.dumps([sys.executable, "-IS", castle.__file__, *arguments])
        path = tmp_path / "castle.toml"
        text = PROFILE.replace("TOP", top).replace("TERMINAL", terminal).replace("COMMAND", command)
        path.write_text(text, encoding="utf-8")
        return path

    return write


@pytest.fixture
def start(tmp_path_factory):
    """Opens a game, or the game in a profile."""
    with ExitStack() as stack:

        def open_session(game, seed=None, scenario=0, folder=None, **launch):
            game = load_profile(game) if isinstance(game, Path) else game
            folder = folder or tmp_path_factory.mktemp("launch")
            session = game.open(Launch(game.describe().scenarios[scenario], seed, folder, **launch))
            return stack.enter_context(closing(session))

        yield open_session
