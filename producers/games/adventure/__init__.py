"""Colossal Cave Adventure, as Open Adventure's `advent`."""

from pathlib import Path

from longplay.producers.backends.terminal.game import TerminalGame
from longplay.producers.games.adventure import players

GAME = TerminalGame(
    Path(__file__).with_name("adventure.toml"), {"idle": players.idle, "script": players.script}
)
