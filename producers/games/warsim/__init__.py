"""Warsim: The Realm of Aslona. The profile has not been run against the game."""

from pathlib import Path

from longplay.producers.backends.terminal.game import TerminalGame

GAME = TerminalGame(Path(__file__).with_name("warsim.toml"))
