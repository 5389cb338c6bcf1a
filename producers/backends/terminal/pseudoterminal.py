"""The terminal on Linux: a pseudo-terminal, whose program is started through `confine.py`.

/proc shows whether the program is asleep until the terminal has input.
"""

import os
import re
import select
import sys
import termios
import tty
from contextlib import ExitStack
from pathlib import Path

from longplay.broker.system import children
from longplay.producers.backends.terminal.terminal import Terminal, TerminalCommand
from longplay.producers.game import GameExitedError
from longplay.schemas.errors import LongplayError

assert sys.platform != "win32"

# System calls by number. A poll comes with the position of its timeout, and the value that means none.
_READS = {"x86_64": (0, 19), "aarch64": (63, 65)}
_SLEEPS = {"x86_64": (35, 230), "aarch64": (101, 115)}
_NULL, _MINUS_ONE = 0, 0xFFFFFFFF
_POLL, _EPOLL, _PPOLL, _SELECT = (2, _MINUS_ONE), (3, _MINUS_ONE), (2, _NULL), (4, _NULL)
_POLLS = {
    "x86_64": {7: _POLL, 23: _SELECT, 232: _EPOLL, 270: _SELECT, 271: _PPOLL, 281: _EPOLL},
    "aarch64": {22: _EPOLL, 72: _SELECT, 73: _PPOLL},
}
_DEV_TTY = os.makedev(5, 0)


class PseudoTerminal(Terminal):
    """A Linux pseudo-terminal. We keep the program's end open too, to see whether it has read its input."""

    def _start(self, command: TerminalCommand, stack: ExitStack) -> int:
        self._ours, self._theirs = os.openpty()
        stack.callback(os.close, self._ours)
        stack.callback(os.close, self._theirs)
        os.set_blocking(self._ours, False)
        _configure(self._theirs, command.columns, command.rows)
        self._process = children.start(
            command.confined(),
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
            return not _is_readable(self._theirs) and _waits_for(self.pid, device)

    def exit(self) -> str | None:
        with self._while_open():
            return children.ending(self._process)


def _configure(terminal: int, columns: int, rows: int) -> None:
    """Sets the terminal's size, and makes sure that no key stops, interrupts or suspends the game."""
    termios.tcsetwinsize(terminal, (rows, columns))
    modes = termios.tcgetattr(terminal)
    modes[tty.IFLAG] &= ~termios.IXON
    modes[tty.LFLAG] &= ~termios.ISIG
    # A game may set those flags again, so the keys go too.
    for key in (termios.VINTR, termios.VQUIT, termios.VSUSP, termios.VSTOP, termios.VSTART):
        modes[tty.CC][key] = b"\0"
    termios.tcsetattr(terminal, termios.TCSANOW, modes)


def _is_readable(descriptor: int) -> bool:
    """Whether input waits. Polling first delivers what is on its way through the kernel, so a no is final."""
    poll = select.poll()
    poll.register(descriptor, select.POLLIN)
    return bool(poll.poll(0))


def _waits_for(pid: int, terminal: int) -> bool:
    """Whether the process and its children are all asleep, one until the device `terminal` has input."""
    try:
        threads = _threads(pid)
        before = [_sleep_count(thread) for thread in threads]
        if None in before:
            return False
        calls = {thread: _system_call(thread) for thread in threads}
        waiting = any(_awaits_input(thread, call, terminal) for thread, call in calls.items() if call)
        on_a_timer = any(call[0] in _SLEEPS[os.uname().machine] for call in calls.values() if call)
        # A thread that woke in between may have been seen at the end of its last read.
        return waiting and not on_a_timer and before == [_sleep_count(thread) for thread in threads]
    except (FileNotFoundError, ProcessLookupError):  # A thread or a descriptor went: something is running.
        return False
    except PermissionError:
        if _is_exiting(pid):
            return False
        raise LongplayError(
            "This system does not show what the game is waiting for. Set quiet_seconds in the game's profile."
        ) from None


def _threads(pid: int) -> list[Path]:
    """The /proc folder of each thread of the process and of its descendants."""
    threads = sorted(Path(f"/proc/{pid}/task").iterdir())
    lists = [thread / "children" for thread in threads]
    children = [int(child) for listed in lists if listed.exists() for child in listed.read_text().split()]
    return threads + [thread for child in children if not _is_exiting(child) for thread in _threads(child)]


def _is_exiting(pid: int) -> bool:
    """Whether the process has no memory left. Its files in /proc then belong to root."""
    return b"VmSize" not in Path(f"/proc/{pid}/status").read_bytes()


def _sleep_count(thread: Path) -> list[bytes] | None:
    """How often the thread has left the processor, or None if it is not asleep."""
    status = (thread / "status").read_bytes()
    return re.findall(rb"ctxt_switches:\s+(\d+)", status) if b"\nState:\tS" in status else None


def _system_call(thread: Path) -> list[int]:
    """The number and arguments of the call that the thread is in. Empty if it is in none."""
    fields = (thread / "syscall").read_text().split()
    return [int(field, 0) for field in fields] if len(fields) > 6 else []


def _awaits_input(thread: Path, call: list[int], terminal: int) -> bool:
    """Whether the call reads the terminal, or polls with no timeout."""
    machine = os.uname().machine
    number, *arguments = call
    if number in _READS[machine]:
        return (thread / "fd" / str(arguments[0])).stat().st_rdev in (terminal, _DEV_TTY)
    if number in _POLLS[machine]:
        position, no_timeout = _POLLS[machine][number]
        return arguments[position] & 0xFFFFFFFF == no_timeout
    return False
