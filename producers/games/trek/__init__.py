"""Star Trek, from the BSD games."""

from pathlib import Path

from longplay.producers.backends.terminal.game import TerminalGame
from longplay.producers.games.trek import players

GAME = TerminalGame(Path(__file__).with_name("trek.toml"), {"idle": players.idle, "script": players.script})
