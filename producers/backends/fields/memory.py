"""What fields are read from: a process's memory, or a console's."""

import struct
from abc import ABC, abstractmethod
from typing import Any

from longplay.producers.game import UnreadableError

PAGE = 0x1000


class Memory(ABC):
    """Bytes at addresses, and the numbers, pointers and strings that they hold."""

    pointer_size: int

    @abstractmethod
    def read(self, address: int, size: int) -> bytes:
        """Exactly `size` bytes. Raises UnreadableError unless all of them are there."""

    def values(self, address: int, struct_format: str) -> tuple[Any, ...]:
        """Fields in the notation of `struct`: little-endian and unpadded, unless it says otherwise."""
        layout = struct_format if struct_format[0] in "<>=!@" else "<" + struct_format
        return struct.unpack(layout, self.read(address, struct.calcsize(layout)))

    def value(self, address: int, struct_format: str) -> Any:
        """One field, such as "i" or "Q". A format with several fields gives a tuple."""
        fields = self.values(address, struct_format)
        return fields[0] if len(fields) == 1 else fields

    def pointer(self, address: int) -> int:
        """The pointer stored at the address, as wide as the game's. It may be null."""
        return int.from_bytes(self.read(address, self.pointer_size), "little")

    def follow(self, address: int, *offsets: int) -> int:
        """The end of a chain of pointers. Each offset is added to the pointer that was read before it.

        `follow(a, 8, 4)` is `*(*a + 8) + 4`, and `follow(a)` is `*a`.
        """
        for offset in offsets or (0,):
            if not (pointer := self.pointer(address)):
                raise UnreadableError("unavailable", f"The pointer at {address:#x} is null.")
            address = pointer + offset
        return address

    def string(self, address: int, limit: int = 256, encoding: str = "utf-8") -> str:
        """The text up to the first zero character, or its first `limit` bytes."""
        data, text = b"", ""
        while len(data) < limit and "\0" not in text:  # Page by page, since the next may not be mapped.
            at = address + len(data)
            data += self.read(at, min(limit - len(data), PAGE - at % PAGE))
            text = data.decode(encoding, errors="replace")  # In UTF-16, a zero byte is not the end.
        return text.partition("\0")[0]
