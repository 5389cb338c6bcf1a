"""A game's window under X11."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from mss import MSS, ScreenShotError
from Xlib import XK, X, error
from Xlib.ext import composite, res
from Xlib.protocol.event import ClientMessage

from longplay.producers.backends.desktop.linux import xwayland
from longplay.producers.backends.desktop.linux.display import Display
from longplay.producers.backends.desktop.platform_api import LostError, Point, largest
from longplay.producers.game import GameExitedError
from longplay.schemas.errors import UsageError

_EXTENSIONS = ("XTEST", "X-Resource", "Composite")
_BUTTONS = {"left": 1, "middle": 2, "right": 3, "wheel up": 4, "wheel down": 5}
_FROM_PAGER = 2  # A request in the user's name, which no rule against focus stealing refuses.
_UNICODE_KEYSYMS = 0x1000000
_KEYSYMS = {
    "ctrl": "Control_L",
    "alt": "Alt_L",
    "shift": "Shift_L",
    "enter": "Return",
    "backspace": "BackSpace",
    "pageup": "Prior",
    "pagedown": "Next",
}


class X11Surface:
    """A `Surface` on a connection of its own."""

    def __init__(self, display: Display, pid: int) -> None:
        self._pid = pid
        self._display = display
        self._x = display.connect()
        self._root = self._x.screen().root
        self._handle: Any = None
        self._screen: Any = None
        self._redirected: int | None = None
        if missing := [name for name in _EXTENSIONS if not self._x.has_extension(name)]:
            self.close()
            raise UsageError(f"Display {display.name} lacks {missing[0]}. Use a private display instead.")
        self.may_hold_input = not display.private and xwayland.serves(self._x)
        if display.private:  # Tells `longplay overlay` to keep off: whatever is shown here is captured.
            mark = self._x.intern_atom("_LONGPLAY_CAPTURED_WHOLE")
            self._root.change_property(mark, mark, 8, b"1")
            self._x.sync()

    @contextmanager
    def connected(self) -> Iterator[None]:
        try:
            yield
        except error.ConnectionClosedError:
            raise GameExitedError(f"The game's display, {self._display.name}, has gone.") from None
        except error.XError as problem:
            raise LostError(f"The game's window changed ({type(problem).__name__}). Try again.") from None

    def search(self, size: Point | None) -> bool:
        ours = [(_size(window), window) for window in self._own_windows(self._root)]
        if (handle := largest(ours, size)) is None:
            return False
        self._handle = handle
        if not self._display.private:
            self._redirect()
        return True

    def is_shown(self) -> bool:
        return self._is_ours(self._handle) and _is_shown(self._handle)

    def size(self) -> Point:
        return _size(self._handle)

    def corner(self) -> Point:
        corner = self._root.translate_coords(self._handle, 0, 0)
        return corner.x, corner.y

    def title(self) -> str:
        for name, encoding in (("_NET_WM_NAME", "utf-8"), ("WM_NAME", "latin-1")):
            found = self._handle.get_full_property(self._x.get_atom(name), X.AnyPropertyType)
            if found and found.format == 8:
                return bytes(found.value).decode(encoding, errors="replace")
        return ""

    def grab(self, corner: Point, size: Point) -> bytes | bytearray:
        (left, top), (width, height) = corner, size
        # On a private display, whatever lies over the window is one of the game's own menus.
        if self._display.private and all(map(self.on_screen, (corner, (left + width - 1, top + height - 1)))):
            if self._screen is None:
                with self._display.authorised():
                    self._screen = MSS(display=self._display.name)
            pixels: bytearray = self._screen.grab((left, top, left + width, top + height)).raw
            return pixels
        self._redirect()
        return bytes(self._handle.get_image(0, 0, width, height, X.ZPixmap, 0xFFFFFFFF).data)

    def coverable(self) -> int:
        self._redirect()
        return int(self._handle.id)

    def on_screen(self, point: Point) -> bool:
        width, height = _size(self._root)
        return 0 <= point[0] < width and 0 <= point[1] < height

    def takes_click(self, point: Point) -> bool:
        window = self._root  # The server passes over the windows that take no input there.
        while child := window.translate_coords(self._root, *point).child:
            window = child
        return self._is_ours(window)

    def has_focus(self) -> bool:
        if self._display.private and not self._is_ours(self._x.get_input_focus().focus):
            self._handle.set_input_focus(X.RevertToPointerRoot, X.CurrentTime)  # No window manager does it.
        return self._is_ours(self._x.get_input_focus().focus)

    def bring_forward(self) -> None:
        if self._display.private:  # Only the game is there, and `has_focus` gives it the focus.
            return
        managed = X.SubstructureRedirectMask
        if self._root.get_attributes().all_event_masks & managed:  # A window manager is running.
            activate = self._x.intern_atom("_NET_ACTIVE_WINDOW")
            words = (32, [_FROM_PAGER, X.CurrentTime, 0, 0, 0])
            request = ClientMessage(window=self._handle, client_type=activate, data=words)
            self._root.send_event(request, event_mask=managed | X.SubstructureNotifyMask)
        elif self.is_shown() and not self.has_focus():
            self._handle.configure(stack_mode=X.Above)
            self._handle.set_input_focus(X.RevertToPointerRoot, X.CurrentTime)
        self._x.sync()

    def pointer(self) -> Point:
        pointer = self._root.query_pointer()
        return pointer.root_x, pointer.root_y

    def is_anything_held(self) -> bool:
        modifiers = X.ShiftMask | X.LockMask | X.ControlMask | X.Mod1Mask | X.Mod4Mask
        buttons = X.Button1Mask | X.Button2Mask | X.Button3Mask
        return bool(self._root.query_pointer().mask & (modifiers | buttons))

    def key_codes(self, name: str) -> list[int] | None:
        if len(name) > 1:
            keysym = XK.string_to_keysym(_KEYSYMS.get(name, name.capitalize()))
        else:
            keysym = ord(name) if ord(name) < 256 else _UNICODE_KEYSYMS + ord(name)
        code, level = next(iter(self._x.keysym_to_keycodes(keysym)), (None, 0))
        if code is None or level > 1:  # Level 1 is with Shift, and the higher ones need other modifiers.
            return None
        return [self._x.keysym_to_keycode(XK.XK_Shift_L), code] if level else [code]

    def send_motion(self, point: Point) -> None:
        self._send(X.MotionNotify, x=point[0], y=point[1], root=self._root)

    def send_button(self, button: str, down: bool) -> None:
        self._send(X.ButtonPress if down else X.ButtonRelease, detail=_BUTTONS[button])

    def send_key(self, code: int, down: bool) -> None:
        self._send(X.KeyPress if down else X.KeyRelease, detail=code)

    def close(self) -> None:
        for connection in filter(None, (self._x, self._screen)):
            with suppress(error.ConnectionClosedError, ScreenShotError):  # The server went first.
                connection.close()

    def _send(self, event: int, **fields: Any) -> None:
        self._x.xtest_fake_input(event, **fields)
        self._x.sync()

    def _own_windows(self, parent: Any) -> Iterator[Any]:
        """The process's shown windows. A window manager wraps them in frames of its own."""
        for window in filter(_is_shown, parent.query_tree().children):
            if self._is_ours(window):
                yield window
            else:
                yield from self._own_windows(window)

    def _is_ours(self, window: Any) -> bool:
        """Whether the process holds the window's connection. Unlike _NET_WM_PID, no client can claim that."""
        if isinstance(window, int):  # The focus is on no window.
            return False
        reply = self._x.res_query_client_ids([{"client": window.id, "mask": res.LocalClientPIDMask}])
        return any(client.value[0] == self._pid for client in reply.ids if client.value)

    def _redirect(self) -> None:
        """Has the server keep the window's pixels apart from the screen's, whole even when covered."""
        if self._redirected != self._handle.id:
            self._handle.composite_redirect_window(composite.RedirectAutomatic)
            self._x.sync()
            self._redirected = self._handle.id


def _is_shown(window: Any) -> bool:
    try:
        attributes = window.get_attributes()
    except error.BadWindow:
        return False
    return bool(attributes.map_state == X.IsViewable and attributes.win_class == X.InputOutput)


def _size(window: Any) -> Point:
    geometry = window.get_geometry()
    return geometry.width, geometry.height
