"""How this machine starts a run's game. It stays out of the log: it holds paths, and may name a command."""

import os
from pathlib import Path
from typing import Any

import msgspec

from longplay.broker.system.disk import write_whole
from longplay.ops.config import plugins
from longplay.ops.config.home import LAUNCH_FILE
from longplay.producers.game import Game
from longplay.schemas.errors import UsageError
from longplay.schemas.events import RunStarted


class LaunchConfig(msgspec.Struct, frozen=True):
    """`runs/RUN/launch.json` in the home."""

    game: str
    options: dict[str, Any] = {}
    display: str | None = None
    folder: str = "."  # Where the command was given, which relative paths count from.
    format: int = 1

    def find(self) -> Game:
        return plugins.find_game(self.game).configured(self.options)

    def find_if_here(self) -> Game | None:
        """For the agent's machine, which need not have the game."""
        here = plugins.is_file(self.game) or self.game in plugins.game_names()
        return plugins.find_game(self.game) if here else None

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        write_whole(folder / LAUNCH_FILE, self._encoded())

    def would_replace_another(self, folder: Path) -> bool:
        """Whether a new run's folder holds something that `save` would not write there anyway."""
        return any(
            path.name != LAUNCH_FILE or path.read_bytes() != self._encoded() for path in folder.glob("[!.]*")
        )

    def _encoded(self) -> bytes:
        return msgspec.json.encode(msgspec.structs.replace(self, folder=str(Path.cwd())))


def is_saved(folder: Path) -> bool:
    """Whether the run was started from this home, so that its settings are the user's own."""
    return (folder / LAUNCH_FILE).exists()


def recall(folder: Path, start: RunStarted) -> LaunchConfig:
    """The saved recipe, with its working folder entered; or else the installed game of the run's name."""
    path = folder / LAUNCH_FILE
    try:
        recipe = msgspec.json.decode(path.read_bytes(), type=LaunchConfig)
    except FileNotFoundError:
        return LaunchConfig(start.game.name.replace(".", "_"))  # A log cannot name a file to load.
    except msgspec.DecodeError as error:
        raise UsageError(f"{path} is damaged ({error}). Delete it, and resume with --game.") from None
    if recipe.format != 1:
        raise UsageError(f"{path} was written by a newer Longplay. Upgrade Longplay.")
    if Path(recipe.folder).is_dir():
        os.chdir(recipe.folder)
    return recipe
