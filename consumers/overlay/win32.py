"""The overlay's two windows on the Windows desktop: layered, click-through, and never given the focus.

The game is captured from the screen, so Windows is asked to leave these out of all captures. Where it cannot
(before Windows 10 version 2004, and under Wine), neither is ever shown over the game.
"""

import ctypes
import logging
from contextlib import ExitStack
from ctypes import byref, c_void_p, wintypes

from PIL import Image

from longplay.broker.system import win32
from longplay.broker.system.win32 import checked, library
from longplay.consumers.overlay import panel
from longplay.projections.overlay import Box

_POPUP = 0x80000000
_STYLE = 0x80000 | 0x20 | 0x80 | 0x08000000 | 0x8  # Layered, click-through, no task, no focus, on top.
_ON_TOP = c_void_p(-1)
_SHOW_UNFOCUSED, _HIDE = 0x10 | 0x40, 0
_PER_PIXEL_ALPHA, _BLEND = 2, bytes((0, 0, 255, 1))
_FIRST_TO_EXCLUDE = 19041  # Older builds accept the request, and put a black patch into captures.


class _WindowClass(ctypes.Structure):
    _fields_ = (
        ("style", ctypes.c_uint32),
        ("procedure", c_void_p),
        ("extras", ctypes.c_int32 * 2),
        ("handles", c_void_p * 4),
        ("menu", ctypes.c_wchar_p),
        ("name", ctypes.c_wchar_p),
    )


class Win32WindowSystem:
    """A `WindowSystem` on the Windows desktop. Only the thread that made it may use it."""

    def __init__(self) -> None:
        self._user = library("user32")
        self._stack = ExitStack()
        self._stack.enter_context(win32.real_pixels())
        kind = _WindowClass(
            procedure=ctypes.cast(self._user.DefWindowProcW, c_void_p), name=win32.OVERLAY_CLASS
        )
        self._user.RegisterClassW(byref(kind))  # A second instance finds it registered.
        self._panel, self._box = self._create("panel"), self._create("box")
        self._box_size = (0, 0)
        self._left_out_of_captures = _build() >= _FIRST_TO_EXCLUDE and all(
            self._user.SetWindowDisplayAffinity(window, win32.EXCLUDED_FROM_CAPTURE)
            for window in (self._panel, self._box)
        )
        if not self._left_out_of_captures:
            logging.getLogger("longplay").warning(
                "This Windows cannot hide the overlay from the model, so clicks get no box, and the panel "
                "is shown only where there is room below the game."
            )

    def size(self) -> tuple[int, int]:
        return self._user.GetSystemMetrics(0), self._user.GetSystemMetrics(1)

    def place_of(self, game: int) -> Box | None:
        try:
            return win32.client_area(c_void_p(game))
        except OSError:
            return None

    def paint(self, picture: Image.Image) -> None:
        _draw(self._panel, picture, panel.outline())

    def arrange(self, game: int | None, corner: tuple[int, int] | None, box: Box | None) -> None:
        if box and box[2:] != self._box_size:
            self._box_size = box[2:]
            _draw(self._box, Image.new("RGB", box[2:], panel.BOX_COLOUR), panel.frame(*box[2:]))
        keep_off = None if game is None or self._left_out_of_captures else self.place_of(game)
        panel_place = (*corner, *panel.SIZE) if corner else None
        for window, place in ((self._panel, panel_place), (self._box, box)):
            if place and not (keep_off and win32.overlap(place, keep_off)):
                checked(self._user.SetWindowPos(window, _ON_TOP, *place, _SHOW_UNFOCUSED))
            else:
                self._user.ShowWindow(window, _HIDE)
        message = wintypes.MSG()
        while self._user.PeekMessageW(byref(message), None, 0, 0, 1):  # Or Windows would think us hung.
            self._user.DispatchMessageW(byref(message))

    def close(self) -> None:
        self._stack.close()

    def _create(self, name: str) -> c_void_p:
        names = win32.OVERLAY_CLASS, f"Longplay overlay {name}"
        made = self._user.CreateWindowExW(_STYLE, *names, wintypes.DWORD(_POPUP), 0, 0, 1, 1, *[None] * 4)
        window = c_void_p(checked(made))
        self._stack.callback(self._user.DestroyWindow, window)
        return window


def _build() -> int:
    """The build number of this Windows."""
    number = wintypes.DWORD()
    library("ntdll").RtlGetNtVersionNumbers(None, None, byref(number))
    return number.value & 0x0FFFFFFF


def _draw(window: c_void_p, picture: Image.Image, shape: list[Box]) -> None:
    """Gives Windows these parts of the picture, which it then redraws by itself."""
    shaped = Image.new("RGBA", picture.size)
    for left, top, width, height in shape:
        shaped.paste(picture.crop((left, top, left + width, top + height)), (left, top))
    gdi = library("gdi32")
    with ExitStack() as stack:
        bitmap = c_void_p(checked(gdi.CreateBitmap(*picture.size, 1, 32, shaped.tobytes("raw", "BGRA"))))
        stack.callback(gdi.DeleteObject, bitmap)
        source = c_void_p(checked(gdi.CreateCompatibleDC(None)))
        stack.callback(gdi.DeleteDC, source)
        gdi.SelectObject(source, bitmap)
        size, origin = byref(wintypes.SIZE(*picture.size)), byref(wintypes.POINT())
        update = library("user32").UpdateLayeredWindow
        checked(update(window, None, None, size, source, origin, 0, _BLEND, _PER_PIXEL_ALPHA))
