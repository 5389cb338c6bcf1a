"""The emulator of the terminal that games are told they have: `TERM=linux`.

`Console` is pyte as it comes. `LinuxConsole` adds and corrects what terminfo's entry needs beyond that.
"""

import codecs
import contextlib
import copy
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import pyte
from pyte import charsets, modes
from pyte.screens import wcwidth

MODEL_FACING = False
COLOURS = ("black", "red", "green", "brown", "blue", "magenta", "cyan", "white")  # As pyte names them.

_ESCAPE = "\x1b"
_SEQUENCE = re.compile(
    r"""(?sx) \x1b (?:
          \[ \[ . | \[ [ -?]* [^ -?\[]
        | \] (?: R | P [0-9a-fA-F]{7} | P [0-9a-fA-F]{0,6} [^0-9a-fA-F] )  # The palette's have no terminator.
        | (?: \] (?! [PR]) | [PX^_] ) .* (?: \x07 | \x1b\\ )
        | [ -/]+ [^ -/] | [^ -/\[\]PX^_]
    )"""
)
_PLAIN_CONTROL_SEQUENCE = re.compile(r"\x1b(\[[0-9;]*[@-~]|[()].|#8|[0-~])")
_LONGEST_SEQUENCE = 1024
_SAME_AS = {"\x1b[s": "\x1b7", "\x1b[u": "\x1b8", "\x1bE": "\r\x1bD", "\x1bc": "\x1b[2J\x1bc", "\x1b[3J": ""}
_PRIVATE_MODES = {"6", "7", "25"}  # Origin, wrapping and the cursor. A flash of the screen leaves no trace.
_KEEP_A_PENDING_WRAP = "mhlJKncg"
_ALWAYS_CONTROLS = b"\x00\x08\x0a\x0c\x0d\x0e\x0f\x1b"  # Even among the PC's characters.


class Cell(NamedTuple):
    """pyte's `Char`, and whether it is dim."""

    data: str = " "
    fg: str = "default"
    bg: str = "default"
    bold: bool = False
    italics: bool = False
    underscore: bool = False
    strikethrough: bool = False
    reverse: bool = False
    blink: bool = False
    dim: bool = False


class Console(pyte.Screen):
    """A screen that takes a game's output, one character at a time.

    pyte drops the rest of a piece after a character that it cannot draw or parse, which would make the screen
    depend on how the output happened to be split.
    """

    def __init__(self, columns: int, rows: int, encoding: str) -> None:
        super().__init__(columns, rows)
        self._stream = pyte.Stream(self)
        self._decoder = codecs.getincrementaldecoder(encoding)("replace")

    def decode(self, data: bytes) -> Iterable[str]:
        """The characters of some output. `put` each before taking the next."""
        return self._decoder.decode(data)

    def put(self, character: str) -> None:
        # These are for an escape sequence that pyte does not know. A terminal ignores those.
        with contextlib.suppress(TypeError, ValueError, UnboundLocalError, AssertionError):
            self._stream.feed(character)

    def cell(self, x: int, y: int) -> Cell:
        """A cell as it looks now."""
        return Cell(*self.buffer[y][x])


class LinuxConsole(Console):
    """A console with every capability of terminfo's entry `linux`."""

    default_char: Any = Cell()

    def __init__(self, columns: int, rows: int, encoding: str) -> None:
        super().__init__(columns, rows, encoding)
        self._stream.use_utf8 = False  # Otherwise pyte ignores the line-drawing characters.
        self._sequence = ""  # An escape sequence that has yet to end.

    def reset(self) -> None:
        super().reset()
        self.cursor.attrs = self.default_char
        self._palette: dict[int, str] = {}
        self._has_pc_characters = False
        self.save_cursor()

    def decode(self, data: bytes) -> Iterator[str]:
        for byte in data:
            if self._has_pc_characters and not self._sequence and byte not in _ALWAYS_CONTROLS:
                yield charsets.IBMPC_MAP[byte]
            else:
                yield from self._decoder.decode(bytes((byte,)))

    def put(self, character: str) -> None:
        is_in_a_string = self._sequence[1:2] in tuple("]PX^_")
        if character in "\x18\x1a" or len(self._sequence) > _LONGEST_SEQUENCE:
            self._sequence = ""
        elif character == _ESCAPE and not is_in_a_string:
            self._sequence = character
        elif self._sequence and (character >= " " or is_in_a_string):
            self._sequence += character
            if _SEQUENCE.fullmatch(self._sequence):
                sequence, self._sequence = self._sequence, ""
                self._obey(sequence)
        elif character != "\0" and not "\x80" <= character <= "\x9f":
            super().put(character)

    def cell(self, x: int, y: int) -> Cell:
        cell: Any = self.buffer[y][x]
        if self._palette:
            cell = cell._replace(fg=self._shade(cell.fg, cell.bold), bg=self._shade(cell.bg, False))
        return Cell._make(cell)

    def _shade(self, colour: str, is_bold: bool) -> str:
        return self._palette.get(COLOURS.index(colour) + 8 * is_bold, colour) if colour in COLOURS else colour

    def _obey(self, sequence: str) -> None:
        """Carries out a whole escape sequence. pyte gets only those that it parses rightly."""
        if entry := re.fullmatch(r"\x1b\]P([0-9a-fA-F])([0-9a-fA-F]{6})", sequence):
            self._palette[int(entry[1], 16)] = entry[2].lower()
        elif sequence == "\x1b]R":
            self._palette.clear()
        elif private := re.fullmatch(r"\x1b\[\?([0-9;]+)([hl])", sequence):
            change = self.set_mode if private[2] == "h" else self.reset_mode
            change(*map(int, _PRIVATE_MODES.intersection(private[1].split(";"))), private=True)
        elif _PLAIN_CONTROL_SEQUENCE.fullmatch(sequence):
            if sequence[1] == "(":
                self._has_pc_characters = sequence[2] == "U"
            elif sequence[1] == "[" and sequence[-1] not in _KEEP_A_PENDING_WRAP:
                self.ensure_hbounds()
            if sequence[1] == "[":
                sequence = sequence.replace("`", "G")
            for character in _SAME_AS.get(sequence, sequence):
                super().put(character)

    def define_charset(self, code: str, mode: str) -> None:
        super().define_charset(code if code == "0" else "B", mode)  # `decode` sees to the PC's.

    def select_graphic_rendition(self, *attrs: int) -> None:
        codes = list(attrs or (0,))
        while codes:
            length = {5: 3, 2: 5}.get(codes[1], 2) if codes[0] in (38, 48) and codes[1:] else 1
            group, codes = codes[:length], codes[length:]
            super().select_graphic_rendition(*group)
            style: Any = self.cursor.attrs
            if group[0] in (1, 2, 22):
                self.cursor.attrs = style._replace(dim=group[0] == 2, bold=group[0] == 1)
            elif group[0] in (10, 11):
                self._has_pc_characters = group[0] == 11

    def draw(self, data: str) -> None:
        if self.cursor.x == self.columns - 1 and wcwidth(data) == 2 and modes.DECAWM in self.mode:
            self.cursor.x = self.columns  # A wide character does not fit here.
        super().draw(data)
        if modes.DECAWM not in self.mode:
            self.ensure_hbounds()

    # The cursor

    def save_cursor(self) -> None:
        self._saved = copy.copy(self.cursor), self.charset, self.g0_charset, self.g1_charset

    def restore_cursor(self) -> None:
        saved, self.charset, self.g0_charset, self.g1_charset = self._saved
        self.cursor.x, self.cursor.y, self.cursor.attrs = saved.x, saved.y, saved.attrs
        self.ensure_hbounds()

    def cursor_up(self, count: int | None = None) -> None:
        top, _ = self._region()
        self.cursor.y = max(self.cursor.y - (count or 1), top if self.cursor.y >= top else 0)

    def cursor_down(self, count: int | None = None) -> None:
        _, bottom = self._region()
        self.cursor.y = min(
            self.cursor.y + (count or 1), bottom if self.cursor.y <= bottom else self.lines - 1
        )

    def set_margins(self, top: int | None = None, bottom: int | None = None) -> None:
        super().set_margins(top or 1, bottom or self.lines)

    def _region(self) -> tuple[int, int]:
        return self.margins or (0, self.lines - 1)

    # Scrolling, inserting and erasing, which all leave blanks in the current background colour

    def index(self) -> None:
        top, bottom = self._region()
        self.ensure_hbounds()
        if self.cursor.y == bottom:
            self._scroll(top, 1)
        else:
            self.cursor_down()

    def reverse_index(self) -> None:
        top, _ = self._region()
        self.ensure_hbounds()
        if self.cursor.y == top:
            self._scroll(top, -1)
        else:
            self.cursor_up()

    def insert_lines(self, count: int | None = None) -> None:
        self._scroll(self.cursor.y, -(count or 1))

    def delete_lines(self, count: int | None = None) -> None:
        self._scroll(self.cursor.y, count or 1)

    def insert_characters(self, count: int | None = None) -> None:
        self._shift(-(count or 1))

    def delete_characters(self, count: int | None = None) -> None:
        self._shift(count or 1)

    def erase_characters(self, count: int | None = None) -> None:
        self._erase(self.cursor.y, self.cursor.x, self.cursor.x + (count or 1))

    def erase_in_line(self, how: int = 0, private: bool = False) -> None:
        x = self.cursor.x
        self._erase(
            self.cursor.y, *{0: (x, self.columns), 1: (0, x + 1), 2: (0, self.columns)}.get(how, (0, 0))
        )

    def erase_in_display(self, how: int = 0, *args: Any, **kwargs: Any) -> None:
        y = self.cursor.y
        for row in {0: range(y + 1, self.lines), 1: range(y), 2: range(self.lines)}.get(how, ()):
            self._erase(row, 0, self.columns)
        self.erase_in_line(how)

    def _scroll(self, first: int, up: int) -> None:
        """Moves the rows from `first` to the end of the scrolling region."""
        top, bottom = self._region()
        if not top <= first <= bottom:
            return
        rows = {y: self.buffer.pop(y, None) for y in range(first, bottom + 1)}
        for y in rows:
            if (row := rows.get(y + up)) is not None:
                self.buffer[y] = row
            elif y + up not in rows:
                self._erase(y, 0, self.columns)

    def _shift(self, left: int) -> None:
        """Moves the cells from the cursor to the end of its row."""
        row = self.buffer[self.cursor.y]
        cells = {x: row[x] for x in range(self.cursor.x, self.columns)}
        row.update({x: cells.get(x + left, self._blank()) for x in cells})

    def _erase(self, y: int, start: int, end: int) -> None:
        row, blank = self.buffer[y], self._blank()
        if blank == self.default_char:
            for x in [x for x in row if start <= x < end]:
                del row[x]
        else:
            row.update(dict.fromkeys(range(start, min(end, self.columns)), blank))

    def _blank(self) -> Any:
        return Cell(bg=self.cursor.attrs.bg)
