"""What a player may type: plain text that spells nothing forbidden, and no key that the profile withholds."""

import re

from longplay.producers.backends.terminal.keys import ENTER, ESCAPE, KEYS, ends_a_line
from longplay.producers.backends.terminal.profile import TerminalProfile
from longplay.producers.game import Result

LONGEST_INPUT = 200


def refused(reason: str, remedy: str) -> Result:
    return Result("refused", f"Nothing was typed. {reason}", remedy)


class InputRules:
    """Judges each input, given all that was typed before it."""

    def __init__(self, profile: TerminalProfile, revision: int) -> None:
        self._profile = profile
        # A game that reads single keys may take the bytes of other characters for Alt and a key.
        self._is_ascii_only = revision > 0 and not profile.terminal.enter
        self._line = ""  # The text since the last Enter, which together may spell something forbidden.
        self._is_edited = False  # A named key may have changed that line, so only the screen can tell it.
        self._last = ""

    @property
    def must_see_the_line(self) -> bool:
        """Whether Enter has to wait until the screen shows what it would send."""
        return self._is_edited and bool(self._profile.forbidden)

    @property
    def is_editing(self) -> bool:
        """Whether named keys may have left a line that waits for Enter."""
        is_open = self._is_edited or self._last == KEYS["space"]
        return is_open and self._profile.terminal.enter and bool(self._profile.keys)

    def note(self, stroke: str) -> None:
        """Takes in what was typed: some text, or one named key."""
        self._last = stroke
        if ends_a_line(stroke[-1]):
            self._line, self._is_edited = "", False
        elif stroke.isprintable():
            self._line = (self._line + stroke)[-LONGEST_INPUT:]
        else:
            self._is_edited = True

    def refusal_of_text(self, text: str, keys: str, is_silent: bool) -> Result | None:
        """The result for a text that may not be typed as `keys`. A game `is_silent` since the last key."""
        if len(text) > LONGEST_INPUT:
            return refused(f"The text has {len(text)} characters.", f"Send at most {LONGEST_INPUT}.")
        for character in text:
            if not self._is_plain(character):
                other_keys = " Use press for other keys." if self._profile.keys else ""
                remedy = f"Send one line of plain text in each call.{other_keys}"
                return refused(f"{character!a} cannot be typed.", remedy)
        if self._last == ESCAPE and is_silent and text.startswith(("[", "O")):
            reason = f"Right after Escape, the game would take {text[0]!r} for a part of another key."
            return refused(reason, "Send something else first.")
        line = keys.removesuffix(ENTER)
        return self._refusal_of([line, self._line + line])

    def refusal_of_keys(self, names: list[str]) -> Result | None:
        """The result for named keys that may not be pressed."""
        allowed = self._profile.keys or ()
        for name in names:
            if name not in allowed:
                return refused(f"{name[:40]!a} is not one of the keys.", f"Choose from {', '.join(allowed)}.")
        spaces = "".join(KEYS[name] for name in names if KEYS[name].isprintable())
        return self._refusal_of([self._line + spaces]) if spaces else None

    def objection_to_entering(self, shown: str) -> str:
        """Why a line may not be sent, as the screen shows it after an unknown prompt. Empty if it may."""
        starts = (match.start() for match in re.finditer(r"\b\w|[^\w\s]", shown))
        return self._objection([shown[start:] for start in starts])

    def _refusal_of(self, spellings: list[str]) -> Result | None:
        reason = self._objection(spellings)
        return refused(reason, "Use another command.") if reason else None

    def _objection(self, spellings: list[str]) -> str:
        for rule in self._profile.forbidden:
            if any(re.search(rule.pattern, typed, re.IGNORECASE) for typed in spellings):
                return rule.reason
        return ""

    def _is_plain(self, character: str) -> bool:
        """Whether it reaches the game as itself, and with no byte of a control key."""
        data = character.encode(self._profile.terminal.encoding, "ignore")
        is_clean = bool(data) and min(data) >= 0x20 and 0x7F not in data
        return character.isprintable() and is_clean and (character.isascii() or not self._is_ascii_only)
