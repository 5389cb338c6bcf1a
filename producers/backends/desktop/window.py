"""A game's X11 window: finding it, capturing it, and the checks and events that input is made of."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from longplay.producers.backends.desktop.display import Display
from longplay.producers.backends.desktop.keys import Chord
from longplay.producers.game import GameExitedError, InputBlockedError, UnreadableError
from longplay.schemas.errors import LongplayError, UsageError

if TYPE_CHECKING:
    from PIL.Image import Image

Point = tuple[int, int]

_EXTENSIONS = ("XTEST", "X-Resource", "Composite")
_BUTTONS = {"left": 1, "middle": 2, "right": 3, "wheel up": 4, "wheel down": 5}
_KEYSYMS = {
    "ctrl": "Control_L",
    "alt": "Alt_L",
    "shift": "Shift_L",
    "enter": "Return",
    "backspace": "BackSpace",
    "pageup": "Prior",
    "pagedown": "Next",
}


class _LostError(Exception):
    """The window is not as it was found. Capture and input each report that in their own way."""


class Window:
    """Safe to use from any thread. Points are pixels from the window's top left corner."""

    def __init__(self, display: Display, pid: int, connection: Any, handle: Any) -> None:
        self.pid = pid
        self._display = display
        self._x = connection
        self._root = connection.screen().root
        self._handle = handle
        self._lock = threading.RLock()
        self._closed = False
        self._screen: Any = None
        self._redirected: int | None = None
        self.size = _size(handle)
        if display.private:  # Tells `longplay overlay` to keep off: whatever is shown here is captured.
            mark = connection.intern_atom("_LONGPLAY_CAPTURED_WHOLE")
            self._root.change_property(mark, mark, 8, b"1")
            connection.sync()
        else:
            self._redirect()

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
        from Xlib import error

        connection = display.connect()
        try:
            if missing := [name for name in _EXTENSIONS if not connection.has_extension(name)]:
                raise UsageError(f"Display {display.name} lacks {missing[0]}. Use a private display instead.")
            deadline = time.monotonic() + timeout
            while True:
                check()
                with suppress(error.XError):  # A window went away while we looked at it.
                    if handle := _search(connection, pid, size):
                        return cls(display, pid, connection, handle)
                if time.monotonic() > deadline:
                    wanted = f"{size[0]}x{size[1]} window" if size else "window"
                    raise LongplayError(
                        f"The game (process {pid}) showed no {wanted} on {display.name} in {timeout:g} s. "
                        "Start the game itself, not a launcher, in a window that the desktop does not resize."
                    )
                time.sleep(0.02)
        except BaseException:
            with suppress(error.ConnectionClosedError):
                connection.close()
            raise

    def capture(self) -> "Image":
        """The window's own pixels. Raises UnreadableError while it is hidden or resized."""
        from mss import MSS, ScreenShotError
        from PIL import Image
        from Xlib import X

        try:
            with self._connected():
                (left, top), (width, height) = self._locate(), self.size
                # On a private display, whatever lies over the window is one of the game's own menus.
                if self._display.private and self._on_screen(
                    (left, top), (left + width - 1, top + height - 1)
                ):
                    if self._screen is None:
                        with self._display.authorised():
                            self._screen = MSS(display=self._display.name)
                    pixels = self._screen.grab((left, top, left + width, top + height)).raw
                else:
                    self._redirect()
                    pixels = self._handle.get_image(0, 0, width, height, X.ZPixmap, 0xFFFFFFFF).data
        except (_LostError, ScreenShotError) as problem:
            raise UnreadableError("unavailable", str(problem)) from None
        return Image.frombytes("RGB", self.size, pixels, "raw", "BGRX")

    def coverable(self) -> int:
        """The window's id, once no cover can get into its pixels. Raises InputBlockedError if hidden."""
        with self._for_input():
            self._locate()
            self._redirect()
            return int(self._handle.id)

    def verify(self, *points: Point) -> None:
        """Raises InputBlockedError unless keys, and the mouse at these points, would reach the game alone."""
        with self._for_input():
            left, top = self._locate()
            for x, y in points:
                if not (0 <= x < self.size[0] and 0 <= y < self.size[1]):
                    raise InputBlockedError(
                        f"({x}, {y}) is outside the game's window. "
                        f"Use x from 0 to {self.size[0] - 1} and y from 0 to {self.size[1] - 1}."
                    )
                if not self._on_screen((left + x, top + y)):
                    raise InputBlockedError(f"({x}, {y}) is off the screen. Move the game's window onto it.")
                if not self._is_ours(self._window_at(left + x, top + y)):
                    raise InputBlockedError(f"Another window covers the game at ({x}, {y}). Move it away.")
            self._require_focus()

    def verify_pointer(self, point: Point) -> None:
        """Raises InputBlockedError unless a button pressed now would land on the game at this point."""
        with self._for_input():
            self.verify(point)
            pointer = self._handle.query_pointer()
            if (pointer.win_x, pointer.win_y) != point:
                raise InputBlockedError("Something else moved the mouse. Leave it alone, and try again.")

    def verify_hands_off(self) -> None:
        """Raises InputBlockedError if a person holds a modifier or a button, which would alter a gesture."""
        from Xlib import X

        modifiers = X.ShiftMask | X.LockMask | X.ControlMask | X.Mod1Mask | X.Mod4Mask
        with self._for_input():
            if self._root.query_pointer().mask & (modifiers | X.Button1Mask | X.Button2Mask | X.Button3Mask):
                raise InputBlockedError("A modifier key, Caps Lock or a mouse button is down. Release it.")

    def key_codes(self, chord: Chord) -> list[int]:
        """The keys to hold for a chord on this keyboard layout, in order."""
        from Xlib import XK

        codes: list[int] = []
        with self._for_input():
            for name in (*chord.modifiers, chord.key):
                named = XK.string_to_keysym(_KEYSYMS.get(name, name.capitalize()))
                keysym = named if len(name) > 1 else ord(name) if ord(name) < 256 else 0x1000000 + ord(name)
                code, level = next(iter(self._x.keysym_to_keycodes(keysym)), (0, 2))
                if level > 1:
                    raise InputBlockedError(f"The keyboard has no key for {name!r}. Use plain ASCII.")
                codes += [self._x.keysym_to_keycode(XK.XK_Shift_L), code] if level else [code]
        return list(dict.fromkeys(codes))

    def send_motion(self, point: Point) -> None:
        from Xlib import X

        with self._for_input():
            left, top = self._locate()
            self._send(X.MotionNotify, x=left + point[0], y=top + point[1], root=self._root)

    def send_button(self, button: str, down: bool) -> None:
        from Xlib import X

        self._send(X.ButtonPress if down else X.ButtonRelease, detail=_BUTTONS[button])

    def send_key(self, code: int, down: bool) -> None:
        from Xlib import X

        self._send(X.KeyPress if down else X.KeyRelease, detail=code)

    def close(self) -> None:
        from mss import ScreenShotError
        from Xlib import error

        with self._lock:
            if self._closed:
                return
            self._closed = True
            for connection in filter(None, (self._x, self._screen)):
                with suppress(error.ConnectionClosedError, ScreenShotError):  # The server went first.
                    connection.close()

    def _send(self, event: int, **fields: Any) -> None:
        with self._for_input():
            self._x.xtest_fake_input(event, **fields)
            self._x.sync()

    @contextmanager
    def _connected(self) -> Iterator[None]:
        from Xlib import error

        with self._lock:
            if self._closed:
                raise GameExitedError("The game was closed.")
            try:
                yield
            except error.ConnectionClosedError:
                raise GameExitedError(f"The game's display, {self._display.name}, has gone.") from None
            except error.XError as problem:
                raise _LostError(
                    f"The game's window changed ({type(problem).__name__}). Try again."
                ) from None

    @contextmanager
    def _for_input(self) -> Iterator[None]:
        try:
            with self._connected():
                yield
        except _LostError as problem:
            raise InputBlockedError(str(problem)) from None

    def _locate(self) -> Point:
        """Where the window is on the screen, once it is known to be the game's, shown, and its old size."""
        if not (self._is_ours(self._handle) and _is_shown(self._handle)):
            # Toolkits replace their window when they change renderer.
            if (handle := _search(self._x, self.pid, self.size)) is None:
                _require_running(self.pid)
                raise _LostError("The game's window is hidden or closed. Bring it back.")
            self._handle = handle
        if (size := _size(self._handle)) != self.size:
            raise _LostError(
                f"The game's window is now {size[0]}x{size[1]}. Set it back to {self.size[0]}x{self.size[1]}."
            )
        corner = self._root.translate_coords(self._handle, 0, 0)
        return corner.x, corner.y

    def _on_screen(self, *points: Point) -> bool:
        width, height = _size(self._root)
        return all(0 <= x < width and 0 <= y < height for x, y in points)

    def _window_at(self, x: int, y: int) -> Any:
        """The window that a click would go to. The server passes over those that take no input there."""
        window = self._root
        while child := window.translate_coords(self._root, x, y).child:
            window = child
        return window

    def _is_ours(self, window: Any) -> bool:
        return not isinstance(window, int) and _owner(self._x, window) == self.pid

    def _require_focus(self) -> None:
        from Xlib import X

        if self._display.private and not self._is_ours(self._x.get_input_focus().focus):
            self._handle.set_input_focus(X.RevertToPointerRoot, X.CurrentTime)  # No window manager does it.
        if not self._is_ours(self._x.get_input_focus().focus):
            raise InputBlockedError("The game's window has lost the keyboard focus. Click its title bar.")

    def _redirect(self) -> None:
        """Has the server keep the window's pixels apart from the screen's, whole even when covered."""
        from Xlib.ext import composite

        if self._redirected != self._handle.id:
            self._handle.composite_redirect_window(composite.RedirectAutomatic)
            self._x.sync()
            self._redirected = self._handle.id


def _search(connection: Any, pid: int, size: Point | None) -> Any:
    """The largest shown window of a process. A window manager wraps it in frames of its own."""
    found: list[Any] = []
    others = [connection.screen().root]
    while others:
        for window in filter(_is_shown, others.pop().query_tree().children):
            (found if _owner(connection, window) == pid else others).append(window)
    sized = [(_size(window), window) for window in found]
    fitting = [(w * h, window) for (w, h), window in sized if size in (None, (w, h)) and w * h > 1]
    return max(fitting, key=lambda pair: pair[0])[1] if fitting else None


def _owner(connection: Any, window: Any) -> int | None:
    """The process at the other end of the window's connection. Unlike _NET_WM_PID, no client can claim it."""
    from Xlib.ext import res

    reply = connection.res_query_client_ids([{"client": window.id, "mask": res.LocalClientPIDMask}])
    return next((int(client.value[0]) for client in reply.ids if client.value), None)


def _is_shown(window: Any) -> bool:
    from Xlib import X, error

    try:
        attributes = window.get_attributes()
    except error.BadWindow:
        return False
    return bool(attributes.map_state == X.IsViewable and attributes.win_class == X.InputOutput)


def _size(window: Any) -> Point:
    geometry = window.get_geometry()
    return geometry.width, geometry.height


def _require_running(pid: int) -> None:
    import psutil

    with suppress(psutil.NoSuchProcess):
        if psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
            return
    raise GameExitedError(f"The game (process {pid}) has exited.")
