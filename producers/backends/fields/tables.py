"""Tables from numbers to texts: a field's `names`, and a game's own character codes."""

import re
from collections.abc import Mapping, Sequence

from longplay.schemas.errors import UsageError

MODEL_FACING = False
_NUMBER = r"(-?[0-9]+|0[xX][0-9a-fA-F]+)"
_KEY = re.compile(rf"{_NUMBER}(?:-{_NUMBER})?")
_LONGEST_RANGE = 2**16

# A list, from 0 on, or keys such as `7`, `0x50` and `0x80-0x99`. A range has one text for all, or one each.
Table = tuple[str, ...] | dict[str, str | tuple[str, ...]]


def expanded(table: Sequence[str] | Mapping[str, str | Sequence[str]], spelled: bool) -> dict[int, str]:
    """The text for each number. If it is `spelled`, a range's text holds a character for each number."""
    if not isinstance(table, Mapping):
        return dict(enumerate(table))
    texts: dict[int, str] = {}
    for key, entry in table.items():
        numbers = _numbers(key)
        is_shared = isinstance(entry, str) and not (spelled and len(numbers) > 1 and len(entry) > 1)
        items = [str(entry)] * len(numbers) if is_shared else entry
        if len(items) != len(numbers):
            raise UsageError(f"{key} needs {len(numbers)} items, and has {len(items)}. Give one for each.")
        if twice := texts.keys() & numbers:
            raise UsageError(f"{key} gives {min(twice)} a second text. Remove one.")
        texts.update(zip(numbers, items, strict=True))
    return texts


def _numbers(key: str) -> range:
    if match := _KEY.fullmatch(key):
        first, last = (int(end, 16 if "x" in end.lower() else 10) for end in (match[1], match[2] or match[1]))
        if 0 <= last - first < _LONGEST_RANGE:
            return range(first, last + 1)
    raise UsageError(f"{key!r} is no number or short range. Write a key such as 7, 0x50 or 0x80-0x99.")
