"""The fields of Flood that are worked out in Python."""

from typing import Any

MODEL_FACING = False
_LEAST_SIDE = 300  # In pixels. No line of text has as many black ones in a row or a column.


def layout(look: Any) -> dict[str, int] | None:
    """Where the board's black frame is, which depends on the machine's fonts, and the window's size."""
    import numpy  # It is slow to import, and `longplay games` loads this file.

    window = look.pixels()
    black = (numpy.asarray(window) == 0).all(axis=2)
    columns, rows = (numpy.flatnonzero(black.sum(axis=axis) >= _LEAST_SIDE) for axis in (0, 1))
    if not (len(rows) and len(columns)) or columns[-1] - columns[0] != rows[-1] - rows[0]:
        return None
    frame = {"left": columns[0], "top": rows[0], "right": columns[-1], "bottom": rows[-1]}
    return {**frame, "width": window.width, "height": window.height}


def flooded(look: Any) -> int:
    """How many squares are joined to the top left one."""
    board = look["board"]
    alike = {(x, y) for y, row in enumerate(board) for x, colour in enumerate(row) if colour == board[0][0]}
    joined = [(0, 0)]
    alike.remove((0, 0))
    for x, y in joined:  # It grows on the way.
        beside = alike & {(x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)}
        alike -= beside
        joined += beside
    return len(joined)
