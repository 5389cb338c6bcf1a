"""Stretches of a run that the video shows at another speed than they took."""

import bisect

from longplay.consumers.video.scene import Scene

_SHORTEST_WAIT, _LONGEST_WAIT, _WAIT_SPEED = 1200, 4000, 8  # The lengths are in ms.
_SHORTEST_WORK, _LONGEST_WORK, _WORK_SPEED = 400, 1000, 4
_MOST_MOMENTS = 160


class Stretch:
    """A wait or a helper tool's work, as evenly spread moments: few, however long it is."""

    def __init__(self, before: Scene, is_work: bool = False) -> None:
        self.before, self.is_work = before, is_work
        self.ms = self.last_at = 0
        self.moments: list[tuple[int, Scene]] = []
        self._first_clock = self._last_clock = before.clock
        self._count, self._stride = 0, 1

    def add(self, ms: int, at: int, scene: Scene) -> None:
        self.ms, self.last_at = self.ms + ms, at
        if scene.clock is not None:
            self._last_clock = scene.clock
        if self._count % self._stride == 0:
            self.moments.append((at, scene))
        self._count += 1
        if len(self.moments) > _MOST_MOMENTS:
            self.moments, self._stride = self.moments[::2], self._stride * 2

    @property
    def game_ms(self) -> float:
        """The game time that passed. If the clock is unknown, a wait counts as its real time."""
        if self._first_clock is None or self._last_clock is None:
            return 0 if self.is_work else self.ms
        return max(0, self._last_clock - self._first_clock) * 1000

    def scene_at(self, at: int) -> Scene:
        """The newest scene at that time on the host's timeline."""
        earlier = bisect.bisect_right(self.moments, at, key=lambda moment: moment[0])
        return self.moments[earlier - 1][1] if earlier else self.before


def fast_forward_length(ms: int) -> int:
    """How long a wait of that length lasts in a video that has no one speed for its waits."""
    return min(ms, max(_SHORTEST_WAIT, min(_LONGEST_WAIT, ms // _WAIT_SPEED)))


def work_length(ms: int) -> int:
    """How long a helper tool's work of that length lasts in the video."""
    return min(ms, max(_SHORTEST_WORK, min(_LONGEST_WORK, ms // _WORK_SPEED)))
