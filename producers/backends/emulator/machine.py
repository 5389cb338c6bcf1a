"""An emulator with a game in it. The same inputs at the same frames always give the same frames."""

import hashlib
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, Protocol

import msgspec

from longplay.schemas.base import Stats
from longplay.schemas.errors import LongplayError
from longplay.schemas.events import FrameShown

HeldControls = Mapping[str, str | bool]


class Core(Protocol):
    """What an emulator must offer. It is never called from two threads at once."""

    size: tuple[int, int]

    def step(self, controls: HeldControls) -> None:
        """Runs one frame with these controls held."""

    def ram(self) -> bytes: ...

    def screen(self) -> bytes:
        """The last frame, as rows of RGB."""

    def save(self) -> bytes: ...

    def load(self, state: bytes) -> None:
        """Raises ValueError for the state of another game. It need not bring back the framebuffer."""


@dataclass(frozen=True)
class RamLayout:
    """How to read a game from its RAM: its named values, and whether it is over."""

    values: Callable[[bytes], Stats]
    over: Callable[[bytes], bool]


class _SaveState(msgspec.Struct, frozen=True):
    """A checkpoint, which is stored as MessagePack and compressed."""

    format: Literal[1]
    frame: int
    held: dict[str, str | bool]
    screen: bytes
    core: bytes


class Machine:
    """An emulator's core, with its count of frames and the controls that are held. Not safe for threads."""

    def __init__(self, core: Core, ram_layout: RamLayout, released: HeldControls) -> None:
        self._core, self._ram_layout = core, ram_layout
        self._loaded_screen: bytes | None = None  # A save's picture, until the core has drawn one.
        self.size = core.size
        self.frame = 0
        self.held = dict(released)

    @property
    def over(self) -> bool:
        return self._ram_layout.over(self._core.ram())

    def step(self) -> None:
        self._core.step(self.held)
        self._loaded_screen = None
        self.frame += 1

    def values(self) -> Stats:
        return self._ram_layout.values(self._core.ram())

    def screen(self) -> bytes:
        return self._loaded_screen or self._core.screen()

    def shown(self) -> FrameShown:
        """The event that records this frame, so that a replay can be checked against it."""
        return FrameShown(self.frame, _hash(self.screen()), _hash(self._core.ram()), self.values())

    def save(self) -> bytes:
        save = _SaveState(1, self.frame, self.held, self.screen(), self._core.save())
        return zlib.compress(msgspec.msgpack.encode(save))

    def load(self, data: bytes) -> None:
        try:
            save = msgspec.msgpack.decode(zlib.decompress(data), type=_SaveState)
            self._core.load(save.core)
        except (zlib.error, ValueError) as error:
            raise LongplayError(f"The checkpoint is not a save of this game and release: {error}.") from None
        self.frame, self.held, self._loaded_screen = save.frame, save.held, save.screen


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
