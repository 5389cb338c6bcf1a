"""Real mouse and key events, through SendInput. Windows gives them to whatever is in front: check first."""

import ctypes
from ctypes import c_int32, c_size_t, c_uint16, c_uint32, c_void_p

from longplay.broker.system.win32 import library, whole_screen
from longplay.producers.backends.desktop.platform_api import LostError, Point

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


def motion(point: Point) -> None:
    _send(_mouse_at(point))


def button(name: str, down: bool, point: Point) -> None:
    """Presses or releases a button at a point, or turns the wheel there.

    The event carries the point, since the pointer may have left it again. Under Wine it does so by itself,
    whenever the report of an earlier move comes late.
    """
    if name in _NOTCHES:
        if down:
            _send(_mouse_at(point, _WHEEL, _NOTCHES[name]))
        return
    if library("user32").GetSystemMetrics(_BUTTONS_ARE_SWAPPED):  # Windows would swap ours too.
        name = {"left": "right", "right": "left"}.get(name, name)
    _send(_mouse_at(point, _BUTTON_DOWN[name] if down else _BUTTON_UP[name]))


def key(code: int, down: bool, layout: c_void_p) -> None:
    """Presses or releases a key. It sends the scan code too, which is all that DirectInput looks at."""
    flags = 0 if down else _KEY_UP
    if code in _EXTENDED_KEYS.values():
        flags |= _EXTENDED
    _send(_Key(code, library("user32").MapVirtualKeyExW(code, 0, layout), flags))


def nothing() -> None:
    """Sends an empty event. Windows lets the sender of the latest input choose the window in front."""
    _send(_Mouse())


def key_codes(name: str, layout: c_void_p) -> list[int] | None:
    """The keys to hold for a name or a character. None if it needs a modifier other than Shift."""
    if len(name) > 1:
        return [_KEYS[name]]
    if ord(name) > 0xFFFF:
        return None
    modifiers, code = divmod(library("user32").VkKeyScanExW(ord(name), layout) & 0xFFFF, 256)
    return {0: [code], 1: [_SHIFT, code]}.get(modifiers)


def is_anything_held() -> bool:
    user = library("user32")
    held = any(user.GetAsyncKeyState(code) & 0x8000 for code in _HELD_BY_HAND)
    return held or bool(user.GetKeyState(_CAPS_LOCK) & 1)


def _mouse_at(point: Point, flags: int = 0, data: int = 0) -> _Mouse:
    """An event at a point. Windows counts in 65,536ths of the screen, so it aims at the pixel's middle."""
    left, top, width, height = whole_screen()
    x, y = ((point[0] - left) * 2 + 1) * 32768 // width, ((point[1] - top) * 2 + 1) * 32768 // height
    return _Mouse(x, y, data, _MOVE_TO | flags)


def _send(event: _Mouse | _Key) -> None:
    if isinstance(event, _Key):
        whole = _Input(_KEYBOARD, _Either(key=event))
    else:
        whole = _Input(_MOUSE, _Either(mouse=event))
    if not library("user32").SendInput(1, ctypes.byref(whole), ctypes.sizeof(whole)):
        raise LostError("Windows refused the input. Unlock the screen, and close any security prompt.")
