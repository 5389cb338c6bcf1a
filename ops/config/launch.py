"""How this machine starts a run's game. It stays out of the log: it holds paths, and may name a command."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from longplay.broker.system.disk import write_whole
from longplay.ops.config import plugins
from longplay.ops.config.home import LAUNCH_FILE
from longplay.producers.game import Game
from longplay.schemas.errors import UsageError
from longplay.schemas.events import RunStarted


class LaunchConfig(msgspec.Struct, frozen=True):
    """A game's name or file, with its options and display. The home keeps it as `runs/RUN/launch.json`."""

    game: str
    options: dict[str, Any] = {}
    display: str | None = None
    folder: str = "."  # Where the command was given, which relative paths count from.
    format: int = 1

    def find(self, changes: Mapping[str, Any] | None = None) -> Game:
        """The game, with its options. Paths among any `changes` to those count from the working folder."""
        return plugins.configured_game(self._reference, self.options, Path(self.folder), changes)

    def find_if_here(self) -> Game | None:
        """The game without its options, or None: the agent's machine need not have it."""
        is_here = (
            plugins.is_file(self.game) or plugins.is_environment(self.game) or plugins.is_installed(self.game)
        )
        return plugins.find_game(self._reference) if is_here else None

    def enter_folder(self) -> None:
        """Makes `folder` the working folder of this whole process, which must be a role's own."""
        os.chdir(self.folder)

    def save(self, run_folder: Path) -> None:
        run_folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        write_whole(run_folder / LAUNCH_FILE, self._encoded())

    def would_replace_another(self, run_folder: Path) -> bool:
        """Whether a new run's folder holds something that `save` would not write there anyway."""
        found = run_folder.glob("[!.]*")
        return any(path.name != LAUNCH_FILE or path.read_bytes() != self._encoded() for path in found)

    @property
    def _reference(self) -> str:
        return plugins.relative_to(Path(self.folder), self.game)

    def _encoded(self) -> bytes:
        return msgspec.json.encode(replace(self, folder=str(Path(self.folder).absolute())))


def started_here(run_folder: Path) -> bool:
    """Whether the run was started from this home, so that its settings are the user's own."""
    return (run_folder / LAUNCH_FILE).exists()


def saved_launch(run_folder: Path) -> LaunchConfig | None:
    """What was saved for a run that was started from this home."""
    path = run_folder / LAUNCH_FILE
    try:
        launch = msgspec.json.decode(path.read_bytes(), type=LaunchConfig)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError as error:
        raise UsageError(f"{path} is damaged ({error}). Delete it, and resume with --game.") from None
    if launch.format != 1:
        raise UsageError(f"{path} was written by a newer Longplay. Upgrade Longplay.")
    return launch if Path(launch.folder).is_dir() else replace(launch, folder=".")


def launch_of(run_folder: Path, start: RunStarted) -> LaunchConfig:
    """What was saved for a run, or else the installed game of its name. A log names no code to load."""
    name = start.game.name
    harmless = name if plugins.is_installed(name) else name.replace(".", "_").replace(":", "_")
    return saved_launch(run_folder) or LaunchConfig(harmless)
