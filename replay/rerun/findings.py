"""What a rerun can find."""

from collections.abc import Iterable, Mapping
from typing import Literal

from msgspec import Struct

from longplay.projections.standings import Figure, first_unequal, unequal
from longplay.schemas.errors import LongplayError
from longplay.schemas.game import Standing
from longplay.schemas.milestones import MilestoneResult, Moment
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
    score: float | None = None  # The score that was proven. It may be, and another claim stay `unchecked`.
    calls: int = 0  # Those that were made again and compared, with a parent's.
    undone_calls: int = 0  # Those that were left out, because a rollback undid them.
    rollbacks: int = 0  # With a parent's.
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


def milestone_figures(milestones: Iterable[MilestoneResult]) -> dict[str, Figure]:
    """Whether and when each was reached, for `compare`."""
    figures: dict[str, Figure] = {}
    for one in milestones:
        name = f"the milestone {one.name}"
        figures |= {name: one.reached} | moment_figures(name, one)
    return figures


def moment_figures(name: str, moment: Moment | MilestoneResult | None) -> dict[str, Figure]:
    """All of a moment that comes from the game, for `compare`."""
    if moment is None:
        return {}
    return {f"the turn of {name}": moment.turn, f"the clock at {name}": moment.game_seconds}
