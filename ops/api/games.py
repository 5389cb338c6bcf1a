"""The API's `games`."""

from typing import overload

from longplay.ops.doctor.machine import InstalledGame, installed_games, scenarios_of
from longplay.schemas.game import Scenario


@overload
def games() -> list[InstalledGame]: ...
@overload
def games(game: str) -> list[Scenario]: ...
def games(game: str | None = None) -> list[InstalledGame] | list[Scenario]:
    """The installed games. Each has its `name` and `scenarios`, and is `ready` here or has a `problem`.

    For one game's name or file, its scenarios. Each has its `name`, `goal` and `milestones`.
    """
    return scenarios_of(str(game)) if game else installed_games()
