"""2048 for the Game Boy, described entirely by gb2048.toml."""

from pathlib import Path

from longplay.producers.backends.consolefile.game import ConsoleFileGame

GAME = ConsoleFileGame(Path(__file__).with_name("gb2048.toml"))
