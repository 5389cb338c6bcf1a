"""Byte patterns, which find a game's code or data in builds whose offsets differ."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from longplay.schemas.errors import UsageError


@dataclass(frozen=True)
class Signature:
    """A pattern of bytes with wildcards."""

    values: tuple[int | None, ...]  # None matches any byte.

    @classmethod
    def parse(cls, text: str) -> "Signature":
        """A signature from hexadecimal bytes and wildcards, such as "48 8B 05 ?? ?? ?? ?? C3"."""
        for part in text.split():
            if not re.fullmatch(r"[0-9a-fA-F]{2}|\?\??", part):
                raise UsageError(
                    f"{part!r} in the signature {text!r} is not a byte. "
                    'Write two hexadecimal digits or ?? for each, with spaces between: "48 8B 05 ??".'
                )
        values = tuple(None if "?" in part else int(part, 16) for part in text.split())
        if all(value is None for value in values):
            raise UsageError(f"The signature {text!r} matches anything. Give some bytes that are not ??.")
        return cls(values)

    def offsets(self, data: bytes) -> Iterator[int]:
        """Where each match starts, overlapping ones too."""
        source = b"".join(b"." if value is None else b"\\x%02x" % value for value in self.values)
        pattern, start = re.compile(source, re.DOTALL), 0
        while match := pattern.search(data, start):
            yield match.start()
            start = match.start() + 1

    def __str__(self) -> str:
        return " ".join("??" if value is None else f"{value:02X}" for value in self.values)
