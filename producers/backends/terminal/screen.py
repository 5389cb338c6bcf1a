"""A terminal emulator that works out each turn's screen from the bytes that a game writes."""

import codecs
import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import pyte
from pyte import graphics

from longplay.producers.backends.terminal.screen_text import ScreenText


@dataclass(frozen=True)
class _Row:
    text: str
    ansi: str
    written: int  # When it was last drawn on, by `TerminalScreen._now`.
    echoed: bool  # It was last drawn on by the echo of an input.


class TerminalScreen(pyte.Screen):
    """A game's screen. Its `view` starts at the line that was last typed on, or with `whole` at the top.

    Its overrides of pyte note when each row was drawn on, and keep the rows that scroll or clear unseen.
    `reply` sends the game the terminal's answers, such as the cursor's place.
    """

    def __init__(
        self, columns: int, rows: int, encoding: str, whole: bool, reply: Callable[[str], None]
    ) -> None:
        super().__init__(columns, rows)
        self._stream = pyte.Stream(self)
        self._decoder = codecs.getincrementaldecoder(encoding)("replace")
        self._whole, self._reply = whole, reply
        self._echo = ""
        self._echoing = False
        self._now = 0  # A counter that rises with each input, and again with the game's answer to it.
        self._typed_at = 0
        self._lost_rows: list[_Row] = []

    def begin_turn(self, typed: str) -> None:
        """Notes an input. Its echo is shown, but is not taken for the game's own words."""
        self._lost_rows.clear()
        self._now += 1
        self._typed_at = self._now
        self._mark_row(written=self._typed_at)
        self._echo = typed.replace("\r", "\r\n")

    def feed(self, data: bytes) -> None:
        # One character at a time: pyte drops the rest of a piece after one that it cannot draw or parse,
        # which would make the screen depend on how the output happened to be split.
        for character in self._decoder.decode(data):
            self._echoing = self._echo.startswith(character)
            if self._echoing:
                self._echo = self._echo[1:]
            else:
                self._echo = ""
                self._now = self._typed_at + 1
            try:
                self._stream.feed(character)
            except (TypeError, ValueError, UnboundLocalError, AssertionError):
                continue  # An escape sequence that pyte does not know. A terminal ignores those.

    def view(self) -> ScreenText:
        visible = [self._row(y) for y in range(self.lines)]
        rows = list(itertools.dropwhile(self._is_old, self._lost_rows))
        if self._whole or rows:
            rows += visible
        else:
            rows = list(itertools.dropwhile(self._is_old, visible))
        above_cursor = [row.text for row in visible[: self.cursor.y + 1] if row.text]
        return ScreenText(
            text=_join(row.text for row in rows),
            ansi=_join(row.ansi for row in rows),
            printed=_join(row.text for row in rows if not row.echoed),
            answer=_join(row.text for row in rows if row.written > self._typed_at or not row.text),
            last_line=above_cursor[-1] if above_cursor else "",
            cursor_line=visible[self.cursor.y].text,
        )

    def _is_old(self, row: _Row) -> bool:
        return row.written < self._typed_at

    def _mark_row(self, **marks: int) -> None:
        """Stores the marks on the cursor's row itself, so that they move with it."""
        vars(self.buffer[self.cursor.y]).update(marks)

    def _row(self, y: int) -> _Row:
        line = self.buffer[y]
        cells = [line[x] for x in range(min(self.columns, max(line, default=-1) + 1))]
        while cells and cells[-1].data == " " and cells[-1].bg == "default" and not cells[-1].reverse:
            cells.pop()
        runs = itertools.groupby(cells, key=lambda cell: cell[1:])  # All but a cell's first field is style.
        ansi = "".join(_styled(style, "".join(cell.data for cell in run)) for style, run in runs)
        text = "".join(cell.data for cell in cells).rstrip()
        return _Row(text, ansi, vars(line).get("written", -1), vars(line).get("echoed", False))

    def draw(self, data: str) -> None:
        super().draw(data)
        self._mark_row(written=self._now, echoed=self._echoing)

    def index(self) -> None:
        top, bottom = self.margins or (0, self.lines - 1)
        if self.cursor.y == bottom:
            self._lost_rows.append(self._row(top))
        super().index()

    def erase_in_display(self, how: int = 0, *args: Any, **kwargs: Any) -> None:
        is_at_top = (self.cursor.x, self.cursor.y) == (0, 0)
        if how in (2, 3) or (how == 0 and is_at_top):  # The whole screen goes.
            rows = map(self._row, range(self.lines))
            self._lost_rows += [row for row in rows if row.written == self._now and row.text]
            self.buffer.clear()
        else:
            super().erase_in_display(how, *args, **kwargs)

    def write_process_input(self, data: str) -> None:
        self._reply(data)


def _join(lines: Iterable[str]) -> str:
    return "\n".join(lines).strip("\n")


def _styled(style: tuple[Any, ...], text: str) -> str:
    codes = _codes(style)
    return f"\x1b[{codes}m{text}\x1b[0m" if codes else text


@cache
def _codes(style: tuple[Any, ...]) -> str:
    """The parameters of the escape sequence that sets a cell's style."""
    foreground, background, *flags = style
    # In the order of pyte's cells: bold, italics, underscore, strikethrough, reverse, blink.
    codes = [code for code, is_on in zip("134975", flags, strict=True) if is_on]
    if foreground != "default":
        codes.append(_colour_code(foreground, graphics.FG_ANSI | graphics.FG_AIXTERM, rgb_prefix=38))
    if background != "default":
        codes.append(_colour_code(background, graphics.BG_ANSI | graphics.BG_AIXTERM, rgb_prefix=48))
    return ";".join(codes)


def _colour_code(colour: str, names: dict[int, str], rgb_prefix: int) -> str:
    for number, name in names.items():
        if name == colour:
            return str(number)
    red, green, blue = bytes.fromhex(colour[:6])
    return f"{rgb_prefix};2;{red};{green};{blue}"
