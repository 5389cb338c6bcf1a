"""The arguments of `observe` and `wait`, which the host adds to every game with a clock."""

from typing import Annotated

from msgspec import Meta

from longplay.producers.game import Arguments, Reading
from longplay.schemas.base import Stats

_STAT = "A stat, or another number at the top level of the game's state. A wrong name lists them all"


class Observe(Arguments, frozen=True):
    """Look at the game's state."""


class ObserveWithPicture(Observe, frozen=True):
    """Look at the game's state. A screenshot comes with it."""


class Wait(Arguments, frozen=True):
    """Let game seconds pass, then look. With `stat`, stop once it is `at_least` or `at_most` a value."""

    seconds: Annotated[float, Meta(gt=0, le=1e9)]
    stat: Annotated[str | None, Meta(description=_STAT)] = None
    at_least: float | None = None
    at_most: float | None = None


class WaitWithPicture(Wait, frozen=True):
    """Let game seconds pass, then look. With `stat`, stop once it is `at_least` or `at_most` a value."""

    screenshot: Annotated[bool, Meta(description="With false, the result has no screenshot")] = True


def figures(reading: Reading) -> Stats:
    """The numbers that a wait can watch: the stats, those at the top level of the state, and the clock."""
    plain = {name: value for name, value in reading.state.items() if isinstance(value, int | float)}
    clock = {} if reading.clock is None else {"clock": reading.clock}
    return clock | plain | dict(reading.stats)
