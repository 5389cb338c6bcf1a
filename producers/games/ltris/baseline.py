"""A scripted player. It tries every place for the piece, and likes a low, flat stack without holes."""

import itertools
import json
from collections.abc import Iterator, Sequence
from typing import Any

from longplay.producers.game import Move, Seen

MODEL_FACING = False

_WIDTH, _DEPTH = 10, 20
Blocks = set[tuple[int, int]]


def _blocks(rows: Sequence[str], mark: str) -> Blocks:
    return {(x, y) for y, row in enumerate(rows) for x, letter in enumerate(row) if letter == mark}


def _dropped(stack: Blocks, piece: Blocks, column: int) -> Blocks:
    """The stack once the piece has fallen onto it in that column."""

    def at(depth: int) -> Blocks:
        return {(x + column, y + depth) for x, y in piece}

    depth = -4
    while all(block not in stack and block[1] < _DEPTH for block in at(depth + 1)):
        depth += 1
    return stack | at(depth)


def _badness(stack: Blocks) -> float:
    """A cost for the stack after its full rows are cleared: holes count most."""
    full = [y for y in range(_DEPTH) if all((x, y) in stack for x in range(_WIDTH))]
    left = {(x, y + sum(row > y for row in full)) for x, y in stack if y not in full}
    heights = [max((_DEPTH - y for x, y in left if x == column), default=0) for column in range(_WIDTH)]
    holes = sum(heights) - len(left)
    steps = sum(abs(a - b) for a, b in itertools.pairwise(heights))
    return 4 * holes + steps + len(left) / 2 + max(heights) / 2


def _choices(state: dict[str, Any]) -> Iterator[tuple[float, int, int]]:
    """The badness, rotation and column of each place for the falling piece."""
    stack = _blocks(state["board"], "#")
    for rotation, drawing in enumerate(state["rotations"]):
        rows = drawing.split("/")
        for column in range(_WIDTH - len(rows[0]) + 1):
            yield _badness(_dropped(stack, _blocks(rows, "@"), column)), rotation, column


def play(seen: Sequence[Seen], memory: dict[str, Any]) -> Move:
    lines = [line for result in seen for line in result.text.splitlines() if line.startswith('{"stats"')]
    if not lines:
        return Move("Look at the bowl.", [("observe", {})])
    state = json.loads(lines[-1])
    _, rotation, column = min(_choices(state))
    place = {"rotation": rotation, "column": column, "number": state["stats"]["piece"]}
    return Move("Keep the stack low and flat.", [("place", place)])
