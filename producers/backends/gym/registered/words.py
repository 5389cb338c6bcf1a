"""Observations and terminal renderings in words."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

MOST_NUMBERS = 1024  # A larger array is not told in words.
_SMALLEST_PICTURE = 32  # Pixels a side. A smaller array of bytes is more likely a grid of codes.
_ESCAPE = re.compile(r"\x1b\[([0-9;]*)([A-Za-z])")
_COLOURS = ("grey", "red", "green", "yellow", "blue", "magenta", "cyan", "white")
_MOST_MARKS = 40
_COMPASS = ("east", "south", "west", "north")
_STOPS = ("R", "G", "Y", "B")


def parts(value: Any, name: str = "observation") -> Iterator[tuple[str, Any]]:
    """Each text, number and array in an observation, with its name."""
    if isinstance(value, Mapping):
        prefix = "" if name == "observation" else f"{name}."
        for key in sorted(value, key=str):
            yield from parts(value[key], f"{prefix}{key}")
    elif isinstance(value, tuple) and not all(isinstance(item, int | float | np.number) for item in value):
        for number, item in enumerate(value):
            yield from parts(item, f"{name}[{number}]")
    elif value is not None:
        yield name, value


def as_pixels(value: Any) -> Any:
    """The rows of an array that is a picture, in grey or in colour. None for anything else."""
    if not (isinstance(value, np.ndarray) and value.dtype == np.uint8 and value.ndim in (2, 3)):
        return None
    if value.ndim == 3 and value.shape[0] in (1, 3):
        value = value.transpose(1, 2, 0)
    if min(value.shape[:2]) < _SMALLEST_PICTURE or value.shape[2:] not in ((), (1,), (3,)):
        return None
    return value[..., 0] if value.shape[2:] == (1,) else value


def can_be_told(value: Any) -> bool:
    if isinstance(value, str):
        return True
    array = np.asarray(value)
    return array.dtype.kind in "biufU" and array.size <= MOST_NUMBERS and as_pixels(value) is None


def line(name: str, value: Any) -> str:
    """A part of an observation that `can_be_told`."""
    return f"{name}: {value if isinstance(value, str) else _listed(np.asarray(value).tolist())}"


def number(value: float) -> str:
    """A number to five digits, or with all the digits of its whole part."""
    return f"{value:.5g}" if abs(value) < 1e5 else f"{value:.0f}"


def _listed(value: Any) -> str:
    if isinstance(value, list):
        has_rows = bool(value) and isinstance(value[0], list)
        return "[" + (",\n" if has_rows else ", ").join(map(_listed, value)) + "]"
    return number(value) if isinstance(value, float) else str(value)


def plain(rendering: str) -> str:
    """A terminal rendering without its escape codes. Its colours, which may mark the player, are listed."""
    text, marks, style = "", [], ""
    pieces = _ESCAPE.split(rendering)
    for piece, codes, command in zip(pieces[::3], [*pieces[1::3], ""], [*pieces[2::3], ""], strict=True):
        if piece and style and "\n" not in piece:
            row, column = text.lstrip("\n").count("\n") + 1, len(text.rpartition("\n")[2]) + 1
            marks.append(f'"{piece}" at line {row}, column {column} is {style}')
        text += piece
        if command == "m":
            style = _restyled(style, codes)
    listed = [f"Colours: {'; '.join(marks)}."] if 0 < len(marks) <= _MOST_MARKS else []
    return "\n".join([text.strip("\n"), *listed])


def _restyled(style: str, codes: str) -> str:
    for code in (int(code or 0) for code in codes.split(";")):
        if code in (38, 48):  # What follows is a colour with no name.
            return "coloured"
        if code in (0, 39, 49):
            style = ""
        elif code // 10 in (3, 4):
            style = f"{style} {'on ' * (code >= 40)}{_COLOURS[code % 10]}".strip()
    return style


def taxi(env: Any, observation: int) -> str:
    """What Taxi's one number stands for."""
    row, column, passenger, destination = env.decode(observation)
    where = "in the taxi" if passenger == len(_STOPS) else f"at {_STOPS[passenger]}"
    return (
        f"The taxi is in row {row}, column {column}, counted from 0 at the top left. "
        f"The passenger is {where}, and wants to go to {_STOPS[destination]}."
    )


def minigrid(observation: Mapping[str, Any]) -> str:
    """MiniGrid's partial view, in which the agent stands in the middle of the last row and looks up."""
    from minigrid.core.constants import IDX_TO_COLOR, IDX_TO_OBJECT, STATE_TO_IDX

    states = {code: state for state, code in STATE_TO_IDX.items()}

    def named(kind: int, colour: int, state: int) -> str:
        thing = IDX_TO_OBJECT[kind]
        if thing in ("unseen", "empty", "wall", "lava", "goal"):
            return thing
        return f"{states[state]} " * (thing == "door") + f"{IDX_TO_COLOR[colour]} {thing}"

    rows = [[named(*cell) for cell in row] for row in observation["image"].transpose(1, 0, 2).tolist()]
    last, middle = len(rows) - 1, len(rows[0]) // 2
    under, rows[last][middle] = rows[last][middle], "you"
    things = [
        f"- {thing}: {last - y} ahead, {abs(x - middle)} to the {'left' if x < middle else 'right'}"
        for y, row in enumerate(rows)
        for x, thing in enumerate(row)
        if thing not in ("unseen", "empty", "wall", "you")
    ]
    return "\n".join(
        [
            f"mission: {observation['mission']}",
            f"You face {_COMPASS[observation['direction']]}, and carry: {under.replace('empty', 'nothing')}.",
            f"In front of you: {rows[last - 1][middle]}.",
            *(thing.replace(", 0 to the right", "") for thing in things),
            "Your view, with ahead at the top:",
            *(" | ".join(row) for row in rows),
        ]
    )
