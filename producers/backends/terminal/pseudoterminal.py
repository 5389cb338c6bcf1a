"""The terminal on Linux: a pseudo-terminal, whose program is started through `confine.py`."""

import os
import select
import sys
from contextlib import ExitStack
from pathlib import Path

from longplay.broker.system import children
from longplay.producers.backends.terminal import blocked
from longplay.producers.backends.terminal.terminal import Terminal, TerminalCommand
from longplay.producers.game import GameExitedError

assert sys.platform != "win32"


class PseudoTerminal(Terminal):
    """A Linux pseudo-terminal. We keep the program's end open too, to see whether it has read its input."""

    def _start(self, command: TerminalCommand, stack: ExitStack) -> int:
        self._ours, self._theirs = os.openpty()
        stack.callback(os.close, self._ours)
        stack.callback(os.close, self._theirs)
        os.set_blocking(self._ours, False)
        _configure(self._theirs, command.columns, command.rows)
        confine = [sys.executable, "-I", "-S", str(Path(__file__).with_name("confine.py"))]
        self._process = children.start(
            [*confine, "spawns" if command.spawns else "alone", *command.words],
            cwd=command.folder,
            env=children.bare_environment(command.environment),
            stdin=self._theirs,
            stdout=self._theirs,
            stderr=self._theirs,
        )
        stack.callback(children.kill, self._process)
        return self._process.pid

    def write(self, data: bytes) -> None:
        with self._while_open():
            try:
                written = os.write(self._ours, data)
            except BlockingIOError:
                written = 0
        if written < len(data):
            raise GameExitedError("The game has stopped reading its input.")

    def read(self) -> bytes:
        with self._while_open():
            return os.read(self._ours, 1 << 16) if _is_readable(self._ours) else b""

    def has_unread_input(self) -> bool:
        with self._while_open():
            return _is_readable(self._theirs)

    def is_blocked(self) -> bool:
        # In this order: a program that was just written to still looks asleep, until it takes the input.
        with self._while_open():
            device = os.fstat(self._theirs).st_rdev
            return not _is_readable(self._theirs) and blocked.waits_for(self.pid, device)

    def exit(self) -> str | None:
        with self._while_open():
            return children.ending(self._process)


def _configure(terminal: int, columns: int, rows: int) -> None:
    """Sets the terminal's size, and makes sure that no key stops, interrupts or suspends the game."""
    import termios
    import tty

    termios.tcsetwinsize(terminal, (rows, columns))
    modes = termios.tcgetattr(terminal)
    modes[tty.IFLAG] &= ~termios.IXON
    modes[tty.LFLAG] &= ~termios.ISIG
    termios.tcsetattr(terminal, termios.TCSANOW, modes)


def _is_readable(descriptor: int) -> bool:
    """Whether input waits. Polling first delivers what is on its way through the kernel, so a no is final."""
    poll = select.poll()
    poll.register(descriptor, select.POLLIN)
    return bool(poll.poll(0))
