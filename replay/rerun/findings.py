"""What a rerun can find."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from longplay.projections.standings import Figure, first_unequal, unequal
from longplay.schemas.errors import LongplayError
from longplay.schemas.game import Standing
from longplay.schemas.text import one_line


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
    if found := first_unequal(logged, replayed):
        raise MismatchError(str(found), *found)


def compare_standings(logged: Standing, replayed: Standing) -> None:
    """Raises MismatchError unless they have the same clock, stats and ending."""
    if found := unequal(logged, replayed):
        raise MismatchError(str(found), *found)
