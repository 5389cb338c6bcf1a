"""The arguments of `observe` and `wait`, which the host adds to a game with a clock, and their meaning."""

import math
from typing import Annotated

from msgspec import Meta

from longplay.producers.game import Arguments, Reading, Result
from longplay.schemas.base import Stats
from longplay.schemas.errors import unknown

_STAT = "A stat, or another number at the top level of the game's state. A wrong name lists them all"


class Observe(Arguments, frozen=True):
    """Look at the game's state."""


class ObserveWithPicture(Observe, frozen=True):
    """Look at the game's state. A screenshot comes with it."""


class ObserveScreen(Arguments, frozen=True):
    """Look at the screen."""


class PlainWait(Arguments, frozen=True):
    """Let game seconds pass, then look at the screen."""

    seconds: Annotated[float, Meta(gt=0, le=1e9)]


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


def wait_mistake(wait: Wait, known: Stats) -> Result | None:
    """What to tell the model, if its wait cannot watch what it names."""
    has_limit = wait.at_least is not None or wait.at_most is not None
    if (wait.stat is not None) != has_limit:
        return Result("invalid", "`stat` needs `at_least` or `at_most`.", "Give both, or `seconds` alone.")
    if wait.stat is not None and wait.stat not in known:
        return Result("invalid", str(unknown("stat", wait.stat, known)), "Wait on one of those.")
    return None


def is_reached(wait: Wait, known: Stats) -> bool:
    """Whether the number that a wait watches has reached one of its limits."""
    if wait.stat is None or (value := known.get(wait.stat)) is None:
        return False
    low = -math.inf if wait.at_most is None else wait.at_most
    high = math.inf if wait.at_least is None else wait.at_least
    return not low < value < high
