"""How a game's resources change while time passes and nobody acts. Loans and purchases are no part of it."""

from msgspec import Struct

from longplay.schemas.base import Value
from longplay.schemas.game import Standing, Stretch

_STRETCHES = 6
_LEAST_FOR_A_FORECAST = 3
_STEADY = 1.5  # The fastest rate of a steady fall is at most this many times the slowest.
_LARGEST = 1e300  # A value too large for a float has no useful rate.


class Trend(Value, frozen=True):
    """One resource over the last stretches. It is `steady` if it changed at much the same rate in each."""

    gain: float
    seconds: float
    steady: bool


class Drift(Struct):
    """The last few stretches of game time in which nobody acted."""

    stretches: list[Stretch] = []

    def add(self, before: Standing, after: Standing, resources: tuple[str, ...]) -> None:
        """Takes two samples between which only time has passed."""
        if before.clock is None or after.clock is None or after.clock <= before.clock:
            return
        gains = {
            name: float(after.stats[name] - before.stats[name])
            for name in resources
            if all(abs(standing.stats.get(name, _LARGEST)) < _LARGEST for standing in (before, after))
        }
        self.stretches = [*self.stretches, Stretch(after.clock - before.clock, gains)][-_STRETCHES:]

    def trend(self, name: str) -> Trend | None:
        """A resource's trend. None if it has not changed, or was unknown in some stretch."""
        if not all(name in stretch.gains for stretch in self.stretches):
            return None
        if not (gain := sum(stretch.gains[name] for stretch in self.stretches)):
            return None
        rates = [stretch.gains[name] / stretch.seconds for stretch in self.stretches]
        speeds = [rate if gain > 0 else -rate for rate in rates]
        steady = len(speeds) >= _LEAST_FOR_A_FORECAST and max(speeds) <= _STEADY * min(speeds)
        return Trend(gain, sum(stretch.seconds for stretch in self.stretches), steady)
