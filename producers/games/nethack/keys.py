"""NetHack's keys, and how a player writes them: `ed<esc><ctrl-d>`."""

import re

from longplay.producers.game import ToolError

ESCAPE, ENTER, SPACE = "\x1b", "\r", " "
DIRECTIONS = {  # The key of each, and its step in x and y.
    "north": ("k", 0, -1),
    "northeast": ("u", 1, -1),
    "east": ("l", 1, 0),
    "southeast": ("n", 1, 1),
    "south": ("j", 0, 1),
    "southwest": ("b", -1, 1),
    "west": ("h", -1, 0),
    "northwest": ("y", -1, -1),
}
MOVE_KEYS = "".join(key for key, _, _ in DIRECTIONS.values())

_NAMED = {"esc": ESCAPE, "escape": ESCAPE, "enter": ENTER, "space": SPACE, "backspace": "\b", "lt": "<"}
_KEY = re.compile(r"<([A-Za-z]{2,}|[A-Za-z]+[-+_][^\s>])>|.", re.DOTALL)
_CHORD = re.compile(r"(ctrl|meta|alt)[-+]([!-~])", re.IGNORECASE)
_HOW = "Write plain characters, <esc>, <enter>, <space>, <backspace>, <ctrl-d> or <meta-p>. <lt> is a <."
PREVIOUS_MESSAGE = "\x10"  # NLE has removed this command, and can crash if a question gets its key.


def parse(text: str) -> str:
    """The keys that a text names, one character for each. Raises ToolError if it names an unknown one."""
    keys = "".join(_named(found[1]) if found[1] else _plain(found[0]) for found in _KEY.finditer(text))
    if PREVIOUS_MESSAGE in keys:
        raise ToolError("invalid", "No key was pressed. This NetHack has no <ctrl-p>.", "Leave it out.")
    return keys


def spell(keys: str) -> str:
    """The text that `parse` turns into these keys."""
    names = {key: name for name, key in reversed(_NAMED.items()) if key != "<"}

    def spelled(key: str) -> str:
        if key in names:
            return f"<{names[key]}>"
        if key < SPACE:
            return f"<ctrl-{chr(ord(key) | 0x60)}>"
        return key if key.isascii() else f"<meta-{chr(ord(key) & 0x7F)}>"

    return "".join(map(spelled, keys))


def cursor_moves(dx: int, dy: int) -> str:
    """The keys that move the map's cursor so far. A capital moves it eight squares."""

    def along(distance: int, back: str, forward: str) -> str:
        key = forward if distance > 0 else back
        eights, ones = divmod(abs(distance), 8)
        return key.upper() * eights + key * ones

    return along(dx, "h", "l") + along(dy, "k", "j")


def _plain(character: str) -> str:
    if character == "\n":
        return ENTER
    if not (" " <= character <= "~" or character in (ENTER, ESCAPE)):
        raise ToolError("invalid", f"No key was pressed. {character!a} is not on the keyboard.", _HOW)
    return character


def _named(name: str) -> str:
    if name.lower() in _NAMED:
        return _NAMED[name.lower()]
    chord = _CHORD.fullmatch(name)
    if chord and chord[1].lower() != "ctrl":
        return chr(ord(chord[2]) | 0x80)
    if chord and chord[2].isalpha():
        return chr(ord(chord[2]) & 0x1F)
    raise ToolError("invalid", f"No key was pressed. There is no key <{name}>.", _HOW)
