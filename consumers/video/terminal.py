"""Drawing a terminal's screen in colour, cell by cell."""

import functools

from rich.cells import cell_len
from rich.style import Style

from longplay.consumers.video import ansi
from longplay.consumers.video.canvas import Canvas, Face
from longplay.consumers.video.panels import STAGE_HEIGHT, STAGE_WIDTH
from longplay.consumers.video.scene import TerminalText

_THEME = ansi.theme(
    background="0b0e14",
    foreground="e2e7f0",
    normal="10141c f0605d 4fd07e e8c252 5c9dff d383f0 4fcfd6 d5dae4",
    bright="7f8aa0 ff8b88 85f0a9 ffe485 8fbcff eab0ff 8bedf2 ffffff",
)
_MARGIN = 28
_CELL_WIDTH, _CELL_HEIGHT = 0.602, 1.17  # Of the font's size.
_LEAST_COLUMNS, _MOST_COLUMNS, _LEAST_ROWS = 80, 240, 26
_FADED = 0.45  # How much is left of the colour of earlier turns' lines.


@functools.lru_cache(maxsize=128)
def _cells(line: str) -> list[tuple[int, str, Style]]:
    """Each character of a line, with its column and its style."""
    cells, column = [], 0
    for text, style in ansi.styled_parts(line.expandtabs()):
        for character in text:
            if character.isprintable() and column < _MOST_COLUMNS:
                cells.append((column, character, style))
                column += cell_len(character)
    return cells


def draw(canvas: Canvas, screen: TerminalText) -> None:
    """Draws the newest answer whole, under as much of the earlier ones as fits."""
    rows = [_cells(line) for line in screen.lines[-max(_LEAST_ROWS, screen.fresh) :]]
    columns = max([_LEAST_COLUMNS, *(row[-1][0] + 1 for row in rows if row)])
    size = min(
        (STAGE_WIDTH - 2 * _MARGIN) / columns / _CELL_WIDTH,
        (STAGE_HEIGHT - 2 * _MARGIN) / max(_LEAST_ROWS, len(rows)) / _CELL_HEIGHT,
    )
    width, height = size * _CELL_WIDTH, size * _CELL_HEIGHT
    for number, row in enumerate(rows):
        y = _MARGIN + number * height
        strength = 1 if number >= len(rows) - screen.fresh else _FADED
        colours = [_colours(style, strength) for _, _, style in row]
        for (column, character, _), (_, background) in zip(row, colours, strict=True):
            if background != _THEME.background_color:
                canvas.box(_MARGIN + column * width, y, width * cell_len(character), height, background)
        for (column, character, style), (colour, _) in zip(row, colours, strict=True):
            x = _MARGIN + column * width
            if style.underline:
                canvas.box(x, y + height - 2, width, 1.5, colour)
            if character != " ":
                face: Face = "mono bold" if style.bold else "mono"
                canvas.text(x, y - size * 0.07, character, size, colour, face)


@functools.lru_cache(maxsize=256)
def _colours(style: Style, strength: float) -> list[tuple[int, ...]]:
    """A style's foreground and background, faded to `strength`."""
    night = _THEME.background_color
    return [
        tuple(round(dark + (part - dark) * strength) for part, dark in zip(colour, night, strict=True))
        for colour in ansi.colours(style, _THEME)
    ]
