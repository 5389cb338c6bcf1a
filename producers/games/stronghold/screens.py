"""What the window shows where no sample can: which menu is open, and whether a dialog took its input."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Literal, TypeVar

from longplay.broker.system.polling import poll
from longplay.producers.backends.desktop.screen import colours
from longplay.producers.backends.desktop.window import Window
from longplay.producers.game import InputBlockedError, UnreadableError
from longplay.producers.games.stronghold.data import SCREEN, Screens

if TYPE_CHECKING:
    from PIL.Image import Image

Screen = Literal["main_menu", "load_dialog"]
T = TypeVar("T")
_POLL_SECONDS = 0.2
_FOCUS_SECONDS = 5  # Between requests for the focus. A person may want it for Ctrl-C.
_LINE = 24  # Pixels above and below a control in which its change is looked for.
_CARET = 16  # A change in fewer columns of pixels may be a blinking caret.
_NOISE = 6  # Of 255. A pixel whose brightness changes by no more is the same.
_SPREAD = 8  # Pixels around those that were seen to move by themselves, which may do so next.


def mismatch(picture: "Image", screen: Screen, screens: Screens) -> str | None:
    """The first way in which the picture differs from that screen, in words. None if it is that one."""
    for mark in getattr(screens, screen):
        for x, y in mark.at:
            pixel = picture.getpixel((x * picture.width // SCREEN[0], y * picture.height // SCREEN[1]))
            assert isinstance(pixel, tuple)
            seen = f"#{bytes(pixel).hex()}"
            if (colours.distance(seen, mark.colour) <= screens.tolerance) == mark.lacks:
                wanted = f"{'anything but ' if mark.lacks else ''}{mark.colour}"
                return f"At {[x, y]} the window has {seen}, and `{screen}` under [screens] has {wanted}."
    return None


def poll_in_front(window: Window, look: Callable[[], T | None], seconds: float) -> T | None:
    """As `poll`, and now and then asks for the focus, without which the game may stand still."""
    deadline = time.monotonic() + seconds
    while True:
        left = deadline - time.monotonic()
        found = poll(look, min(left, _FOCUS_SECONDS), _POLL_SECONDS, ignore=(UnreadableError,))
        if found or left <= _FOCUS_SECONDS:
            return found
        with suppress(InputBlockedError):  # The check before the next input reports it.
            window.bring_forward()


def watch_line(window: Window, middle: int, seconds: float = 0) -> Callable[[], bool]:
    """A test of whether the line of the window at that height has changed since now.

    The line is first watched for `seconds`, and what moves by itself meanwhile does not count.
    """
    from PIL import ImageChops, ImageFilter  # It is slow to import, and few commands get here.

    scale = window.size[0] / SCREEN[0]
    box = 0, round((middle - _LINE) * scale), window.size[0], round((middle + _LINE) * scale)
    before = window.capture().crop(box).convert("L")
    moving = before.point(lambda _: 0)

    def change() -> "Image":
        difference = ImageChops.difference(before, window.capture().crop(box).convert("L"))
        return difference.point(lambda level: 255 * (level > _NOISE))

    def note_motion() -> None:
        moving.paste(255, mask=change())

    def has_changed() -> bool:
        columns, _ = ImageChops.subtract(change(), moving).getprojection()
        return sum(columns) >= _CARET * scale

    if seconds:
        poll(note_motion, seconds, 0.05)
        moving = moving.filter(ImageFilter.BoxBlur(_SPREAD * scale)).point(lambda level: 255 * (level > 0))
    return has_changed
