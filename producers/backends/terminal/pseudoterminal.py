"""A program on a Linux pseudo-terminal. Nothing above this module knows the operating system."""

import os
import select
import signal
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from longplay.producers import children
from longplay.producers.game import GameExitedError
from longplay.schemas.errors import UsageError


def require_support() -> None:
    if sys.platform == "linux":
        from longplay.producers.backends.terminal.confine import MACHINES

        if os.uname().machine in MACHINES:
            return
    raise UsageError("Terminal games need Linux on x86-64 or ARM64. Run the game's host on such a machine.")


class PseudoTerminal:
    """Unless it `spawns`, the program cannot start another. `close` is safe from any thread."""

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
        """Some output, or nothing if all that was written so far has been read."""
        with self._open():
            return os.read(self._ours, 1 << 16) if _readable(self._ours) else b""

    def has_unread_input(self) -> bool:
        with self._open():
            return _readable(self._theirs)

    def is_blocked(self) -> bool:
        """Whether the program has taken all its input and will do nothing until it gets more."""
        from longplay.producers.backends.terminal.blocked import waits_for

        # In this order: a program that was just written to still looks asleep, until it takes the input.
        with self._open():
            return not _readable(self._theirs) and waits_for(self.pid, os.fstat(self._theirs).st_rdev)

    def exit(self) -> str | None:
        """How the program ended, or None while it runs."""
        with self._open():
            # Not reaped before `close`, so that no other process can get its id meanwhile.
            ended = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if ended is None:
            return None
        how = "exited with code" if ended.si_code == os.CLD_EXITED else "was killed by signal"
        return f"{how} {ended.si_status}"

    def close(self) -> None:
        with self._lock:
            if not self._closed:
                self._closed = True
                with suppress(ProcessLookupError):
                    os.killpg(self.pid, signal.SIGKILL)
                self._process.wait()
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
