"""A program on this system's kind of terminal. Nothing above this module knows the operating system."""

import platform
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from longplay.producers.backends.terminal.profile import TerminalProfile
from longplay.schemas.errors import UsageError

_QUIET_SECONDS = 0.5


class Terminal(Protocol):
    pid: int

    def write(self, data: bytes) -> None: ...

    def read(self) -> bytes:
        """Some output, or nothing if all that was written so far has been read."""

    def has_unread_input(self) -> bool: ...

    def is_blocked(self) -> bool:
        """Whether the program has taken all its input and will do nothing until it gets more."""

    def exit(self) -> str | None:
        """How the program ended, or None while it runs."""

    def close(self) -> None:
        """Safe to call twice, and from any thread."""


def require_support() -> None:
    if sys.platform == "linux":
        from longplay.producers.backends.terminal.confine import MACHINES

        if platform.machine() in MACHINES:
            return
    if sys.platform != "win32":
        raise UsageError(
            "Terminal games need Windows, or Linux on x86-64 or ARM64. Run the game's host on such a machine."
        )


def adapted(profile: TerminalProfile) -> TerminalProfile:
    """On Windows only silence shows that a game waits, and the console turns all output into UTF-8."""
    if sys.platform != "win32":
        return profile
    quiet = profile.terminal.quiet_seconds or _QUIET_SECONDS
    return replace(profile, terminal=replace(profile.terminal, quiet_seconds=quiet, encoding="utf-8"))


def start(
    profile: TerminalProfile, command: Sequence[str], folder: Path, environment: Mapping[str, str]
) -> Terminal:
    size = profile.terminal.columns, profile.terminal.rows
    if sys.platform == "win32":
        from longplay.producers.backends.terminal.pseudoconsole import PseudoConsole

        return PseudoConsole(command, folder, environment, *size, profile.spawns)
    else:  # noqa: RET505 - mypy skips another system's code only in a branch.
        from longplay.producers.backends.terminal.pseudoterminal import PseudoTerminal

        return PseudoTerminal(command, folder, environment, *size, profile.spawns)
