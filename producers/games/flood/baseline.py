"""A scripted player. It searches ahead, keeping the largest floods after each move."""

import json
from collections.abc import Sequence
from typing import Any

from longplay.producers.game import Move, Seen

MODEL_FACING = False
_COLOURS = {name[0]: name for name in ("red", "yellow", "green", "blue", "orange", "purple")}
_KEPT = 40


def play(seen: Sequence[Seen], memory: dict[str, Any]) -> Move:
    lines = [line for result in seen for line in result.text.splitlines() if line.startswith('{"stats"')]
    if not lines:
        return Move("Look at the board.", [("observe", {})])
    moves = solution(json.loads(lines[-1])["board"])
    return Move(f"The board can be filled in {len(moves)}.", [("fill", {"colour": _COLOURS[moves[0]]})])


def solution(board: Sequence[str]) -> str:
    """The letters of moves that fill the board. A set of squares is a number, with a bit for each."""
    squares, step = " ".join(board), len(board[0]) + 1  # The gap keeps a row's end from the next row.
    masks = {letter: sum(1 << at for at, one in enumerate(squares) if one == letter) for letter in _COLOURS}

    def spread(flood: int, letter: str) -> int:
        while new := (flood << 1 | flood >> 1 | flood << step | flood >> step) & masks[letter] & ~flood:
            flood |= new
        return flood

    whole, floods = sum(masks.values()), {spread(1, squares[0]): ""}
    while whole not in floods:
        after = {
            grown: moves + letter
            for flood, moves in floods.items()
            for letter in masks
            if (grown := spread(flood, letter)) != flood
        }
        floods = {flood: after[flood] for flood in sorted(after, key=int.bit_count, reverse=True)[:_KEPT]}
    return floods[whole]
