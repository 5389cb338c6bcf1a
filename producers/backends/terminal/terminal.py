"""The terminal that a game runs in. Nothing above this module knows the operating system."""

import platform
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from longplay.producers.backends.closable import Closable
from longplay.producers.backends.terminal.profile import TerminalProfile
from longplay.schemas.errors import UsageError

_WINDOWS_QUIET_SECONDS = 0.5


@dataclass(frozen=True)
class TerminalCommand:
    """A program to run, and the size of its terminal. Unless it `spawns`, it cannot start another."""

    words: Sequence[str]
    folder: Path
    environment: Mapping[str, str]
    columns: int
    rows: int
    spawns: bool


class Terminal(Closable, ABC):
    """A terminal with one program running in it. Closing it ends the program."""

    def __init__(self, command: TerminalCommand) -> None:
        super().__init__()
        with self._opening() as stack:
            self.pid = self._start(command, stack)

    @abstractmethod
    def _start(self, command: TerminalCommand, stack: ExitStack) -> int:
        """Starts the program and returns its id. `stack` gets all that `close` must release."""

    @abstractmethod
    def write(self, data: bytes) -> None:
        """Sends the bytes as the program's keyboard input."""

    @abstractmethod
    def read(self) -> bytes:
        """Some output, or nothing if all that was written so far has been read."""

    @abstractmethod
    def has_unread_input(self) -> bool:
        """Whether the program has yet to take some of what was written to it."""

    @abstractmethod
    def is_blocked(self) -> bool:
        """Whether the program has taken all its input and will do nothing until it gets more."""

    @abstractmethod
    def exit(self) -> str | None:
        """How the program ended, or None while it runs."""


def require_support() -> None:
    """Raises UsageError on a machine that cannot run terminal games."""
    if sys.platform == "linux":
        from longplay.producers.backends.terminal.confine import MACHINES  # Windows lacks its imports.

        if platform.machine() in MACHINES:
            return
    if sys.platform != "win32":
        raise UsageError(
            "Terminal games need Windows, or Linux on x86-64 or ARM64. Run the game's host on such a machine."
        )


def adapted(profile: TerminalProfile) -> TerminalProfile:
    """The profile for this system. On Windows only silence shows that a game waits, and output is UTF-8."""
    if sys.platform != "win32":
        return profile
    quiet = profile.terminal.quiet_seconds or _WINDOWS_QUIET_SECONDS
    return replace(profile, terminal=replace(profile.terminal, quiet_seconds=quiet, encoding="utf-8"))


def start(command: TerminalCommand) -> Terminal:
    """Runs the command in a new terminal."""
    if sys.platform == "win32":
        from longplay.producers.backends.terminal.pseudoconsole import PseudoConsole as SystemTerminal
    else:
        from longplay.producers.backends.terminal.pseudoterminal import PseudoTerminal as SystemTerminal
    return SystemTerminal(command)
