"""Escape from Pong, a free NES game, described entirely by efp.toml."""

from pathlib import Path

from longplay.producers.backends.consolefile.game import ConsoleFileGame

GAME = ConsoleFileGame(Path(__file__).with_name("efp.toml"))
