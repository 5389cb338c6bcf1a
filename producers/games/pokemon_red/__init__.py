"""Pokémon Red, described entirely by pokemon_red.toml."""

from pathlib import Path

from longplay.producers.backends.consolefile.game import ConsoleFileGame

GAME = ConsoleFileGame(Path(__file__).with_name("pokemon_red.toml"))
