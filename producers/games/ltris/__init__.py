"""LTris: a TOML file, with a baseline in Python."""

from pathlib import Path

from longplay.producers.backends.tomlgame.game import TomlGame
from longplay.producers.games.ltris import baseline

GAME = TomlGame(Path(__file__).with_name("ltris.toml"), players={"script": baseline.play})
