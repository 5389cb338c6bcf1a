"""A program on a Linux pseudo-terminal."""

import os
import select
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from longplay.broker.system import children
from longplay.producers.game import GameExitedError

assert sys.platform != "win32"


class PseudoTerminal:
    """A `Terminal`. Unless it `spawns`, the program cannot start another."""

    def __init__(
        self,
        command: Sequence[str],
        folder: Path,
        environment: Mapping[str, str],
        columns: int,
        rows: int,
        spawns: bool,
    ) -> None:
        import termios

        self._lock = threading.Lock()
        self._closed = False
        launcher = [sys.executable, "-I", "-S", str(Path(__file__).with_name("confine.py"))]
        with ExitStack() as stack:
            # We keep the program's end open too, to see whether it has read all that we wrote.
            self._ours, self._theirs = os.openpty()
            stack.callback(os.close, self._ours)
            stack.callback(os.close, self._theirs)
            os.set_blocking(self._ours, False)
            termios.tcsetwinsize(self._theirs, (rows, columns))
            modes = termios.tcgetattr(self._theirs)
            modes[0] &= ~termios.IXON
            modes[3] &= ~termios.ISIG  # No key stops, interrupts or suspends the game.
            termios.tcsetattr(self._theirs, termios.TCSANOW, modes)
            self._process = children.start(
                [*launcher, "spawns" if spawns else "alone", *command],
                cwd=folder,
                env=children.bare_environment(environment),
                stdin=self._theirs,
                stdout=self._theirs,
                stderr=self._theirs,
            )
            self._descriptors = stack.pop_all()
        self.pid = self._process.pid

    def write(self, data: bytes) -> None:
        with self._open():
            try:
                written = os.write(self._ours, data)
            except BlockingIOError:
                written = 0
        if written < len(data):
            raise GameExitedError("The game has stopped reading its input.")

    def read(self) -> bytes:
        with self._open():
            return os.read(self._ours, 1 << 16) if _readable(self._ours) else b""

    def has_unread_input(self) -> bool:
        with self._open():
            return _readable(self._theirs)

    def is_blocked(self) -> bool:
        from longplay.producers.backends.terminal.blocked import waits_for

        # In this order: a program that was just written to still looks asleep, until it takes the input.
        with self._open():
            return not _readable(self._theirs) and waits_for(self.pid, os.fstat(self._theirs).st_rdev)

    def exit(self) -> str | None:
        with self._open():
            return children.ending(self._process)

    def close(self) -> None:
        with self._lock:
            if not self._closed:
                self._closed = True
                children.kill(self._process)
                self._descriptors.close()

    @contextmanager
    def _open(self) -> Iterator[None]:
        with self._lock:
            if self._closed:
                raise GameExitedError("The game was closed.")
            yield


def _readable(descriptor: int) -> bool:
    """Polling a terminal first delivers what is still on its way through the kernel, so a no is final."""
    poll = select.poll()
    poll.register(descriptor, select.POLLIN)
    return bool(poll.poll(0))
