"""A running game's memory, read from outside and never written."""

import os
import struct
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from longplay.producers.backends.desktop.binary import Executable
from longplay.producers.game import GameExitedError, UnreadableError
from longplay.schemas.errors import LongplayError

T = TypeVar("T")

_PAGE = 0x1000
_LARGEST_READ = 1 << 28  # A larger size came from a torn count, and would exhaust our own memory.


class Memory:
    """Safe to use from any thread. Raises UnreadableError until the process has loaded `executable`."""

    def __init__(self, pid: int, executable: Executable) -> None:
        self.pid = pid
        self.executable = executable
        self._pointer = "Q" if executable.pointer_size == 8 else "I"
        self._lock = threading.Lock()
        try:
            self.base = _first_mapping(pid, executable.path)
            # The descriptor stays bound to this process, even if its id is given to another.
            self._file: int | None = os.open(f"/proc/{pid}/mem", os.O_RDONLY)
        except (FileNotFoundError, ProcessLookupError):
            raise GameExitedError(f"The game (process {pid}) has exited.") from None
        except PermissionError:
            raise LongplayError(
                f"Not allowed to read the memory of process {pid}. Run the game as this user, from a file "
                "that is not setuid or setgid, with kernel.yama.ptrace_scope at 0 or 1."
            ) from None

    def address(self, symbol: str) -> int:
        return self.base + self.executable.symbol(symbol)

    def read(self, address: int, size: int) -> bytes:
        """Exactly `size` bytes."""
        if not (0 <= address < 1 << 62 and 0 <= size <= _LARGEST_READ):
            raise _unmapped(address, size)
        with self._lock:
            if self._file is None:
                raise GameExitedError("The game was closed.")
            try:
                data = os.pread(self._file, size, address)
            except OSError:
                raise _unmapped(address, size) from None
        if size and not data:  # How the kernel says that the address space is gone, a zombie's too.
            raise GameExitedError(f"The game (process {self.pid}) has exited.")
        if len(data) < size:
            raise _unmapped(address, size)
        return data

    def values(self, address: int, struct_format: str) -> tuple[Any, ...]:
        """Fields in the notation of `struct`: little-endian and unpadded, unless it says otherwise."""
        layout = struct_format if struct_format[0] in "<>=!@" else "<" + struct_format
        return struct.unpack(layout, self.read(address, struct.calcsize(layout)))

    def value(self, address: int, struct_format: str) -> Any:
        """One field, such as "i" or "Q". A format with several fields gives a tuple."""
        fields = self.values(address, struct_format)
        return fields[0] if len(fields) == 1 else fields

    def follow(self, address: int, *offsets: int) -> int:
        """For each offset, reads the pointer at the address and adds the offset to it.

        `follow(a, 8, 4)` is `*(*a + 8) + 4`, and `follow(a)` is `*a`.
        """
        for offset in offsets or (0,):
            pointer: int = self.value(address, self._pointer)
            if not pointer:
                raise UnreadableError("unavailable", f"The pointer at {address:#x} is null.")
            address = pointer + offset
        return address

    def string(self, address: int, limit: int = 256, encoding: str = "utf-8") -> str:
        """The text up to the first zero byte, or its first `limit` bytes."""
        data = b""
        while len(data) < limit and 0 not in data:  # Page by page, since the next may not be mapped.
            at = address + len(data)
            data += self.read(at, min(limit - len(data), _PAGE - at % _PAGE))
        return data.partition(b"\0")[0].decode(encoding, errors="replace")

    def close(self) -> None:
        with self._lock:
            if self._file is not None:
                os.close(self._file)
                self._file = None


def stable(read: Callable[[], T], tries: int = 5) -> T:
    """What `read` returns twice in a row. The game writes while we read, so one read may mix two states."""
    problem = UnreadableError("torn", "The game's memory changed during every read.")
    for attempt in range(tries):
        if attempt:  # Even a sleep of no time costs more than the two reads.
            time.sleep(0.001 * attempt)
        try:
            if (first := read()) == read():
                return first
        except UnreadableError as error:  # A pointer caught in mid-change leads nowhere.
            if attempt == tries - 1:
                problem = error
    raise problem


def _unmapped(address: int, size: int) -> UnreadableError:
    return UnreadableError("unavailable", f"The game has no {size} bytes at {address:#x}.")


def _first_mapping(pid: int, path: Path) -> int:
    mappings = os.fsdecode(Path(f"/proc/{pid}/maps").read_bytes()).splitlines()
    if not mappings and Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2].startswith(b"Z"):
        raise ProcessLookupError
    for line in mappings:
        if line.split(maxsplit=5)[5:] == [str(path)]:
            return int(line.partition("-")[0], 16)
    raise UnreadableError("unavailable", f"Process {pid} has not loaded {path}.")
