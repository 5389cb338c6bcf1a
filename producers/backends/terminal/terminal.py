"""The terminal that a game runs in. Nothing above this module knows the operating system."""

import platform
import sys
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from longplay.broker.system import children
from longplay.broker.system.polling import poll
from longplay.producers.backends.closable import Closable
from longplay.producers.backends.terminal.profile import TerminalProfile
from longplay.schemas.errors import UsageError

CLEAN_EXIT = "exited with code 0"  # As `Terminal.exit` says it.
_WINDOWS_QUIET_SECONDS = 0.5
_LONGEST_TRANSCRIPT = 1 << 26  # In bytes. More is a program that loops at the end of its input.


@dataclass(frozen=True)
class TerminalCommand:
    """A program to run, and the size of its terminal. Unless it `spawns`, it cannot start another.

    It can write only in its `folder` and under the `writable` paths, unless `cautions` says otherwise.
    """

    words: Sequence[str]
    folder: Path
    environment: Mapping[str, str]
    columns: int
    rows: int
    spawns: bool
    writable: Sequence[Path] = ()

    def confined(self) -> list[str]:
        """The words that start it under those limits."""
        if sys.platform == "win32":
            return list(self.words)
        from longplay.producers.backends.terminal import confine  # Windows lacks its imports.

        limits = ["spawns" if self.spawns else "alone", confine.landlock_version(), self.folder.absolute()]
        launcher = [sys.executable, "-I", "-S", confine.__file__, *limits, *self.writable]
        return [*map(str, launcher), "--", *self.words]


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


def cautions() -> tuple[str, ...]:
    """What a user must know before play, if this system cannot keep a game to its folder."""
    if sys.platform == "win32":
        lack = "Windows cannot keep a game to its own folder"
    else:
        from longplay.producers.backends.terminal import confine  # Windows lacks its imports.

        if confine.landlock_version():
            return ()
        lack = "This kernel offers no Landlock (Linux 5.13 or later) to keep a game to its own folder"
    return (f"{lack}, so a command such as `save` could overwrite your files. Play as a user who owns none.",)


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


def transcript(command: TerminalCommand, typed: bytes, timeout_seconds: float) -> bytes | None:
    """All that the command prints, given this input and no terminal. None if it does not exit after that."""
    with tempfile.TemporaryFile() as keyboard, tempfile.TemporaryFile() as output:
        keyboard.write(typed)
        keyboard.seek(0)
        environment = children.bare_environment(command.environment)
        process = children.start(
            command.confined(),
            cwd=command.folder,
            env=environment,
            stdin=keyboard,
            stdout=output,
            stderr=output,
        )
        try:
            poll(
                lambda: children.ending(process) or output.tell() > _LONGEST_TRANSCRIPT,
                timeout_seconds,
                0.002,
            )
            if children.ending(process) is None:
                return None
        finally:
            children.kill(process)
        output.seek(0)
        return output.read()
