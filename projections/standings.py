"""Comparing a logged standing with that of the same play, made again."""

from collections.abc import Mapping
from typing import NamedTuple

from longplay.schemas.game import Standing

MODEL_FACING = False
CLOCK_GRAIN = 1e-6  # Game seconds. Less is an error of rounding.
Figure = float | bool | str | None


class Unequal(NamedTuple):
    """A figure that differs. None stands for one that is absent."""

    name: str
    logged: Figure
    replayed: Figure

    def __str__(self) -> str:
        then, now = ("absent" if value is None else value for value in (self.logged, self.replayed))
        return f"{self.name} is {now} on replay, and was logged as {then}"


def first_unequal(logged: Mapping[str, Figure], replayed: Mapping[str, Figure]) -> Unequal | None:
    """The first figure that differs, or that only one of them has."""
    pairs = (Unequal(name, logged.get(name), replayed.get(name)) for name in {**logged, **replayed})
    return next((pair for pair in pairs if pair.logged != pair.replayed), None)


def unequal(logged: Standing, replayed: Standing) -> Unequal | None:
    """The first difference in their clocks, their stats or their endings."""
    then, now = logged.clock, replayed.clock
    if then != now and (then is None or now is None or abs(then - now) > CLOCK_GRAIN):
        return Unequal("clock", then, now)
    endings = ({"game_over": one.game_over, "fault": bool(one.fault)} for one in (logged, replayed))
    return first_unequal(logged.stats, replayed.stats) or first_unequal(*endings)
