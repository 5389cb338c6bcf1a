"""The calls of the Windows API that several layers need."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_void_p, wintypes
from functools import cache
from typing import Any

Box = tuple[int, int, int, int]  # Left, top, width and height.

# Popen's `creationflags` for a process that neither Ctrl-C nor closing the terminal reaches: a group and a
# hidden console of its own. It goes with `start_new_session`, since each system takes only its own.
APART = 0x200 | 0x08000000 if sys.platform == "win32" else 0

# How the overlay, a consumer, and the capture, a producer, know each other.
OVERLAY_CLASS = "LongplayOverlay"
EXCLUDED_FROM_CAPTURE = 0x11

LONGEST_PATH = 32768

_QUERY = 0x1000
_PER_MONITOR = -3
_WHOLE_SCREEN = (76, 77, 78, 79)
# ctypes would cut these results to 32 bits.
_RETURN_HANDLES = {
    "kernel32": ("CreateFileW", "CreateJobObjectW", "OpenProcess"),
    "user32": (
        *("CreateWindowExW", "GetForegroundWindow", "GetTopWindow", "GetWindow", "WindowFromPoint"),
        *("GetKeyboardLayout", "MonitorFromPoint"),
        *("GetWindowDpiAwarenessContext", "SetThreadDpiAwarenessContext"),
    ),
    "gdi32": ("CreateBitmap", "CreateCompatibleDC", "SelectObject"),
}


@cache
def library(name: str) -> Any:
    """A DLL of our own, so that no other package's declarations apply. Pass handles as `c_void_p`."""
    if sys.platform != "win32":
        raise OSError(f"{name}.dll is a part of Windows.")
    loaded = ctypes.WinDLL(name, use_last_error=True)
    for function in _RETURN_HANDLES.get(name, ()):
        getattr(loaded, function).restype = c_void_p
    return loaded


def checked(result: int | None) -> int:
    """The result of a call that returns zero when it fails. Raises the OSError that says why."""
    if sys.platform == "win32" and not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result or 0


def program_of(pid: int) -> str:
    """The file that a process runs. Raises OSError. psutil's way to ask is one that Wine lacks."""
    kernel, name = library("kernel32"), ctypes.create_unicode_buffer(LONGEST_PATH)
    process = c_void_p(checked(kernel.OpenProcess(_QUERY, False, pid)))
    try:
        checked(kernel.QueryFullProcessImageNameW(process, 0, name, byref(wintypes.DWORD(len(name)))))
    finally:
        kernel.CloseHandle(process)
    return name.value


@contextmanager
def real_pixels(awareness: int = _PER_MONITOR) -> Iterator[None]:
    """Turns the screen's scaling off for this thread, or makes it that of some window."""
    change = library("user32").SetThreadDpiAwarenessContext
    before = change(c_void_p(awareness))
    try:
        yield
    finally:
        change(c_void_p(before))


def whole_screen() -> Box:
    """The rectangle around all screens."""
    left, top, width, height = map(library("user32").GetSystemMetrics, _WHOLE_SCREEN)
    return left, top, width, height


def client_area(window: c_void_p) -> Box:
    """A window without its frame and its menu. Raises OSError if it has gone."""
    user, rect, corner = library("user32"), wintypes.RECT(), wintypes.POINT()
    checked(user.GetClientRect(window, byref(rect)))
    checked(user.ClientToScreen(window, byref(corner)))
    return corner.x, corner.y, rect.right, rect.bottom


def overlap(one: Box, other: Box) -> bool:
    """Whether two rectangles share any area."""
    (left, top, width, height), (other_left, other_top, other_width, other_height) = one, other
    across = max(left, other_left) < min(left + width, other_left + other_width)
    down = max(top, other_top) < min(top + height, other_top + other_height)
    return across and down
