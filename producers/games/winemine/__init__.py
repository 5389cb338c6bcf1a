"""Wine's Minesweeper: a small, real Windows program to try a Windows host on."""

from pathlib import Path

from longplay.producers.backends.tomlgame.game import TomlGame
from longplay.producers.games.winemine.baseline import sweep

GAME = TomlGame(Path(__file__).with_name("winemine.toml"), players={"script": sweep})
