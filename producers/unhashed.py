"""A game's file without the keys that only say how to read its results, and so are in no hash of it."""

from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

MODEL_FACING = False
_KEYS = ("milestones", "floor", "reference")  # A scenario may have each, and the whole file the first.
_IN_EVERY_GAME_FILE = {"format", "guide", "score", "scenarios"}


def without(file: Any) -> Any:
    """A parsed file as it would be without those keys."""
    scenarios = tuple(replace(scenario, **dict.fromkeys(_KEYS, UNSET)) for scenario in file.scenarios)
    return replace(file, milestones=UNSET, scenarios=scenarios)


def table_without(table: dict[str, Any]) -> dict[str, Any]:
    """The same for a TOML file's keys. Any file but a game's stays whole."""
    if not (table.keys() >= _IN_EVERY_GAME_FILE and isinstance(table["scenarios"], list)):
        return table

    def others(part: Any) -> Any:
        return (
            {key: value for key, value in part.items() if key not in _KEYS}
            if isinstance(part, dict)
            else part
        )

    return dict(others(table), scenarios=[others(scenario) for scenario in table["scenarios"]])
