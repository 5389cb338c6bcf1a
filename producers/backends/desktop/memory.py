"""A running game's memory, read from outside and never written."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import TypeVar

from longplay.producers.backends.closable import Closable
from longplay.producers.backends.desktop import system
from longplay.producers.backends.desktop.binary import Executable
from longplay.producers.backends.desktop.platform_api import AddressSpace, Module
from longplay.producers.backends.fields.memory import PAGE, Memory
from longplay.producers.game import UnreadableError
from longplay.schemas.errors import UsageError

T = TypeVar("T")

_LARGEST_READ = 1 << 28  # A larger size came from a torn count, and would exhaust our own memory.


class ProcessMemory(Closable, Memory):
    """One process's memory, usable from any thread.

    Making it raises UnreadableError until the process has loaded `executable`.
    """

    def __init__(self, pid: int, executable: Executable) -> None:
        super().__init__()
        self.pid = pid
        self.executable = executable
        self.pointer_size = executable.pointer_size
        self._space: AddressSpace = system.SystemSpace(pid)
        with closing(self._space):
            self.base = self.module().base
        # Anew: on Linux, what was opened before an exec stays bound to the program that was replaced.
        self._space = self._resources.enter_context(closing(system.SystemSpace(pid)))

    def address(self, symbol: str) -> int:
        """Where one of the executable's symbols lies in this process."""
        return self.base + self.executable.symbol(symbol)

    def module(self, name: str | None = None) -> Module:
        """A loaded library by its file name, in any case. With no name, the executable."""
        with self._while_open():
            modules = self._space.modules()
        for module in modules:
            if name and module.name.lower() == name.lower():
                return module
            if not name and module.path.resolve() == self.executable.path:
                return module
        loaded = f" It has: {', '.join(module.name for module in modules)}." if name else ""
        raise UnreadableError(
            "unavailable", f"Process {self.pid} has not loaded {name or self.executable.path}.{loaded}"
        )

    def scan(self, wanted: str, module: str | None = None) -> int:
        """The address of a signature's only match in a module's image.

        The image is read whatever its pages' protection: pymem's own scan skips copy-on-write pages, where
        a game's globals may be.
        """
        pattern, image = parse_signature(wanted), self.module(module)
        found = [start + at for start, data in self._readable(image) for at in match_offsets(pattern, data)]
        if not found:
            raise UsageError(f"The signature {wanted} is not in {image.name}. Check it against this build.")
        if len(found) > 1:
            some = ", ".join(f"{address - image.base:#x}" for address in found[:4])
            raise UsageError(
                f"The signature {wanted} matches {len(found)} places in {image.name} (such as {some}). "
                "Make it longer."
            )
        return found[0]

    def read(self, address: int, size: int) -> bytes:
        """Exactly `size` bytes. Raises UnreadableError unless all of them are mapped."""
        data = None
        if 0 <= address < 1 << 62 and 0 <= size <= _LARGEST_READ:
            with self._while_open():
                data = self._space.read(address, size)
        if data is None:
            raise UnreadableError("unavailable", f"The game has no {size} bytes at {address:#x}.")
        return data

    def _readable(self, image: Module) -> list[tuple[int, bytes]]:
        """The image in unbroken stretches. Only one that has holes is read page by page."""
        with suppress(UnreadableError):
            return [(image.base, self.read(image.base, image.size))]
        stretches: list[tuple[int, bytearray]] = [(image.base, bytearray())]
        for page in range(image.base, image.base + image.size, PAGE):
            try:
                stretches[-1][1].extend(self.read(page, PAGE))
            except UnreadableError:
                stretches.append((page + PAGE, bytearray()))
        return [(start, bytes(data)) for start, data in stretches if data]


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


def parse_signature(text: str) -> re.Pattern[bytes]:
    """The pattern for hexadecimal bytes and wildcards, such as "48 8B 05 ?? ?? ?? ?? C3".

    A signature finds a game's code or data in builds whose offsets differ.
    """
    parts = text.split()
    for part in parts:
        if not re.fullmatch(r"[0-9a-fA-F]{2}|\?\??", part):
            raise UsageError(
                f"{part!r} in the signature {text!r} is not a byte. "
                'Write two hexadecimal digits or ?? for each, with spaces between: "48 8B 05 ??".'
            )
    if all("?" in part for part in parts):
        raise UsageError(f"The signature {text!r} matches anything. Give some bytes that are not ??.")
    source = b"".join(b"." if "?" in part else re.escape(bytes.fromhex(part)) for part in parts)
    return re.compile(source, re.DOTALL)


def match_offsets(pattern: re.Pattern[bytes], data: bytes) -> Iterator[int]:
    """Where each match starts, overlapping ones too."""
    start = 0
    while match := pattern.search(data, start):
        yield match.start()
        start = match.start() + 1
