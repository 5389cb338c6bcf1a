from contextlib import closing

import pytest

from stand_ins.stronghold.installed import Installed
from support.stronghold_display import display  # noqa: F401

RESET = """
from stand_ins.stronghold.realm import new_save
vars(realm).update(new_save(tick=realm.tick, to_come={}, goods={"2": 90}))
game.wide, game.high = 30, 68
game.quirks, game.messages, program.hidden, game.journal = set(), {}, (), []
"""


@pytest.fixture(scope="module")
def running(display, tmp_path_factory):  # noqa: F811
    installed = Installed(tmp_path_factory.mktemp("stronghold"), display, speed=55)
    with closing(installed.open()):
        yield installed


@pytest.fixture
def game(running):
    running.order(RESET)
    running.session.maps.forget()
    running.session.state.built.clear()
    running.ok("status")
    yield running
    assert running.truth("[game.panel, game.placing, game.demolishing, game.screen]") == [
        None,
        None,
        False,
        "map",
    ]
