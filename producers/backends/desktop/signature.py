"""Byte patterns, which find a game's code or data in builds whose offsets differ."""

import re
from collections.abc import Iterator

from longplay.schemas.errors import UsageError


def parse(text: str) -> re.Pattern[bytes]:
    """The pattern for hexadecimal bytes and wildcards, such as "48 8B 05 ?? ?? ?? ?? C3"."""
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


def offsets(pattern: re.Pattern[bytes], data: bytes) -> Iterator[int]:
    """Where each match starts, overlapping ones too."""
    start = 0
    while match := pattern.search(data, start):
        yield match.start()
        start = match.start() + 1
