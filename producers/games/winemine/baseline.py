"""The scripted player: it opens what the numbers prove safe, and otherwise the least risky square."""

import json
from collections.abc import Sequence
from itertools import product
from typing import Any

from longplay.producers.game import Move, Seen

MODEL_FACING = False
Square = tuple[int, int]

_BLIND_RISK = 0.15  # About the share of mines on the board.


def sweep(seen: Sequence[Seen], memory: dict[str, Any]) -> Move:
    lines = [line for result in seen for line in result.text.splitlines() if '"board"' in line]
    if not lines:
        return Move("Look at the board.", [("observe", {})])
    board = json.JSONDecoder().raw_decode(lines[-1], lines[-1].index("{"))[0]["board"]
    chances = risks(board)
    row, column = min(chances, key=lambda square: chances[square])
    reason = "The numbers prove it safe." if chances[row, column] == 0 else "Nothing is sure: the least risk."
    return Move(reason, [("open", {"row": row + 1, "column": column + 1})])


def risks(board: Sequence[str]) -> dict[Square, float]:
    """Each closed square's chance of a mine. Only 0 and 1 are exact."""
    squares = {(r, c): shown for r, row in enumerate(board) for c, shown in enumerate(row)}
    closed = [square for square, shown in squares.items() if shown in "#F"]
    clues = {  # The number of mines in each group of closed squares.
        frozenset(_around(square).intersection(closed)): int(shown)
        for square, shown in squares.items()
        if shown.isdigit()
    }
    known: dict[Square, int] = {}
    while True:
        # What one clue has beyond another that lies inside it is a clue too.
        derived = {big - small: clues[big] - clues[small] for big in clues for small in clues if small < big}
        sure = {
            square: int(mines > 0)
            for group, mines in (clues | derived).items()
            for square in group
            if mines in (0, len(group))
        }
        if not sure:
            break
        known |= sure
        clues = {group.difference(sure): n - sum(sure.get(s, 0) for s in group) for group, n in clues.items()}

    def risk(square: Square) -> float:
        return max((n / len(group) for group, n in clues.items() if square in group), default=_BLIND_RISK)

    return {square: known.get(square, risk(square)) for square in closed}


def _around(square: Square) -> set[Square]:
    return {(square[0] + down, square[1] + right) for down, right in product((-1, 0, 1), repeat=2)}
