"""Noticing that the desktop holds input back, as Wayland's may until a person allows it.

Held input is not lost: it arrives whenever the permission does. So nothing but moves is sent meanwhile.
"""

import math
import time

from longplay.broker.system.polling import poll
from longplay.producers.backends.desktop.platform_api import Point, Surface

REASON = (
    "The Wayland desktop does not pass on Longplay's input. Allow remote interaction when it asks, "
    "and keep other windows off the game, or log in to an X11 session."
)
SECONDS = 2  # After which a move that has not happened is taken to be held.
_ARRIVAL_SECONDS = 0.1
ROUNDING = 3  # Pixels by which a scaled desktop may miss a point.


def is_near(one: Point, other: Point) -> bool:
    return math.dist(one, other) <= ROUNDING


class PendingMove:
    """A move that was sent to a point of the screen, and has not been seen to arrive."""

    def __init__(self, surface: Surface, target: Point) -> None:
        self._surface, self._target = surface, target
        self._sent_at, self._repeats = time.monotonic(), 0

    def has_arrived(self) -> bool:
        """Whether the pointer is at the target. Any other move may be a person's, and proves nothing.

        The move is repeated now and then, since the one that waited may be lost or undone by a person's hand.
        """
        if time.monotonic() - self._sent_at < SECONDS or self._is_there():
            return self._is_there()
        self._sent_at, self._repeats = time.monotonic(), self._repeats + 1
        self._surface.send_motion((self._target[0], self._target[1] - self._repeats % 2))  # So that it moves.
        return bool(poll(self._is_there, _ARRIVAL_SECONDS))

    def _is_there(self) -> bool:
        return is_near(self._surface.pointer(), self._target)
