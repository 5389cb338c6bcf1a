"""Pausing, waiting, and the game's speed."""

import time
from collections.abc import Callable

from longplay.producers.backends.stream.reader import ReaderSample
from longplay.producers.game import UnreadableError
from longplay.producers.games.stronghold.interface import Interface
from longplay.producers.games.stronghold.observation import Observation
from longplay.schemas.errors import LongplayError

_PAUSE_TRIES = 3
_SPEED_TRIES = 5


def tick_of(seen: Observation) -> int:
    if seen.game_time is None or seen.paused is None:
        raise UnreadableError("unavailable", "The sample lacks `game_time` or `paused`.")
    return seen.game_time


class KeyClock:
    def __init__(self, screen: Interface) -> None:
        self._screen, self._pace = screen, screen.data.clock
        self.origin = 0  # The tick at which the budget began.

    def seconds(self, seen: Observation) -> float:
        return (tick_of(seen) - self.origin) / self._pace.ticks_a_second

    def set_paused(self, paused: bool, fresh: Observation | None = None) -> None:
        """The key is a toggle, so each press follows a sample that shows the other state."""
        screen = self._screen
        for _ in range(_PAUSE_TRIES):
            seen, fresh = fresh or screen.look(), None
            tick_of(seen)
            if seen.paused == paused:
                return
            screen.press("pause")
            if screen.until(lambda now: now.paused == paused, screen.data.seconds.pause):
                return
        raise LongplayError(f"The game did not {'pause' if paused else 'go on'} at its pause key.")

    def advance(self, to: float, stop: Callable[[], bool]) -> None:
        while self.seconds(seen := self._screen.look()) < to and not stop():
            self.set_paused(False, seen)
        self.set_paused(True, seen)

    def set_speed(self) -> float:
        """Brings the game to the benchmark's speed, which the reader does not give. Ends paused."""
        pace = self._pace
        self.set_paused(False)
        for _ in range(_SPEED_TRIES):
            if abs(lack := pace.speed - (speed := self._measure())) <= pace.speed_tolerance:
                self.set_paused(True)
                return speed
            for _ in range(round(abs(lack) / pace.speed_step)):
                self._screen.press("faster" if lack > 0 else "slower")
        self.set_paused(True)
        raise LongplayError(
            f"The game runs at {speed:.0f} ticks a second, not {pace.speed}. Close other programs, "
            "or correct `faster` and `slower` under [keys]."
        )

    def _measure(self) -> float:
        reader = self._screen.reader
        first: ReaderSample[Observation] = reader.after(time.monotonic())
        last = reader.after(first.at + self._screen.data.seconds.speed_check)
        return (tick_of(last.seen) - tick_of(first.seen)) / (last.began - first.began)
