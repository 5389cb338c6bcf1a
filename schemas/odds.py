"""A fitted estimate of the chance to win, as `longplay odds fit` writes it and `run.started` holds it."""

import math
from typing import Annotated

from msgspec import Meta

from longplay.schemas.base import Stats, Value
from longplay.schemas.game import Score, Win

FORMAT = 1

_Weight = Annotated[float, Meta(ge=-1e100, le=1e100)]


class Odds(Value, frozen=True):
    """A logistic regression over a game's stats, and over its time: game seconds, or turns with no clock."""

    format: int
    game: str
    scenarios: Annotated[tuple[str, ...], Meta(min_length=1)]
    win: Win
    intercept: _Weight
    time_weight: _Weight
    weights: dict[str, _Weight]

    def of(self, time: float, stats: Stats) -> float | None:
        """The chance, or None when a stat that it needs is unknown."""
        logit = Score("", self.weights, self.intercept + self.time_weight * time).of(stats)
        if logit is None:
            return None
        return 1 / (1 + math.exp(min(-logit, 700)))  # Any more would overflow.
