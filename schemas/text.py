"""Text from models, games and users' files, made safe to store and to show."""

import io
import json
import math
from collections.abc import Mapping
from typing import Any


def encodable(text: str) -> str:
    """The text with each lone surrogate, which UTF-8 cannot hold, written as its escape."""
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


def storable(value: Any) -> Any:
    """A JSON value with its lone surrogates escaped, and NaN and the infinities as strings."""
    if isinstance(value, str):
        return encodable(value)
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if isinstance(value, Mapping):
        return {encodable(str(key)): storable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [storable(item) for item in value]
    return value


def from_file(data: bytes) -> str:
    """A text file as editors save it: UTF-8 or UTF-16, with any line ends. Raises UnicodeDecodeError."""
    return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()


def clip(text: str, max_bytes: int) -> str:
    """The start and the end of the text, with a note of what was left out between them."""
    if len(text) * 4 <= max_bytes:  # No character has more than four bytes.
        return text
    data = text.encode()
    if len(data) <= max_bytes:
        return text
    half = max_bytes // 2
    head, tail = data[:half].decode(errors="ignore"), data[len(data) - half :].decode(errors="ignore")
    return f"{head}\n[{len(data) - 2 * half} bytes left out]\n{tail}"


def one_line(text: str, width: int = 500) -> str:
    """The text on one line, with no control characters that a terminal would act on."""
    words = text[: width * 8].split()  # The start is enough, however long the text.
    line = "".join(character if character.isprintable() else "?" for character in " ".join(words))
    return line if len(line) <= width else line[: width - 1] + "…"
