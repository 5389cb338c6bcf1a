"""Pictures of a window that can be trusted: not black, not in mid-change, and not under the pointer."""

import sys
import threading
import time
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import psutil

from longplay.broker.system.polling import poll
from longplay.producers.backends.desktop.platform_api import exited
from longplay.producers.backends.desktop.window import Point, Window
from longplay.producers.game import UnreadableError
from longplay.producers.host import pictures

if TYPE_CHECKING:
    from PIL.Image import Image

Box = tuple[int, int, int, int]  # Left, top, right and bottom, all of them inside it.

STEADY_SECONDS = 0.05  # Pixels that stay for less may be part of a frame that is half drawn.
_OLDEST_SECONDS = 0.25  # Of a capture that a later one is compared with.
_POINTER_REACH = (8, 32)  # Pixels before and after its tip that a pointer may cover.
_BUSY_SHARE = 0.5  # Of a wait, which a game that never sleeps must have spent on a processor.


def crop(image: "Image", box: Box) -> "Image":
    """A part of a picture. Raises UnreadableError unless all of it is there."""
    left, top, right, bottom = box
    if not (0 <= left <= right < image.width and 0 <= top <= bottom < image.height):
        raise UnreadableError(
            "unavailable", f"{list(box)} is no part of the window, which is {image.width}x{image.height}."
        )
    return image.crop((left, top, right + 1, bottom + 1))


@dataclass(frozen=True)
class _Capture:
    at: float
    image: "Image"
    pointer: Point | None  # None where it does no harm.
    status: str | None  # Of the game's process.
    used: float  # Its processor time so far.

    def follows(self, earlier: "_Capture", seconds: float = STEADY_SECONDS) -> bool:
        """Whether the game has had that long to draw since, and was not held up by a busy machine."""
        has_work = self.status in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
        has_had_its_turn = not has_work or self.used - earlier.used >= _BUSY_SHARE * seconds
        return self.at - earlier.at >= seconds and has_had_its_turn


@dataclass(frozen=True)
class Shot:
    """One picture of the window, with those from just before it, which show what is changing."""

    _captures: tuple[_Capture, ...]

    @property
    def image(self) -> "Image":
        return self._captures[-1].image

    def region(self, box: Box) -> "Image":
        """A part of the picture. Raises UnreadableError, as `torn` if that may pass at once."""
        part, (left, top, right, bottom) = crop(self.image, box), box
        before, after = _POINTER_REACH
        for x, y in filter(None, (capture.pointer for capture in self._captures)):
            if left - after < x < right + before and top - after < y < bottom + before:
                raise UnreadableError("torn", "The pointer is on it. See `screen.park`.")
        if not self.is_steady([box]):
            raise UnreadableError("torn", "Its pixels are changing.")
        return part

    def is_steady(self, boxes: Iterable[Box], *later: "Image") -> bool:
        """Whether these regions are the same in all of its pictures, and in any `later` ones."""
        images = [*(capture.image for capture in self._captures), *later]
        return all(len({crop(image, box).tobytes() for image in images}) == 1 for box in boxes)


class Camera:
    """Takes a window's pictures for any thread. `park` is where the pointer rests, if the game shows it."""

    def __init__(self, window: Window, park: Point | None) -> None:
        self.window, self.park = window, park
        self._lock = threading.Lock()
        self._recent: deque[_Capture] = deque()

    def shot(self) -> Shot:
        """Raises UnreadableError while the window is hidden, covered or black."""
        with self._lock:
            recent, began = self._recent, time.monotonic()
            while recent and began - recent[0].at > _OLDEST_SECONDS:
                recent.popleft()
            recent.append(self._capture())
            while not recent[-1].follows(recent[0]):
                if len(recent) > 2 and time.monotonic() - began > _OLDEST_SECONDS:
                    raise UnreadableError("torn", "The machine is too busy for the game to finish a frame.")
                time.sleep(STEADY_SECONDS / 2)
                recent.append(self._capture())
            while recent[-1].follows(recent[1]):
                recent.popleft()
            shot = Shot(tuple(recent))
        if flaw := pictures.flaw(pictures.summary(shot.image), shot.image.size):
            raise UnreadableError("unavailable", flaw)
        return shot

    def wait_until_still(self, seconds: float, most_seconds: float, box: Box | None) -> bool:
        """Whether the window, or a box of it, came to stay the same for `seconds`."""
        first: _Capture | None = None
        pixels = b""

        def is_still() -> bool:
            nonlocal first, pixels
            now = self._capture()
            if (seen := (crop(now.image, box) if box else now.image).tobytes()) != pixels or first is None:
                first, pixels = now, seen
            return now.status != psutil.STATUS_STOPPED and now.follows(first, seconds)

        return bool(poll(is_still, most_seconds, 0.03, ignore=(UnreadableError,)))

    def _capture(self) -> _Capture:
        pointer = self.window.pointer() if self.park else None
        at, image = time.monotonic(), self.window.capture()
        try:
            game = psutil.Process(self.window.pid)
            status = game.status() if sys.platform == "linux" else None  # Elsewhere, it is always running.
            used = sum(game.cpu_times()[:2]) if status else 0
        except psutil.NoSuchProcess:
            raise exited(self.window.pid) from None
        return _Capture(at, image, None if pointer == self.park else pointer, status, used)
