"""A game's window on the Windows desktop. It is captured from the screen, so it must be in plain view.

Input goes through SendInput, and Windows gives it to whatever is in front: check first.
"""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ctypes import byref, c_int32, c_size_t, c_uint16, c_uint32, c_void_p, wintypes
from typing import Any

from mss import MSS

from longplay.broker.system import win32
from longplay.broker.system.polling import poll
from longplay.broker.system.win32 import library
from longplay.producers.backends.desktop.platform_api import LostError, Point, largest
from longplay.schemas.errors import UsageError

_NEXT, _PREVIOUS = 2, 3  # Down and up the stack of windows.
_MOST_WINDOWS = 10_000  # A stack that changes while it is walked could lead round in a circle.
_EXTENDED_STYLE, _CLICK_THROUGH = -20, 0x20
_VISIBLE_FRAME, _CLOAKED = 9, 14
_KEEP_AWAKE = 0x1 | 0x2  # The computer and its screen.
_POINTER_SECONDS = 0.5
_LONGEST_TITLE = 4096
_MOUSE, _KEYBOARD = 0, 1
_MOVE_TO = 0x1 | 0x4000 | 0x8000  # To a place on the rectangle around all screens.
_BUTTON_DOWN = {"left": 0x2, "right": 0x8, "middle": 0x20}
_BUTTON_UP = {"left": 0x4, "right": 0x10, "middle": 0x40}
_WHEEL, _NOTCHES = 0x800, {"wheel up": 120, "wheel down": -120}
_BUTTONS_ARE_SWAPPED = 23
_EXTENDED, _KEY_UP = 0x1, 0x2
_SHIFT, _CAPS_LOCK = 0x10, 0x14
_EXTENDED_KEYS = {
    "pageup": 0x21,
    "pagedown": 0x22,
    "end": 0x23,
    "home": 0x24,
    "insert": 0x2D,
    "delete": 0x2E,
    "left": 0x25,
    "up": 0x26,
    "right": 0x27,
    "down": 0x28,
}
_KEYS = {
    "shift": _SHIFT,
    "ctrl": 0x11,
    "alt": 0x12,
    "backspace": 0x08,
    "tab": 0x09,
    "enter": 0x0D,
    "pause": 0x13,
    "escape": 0x1B,
    **{f"f{number}": 0x6F + number for number in range(1, 13)},
    **_EXTENDED_KEYS,
}
_HELD_BY_HAND = (0x01, 0x02, 0x04, _SHIFT, 0x11, 0x12, 0x5B, 0x5C)  # Buttons, modifiers and Windows keys.


class _Mouse(ctypes.Structure):
    _fields_ = (
        *(("x", c_int32), ("y", c_int32), ("data", c_int32)),
        *(("flags", c_uint32), ("time", c_uint32), ("extra", c_size_t)),
    )


class _Key(ctypes.Structure):
    _fields_ = (
        *(("code", c_uint16), ("scan", c_uint16)),
        *(("flags", c_uint32), ("time", c_uint32), ("extra", c_size_t)),
    )


class _Either(ctypes.Union):
    _fields_ = (("mouse", _Mouse), ("key", _Key))


class _Input(ctypes.Structure):
    _fields_ = (("kind", c_uint32), ("event", _Either))


class Win32Surface:
    """A `Surface` on a window's client area, in the screen's real pixels."""

    may_hold_input = False

    def __init__(self, display: object, pid: int) -> None:
        self._pid = pid
        self._user = library("user32")
        self._handle = c_void_p()
        self._aim: Point | None = None  # Where the mouse was last sent.

    @contextmanager
    def connected(self) -> Iterator[None]:
        try:
            with win32.real_pixels():
                yield
        except OSError as error:
            raise LostError(f"The game's window cannot be reached ({error.strerror}). Try again.") from None

    def search(self, size: Point | None) -> bool:
        top = c_void_p(self._user.GetTopWindow(None))
        ours = filter(self._is_ours, (top, *_stack(top, _NEXT)))
        sized = [(win32.client_area(window)[2:], window) for window in ours if _is_shown(window)]
        if (handle := largest(sized, size)) is None:
            return False
        self._handle = handle
        self._refuse_stretching()
        return True

    def is_shown(self) -> bool:
        return self._is_ours(self._handle) and _is_shown(self._handle)

    def size(self) -> Point:
        return win32.client_area(self._handle)[2:]

    def corner(self) -> Point:
        return win32.client_area(self._handle)[:2]

    def title(self) -> str:
        text = ctypes.create_unicode_buffer(_LONGEST_TITLE)
        self._user.GetWindowTextW(self._handle, text, len(text))
        return text.value

    def grab(self, corner: Point, size: Point) -> bytes | bytearray:
        (left, top), (right, bottom) = corner, (corner[0] + size[0], corner[1] + size[1])
        if not all(self.on_screen((x, y)) for x in (left, right - 1) for y in (top, bottom - 1)):
            raise LostError("A part of the game's window is off the screen. Move it onto the screen.")
        library("kernel32").SetThreadExecutionState(_KEEP_AWAKE)
        self._require_uncovered((*corner, *size))
        with MSS() as screen:  # Anew each time: Windows ties its drawing handles to the thread.
            pixels = screen.grab((left, top, right, bottom)).raw
        self._require_uncovered((*corner, *size))
        if not (self.is_shown() and self.corner() == corner):
            raise LostError("The game's window was moving. Try again.")
        return pixels

    def coverable(self) -> int:
        """The window's id. The overlay keeps itself out of the screen's pixels, as `grab` checks."""
        return self._handle.value or 0

    def on_screen(self, point: Point) -> bool:
        return bool(self._user.MonitorFromPoint(wintypes.POINT(*point), 0))

    def takes_click(self, point: Point) -> bool:
        return self._is_ours(c_void_p(self._user.WindowFromPoint(wintypes.POINT(*point))))

    def has_focus(self) -> bool:
        return self._is_ours(c_void_p(self._user.GetForegroundWindow()))

    def bring_forward(self) -> None:
        if not self.has_focus():
            with suppress(LostError):  # The check before each input reports a locked screen.
                _send(_Mouse())  # Windows lets the sender of the latest input choose the window in front.
            self._user.SetForegroundWindow(self._handle)

    def pointer(self) -> Point:
        point = wintypes.POINT()
        win32.checked(self._user.GetCursorPos(byref(point)))
        return point.x, point.y

    def is_anything_held(self) -> bool:
        held = any(self._user.GetAsyncKeyState(code) & 0x8000 for code in _HELD_BY_HAND)
        return held or bool(self._user.GetKeyState(_CAPS_LOCK) & 1)

    def key_codes(self, name: str) -> list[int] | None:
        if len(name) > 1:
            return [_KEYS[name]]
        if ord(name) > 0xFFFF:
            return None
        modifiers, code = divmod(self._user.VkKeyScanExW(ord(name), self._layout()) & 0xFFFF, 256)
        return {0: [code], 1: [_SHIFT, code]}.get(modifiers)  # Any other needs more than Shift.

    def send_motion(self, point: Point) -> None:
        self._aim = point
        _send(_mouse_at(point))
        poll(lambda: self.pointer() == point, _POINTER_SECONDS, 0.001)  # Windows queues the event.

    def send_button(self, button: str, down: bool) -> None:
        # The event carries the point, since the pointer may have left it again. Under Wine it does so by
        # itself, whenever the report of an earlier move comes late.
        point = self._aim or self.pointer()
        if button in _NOTCHES:
            if down:
                _send(_mouse_at(point, _WHEEL, _NOTCHES[button]))
            return
        if self._user.GetSystemMetrics(_BUTTONS_ARE_SWAPPED):  # Windows would swap ours too.
            button = {"left": "right", "right": "left"}.get(button, button)
        _send(_mouse_at(point, _BUTTON_DOWN[button] if down else _BUTTON_UP[button]))

    def send_key(self, code: int, down: bool) -> None:
        flags = 0 if down else _KEY_UP
        if code in _EXTENDED_KEYS.values():
            flags |= _EXTENDED
        scan_code = self._user.MapVirtualKeyExW(code, 0, self._layout())  # DirectInput looks at nothing else.
        _send(_Key(code, scan_code, flags))

    def close(self) -> None:
        """Nothing is held open."""

    def _is_ours(self, window: c_void_p) -> bool:
        owner = wintypes.DWORD()
        self._user.GetWindowThreadProcessId(window, byref(owner))
        return owner.value == self._pid

    def _layout(self) -> c_void_p:
        return c_void_p(self._user.GetKeyboardLayout(self._user.GetWindowThreadProcessId(self._handle, None)))

    def _refuse_stretching(self) -> None:
        with win32.real_pixels(self._user.GetWindowDpiAwarenessContext(self._handle)):
            own = self.size()
        if own != (shown := self.size()):
            raise UsageError(
                "Windows stretches the game's window from {}x{} to {}x{}. Set the screen's scale to 100%, or "
                "in the program's Properties, Compatibility, let the application do its own high DPI "
                "scaling.".format(*own, *shown)
            )

    def _require_uncovered(self, area: win32.Box) -> None:
        """Raises LostError if another program's pixels, which may be private, would be captured."""
        for window in _stack(self._handle, _PREVIOUS):
            is_foreign = _is_shown(window) and not self._is_ours(window)
            if is_foreign and win32.overlap(_frame(window), area) and _would_be_captured(window):
                raise LostError("Another window covers the game. Move it away.")


def _stack(window: c_void_p, direction: int) -> Iterator[c_void_p]:
    """The windows below or above this one, nearest first."""
    for _ in range(_MOST_WINDOWS):
        if not (window := c_void_p(library("user32").GetWindow(window, direction))):
            return
        yield window


def _is_shown(window: c_void_p) -> bool:
    """Whether the window can be seen. One on another virtual desktop is visible, but cloaked."""
    user = library("user32")
    shown = user.IsWindowVisible(window) and not user.IsIconic(window)
    return bool(shown and not _attribute(window, _CLOAKED, wintypes.DWORD()).value)


def _frame(window: c_void_p) -> win32.Box:
    """The window's box, without the unseen border that Windows adds for resizing."""
    rect = wintypes.RECT()
    library("user32").GetWindowRect(window, byref(rect))
    _attribute(window, _VISIBLE_FRAME, rect)
    return rect.left, rect.top, rect.right - rect.left, rect.bottom - rect.top


def _attribute(window: c_void_p, name: int, value: Any) -> Any:
    """Fills in `value`, which stays as it was if the window manager does not know."""
    library("dwmapi").DwmGetWindowAttribute(window, name, byref(value), ctypes.sizeof(value))
    return value


def _would_be_captured(window: c_void_p) -> bool:
    """Whether the window would show in a screenshot.

    Drivers and chat programs keep empty click-through windows over the whole screen, so those pass.
    """
    user, affinity, kind = library("user32"), wintypes.DWORD(), ctypes.create_unicode_buffer(64)
    user.GetClassNameW(window, kind, len(kind))
    if kind.value == win32.OVERLAY_CLASS:
        user.GetWindowDisplayAffinity(window, byref(affinity))
        return affinity.value != win32.EXCLUDED_FROM_CAPTURE
    return not user.GetWindowLongW(window, _EXTENDED_STYLE) & _CLICK_THROUGH


def _mouse_at(point: Point, flags: int = 0, data: int = 0) -> _Mouse:
    """An event at a point. Windows counts in 65,536ths of the screen, so it aims at the pixel's middle."""
    left, top, width, height = win32.whole_screen()
    x, y = ((point[0] - left) * 2 + 1) * 32768 // width, ((point[1] - top) * 2 + 1) * 32768 // height
    return _Mouse(x, y, data, _MOVE_TO | flags)


def _send(event: _Mouse | _Key) -> None:
    if isinstance(event, _Key):
        whole = _Input(_KEYBOARD, _Either(key=event))
    else:
        whole = _Input(_MOUSE, _Either(mouse=event))
    if not library("user32").SendInput(1, byref(whole), ctypes.sizeof(whole)):
        raise LostError("Windows refused the input. Unlock the screen, and close any security prompt.")
