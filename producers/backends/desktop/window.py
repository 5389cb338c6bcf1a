"""A game's window: finding it, capturing it, and the checks that come before any input."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from longplay.broker.system.polling import poll
from longplay.producers.backends.closable import Closable
from longplay.producers.backends.desktop import running, system
from longplay.producers.backends.desktop.display import Display
from longplay.producers.backends.desktop.keys import Chord
from longplay.producers.backends.desktop.platform_api import LostError, Point, Surface
from longplay.producers.game import InputBlockedError, UnreadableError
from longplay.schemas.errors import LongplayError

if TYPE_CHECKING:
    from PIL.Image import Image

__all__ = ["Point", "Window"]

_POINTER_LOOKS = 15


class Window(Closable):
    """One game's window, usable from any thread. Points are pixels from its top left, inside any frame."""

    def __init__(self, pid: int, surface: Surface) -> None:
        super().__init__()
        self.pid = pid
        self.size = surface.size()
        self._surface = surface
        self._resources.callback(surface.close)

    @classmethod
    def find(
        cls,
        display: Display,
        pid: int,
        size: Point | None = None,
        timeout: float = 60,
        check: Callable[[], None] = lambda: None,
    ) -> "Window":
        """Waits for the largest window of that process, or one of `size`. `check` may raise to give up."""
        surface, other = system.surface(display, pid), ""

        def search() -> Window | None:
            nonlocal other
            check()
            other = ""
            with surface.connected():
                if surface.search(size):
                    return cls(pid, surface)
                if surface.search(None):
                    other = " Its largest is {}x{}.".format(*surface.size())
            return None

        try:
            if window := poll(search, timeout, ignore=(LostError,)):  # One may go while we look at it.
                return window
            wanted = f"{size[0]}x{size[1]} window" if size else "window"
            raise LongplayError(
                f"The game (process {pid}) showed no {wanted} on {display.name} in {timeout:g} s."
                f"{other} Name the game itself, not a launcher, in a window that is not resized."
            )
        except BaseException:
            surface.close()
            raise

    def capture(self) -> "Image":
        """The window's own pixels. Raises UnreadableError while it is hidden or resized."""
        from mss import ScreenShotError  # Both are slow to import, and few commands capture.
        from PIL import Image

        try:
            with self._reading() as surface:
                pixels = surface.grab(self._locate(), self.size)
        except ScreenShotError as problem:
            raise UnreadableError("unavailable", str(problem)) from None
        return Image.frombytes("RGB", self.size, pixels, "raw", "BGRX")

    def title(self) -> str:
        """The text of its title bar. Raises UnreadableError as `capture` does."""
        with self._reading() as surface:
            self._locate()
            return surface.title()

    def pointer(self) -> Point:
        """Where the pointer is, perhaps outside it. Raises UnreadableError as `capture` does."""
        with self._reading() as surface:
            (left, top), (x, y) = self._locate(), surface.pointer()
        return x - left, y - top

    def coverable(self) -> int:
        """The window's id, once an overlay cannot get into its pixels. Raises InputBlockedError if hidden."""
        with self._connected() as surface:
            self._locate()
            return surface.coverable()

    def bring_forward(self) -> None:
        """Asks for the focus, which the system may refuse. For the start alone: later, a person has it."""
        with self._connected() as surface:
            surface.bring_forward()

    def verify(self, *points: Point) -> None:
        """Raises InputBlockedError unless keys, and the mouse at these points, would reach the game alone."""
        with self._connected() as surface:
            left, top = self._locate()
            for x, y in points:
                if not (0 <= x < self.size[0] and 0 <= y < self.size[1]):
                    raise InputBlockedError(
                        f"({x}, {y}) is outside the game's window. "
                        f"Use x from 0 to {self.size[0] - 1} and y from 0 to {self.size[1] - 1}."
                    )
                if not surface.on_screen((left + x, top + y)):
                    raise InputBlockedError(f"({x}, {y}) is off the screen. Move the game's window onto it.")
                if not surface.takes_click((left + x, top + y)):
                    raise InputBlockedError(f"Another window covers the game at ({x}, {y}). Move it away.")
            if not surface.has_focus():
                raise InputBlockedError("The game's window has lost the keyboard focus. Click its title bar.")

    def verify_pointer(self, point: Point) -> None:
        """Raises InputBlockedError unless a button pressed now would land on the game at this point."""
        for _ in range(_POINTER_LOOKS):
            with self._connected() as surface:
                self.verify(point)
                if surface.pointer() == self._screen_point(point):
                    return
            time.sleep(0.02)  # The report of an earlier move may have come late, as it does under Wine.
        raise InputBlockedError("Something else moved the mouse. Leave it alone, and try again.")

    def verify_nothing_held(self) -> None:
        """Raises InputBlockedError if a person holds a modifier or a button, which would alter a gesture."""
        with self._connected() as surface:
            if surface.is_anything_held():
                raise InputBlockedError("A modifier key, Caps Lock or a mouse button is down. Release it.")

    def key_codes(self, chord: Chord) -> list[int]:
        """The keys to hold for a chord on this keyboard layout, in order."""
        codes: list[int] = []
        with self._connected() as surface:
            for name in (*chord.modifiers, chord.key):
                if (more := surface.key_codes(name)) is None:
                    raise InputBlockedError(f"The keyboard has no key for {name!r}. Use plain ASCII.")
                codes += more
        return list(dict.fromkeys(codes))

    def send_motion(self, point: Point) -> None:
        with self._connected() as surface:
            surface.send_motion(self._screen_point(point))

    def send_button(self, button: str, down: bool) -> None:
        with self._connected() as surface:
            surface.send_button(button, down)

    def send_key(self, code: int, down: bool) -> None:
        with self._connected() as surface:
            surface.send_key(code, down)

    @contextmanager
    def _connected(self) -> Iterator[Surface]:
        with self._while_open(), self._surface.connected():
            yield self._surface

    @contextmanager
    def _reading(self) -> Iterator[Surface]:
        try:
            with self._connected() as surface:
                yield surface
        except LostError as problem:
            raise UnreadableError("unavailable", str(problem)) from None

    def _locate(self) -> Point:
        """Where the window is on the screen, once it is known to be the game's, shown, and its old size."""
        # Toolkits replace their window when they change renderer.
        if not (self._surface.is_shown() or self._surface.search(self.size)):
            running.require(self.pid)
            raise LostError("The game's window is hidden or closed. Bring it back.")
        if (size := self._surface.size()) != self.size:
            raise LostError(
                f"The game's window is now {size[0]}x{size[1]}. Set it back to {self.size[0]}x{self.size[1]}."
            )
        return self._surface.corner()

    def _screen_point(self, point: Point) -> Point:
        left, top = self._locate()
        return left + point[0], top + point[1]
