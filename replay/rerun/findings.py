"""What a rerun can find, and the comparison of a logged standing with a replayed one."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from longplay.schemas.errors import LongplayError
from longplay.schemas.game import Standing
from longplay.schemas.text import one_line

Figure = float | bool | str | None
CLOCK_GRAIN = 1e-6  # Game seconds. Less is an error of rounding.


class Difference(Struct, frozen=True):
    """The first place where a log is not what its game and its rules give."""

    run: str  # A parent, if the place is before a fork.
    event: str
    turn: int
    call: str | None  # Its id.
    tool: str | None
    reason: str
    stat: str | None = None  # Or `clock`, `game_over`, `fault`, or a field of the scorecard.
    logged: Figure = None
    replayed: Figure = None

    def __str__(self) -> str:
        call = f", call {self.call} ({self.tool})" if self.call else ""
        return one_line(f"Turn {self.turn}{call}, at {self.event}: {self.reason}.", 1000)


class Rerun(Struct):
    """What came of playing a run's calls again."""

    outcome: Literal["same", "differs", "unchecked"] = "unchecked"
    reason: str = ""  # Why it is not `same`.
    difference: Difference | None = None
    score: float | None = None  # The score that was proven.
    calls: int = 0  # Those that were made again and compared, with a parent's.
    undone_calls: int = 0  # Those that were left out, because a rollback undid them.
    warnings: list[str] = []


class UncheckedError(LongplayError):
    """The run cannot be played again here. That says nothing against its log."""


class MismatchError(LongplayError):
    """The log is not what its game or its rules give. Whoever knows the place makes a `Difference` of it."""

    def __init__(
        self, reason: str, stat: str | None = None, logged: Figure = None, replayed: Figure = None
    ) -> None:
        super().__init__(reason)
        self.figures = stat, logged, replayed


class DifferenceError(LongplayError):
    """It ends a rerun at the first difference."""

    def __init__(self, difference: Difference) -> None:
        super().__init__(str(difference))
        self.difference = difference


def compare(logged: Mapping[str, Figure], replayed: Mapping[str, Figure]) -> None:
    """Raises MismatchError for the first figure that differs, or that only one of them has."""
    for name in {**logged, **replayed}:
        then, now = logged.get(name), replayed.get(name)
        if then != now:
            was, is_now = ("absent" if value is None else value for value in (then, now))
            raise MismatchError(f"{name} is {is_now} on replay, and was logged as {was}", name, then, now)


def compare_standings(logged: Standing, replayed: Standing) -> None:
    """Raises MismatchError unless they have the same clock, stats and ending."""
    if logged.clock is None or replayed.clock is None or abs(logged.clock - replayed.clock) > CLOCK_GRAIN:
        compare({"clock": logged.clock}, {"clock": replayed.clock})
    compare(logged.stats, replayed.stats)
    compare(*({"game_over": one.game_over, "fault": bool(one.fault)} for one in (logged, replayed)))


def is_same(logged: Standing, replayed: Standing) -> bool:
    try:
        compare_standings(logged, replayed)
    except MismatchError:
        return False
    return True
