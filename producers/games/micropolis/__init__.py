"""Micropolis: a TOML file, with a map view and a baseline in Python."""

from pathlib import Path

from longplay.producers.backends.tomlgame.game import TomlGame
from longplay.producers.games.micropolis import baseline, view

GAME = TomlGame(Path(__file__).with_name("micropolis.toml"), [view.TOOL], {"script": baseline.play})
