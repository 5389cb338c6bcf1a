"""A libretro core for which saving a state may change the game, as it does in bsnes.

Checkpoints come at moments of real time, so they must not touch such a core. It is saved and loaded at fixed
frames instead, in every game alike. A checkpoint is the last of those states and the buttons since.
"""

import msgspec

from longplay.producers.backends.emulator.consoles import Console
from longplay.producers.backends.emulator.cores.libraries import Library
from longplay.producers.backends.emulator.cores.libretro import Libretro
from longplay.producers.backends.emulator.machine import HeldControls

MODEL_FACING = False
_FRAMES_BETWEEN_STATES = 600
_MARK = b"LONGPLAY REPLAY"
_Saved = tuple[bytes, list[dict[str, str | bool]]]


class ReplayingLibretro(Libretro):
    """A `ConsoleCore` whose `save` does not reach the core."""

    def __init__(self, console: Console, rom: bytes, library: Library) -> None:
        self._since: list[HeldControls] = []
        super().__init__(console, rom, library)
        self.load(super().save())

    def step(self, controls: HeldControls) -> None:
        if len(self._since) >= _FRAMES_BETWEEN_STATES:
            self.load(super().save())
        super().step(controls)
        self._since.append(dict(controls))

    def save(self) -> bytes:
        return _MARK + msgspec.msgpack.encode((self._state, self._since))

    def load(self, state: bytes) -> None:
        since: list[dict[str, str | bool]] = []
        if state.startswith(_MARK):
            state, since = msgspec.msgpack.decode(state.removeprefix(_MARK), type=_Saved)
        super().load(state)
        self._state, self._since = state, []
        for controls in since:
            try:
                self.step(controls)
            except KeyError:
                raise ValueError("it holds the buttons of another console") from None
