"""Finding a game among the processes that are running."""

import difflib
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from longplay.broker.system import win32
from longplay.producers.backends.desktop.binary import Executable
from longplay.producers.game import GameExitedError
from longplay.schemas.errors import UsageError

if TYPE_CHECKING:
    import psutil

_MOST_LISTED = 8
# Wine gives a process its start time only once it has loaded, and psutil then takes it for another process.
_NOT_YET_STARTED = 2**35


@dataclass(frozen=True)
class Running:
    pid: int
    executable: Executable

    def __str__(self) -> str:
        return f"{self.executable.path.name} ({self.pid})"


def among(pids: Iterable[int]) -> list[Running]:
    """Those of the processes that are still there, and whose program this user may see, newest first."""
    import psutil

    found = []
    for pid in pids:
        with suppress(psutil.Error, OSError):
            if (process := psutil.Process(pid)).create_time() > _NOT_YET_STARTED:
                continue
            if program := win32.program_of(pid) if sys.platform == "win32" else process.exe():
                found.append((process.create_time(), Running(pid, Executable(program))))
    return [process for _, process in sorted(found, key=lambda pair: -pair[0])]


def find(name: str) -> Running:
    """The one process whose program has this file name, in any case and with or without ".exe"."""
    import psutil

    processes = among(psutil.pids())
    matches = [process for process in processes if _plain(process.executable.path) == _plain(Path(name))]
    if len(matches) > 1:
        raise UsageError(f"{name} is running {len(matches)} times: {listed(matches)}. Close all but one.")
    if not matches:
        # A game whose name is like no other is most likely the newest process.
        close = difflib.get_close_matches(_plain(Path(name)), {_plain(p.executable.path) for p in processes})
        processes.sort(key=lambda process: _plain(process.executable.path) not in close)
        raise UsageError(
            f"{name} is not running. Start it as this user, or name the game's own process rather than its "
            f"launcher. The likeliest are: {listed(processes)}."
        )
    return matches[0]


def listed(processes: Iterable[Running]) -> str:
    return ", ".join(map(str, list(processes)[:_MOST_LISTED])) or "none"


def require(process: "psutil.Process | int") -> "psutil.Process":
    """Raises GameExitedError unless it is running. Unlike an id, a Process never names a later one."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(process) if isinstance(process, int) else process
        if process.is_running() and (sys.platform == "win32" or process.status() != psutil.STATUS_ZOMBIE):
            return process
    raise GameExitedError(f"The game (process {getattr(process, 'pid', process)}) has exited.")


def _plain(program: Path) -> str:
    return program.name.lower().removesuffix(".exe")
