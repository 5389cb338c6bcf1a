"""The keys that have names, and what the terminal sends for each."""

import string
import sys

ENTER, ESCAPE = "\r", "\x1b"

# As terminfo's entry `linux` gives them. A Windows console reads xterm's first five function keys.
_F1_TO_F5 = (
    ("OP", "OQ", "OR", "OS", "[15~") if sys.platform == "win32" else ("[[A", "[[B", "[[C", "[[D", "[[E")
)
_FUNCTION_KEYS = (*_F1_TO_F5, *(f"[{number}~" for number in (17, 18, 19, 20, 21, 23, 24)))
_AFTER_ESCAPE = {
    "up": "[A",
    "down": "[B",
    "right": "[C",
    "left": "[D",
    "home": "[1~",
    "insert": "[2~",
    "delete": "[3~",
    "end": "[4~",
    "pageup": "[5~",
    "pagedown": "[6~",
    **{f"f{number}": rest for number, rest in enumerate(_FUNCTION_KEYS, 1)},
}

KEYS = {
    "enter": ENTER,
    "escape": ESCAPE,
    "space": " ",
    "tab": "\t",
    "backspace": "\x7f",
    **{name: ESCAPE + rest for name, rest in _AFTER_ESCAPE.items()},
    **{f"ctrl+{letter}": chr(code) for code, letter in enumerate(string.ascii_lowercase, 1)},
    **{f"alt+{letter}": ESCAPE + letter for letter in string.ascii_lowercase},
}


def ends_a_line(sequence: str) -> bool:
    """Whether a key is Enter, under that name or as ctrl+m or ctrl+j."""
    return sequence in (ENTER, "\n")
