"""The API's `games`."""

from longplay.ops.doctor.machine import InstalledGame, installed_games


def games() -> list[InstalledGame]:
    """The installed games. Each has its `name` and `scenarios`, and is `ready` here or has a `problem`."""
    return installed_games()
