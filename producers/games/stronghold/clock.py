"""The game's clock, which keys control: pausing, waiting, and its speed."""

import time
from collections.abc import Callable

from longplay.producers.game import UnreadableError
from longplay.producers.games.stronghold.interface import Interface
from longplay.producers.games.stronghold.observation import Observation
from longplay.schemas.errors import LongplayError

_PAUSE_TRIES = 3
_SPEED_TRIES = 5


def tick_of(seen: Observation) -> int:
    """The sample's tick. Raises UnreadableError unless it shows both that and whether the game is paused."""
    if seen.game_time is None or seen.paused is None:
        raise UnreadableError("unavailable", "The sample lacks `game_time` or `paused`.")
    return seen.game_time


class KeyClock:
    """A clock that a key pauses, so a wait ends a little after its mark."""

    def __init__(self, ui: Interface) -> None:
        self._ui, self._rates = ui, ui.data.clock
        self.origin = 0  # The tick at which the budget began.

    def seconds(self, seen: Observation) -> float:
        """The game seconds of the budget that the sample shows as used."""
        return (tick_of(seen) - self.origin) / self._rates.ticks_a_second

    def set_paused(self, paused: bool, fresh: Observation | None = None) -> None:
        """Makes sure of it. A `fresh` sample, taken just now, saves the wait for the next one."""
        for _ in range(_PAUSE_TRIES):
            seen = fresh or self._ui.look()
            fresh = None
            tick_of(seen)
            if seen.paused == paused:
                return
            self._ui.press("pause")  # It is a toggle, so each press follows a sample of the other state.
            if self._ui.until(lambda now: now.paused == paused, self._ui.data.seconds.pause):
                return
        raise LongplayError(f"The game did not {'pause' if paused else 'go on'} at its pause key.")

    def advance(self, to: float, stop: Callable[[], bool]) -> None:
        seen = self._ui.look()
        while self.seconds(seen) < to and not stop():
            self.set_paused(False, seen)
            seen = self._ui.look()
        self.set_paused(True, seen)

    def set_speed(self) -> float:
        """Brings the game to the benchmark's speed, which the reader does not give. Ends paused."""
        rates = self._rates
        self.set_paused(False)
        for _ in range(_SPEED_TRIES):
            speed = self._measure_speed()
            difference = abs(rates.speed - speed)
            if difference <= rates.speed_tolerance:
                self.set_paused(True)
                return speed
            for _ in range(round(difference / rates.speed_step)):
                self._ui.press("faster" if speed < rates.speed else "slower")
        self.set_paused(True)
        raise LongplayError(
            f"The game runs at {speed:.0f} ticks a second, not {rates.speed}. Close other programs, "
            "or correct `faster` and `slower` under [keys]."
        )

    def _measure_speed(self) -> float:
        first = self._ui.reader.after(time.monotonic())
        last = self._ui.reader.after(first.at + self._ui.data.seconds.speed_check)
        return (tick_of(last.seen) - tick_of(first.seen)) / (last.began - first.began)
