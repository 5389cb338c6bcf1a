"""Games of NetHack, played through their tools."""

import json

import pytest

from longplay.producers.game import Launch
from longplay.producers.games.nethack import engine
from longplay.producers.games.nethack.game import GAME

DEBUG_MODE = ("playmode:debug", "role:val", "race:dwa", "gender:fem", "align:law")


class Player:
    """Calls the tools of one session."""

    def __init__(self, session):
        self.session = session
        self.first = session.observe()
        session.inbox.keep_unless_in(self.first.text)  # As the host does.

    def __call__(self, tool, /, **arguments):
        (found,) = (one for one in GAME.tools if one.name == tool)
        return found.call(self.session, found.parse(json.dumps(arguments)))

    def keys(self, *texts):
        """The result of the last of several calls."""
        return [self("keys", keys=text) for text in texts][-1]

    @property
    def stats(self):
        return self.session.read().stats


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts a game. With `debug`, a test can make monsters and items, which no player can."""
    sessions = []

    def start(seed=3, scenario="valkyrie", view="full", debug=False):
        if debug:
            monkeypatch.setattr(engine, "OPTIONS", (*engine.OPTIONS, *DEBUG_MODE))
        (chosen,) = (one for one in GAME.describe().scenarios if one.name == scenario)
        sessions.append(GAME.open(Launch(chosen, seed, tmp_path, view=view)))
        return Player(sessions[-1])

    yield start
    for session in sessions:
        session.close()
