"""The interfaces that Linux and Windows each implement. ProcessMemory and Window add the shared checks."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

from longplay.producers.game import GameExitedError, InputBlockedError

Handle = TypeVar("Handle")
Point = tuple[int, int]


def exited(pid: int) -> GameExitedError:
    """The error for a game whose process is gone."""
    return GameExitedError(f"The game (process {pid}) has exited.")


def largest(windows: Iterable[tuple[Point, Handle]], size: Point | None) -> Handle | None:
    """The largest of these (size, window) pairs, among those of `size` if that is given."""
    fitting = [(w * h, window) for (w, h), window in windows if size in (None, (w, h)) and w * h > 1]
    return max(fitting, key=lambda pair: pair[0])[1] if fitting else None


class LostError(InputBlockedError):
    """The window is not as it was found. That blocks input, and makes a capture unreadable."""


@dataclass(frozen=True)
class Module:
    """An executable or a library, as it lies in a process."""

    path: Path
    base: int
    size: int

    @property
    def name(self) -> str:
        return self.path.name


class AddressSpace(Protocol):
    """Another process's memory, opened for reading alone. Raises GameExitedError once it has exited."""

    def modules(self) -> list[Module]: ...

    def read(self, address: int, size: int) -> bytes | None:
        """The bytes at an address, or None unless all of them are mapped."""

    def close(self) -> None: ...


class Surface(Protocol):
    """One process's window, for one thread at a time. Points are pixels of the screen."""

    may_hold_input: bool  # Whether input passes through a desktop that may delay it, or wait for permission.

    def connected(self) -> AbstractContextManager[None]:
        """The block inside which every other call is made. It turns the system's errors into LostError."""

    def search(self, size: Point | None) -> bool:
        """Takes the process's largest shown window, or one of that size, if there is one."""

    def is_shown(self) -> bool:
        """Whether the window that was taken is still the process's, and neither hidden nor minimised."""

    def size(self) -> Point: ...

    def corner(self) -> Point: ...

    def title(self) -> str: ...

    def grab(self, corner: Point, size: Point) -> bytes | bytearray:
        """BGRX pixels, with nothing of another program's in them."""

    def coverable(self) -> int:
        """The window's id, for an overlay to cover."""

    def on_screen(self, point: Point) -> bool: ...

    def takes_click(self, point: Point) -> bool:
        """Whether a click there would go to the process."""

    def has_focus(self) -> bool: ...

    def bring_forward(self) -> None:
        """Asks for the window to be raised and given the focus, which may come later or never."""

    def pointer(self) -> Point: ...

    def is_anything_held(self) -> bool:
        """Whether a modifier, Caps Lock or a mouse button is down."""

    def key_codes(self, name: str) -> list[int] | None:
        """The keys to hold for a character, a named key or a modifier. None if the layout has none."""

    def send_motion(self, point: Point) -> None: ...

    def send_button(self, button: str, down: bool) -> None: ...

    def send_key(self, code: int, down: bool) -> None: ...

    def close(self) -> None: ...
