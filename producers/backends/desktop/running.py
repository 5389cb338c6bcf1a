"""Finding a game among the processes that are running."""

import difflib
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from longplay.broker.system import win32
from longplay.producers.backends.desktop.binary import Executable
from longplay.producers.backends.desktop.platform_api import exited
from longplay.schemas.errors import UsageError

_MOST_LISTED = 8
# Wine gives a process its start time only once it has loaded, and psutil then takes it for another process.
_NOT_YET_STARTED = 2**35


@dataclass(frozen=True)
class Running:
    """A running process, and the program that it runs."""

    pid: int
    executable: Executable

    def __str__(self) -> str:
        return f"{self.executable.path.name} ({self.pid})"


def among(pids: Iterable[int]) -> list[Running]:
    """Those of the processes that are still there, and whose program this user may see, newest first."""
    found = []
    for pid in pids:
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.create_time() > _NOT_YET_STARTED:
                continue
            program = win32.program_of(pid) if sys.platform == "win32" else process.exe()
            if program:
                found.append((process.create_time(), Running(pid, Executable(program))))
    return [process for _, process in sorted(found, key=lambda pair: -pair[0])]


def find(name: str) -> Running:
    """The one process whose program has this file name, in any case and with or without ".exe"."""
    wanted, processes = _bare_name(Path(name)), among(psutil.pids())
    matches = [process for process in processes if _bare_name(process.executable.path) == wanted]
    if len(matches) > 1:
        raise UsageError(f"{name} is running {len(matches)} times: {listed(matches)}. Close all but one.")
    if not matches:
        # A game whose name is like no other is most likely the newest process.
        close = difflib.get_close_matches(wanted, {_bare_name(p.executable.path) for p in processes})
        processes.sort(key=lambda process: _bare_name(process.executable.path) not in close)
        raise UsageError(
            f"{name} is not running. Start it as this user, or name the game's own process rather than its "
            f"launcher. The likeliest are: {listed(processes)}."
        )
    return matches[0]


def listed(processes: Iterable[Running]) -> str:
    return ", ".join(map(str, list(processes)[:_MOST_LISTED])) or "none"


def require(process: psutil.Process | int) -> psutil.Process:
    """The process, if it is running. Raises GameExitedError. Unlike an id, it never names a later process."""
    with suppress(psutil.NoSuchProcess):
        if isinstance(process, int):
            process = psutil.Process(process)
        if process.is_running() and (sys.platform == "win32" or process.status() != psutil.STATUS_ZOMBIE):
            return process
    raise exited(process if isinstance(process, int) else process.pid)


def _bare_name(program: Path) -> str:
    return program.name.lower().removesuffix(".exe")
