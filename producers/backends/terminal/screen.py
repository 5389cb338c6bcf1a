"""A game's screen, which works out each turn's text from the bytes that the game writes."""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

from pyte import graphics

from longplay.producers.backends.terminal import legend
from longplay.producers.backends.terminal.console import Cell, Console, LinuxConsole
from longplay.producers.backends.terminal.screen_text import ScreenText


@dataclass(frozen=True)
class _Row:
    text: str
    runs: tuple[legend.Run, ...]
    written: int  # When it was last drawn on, by `Screen._now`.
    echoed: bool  # It was last drawn on by the echo of an input.

    @property
    def ansi(self) -> str:
        return "".join(_styled(style, text) for style, text in self.runs)


class Screen(Console):
    """A game's screen. Its `view` starts at the line that was last typed on, or with `whole` at the top.

    Its overrides note when each row was drawn on, and keep the rows that scroll or clear unseen.
    `reply` sends the game the terminal's answers, such as the cursor's place.
    """

    def __init__(
        self, columns: int, rows: int, encoding: str, whole: bool, reply: Callable[[str], None]
    ) -> None:
        super().__init__(columns, rows, encoding)
        self._whole, self._reply = whole, reply
        self._echo = ""
        self._echoing = False
        self._now = 0  # A counter that rises with each input, and again with the game's answer to it.
        self._typed_at = 0
        self._lost_rows: list[_Row] = []
        self.is_silent = False  # Nothing has come since the last key.

    def begin_turn(self, typed: str = "") -> None:
        """Starts the text of a new turn, whose first keys are `typed`."""
        self._lost_rows.clear()
        self._now += 1
        self._typed_at = self._now
        self._mark_row(written=self._typed_at)
        self.expect_echo(typed)

    def expect_echo(self, typed: str) -> None:
        """Notes some keys. Their echo is shown, but is not taken for the game's own words."""
        self._echo = typed.replace("\r", "\r\n")
        self.is_silent = True

    def feed(self, data: bytes) -> None:
        self.is_silent = False
        for character in self.decode(data):
            self._echoing = self._echo.startswith(character)
            if self._echoing:
                self._echo = self._echo[1:]
            elif self._echo and self._forces_a_wrap(character):
                self._echoing = True
            else:
                self._echo = ""
                self._now = self._typed_at + 1
            self.put(character)

    def _forces_a_wrap(self, character: str) -> bool:
        """Whether it is the space, or the step back, with which a line editor goes on to the next row."""
        if character == " ":
            return self.cursor.x == self.columns
        return character in "\b\r" and self.cursor.x == 1 and self._row(self.cursor.y).echoed

    def view(self) -> ScreenText:
        rows, visible = self._rows()
        above_cursor = [row.text for row in visible[: self.cursor.y + 1] if row.text]
        return ScreenText(
            text=_join(row.text for row in rows),
            ansi=_join(row.ansi for row in rows),
            printed=_join(row.text for row in rows if not row.echoed),
            answer=_join(row.text for row in rows if row.written > self._typed_at or not row.text),
            last_line=above_cursor[-1] if above_cursor else "",
            cursor_line=visible[self.cursor.y].text,
        )

    def with_legend(self, cursor: bool, colour: bool) -> str:
        """The view's text, and under it where the cursor is and which parts have colour."""
        rows, _ = self._rows()
        lines, notes = [row.text for row in rows], []
        if cursor and not self.cursor.hidden:
            before = (self.cell(x, self.cursor.y).data for x in range(min(self.cursor.x, self.columns)))
            notes += legend.cursor(lines, len(rows) - self.lines + self.cursor.y, len("".join(before)))
        if colour:
            notes += legend.colours([row.runs for row in rows])
        if not notes:
            return _join(lines)
        # Blank lines at the top stay, so that a place on the screen keeps its number from turn to turn.
        return "\n".join(["\n".join(lines).rstrip("\n"), "", *notes])

    def line_at_cursor(self) -> str:
        """The cursor's row, joined with those that it wraps from and into."""
        first = last = self.cursor.y
        while first > 0 and self.columns - 1 in self.buffer[first - 1]:
            first -= 1
        while last < self.lines - 1 and self.columns - 1 in self.buffer[last]:
            last += 1
        return "".join(self._row(y).text.ljust(self.columns) for y in range(first, last + 1)).rstrip()

    def _rows(self) -> tuple[list[_Row], list[_Row]]:
        """The rows of the turn, which end with the screen's last, and the rows of the screen."""
        visible = [self._row(y) for y in range(self.lines)]
        lost = list(itertools.dropwhile(self._is_old, self._lost_rows))
        if self._whole or lost:
            return lost + visible, visible
        return list(itertools.dropwhile(self._is_old, visible)), visible

    def _is_old(self, row: _Row) -> bool:
        return row.written < self._typed_at

    def _mark_row(self, **marks: int) -> None:
        """Stores the marks on the cursor's row itself, so that they move with it."""
        vars(self.buffer[self.cursor.y]).update(marks)

    def _row(self, y: int) -> _Row:
        line = self.buffer[y]
        cells = [self.cell(x, y) for x in range(min(self.columns, max(line, default=-1) + 1))]
        while cells and cells[-1].data == " " and cells[-1].bg == "default" and not cells[-1].reverse:
            cells.pop()
        groups = itertools.groupby(cells, key=lambda cell: cell[1:])  # All but its first field is style.
        runs = tuple((Cell(" ", *style), "".join(cell.data for cell in group)) for style, group in groups)
        text = "".join(cell.data for cell in cells).rstrip()
        return _Row(text, runs, vars(line).get("written", -1), vars(line).get("echoed", False))

    def draw(self, data: str) -> None:
        super().draw(data)
        self._mark_row(written=self._typed_at if self._echoing else self._now, echoed=self._echoing)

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
        super().erase_in_display(how, *args, **kwargs)

    def write_process_input(self, data: str) -> None:
        self._reply(data)


class TerminalScreen(Screen, LinuxConsole):
    """The screen of the terminal that games are told they have."""


def _join(lines: Iterable[str]) -> str:
    return "\n".join(lines).strip("\n")


def _styled(style: Cell, text: str) -> str:
    codes = _codes(style)
    return f"\x1b[{codes}m{text}\x1b[0m" if codes else text


@cache
def _codes(style: Cell) -> str:
    """The parameters of the escape sequence that sets a cell's style."""
    _, foreground, background, *flags = style
    # In the order of a cell's fields: bold, italics, underscore, strikethrough, reverse, blink, dim.
    codes = [code for code, is_on in zip("1349752", flags, strict=True) if is_on]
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
