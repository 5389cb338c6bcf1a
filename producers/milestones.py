"""The milestones that a game's file, its Python or the user's settings declare, and their checks.

They change no rule of a game, so every hash of a file leaves them out.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, Protocol

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from longplay.producers.game import Game
from longplay.schemas.conditions import check_milestones
from longplay.schemas.errors import UsageError
from longplay.schemas.game import Milestone, Scenario

MODEL_FACING = False
_KEY = "milestones"


class _Entry(Protocol):
    """A file or one of its scenarios."""

    @property
    def milestones(self) -> dict[str, str] | UnsetType: ...


class _Scenario(_Entry, Protocol):
    @property
    def name(self) -> str: ...


class _File(_Entry, Protocol):
    @property
    def scenarios(self) -> Sequence[_Scenario]: ...


def of_entry(file: _Entry, scenario: _Entry) -> tuple[Milestone, ...]:
    """A scenario's own milestones, or else those of its file."""
    return _in_table(file.milestones if scenario.milestones is UNSET else scenario.milestones)


def check_file(file: _File, stats: Collection[str]) -> None:
    """Raises UsageError, naming the key, at the first mistake in a file's milestones."""
    _check(f"`{_KEY}`", _in_table(file.milestones), stats)
    for scenario in file.scenarios:
        _check(f"`scenarios.{scenario.name}.{_KEY}`", _in_table(scenario.milestones), stats)


def take_from(options: dict[str, Any]) -> tuple[Milestone, ...] | None:
    """Removes the user's milestones from a game's options, and returns them if there are any."""
    if _KEY not in options:
        return None
    table = options.pop(_KEY)
    if not (isinstance(table, dict) and all(isinstance(text, str) for text in (*table, *table.values()))):
        raise UsageError(
            f"[game] {_KEY} is no table of names and conditions. "
            f'Write it as {_KEY}={{"Half way" = "score >= 50"}}, and give each name once.'
        )
    _check(f"[game] {_KEY}", _in_table(table), None)
    return _in_table(table)


def in_play(game: Game, scenarios: Iterable[Scenario]) -> tuple[Scenario, ...]:
    """The scenarios, with the user's milestones in place of their own. Raises UsageError for a bad one."""
    if (given := game.given_milestones) is not None:
        return tuple(replace(scenario, milestones=given) for scenario in scenarios)
    scenarios = tuple(scenarios)
    for scenario in scenarios:
        _check(_place(game, scenario), scenario.milestones, None)
    return scenarios


def check_stats(game: Game, scenario: Scenario, opening: Collection[str] | None = None) -> None:
    """Raises UsageError if a milestone uses a stat that the game lacks.

    A game that does not name its stats is known to have only those of its `opening` reading.
    """
    if not scenario.milestones:
        return
    named = game.stat_names(scenario.name)
    try:
        _check(_place(game, scenario), scenario.milestones, opening if named is None else named)
    except UsageError as error:
        if named is None and opening is not None:
            fix = "Correct it, or list it in the game's `stat_names`. A resumed run leaves it unknown."
            raise UsageError(f"{error} {fix}") from None
        raise


def _place(game: Game, scenario: Scenario) -> str:
    if game.given_milestones is not None:
        return f"[game] {_KEY}"
    return f"{game.origin.path if game.origin else game.name}: scenario {scenario.name!r}"


def _in_table(table: dict[str, str] | UnsetType) -> tuple[Milestone, ...]:
    return tuple(Milestone(name, when) for name, when in (table or {}).items())


def _check(place: str, milestones: Iterable[Milestone], stats: Collection[str] | None) -> None:
    try:
        check_milestones(milestones, stats)
    except UsageError as error:
        raise UsageError(f"{place}: {error}") from None
