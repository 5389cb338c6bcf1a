import time
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from longplay.producers.backends.stream.reader import ReaderSample, StreamReader
from longplay.producers.games.stronghold.clock import KeyClock
from longplay.producers.games.stronghold.data import shipped
from longplay.producers.games.stronghold.interface import Interface
from longplay.producers.games.stronghold.observation import Observation


class ScriptedReader(StreamReader):
    """Gives one sample for each state, a minute apart, so that all come too late for a key's limit."""

    def __init__(self, states):
        self.states = iter(states)

    def after(self, moment):
        return ReaderSample(Observation(game_time=1, paused=next(self.states)), time.monotonic() + 60, 0, 0)


@pytest.mark.parametrize(("late_samples", "presses"), [(2, 1), (3, 2)])
def test_the_pause_key_is_pressed_again_only_after_three_late_samples(late_samples, presses):
    pressed = []
    controls = SimpleNamespace(key=lambda chord, trusted: pressed.append(chord))
    data = replace(shipped(), seconds=replace(shipped().seconds, pause=0))
    reader = ScriptedReader([False] * (1 + late_samples) + [True])

    KeyClock(Interface(controls, reader, data, data.keys)).set_paused(True)

    assert len(pressed) == presses
