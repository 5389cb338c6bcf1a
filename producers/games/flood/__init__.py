"""Flood, from Simon Tatham's puzzles: a TOML file that reads only the screen, with a baseline in Python."""

from pathlib import Path

from longplay.producers.backends.tomlgame.game import TomlGame
from longplay.producers.games.flood import baseline

GAME = TomlGame(Path(__file__).with_name("flood.toml"), players={"script": baseline.play})
