"""What is new of a run's milestones to someone who has been told of some, in words."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from longplay.schemas.milestones import MilestoneResult
from longplay.schemas.text import one_line

MODEL_FACING = False
Turns = dict[str, int | None]  # The turn in which each milestone was reached, by its name.


class News(NamedTuple):
    """One that was undone and reached again is in both lists."""

    undone: list[str]
    reached: list[MilestoneResult]  # In the order of reaching.


def turns_of(results: Iterable[MilestoneResult]) -> Turns:
    """The milestones that stand, and that the run reached by its own play."""
    return {one.name: one.turn for one in results if one.reached and not one.inherited}


def news(results: Sequence[MilestoneResult], told: Mapping[str, int | None]) -> News:
    standing = turns_of(results)
    undone = [name for name, turn in told.items() if (name, turn) not in standing.items()]
    reached = [one for one in results if one.name in standing and (one.name, one.turn) not in told.items()]
    return News(undone, sorted(reached, key=lambda one: (one.turn or 0, one.at or 0)))


def share(results: Sequence[MilestoneResult]) -> str:
    """As in 3 of 8."""
    return f"{sum(bool(one.reached) for one in results)} of {len(results)}"


def name(text: str) -> str:
    """A milestone's name from a log, which nothing has checked."""
    return one_line(text, 80)
