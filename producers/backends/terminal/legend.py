"""The lines under a screen's text that tell a model what plain text cannot: the cursor and the colours."""

import json
from collections import defaultdict
from collections.abc import Sequence

from longplay.producers.backends.terminal.console import COLOURS, Cell

Run = tuple[Cell, str]  # A style, and neighbouring characters that have it.

_MOST_PIECES = 60  # Of one style.
_MOST_STYLES = 32
_BRIGHT = {"black": "dark grey", "brown": "yellow"}


def cursor(lines: Sequence[str], line: int, column: int) -> list[str]:
    """Where the cursor is, given from 0. Nothing if it is where a reader expects it, after all the text."""
    if line < 0 or not "".join([lines[line][column:], *lines[line + 1 :]]):
        return []
    character = lines[line][column : column + 1].strip()
    return [
        f"Cursor: line {line + 1}, column {column + 1}, on {_quoted(character) if character else 'a blank'}"
    ]


def colours(rows: Sequence[Sequence[Run]]) -> list[str]:
    """A line for each style but the plain one, with the pieces of text that have it."""
    pieces = defaultdict(list)
    for line, runs in enumerate(rows, 1):
        column = 1
        for style, text in runs:
            shown = text if style.reverse or _has_background(style) else text.strip()
            if shown and (name := _style_name(style)):
                words = _quoted(shown) if shown.strip() else f"{len(shown)} blank"
                pieces[name].append(f"{words} {line}:{column + text.index(shown)}")
            column += len(text)
    lines = [f"{name}: {', '.join(_first(found, _MOST_PIECES))}" for name, found in pieces.items()]
    return ["Colours, at line:column", *_first(lines, _MOST_STYLES)] if lines else []


def _first(items: list[str], most: int) -> list[str]:
    return items if len(items) <= most else [*items[:most], f"and {len(items) - most} more"]


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _has_background(style: Cell) -> bool:
    return style.bg not in ("default", "black")


def _style_name(style: Cell) -> str:
    """A style in words, such as "underlined bright red on blue". Empty for white on black."""
    is_plain = style.fg in ("default", "white")
    flags = {
        "reversed": style.reverse,
        "underlined": style.underscore,
        "blinking": style.blink,
        "dim": style.dim,
        "bold": style.bold and (is_plain or style.fg not in COLOURS),
        _colour_name(style.fg, style.bold): not is_plain,
        f"on {_colour_name(style.bg, False)}": _has_background(style),
    }
    return " ".join(word for word, applies in flags.items() if applies)


def _colour_name(colour: str, is_bold: bool) -> str:
    base = next((name for name in COLOURS if colour.endswith(name)), None)
    if base is None:
        return f"#{colour}"
    return _BRIGHT.get(base, f"bright {base}") if is_bold or base != colour else base
