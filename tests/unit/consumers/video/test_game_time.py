"""The edit of an emulated run, on made-up logs."""

import pytest
from msgspec.structs import replace

from longplay.consumers.video.game_time import GameTimeEditor
from longplay.schemas import events
from support.video_log import MadeUpLog


def emulated_log():
    log = MadeUpLog(frame_rate=60)
    log.add("host", events.EmulatorStarted(None, 0, "", ""))
    return log


def play(log, frames):
    log.call("wait")
    log.clock += frames / 60
    log.answer()
    log.add("agent", events.TurnEnded(log.turn))


def shots_of(log, unedited=False):
    """Those that show the game."""
    editor = GameTimeEditor(unedited)
    return [shot for event in log.stored for shot in editor.feed(event) if shot.frames]


def length(shots):
    return sum(shot.end - shot.start for shot in shots)


@pytest.mark.parametrize(("unedited", "still"), [(False, 0), (True, 3000)])
def test_only_an_unedited_video_keeps_pauses_and_only_those_worth_a_silence(unedited, still):
    log = emulated_log()
    for seconds in (0.2, 3, 0.2):
        log.think(seconds=seconds)
        play(log, 7)

    shots = shots_of(log, unedited)

    assert length(shot for shot in shots if shot.live) == 350  # No turn's rounding adds up.
    assert length(shot for shot in shots if not shot.live) == still


def test_a_turn_that_only_reads_holds_still_and_a_held_button_is_named():
    log = emulated_log()
    log.think()
    play(log, 0)
    log.think()
    log.add("host", events.ControlsHeld(0, {"a": True, "b": False, "move": "up"}))
    play(log, 60)

    shots = [(shot.turn, length([shot]), shot.live, shot.frames.buttons) for shot in shots_of(log)]

    assert shots == [(1, 600, False, ()), (2, 1000, True, ("a",))]


def test_a_forks_video_leaves_out_the_parents_play_that_it_made_again():
    log = emulated_log()
    start = log.stored[0]
    log.stored[0] = replace(start, data=replace(start.data, parent=events.Parent("parent", 9)))
    log.add("host", events.GameClosed("Lost."))
    log.add("host", events.EmulatorStarted(None, 0, "", ""))
    log.add("host", events.ControlsHeld(90, {"a": True}))
    log.clock = 2
    log.open()
    log.think()
    play(log, 60)

    assert [(shot.frames.first, shot.frames.last) for shot in shots_of(log) if shot.live] == [(120, 180)]
