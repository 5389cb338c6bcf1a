"""An emulator with a game in it. The same inputs at the same frames always give the same frames."""

import hashlib
import zlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import msgspec

from longplay.schemas.base import Stats
from longplay.schemas.errors import LongplayError
from longplay.schemas.events import FrameShown

HeldControls = Mapping[str, str | bool]


@dataclass(frozen=True)
class Sound:
    """What one frame sounded like: signed 16-bit little-endian samples, left and right in turn."""

    samples: bytes
    rate: float  # Pairs of samples in a second of the game. It need not be whole.


class Core(Protocol):
    """What an emulator must offer. It is never called from two threads at once."""

    size: tuple[int, int]
    frame_rate: float
    pid: int | None  # Of its process, if it has one of its own.

    def check(self) -> None:
        """Raises GameExitedError if its process has gone."""

    def step(self, controls: HeldControls) -> None:
        """Runs one frame with these controls held."""

    def ram(self) -> bytes: ...

    def screen(self) -> bytes:
        """The last frame, as rows of RGB."""

    def sound(self) -> Sound | None:
        """The last frame's sound, if there is any. It may differ after a load, so it is never hashed."""

    def save(self) -> bytes: ...

    def load(self, state: bytes) -> None:
        """Raises ValueError for the state of another game. It need not bring back the framebuffer."""

    def close(self) -> None:
        """Safe to call twice."""


class Messages(Protocol):
    """The messages in a core's memory."""

    def showing(self) -> Sequence[str]: ...

    def arrived(self, unfinished_too: bool = False) -> Sequence[str]:
        """The new ones, asked at every frame. One still being typed waits, unless `unfinished_too`."""


@dataclass(frozen=True)
class Readout:
    """What a core's memory says of its game just now."""

    values: Callable[[], Stats]
    over: Callable[[], bool]
    text: Callable[[], str | None] = lambda: None  # For an observation, in place of the values.
    some_values: Callable[[Collection[str]], Stats] | None = None  # At least these, if that is quicker.
    messages: Messages | None = None


class _SaveState(msgspec.Struct, frozen=True, omit_defaults=True):
    """A checkpoint, which is stored as MessagePack and compressed."""

    format: Literal[1]
    frame: int
    held: dict[str, str | bool]
    screen: bytes
    core: bytes
    last_known: Stats = {}


class Machine:
    """An emulator's core, with its count of frames and the controls that are held. Not safe for threads.

    The `scored` values are read at every frame. While one is unknown, it stays as it was last known.
    """

    def __init__(
        self, core: Core, readout: Readout, released: HeldControls, scored: Sequence[str] = ()
    ) -> None:
        self._core, self._readout, self._scored = core, readout, scored
        self._loaded_screen: bytes | None = None  # A save's picture, until the core has drawn one.
        self.size, self.frame_rate, self.pid = core.size, core.frame_rate, core.pid
        self.messages = readout.messages
        self.frame = 0
        self.held = dict(released)
        self._over: bool | None = None  # Read once for each frame.
        self._last_known: Stats = {}
        self._read_scored()

    @property
    def over(self) -> bool:
        if self._over is None:
            self._over = self._readout.over()
        return self._over

    def step(self) -> None:
        self._core.step(self.held)
        self._loaded_screen = self._over = None
        self.frame += 1
        self._read_scored()

    def check(self) -> None:
        self._core.check()

    def values(self) -> Stats:
        return self._readout.values() | self._last_known

    def some_values(self, names: Collection[str]) -> Stats:
        """Those of these values that are known, and perhaps others."""
        return self._read(names) | self._last_known

    def text(self) -> str | None:
        return self._readout.text()

    def sound(self) -> Sound | None:
        """The sound of the frame that `step` has just run."""
        return self._core.sound()

    def screen(self) -> bytes:
        return self._loaded_screen or self._core.screen()

    def shown(self) -> FrameShown:
        """The event that records this frame, so that a replay can be checked against it."""
        return FrameShown(self.frame, _hash(self.screen()), _hash(self._core.ram()), self.values())

    def save(self) -> bytes:
        save = _SaveState(1, self.frame, self.held, self.screen(), self._core.save(), self._last_known)
        return zlib.compress(msgspec.msgpack.encode(save))

    def load(self, data: bytes) -> None:
        try:
            save = msgspec.msgpack.decode(zlib.decompress(data), type=_SaveState)
            self._core.load(save.core)
        except (zlib.error, ValueError) as error:
            raise LongplayError(f"The checkpoint is not a save of this game and release: {error}.") from None
        self.frame, self.held, self._loaded_screen = save.frame, save.held, save.screen
        self._over, self._last_known = None, save.last_known

    def close(self) -> None:
        self._core.close()

    def _read(self, names: Collection[str]) -> Stats:
        if not names:
            return {}
        return self._readout.some_values(names) if self._readout.some_values else self._readout.values()

    def _read_scored(self) -> None:
        known = self._read(self._scored)
        for name in self._scored:
            if name in known:
                self._last_known[name] = known[name]


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
