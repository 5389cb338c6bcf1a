"""What a clip shows: the part of the screen that no window covers, and the station in its middle."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

from longplay.producers.games.openttd.screen import Point
from longplay.producers.games.openttd.windows import SCREEN

MODEL_FACING = False

_SHRINK = 16  # Pixels of width, between the sizes that are tried.
_NARROWEST = 480
_CLOSE = 0.4  # Of a frame's width and height: so near to its middle, a vehicle stays in it for a while.


class Box(NamedTuple):
    """A rectangle of the screen."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def middle(self) -> Point:
        return (self.left + self.right) // 2, (self.top + self.bottom) // 2

    def has(self, point: Point) -> bool:
        return self.left <= point[0] < self.right and self.top <= point[1] < self.bottom

    def overlaps(self, other: "Box") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom


WHOLE = Box(0, 0, *SCREEN)


def clear_frame(covers: Sequence[Box]) -> Box | None:
    """The largest box of the screen's shape that is under none of them. None if it would be too small."""
    lefts, tops = {0, *(box.right for box in covers)}, {0, *(box.bottom for box in covers)}
    for width in range(WHOLE.right, _NARROWEST - 1, -_SHRINK):
        height = width * WHOLE.bottom // WHOLE.right
        for left, top in product(sorted(lefts), sorted(tops)):
            frame = Box(left, top, left + width, top + height)
            is_on_screen = min(left, top) >= 0 and frame.right <= WHOLE.right and frame.bottom <= WHOLE.bottom
            if is_on_screen and not any(map(frame.overlaps, covers)):
                return frame
    return None


class Tour:
    """Picks a station for each clip. It prefers the busiest, and those that it has shown least."""

    def __init__(self) -> None:
        self._shown = Counter[int]()

    def next_station(self, stations: Mapping[int, Point], traffic: Sequence[Point], frame: Box) -> int | None:
        """The id of a station, or None if none has traffic near it. All points are pixels."""
        across, down = _CLOSE * (frame.right - frame.left), _CLOSE * (frame.bottom - frame.top)

        def is_near(station: int, point: Point) -> bool:
            x, y = stations[station]
            return abs(point[0] - x) <= across and abs(point[1] - y) <= down

        busy = {station: sum(is_near(station, point) for point in traffic) for station in stations}
        if not any(busy.values()):
            return None
        best = max(busy, key=lambda station: math.sqrt(busy[station]) / (1 + self._shown[station]))
        self._shown.update(station for station, point in stations.items() if is_near(best, point))
        return best
