"""What a session needs from a terminal. Each operating system has a subclass, and `system` picks it."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from longplay.producers.game import GameExitedError


@dataclass(frozen=True)
class TerminalCommand:
    """A program to run, and the size of its terminal. Unless it `spawns`, it cannot start another."""

    words: Sequence[str]
    folder: Path
    environment: Mapping[str, str]
    columns: int
    rows: int
    spawns: bool


class Terminal(ABC):
    """A terminal with one program running in it. Once it is closed, its methods raise GameExitedError."""

    def __init__(self, command: TerminalCommand) -> None:
        self._lock = threading.Lock()
        self._closed = False
        with ExitStack() as stack:
            self.pid = self._start(command, stack)
            self._resources = stack.pop_all()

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

    def close(self) -> None:
        """Ends the program. Safe to call twice, and from any thread."""
        self._closed = True  # First: on Windows, this frees a write that holds the lock behind a flood.
        with self._lock:
            self._resources.close()

    @contextmanager
    def _while_open(self) -> Iterator[None]:
        with self._lock:
            if self._closed:
                raise GameExitedError("The game was closed.")
            yield
