"""Fixtures for the tests of games in a TOML file."""

from contextlib import ExitStack, closing

import pytest

from longplay.producers.backends.tomlgame.game import TomlGame
from longplay.producers.game import Launch


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """Opens a game's scenario, which stays open for the module's other tests."""
    with ExitStack() as stack:

        def open_session(game, scenario=0, seed=None, **launch):
            chosen, folder = game.describe().scenarios[scenario], tmp_path_factory.mktemp("launch")
            return stack.enter_context(closing(game.open(Launch(chosen, seed, folder, **launch))))

        yield open_session


@pytest.fixture
def edited(tmp_path):
    """A game's file with (old, new) replacements, and more text at its end."""

    def edit(game, *changes, more=""):
        text = game.path.read_text(encoding="utf-8")
        for old, new in changes:
            assert old in text
            text = text.replace(old, new, 1)
        (path := tmp_path / game.path.name).write_text(text + more, encoding="utf-8")
        return TomlGame(path)

    return edit
