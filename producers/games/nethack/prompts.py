"""What NetHack is waiting for, worked out from its screen, and how to answer that."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Kind = Literal[
    "command",
    "unfinished",  # A count or a prefix has been typed, and its command has not.
    "more",  # A message that ends in --More--.
    "page",  # A window of text that ends in --More--.
    "menu",
    "choice",
    "item",
    "direction",
    "text",
    "position",  # A square, to be picked with the cursor.
    "other",
]

MORE = "--More--"
_WINDOW_END = re.compile(r"(--More--|\(end\)|\(\d+ of \d+\)) *$")
_CHOICES = re.compile(r"\[([a-zA-Z#]+)\]( \(.\))?$")
_HOW: dict[Kind, str] = {
    "unfinished": "Press the command's key, or <esc> to cancel.",
    "more": "Press <space> to read on.",
    "page": "Press <space> to read on, or <esc> to close it.",
    "menu": (
        "An entry's letter picks it. If the menu stays open, + marks what is picked and <enter> confirms. "
        "<esc> closes it."
    ),
    "choice": "Press one of the letters in brackets, or <esc> to decline.",
    "item": "Press the item's letter, * for a list of all items, or <esc> to cancel.",
    "direction": "Press one of hjklyubn, . for yourself, < for up, > for down, or <esc> to cancel.",
    "text": "Type the text and then <enter>, or <esc> to cancel.",
    "position": "Move the cursor with hjklyubn, and press . to pick its square, or <esc> to cancel.",
    "other": "Type the rest, or <esc> to cancel.",
}


@dataclass(frozen=True)
class Terminal:
    """The screen, with what NLE says of the input that the game is reading."""

    rows: Sequence[str]
    cursor: tuple[int, int]  # Column and row. The map begins in row 1.
    message: str = ""
    reads_command: bool = False
    reads_answer: bool = False
    reads_line: bool = False
    reads_dismissal: bool = False  # Of a --More--, or any key of a menu.


@dataclass(frozen=True)
class Prompt:
    """What the game waits for. `text` is the question, the message or the window's lines."""

    kind: Kind
    text: str = ""

    @property
    def is_paused(self) -> bool:
        """Whether the game only waits until its text has been read."""
        return self.kind in ("more", "page")

    @property
    def choices(self) -> str:
        """The letters that answer a question of the kind `choice`, if it names them."""
        found = _CHOICES.search(self.text)
        return found[1] if found else ""

    def words(self) -> str:
        """What is being asked, and how to answer it. Empty if the game waits for a command."""
        if self.kind == "command":
            return ""
        how = f"Answer with `keys`. {_HOW[self.kind]}"
        if self.is_paused:
            return f"Waiting at {MORE}\n{how}"
        if self.kind == "menu":
            turning = "" if self.text.endswith("(end)") else " > and < turn its pages."
            return f"Menu:\n{self.text}\n{how}{turning}"
        return f"Question: {self.text}\n{how}"


def prompt_of(terminal: Terminal) -> Prompt:
    """What the game waits for. It cannot tell an unfinished command from a new one."""
    if terminal.reads_dismissal:
        return _pause(terminal)
    if terminal.reads_command:
        return Prompt("command")
    text, (column, row) = " ".join(terminal.message.split()), terminal.cursor
    if terminal.reads_answer:
        if text.endswith("*]"):
            return Prompt("item", text)
        return Prompt("direction" if "what direction" in text.lower() else "choice", text)
    if terminal.reads_line:
        return Prompt("text", text)
    top = " ".join(terminal.rows[0].split())
    if row == 0 or terminal.rows[0].startswith("# "):
        return Prompt("text", f"Which extended command? {top}") if top[:1] == "#" else Prompt("other", top)
    return Prompt("position", f"{top} The cursor is at ({column},{row - 1}).".strip())


def _pause(terminal: Terminal) -> Prompt:
    """A message with --More--, a window of text, or a menu. The cursor stands after its last word."""
    column, row = terminal.cursor
    lines = [*terminal.rows[:row], terminal.rows[row][:column]]
    end = _WINDOW_END.search(lines[-1])
    is_menu = bool(end and end[1] != MORE)
    if not is_menu and (terminal.message or row == 0):
        return Prompt("more", " ".join(" ".join(lines).replace(MORE, "").split()))
    left = end.start() if end and end.start() > 1 else 0  # A small window lies over the map, at the right.
    shown = [line[left:].strip() for line in (lines if is_menu else lines[:-1])]
    return Prompt("menu" if is_menu else "page", "\n".join(filter(None, shown)))
