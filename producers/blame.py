"""Errors in a game author's code, told with their place."""

import traceback
from pathlib import Path

from longplay.schemas.text import one_line

MODEL_FACING = False


def blame(error: BaseException, path: Path | None) -> str:
    """An error on one line, with the last line of the file at `path` that it passed through."""
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if Path(frame.f_code.co_filename) == path]
    place = f" ({path.name}, line {lines[-1]})" if path and lines else ""
    return f"{type(error).__name__}: {one_line(str(error))}{place}"
