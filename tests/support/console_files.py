"""Fixtures and a small file for the tests of console games in a TOML file."""

import hashlib
import json
from contextlib import ExitStack, closing

import pytest

from longplay.producers.game import Launch
from support.cartridges import CARTRIDGES

FILE = """\
format = 1
name = "tiny"
console = "{console}"
hashes = ["{hash}"]
rom = "{rom}"
guide = "Press A."
state_guide = "`presses` counts them."
stats = ["presses", "frames"]
game_over = "presses >= 9"
seed = 1
start = [{{ frames = "120 + seed" }}]
#TOP
[fields]
presses = {{ address = {presses} }}
frames = {{ address = {frames}, type = "u16" }}
#FIELDS
[score]
description = "Presses."
weights = {{ presses = 1 }}
[[scenarios]]
name = "nine"
goal = "Press A."
game_seconds = 60
#END
"""


def write_file(folder, *changes, console="gb"):
    """Writes a tiny cartridge and its file, with (old, new) replacements. Returns the file's path."""
    cartridge = CARTRIDGES[console]
    text = FILE.format(
        console=console,
        hash=hashlib.sha256(cartridge.rom).hexdigest(),
        rom=cartridge.write(folder).name,
        presses=cartridge.presses,
        frames=cartridge.frames,
    )
    for old, new in changes:
        assert old in text
        text = text.replace(old, new, 1)
    (path := folder / "tiny.toml").write_text(text, encoding="utf-8")
    return path


class Played:
    """An open game, as a player has it."""

    def __init__(self, game, session):
        self.game, self.session = game, session

    def call(self, name, **arguments):
        (tool,) = (tool for tool in self.game.tools if tool.name == name)
        return tool.call(self.session, tool.parse(json.dumps(arguments)))

    def press(self, *buttons, **timing):
        """What is seen after the presses."""
        return seen_in(self.call("press", buttons=buttons, **timing))

    def look(self):
        return seen_in(self.session.observe())

    @property
    def stats(self):
        return self.session.read().stats


def seen_in(result):
    lines = [json.loads(line) for line in result.text.splitlines() if line.startswith("{")]
    return {key: value for line in lines for key, value in line.items()}


@pytest.fixture
def play(tmp_path):
    """Opens a game's scenario until the test ends."""
    with ExitStack() as stack:

        def open_game(game, scenario=0, seed=None, **launch):
            session = game.open(Launch(game.scenarios[scenario], seed, tmp_path, **launch))
            return Played(game, stack.enter_context(closing(session)))

        yield open_game
