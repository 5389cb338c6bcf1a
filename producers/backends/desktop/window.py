"""A game's window: finding it, capturing it, and the checks that come before any input."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from longplay.broker.system.polling import poll
from longplay.producers.backends.closable import Closable
from longplay.producers.backends.desktop import held_input, running, system
from longplay.producers.backends.desktop.display import Display
from longplay.producers.backends.desktop.keys import Chord
from longplay.producers.backends.desktop.platform_api import LostError, Point, Surface
from longplay.producers.game import InputBlockedError, UnreadableError
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.game import Input

if TYPE_CHECKING:
    from PIL.Image import Image

__all__ = ["Point", "Window"]

logger = logging.getLogger("longplay")
_POINTER_LOOKS = 15
_ASK_AGAIN_SECONDS = 1


class Window(Closable):
    """One game's window, usable from any thread. Points are pixels from its top left, inside any frame."""

    def __init__(self, pid: int, surface: Surface) -> None:
        super().__init__()
        self.pid = pid
        self.size = surface.size()
        self._surface = surface
        self._pending: held_input.PendingMove | None = None
        self._focus_seconds = 0.0  # Inside `keeping_focus`, how long that may take.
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

    def take_largest(self) -> None:
        """Follows a game that is starting, which may yet resize its window or open a larger one."""
        with self._reading() as surface:
            if surface.search(None):
                self.size = surface.size()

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
            if not surface.is_shown():
                surface.search(self.size)  # It may have been replaced. If it is minimised, it is restored.
            surface.bring_forward()

    @contextmanager
    def keeping_focus(self, seconds: float = 60) -> Iterator[None]:
        """A block for a game's start, in which `verify` brings the window back before it gives up."""
        self._focus_seconds = seconds
        try:
            yield
        finally:
            self._focus_seconds = 0

    def await_permission(self, announce: Callable[[Input], None], seconds: float = 120) -> None:
        """Returns once a move has shown that input arrives. A Wayland desktop may first ask a person."""
        if not self._surface.may_hold_input:
            return
        x, y = self.size[0] // 2, self.size[1] // 2
        if held_input.is_near(self.pointer(), (x, y)):
            x += 3 * held_input.ROUNDING
        announce(Input("move", ((x, y),)))
        with self._connected() as surface:
            target = self._screen_point((x, y))
            self._pending = held_input.PendingMove(surface, target)
            surface.send_motion(target)
        if not poll(self._input_arrives, held_input.SECONDS):
            logger.warning("%s", held_input.REASON)
            if not poll(self._input_arrives, seconds, 0.1):
                raise UsageError(held_input.REASON)
            self.bring_forward()  # The question took the focus.

    def verify(self, *points: Point) -> None:
        """Raises InputBlockedError unless keys, and the mouse at these points, would reach the game alone."""
        if self._focus_seconds:
            self._regain(points, self._focus_seconds)
        self._verify(points)

    def _regain(self, points: tuple[Point, ...], seconds: float) -> None:
        """Asks for the window to be brought forward until `_verify` passes, or the time is up."""

        def passes() -> bool:
            self._verify(points)
            return True

        if poll(passes, 0, ignore=(InputBlockedError,)):
            return
        for asked in range(math.ceil(seconds / _ASK_AGAIN_SECONDS)):
            with suppress(LostError):
                self.bring_forward()
            if poll(passes, _ASK_AGAIN_SECONDS, ignore=(InputBlockedError,)):
                return
            if asked == 1:
                logger.warning("The game's window does not come to the front. Click its title bar.")

    def _verify(self, points: tuple[Point, ...]) -> None:
        with self._connected() as surface:
            left, top = self._locate()
            if not self._input_arrives():
                raise InputBlockedError(held_input.REASON)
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
            target = self._screen_point(point)
            start = surface.pointer() if surface.may_hold_input else target
            surface.send_motion(target)
        if held_input.is_near(start, target):
            return
        if not poll(lambda: self._has_left(start), held_input.SECONDS, 0.002):
            self._pending = held_input.PendingMove(self._surface, target)
            raise InputBlockedError(held_input.REASON)

    def send_button(self, button: str, down: bool) -> None:
        with self._connected() as surface:
            surface.send_button(button, down)

    def send_key(self, code: int, down: bool) -> None:
        with self._connected() as surface:
            surface.send_key(code, down)

    def _input_arrives(self) -> bool:
        """False from when a move is held back until it is seen to arrive."""
        with self._connected():
            if self._pending and self._pending.has_arrived():
                self._pending = None
            return self._pending is None

    def _has_left(self, point: Point) -> bool:
        with self._connected() as surface:
            return surface.pointer() != point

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
