"""Which keys may be pressed. Knows nothing of any window system."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from longplay.producers.game import InputBlockedError

_MODIFIERS = ("ctrl", "alt", "shift", "super")
_NAMED_KEYS = (
    *("enter", "escape", "tab", "backspace", "delete", "insert", "pause"),
    *("up", "down", "left", "right", "home", "end", "pageup", "pagedown"),
    *(f"f{number}" for number in range(1, 13)),
)
_ALIASES = {
    "control": "ctrl",
    "option": "alt",
    **dict.fromkeys(("win", "windows", "meta", "cmd", "command"), "super"),
    "return": "enter",
    "esc": "escape",
    "del": "delete",
    "page_up": "pageup",
    "page_down": "pagedown",
    "space": " ",
    "backquote": "`",
    "grave": "`",
    "plus": "+",
    "minus": "-",
    "equal": "=",
    "comma": ",",
    "period": ".",
    "slash": "/",
}
# With alt, these belong to the desktop: they close, move, resize or leave the window.
_ALT_SHORTCUTS = {"tab", "escape", "enter", " ", "`", *(f"f{number}" for number in range(1, 13))}
_REMEMBERED = 256


@dataclass(frozen=True)
class Chord:
    """One key, which is a character or a name such as `f1`, and the modifiers held with it."""

    key: str
    modifiers: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str) -> "Chord":
        """A chord from "ctrl+s", "Escape" or "ctrl++". Case does not matter: a capital is "shift+a"."""
        spelled = text[:-1] + "plus" if text == "+" or text.endswith("++") else text
        names = [part.strip().lower() or part for part in spelled.split("+")]
        *held, key = (_ALIASES.get(name, name) for name in names)
        is_key = key in _NAMED_KEYS or (len(key) == 1 and key.isprintable())
        if not (is_key and set(held) <= set(_MODIFIERS)):
            raise InputBlockedError(
                f"{text!r} is not a key. Give one character or one of space, {', '.join(_NAMED_KEYS)}, "
                "with any of ctrl+, alt+ and shift+ before it."
            )
        return cls(key, tuple(modifier for modifier in _MODIFIERS if modifier in held))

    @classmethod
    def typing(cls, character: str) -> "Chord":
        """The chord that types a character."""
        return cls({"\n": "enter", "\t": "tab"}.get(character, character))

    @property
    def is_system_shortcut(self) -> bool:
        held = set(self.modifiers)
        return (
            "super" in held
            or {"ctrl", "alt"} <= held
            or ("alt" in held and self.key in _ALT_SHORTCUTS)
            or ("ctrl" in held and self.key == "escape")
        )

    def __str__(self) -> str:
        return "+".join((*self.modifiers, "space" if self.key == " " else self.key))


@dataclass(frozen=True)
class KeyPolicy:
    """What a player may press in one game. System shortcuts are refused whatever it says."""

    allowed: Collection[str] = ()  # Chords, such as "escape" and "ctrl+s".
    typeable: str = ""  # Characters that are allowed too, for the game's text fields.
    forbidden_words: Collection[str] = ()  # Cheats, in any case, however many presses they are spread over.

    def check(self, chord: Chord, trusted: bool = False) -> None:
        """Raises InputBlockedError unless the chord may be pressed, and names what is allowed."""
        if chord.is_system_shortcut:
            raise InputBlockedError(f"{chord} is a system shortcut and is never sent. Use the game's keys.")
        allowed = {Chord.parse(text) for text in self.allowed}
        if trusted or chord in allowed or chord in map(Chord.typing, self.typeable):
            return
        choices = ", ".join(sorted(map(str, allowed))) or "no keys"
        characters = f", and the characters {self.typeable!r}" if self.typeable else ""
        raise InputBlockedError(
            f"The key {str(chord)!r} is not allowed here. Allowed: {choices}{characters}."
        )


@dataclass(frozen=True)
class Typed:
    """The latest typed characters, as each kind of cheat reader would have them."""

    pressed: str = ""  # One that watches key presses.
    edited: str = ""  # A prompt that knows only Backspace.
    field: tuple[str, str] = ("", "")  # A text field, before and after its cursor.

    def then(self, chords: Iterable[Chord], forbidden_words: Collection[str] = ()) -> "Typed":
        """The history after these keys. Raises InputBlockedError if one completes a forbidden word."""
        now = self
        for chord in chords:
            was, now = now, now._after(chord.key.lower())
            for word in map(str.lower, forbidden_words):
                is_typed = len(chord.key) == 1 and (now.pressed.endswith(word) or now.edited.endswith(word))
                is_edited_in = "".join(now.field).count(word) > "".join(was.field).count(word)
                if is_typed or is_edited_in:
                    raise InputBlockedError(f"That would spell {word!r}, a cheat. Play without it.")
        return now

    def _after(self, key: str) -> "Typed":
        letter = "" if key in _NAMED_KEYS else key
        left, right = self.field
        left, right = {
            "backspace": (left[:-1], right),
            "delete": (left, right[1:]),
            "left": (left[:-1], left[-1:] + right),
            "right": (left + right[:1], right[1:]),
            "home": ("", left + right),
            "end": (left + right, ""),
            "enter": ("", ""),
            "escape": ("", ""),
        }.get(key, (left + letter, right))
        edited = self.edited[:-1] if key == "backspace" else self.edited + letter
        field = left[-_REMEMBERED:], right[:_REMEMBERED]
        return Typed((self.pressed + letter)[-_REMEMBERED:], edited[-_REMEMBERED:], field)
