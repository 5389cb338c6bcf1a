"""Asks Linux whether a program is asleep, waiting for its terminal."""

import os
import re
import sys
from pathlib import Path

from longplay.schemas.errors import LongplayError

assert sys.platform != "win32"

# System calls by number. A poll comes with the position of its timeout, and the value that means none.
_FOREVER = 0xFFFFFFFF
_READS = {"x86_64": (0, 19), "aarch64": (63, 65)}
_SLEEPS = {"x86_64": (35, 230), "aarch64": (101, 115)}
_POLLS = {
    "x86_64": {
        7: (2, _FOREVER),
        23: (4, 0),
        232: (3, _FOREVER),
        270: (4, 0),
        271: (2, 0),
        281: (3, _FOREVER),
    },
    "aarch64": {22: (3, _FOREVER), 72: (4, 0), 73: (2, 0)},
}
_DEV_TTY = os.makedev(5, 0)


def waits_for(pid: int, terminal: int) -> bool:
    """Whether the process and its children are all asleep, one until the device `terminal` has input."""
    try:
        threads = _threads(pid)
        before = [_sleep_count(thread) for thread in threads]
        if None in before:
            return False
        calls = [(thread, _system_call(thread)) for thread in threads]
        waiting = any(_awaits_input(thread, call, terminal) for thread, call in calls)
        napping = any(call and call[0] in _SLEEPS[os.uname().machine] for _, call in calls)
        # A thread that woke in between may have been seen at the end of its last read.
        return waiting and not napping and before == [_sleep_count(thread) for thread in threads]
    except (FileNotFoundError, ProcessLookupError):  # A thread or a descriptor went: something is running.
        return False
    except PermissionError:
        if _is_exiting(pid):
            return False
        raise LongplayError(
            "This system does not show what the game is waiting for. Set quiet_seconds in the game's profile."
        ) from None


def _threads(pid: int) -> list[Path]:
    threads = sorted(Path(f"/proc/{pid}/task").iterdir())
    lists = [thread / "children" for thread in threads]
    children = [int(child) for listed in lists if listed.exists() for child in listed.read_text().split()]
    return threads + [thread for child in children if not _is_exiting(child) for thread in _threads(child)]


def _is_exiting(pid: int) -> bool:
    """A process with no memory left. Its files in /proc then belong to root."""
    return b"VmSize" not in Path(f"/proc/{pid}/status").read_bytes()


def _sleep_count(thread: Path) -> list[bytes] | None:
    """How often the thread has left the processor, or None if it is not asleep."""
    status = (thread / "status").read_bytes()
    return re.findall(rb"ctxt_switches:\s+(\d+)", status) if b"\nState:\tS" in status else None


def _system_call(thread: Path) -> list[int]:
    """Its number and arguments; nothing for a thread that is in none."""
    fields = (thread / "syscall").read_text().split()
    return [int(field, 0) for field in fields] if len(fields) > 6 else []


def _awaits_input(thread: Path, call: list[int], terminal: int) -> bool:
    if not call:
        return False
    machine, (number, *arguments) = os.uname().machine, call
    if number in _READS[machine]:
        return (thread / "fd" / str(arguments[0])).stat().st_rdev in (terminal, _DEV_TTY)
    if number in _POLLS[machine]:
        position, none = _POLLS[machine][number]
        return arguments[position] & 0xFFFFFFFF == none
    return False
