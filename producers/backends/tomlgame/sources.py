"""The fields that need no address: from pixels, text on the screen, the window's title, or a file."""

import functools
import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from msgspec import UNSET

from longplay.producers.backends.desktop.screen import colours, ocr
from longplay.producers.backends.desktop.screen.camera import Box
from longplay.producers.backends.tomlgame.definition import Field
from longplay.producers.game import UnreadableError

if TYPE_CHECKING:
    from PIL.Image import Image

TOLERANCE = 16
MOST_CELLS = 10_000
_MARGIN = 0.2
_COLOUR_CONFIDENCE = 0.9
_OCR_CONFIDENCE = 0.5


def palette_of(field: Field, constants: Mapping[str, Any]) -> colours.Palette:
    """A field's `colours`, or the constant that it names."""
    table = constants[field.colours] if isinstance(field.colours, str) else field.colours or {}
    return {name: [shades] if isinstance(shades, str) else shades for name, shades in table.items()}


def tolerance_of(field: Field) -> int:
    return TOLERANCE if field.tolerance is UNSET else field.tolerance


def from_colours(field: Field, palette: colours.Palette, region: "Image") -> str | float:
    """A region's colour, or its share of one."""
    limits = tolerance_of(field), field.confidence or _COLOUR_CONFIDENCE
    if field.share:
        return colours.share_of(field.share, region, palette, *limits)
    return colours.name_of(region, palette, *limits) if palette else colours.plain_colour(region, *limits)


def from_lines(field: Field, lines: list[ocr.Line]) -> Any:
    """The value in a line of text on the screen. The pattern must fit all of it, misread marks too."""

    def extract(text: str) -> str | None:
        match = re.fullmatch(field.pattern or ".*", text)
        part = _part(match) if match else None
        return None if part is None or _typed(field, part) is None else part

    return _typed(field, ocr.agreed(lines, extract, field.confidence or _OCR_CONFIDENCE))


def from_cells(field: Field, region: "Image", columns: int, rows: int, read: Callable[["Image"], Any]) -> Any:
    """The rows of a grid. One doubtful cell makes all of it so, or a count of its cells would be wrong."""
    if not (1 <= columns <= region.width and 1 <= rows <= region.height and columns * rows <= MOST_CELLS):
        raise _doubt(f"Its region cannot have {columns} by {rows} cells.")
    margin = _MARGIN if field.margin is UNSET else field.margin
    values: list[list[Any]] = []
    for top, bottom in _middles(region.height, rows, margin):
        row: list[Any] = []
        values.append(row)
        for left, right in _middles(region.width, columns, margin):
            try:
                row.append(read(region.crop((left, top, right, bottom))))
            except UnreadableError as error:
                place = f"In row {len(values)}, column {len(row) + 1}"
                raise UnreadableError(error.status, f"{place}: {error}") from None
    return values


def from_text(field: Field, text: str) -> Any:
    """The value in a title or a file: at its JSON path, in its pattern's last match, or all of it."""
    if field.json is not UNSET:
        return _at_path(field.json, text)
    part: str | None = text.strip()
    if field.pattern:
        matches = list(re.finditer(field.pattern, text, re.MULTILINE))
        part = _part(matches[-1]) if matches else None
    if part is None:
        raise _doubt(f"Its `pattern` is not in {_ending(text)}.")
    if (value := _typed(field, part)) is None:
        raise _doubt(f"{_ending(part)} does not fit its `type`.")
    return value


def box_of(numbers: list[int]) -> Box:
    """A region's corners, from four numbers or from the two of a point."""
    left, top, right, bottom = numbers if len(numbers) == 4 else numbers * 2
    return left, top, right, bottom


def _middles(length: int, count: int, margin: float) -> Iterator[tuple[int, int]]:
    """Where each of `count` cells starts and ends along a side, without its margins."""
    for index in range(count):
        start = int(length * (index + margin) / count)
        yield start, max(start + 1, round(length * (index + 1 - margin) / count))


def _part(match: re.Match[str]) -> str | None:
    return match[1 if match.re.groups else 0]


def _typed(field: Field, text: str) -> Any:
    """A text as the field's type, or None if it is no such number."""
    if field.type == "string":
        return text
    digits, is_float = "[0-9]{1,18}", field.type in ("f32", "f64")
    if field.thousands:
        digits += rf"|[0-9]{{1,3}}(?:{re.escape(field.thousands)}[0-9]{{3}}){{1,5}}"
    if not re.fullmatch(rf"[-+]?(?:{digits})" + (r"(?:\.[0-9]+)?" if is_float else ""), text.strip()):
        return None
    plain = text.replace(field.thousands, "") if field.thousands else text
    return float(plain) if is_float else int(plain)


@functools.lru_cache(maxsize=8)
def _parsed(text: str) -> Any:
    return json.loads(text, parse_constant=lambda name: None)  # NaN is unknown.


def _at_path(path: str, text: str) -> Any:
    try:
        value = _parsed(text)
    except (ValueError, RecursionError) as error:
        raise _doubt(f"Its file is not whole JSON: {error}.") from None
    for key in filter(None, path.split(".")):
        if isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        elif isinstance(value, dict) and key in value:
            value = value[key]
        else:
            raise _doubt(f"Its file has nothing at {key!r} of `{path}`.")
    return value


def _ending(text: str) -> str:
    return repr(text if len(text) <= 60 else f"...{text[-60:]}")


def _doubt(reason: str) -> UnreadableError:
    return UnreadableError("unavailable", reason)
