"""The session, on the real Atari emulator and with no host."""

import time

import pytest

from longplay.producers.game import GameExitedError, InputBlockedError, Launch
from longplay.producers.games.atari.cartridges import CARTRIDGES
from longplay.producers.games.atari.game import GAME
from longplay.producers.host import pictures
from longplay.schemas.errors import LongplayError
from support.cli import wait_for

UP = {"move": "up", "pace": "slow", "fire": False}


@pytest.fixture
def start(tmp_path):
    sessions = []

    def open_session(name="pong", game=GAME, **launch):
        posted = []
        sessions.append(
            game.open(Launch(CARTRIDGES[name].scenario, 1, tmp_path, post=posted.append, **launch))
        )
        return sessions[-1], posted

    yield open_session
    for session in sessions:
        session.close()


def test_a_restored_game_has_the_same_picture_controls_and_future(start):
    first, _ = start()
    first.advance(1.5, lambda: False)
    first.hold(UP)
    second, posted = start(save=first.save())

    assert (posted[0].frame, second.capture().tobytes()) == (90, first.capture().tobytes())
    for session in (first, second):
        session.advance(2, lambda: False)
    assert second.read().state == {"frame": 120, "held": UP}
    assert second.save() == first.save()
    with pytest.raises(LongplayError, match="not a save of this game"):
        start("breakout", save=first.save())


def test_a_wait_ends_on_the_very_frame_and_a_dark_game_is_no_black_frame(start):
    session, _ = start("breakout")
    session.hold(UP | {"fire": True})
    session.advance(60, lambda: session.read().state["frame"] == 17)
    image = session.capture()

    assert session.read().clock == 17 / 60
    assert pictures.flaw(pictures.summary(image), (640, 840)) is None
    assert len(image.getcolors()) == len(image.reduce(4).getcolors())


def test_a_blocked_input_is_neither_held_nor_logged(start):
    def refuse(gesture):
        raise InputBlockedError("Stopped.")

    session, posted = start(announce=refuse)
    with pytest.raises(InputBlockedError):
        session.hold(UP)

    assert (session.read().state["held"]["move"], [event.kind for event in posted]) == (
        "none",
        ["emulator.started"],
    )


@pytest.mark.parametrize("speed", [1, 0.5])
def test_unpaused_it_runs_by_itself_and_never_ahead_of_its_rate(start, speed):
    game = GAME.configured({"speed": speed})
    session, _ = start(game=game, real_time=True)
    began = time.monotonic()
    session.set_paused(False)
    wait_for(lambda: session.read().clock >= 0.2)
    session.set_paused(True)

    assert session.read().clock <= (time.monotonic() - began) * speed
    assert ("game speed 0.5 times normal" in game.describe().assists) == (speed != 1)
    session.close()
    with pytest.raises(GameExitedError):
        session.read()
