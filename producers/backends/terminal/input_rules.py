"""What a player may type: plain text that spells nothing forbidden and no score, and the profile's keys."""

import re
from collections.abc import Collection

from longplay.producers.backends.terminal.keys import ENTER, ESCAPE, KEYS, ends_a_line
from longplay.producers.backends.terminal.profile import TerminalProfile, judged_stats
from longplay.producers.game import Result

LONGEST_INPUT = 200
_LOOKS_LIKE_A_SCORE = "If the game repeated that text, it would pass for your score."


def refused(reason: str, remedy: str) -> Result:
    return Result("refused", f"Nothing was typed. {reason}", remedy)


def _as_a_game_may_read(text: str) -> str:
    """The text with single spaces, and without what is not ASCII, which some line editors drop."""
    return " ".join(text.encode("ascii", "ignore").decode().split())


class InputRules:
    """Judges each input, given all that was typed before it."""

    def __init__(self, profile: TerminalProfile, is_strict: bool) -> None:
        self._profile, self._is_strict = profile, is_strict
        # A game that reads single keys may take the bytes of other characters for Alt and a key.
        # A line editor may drop them, while a copy of the game, which has no terminal, keeps them.
        has_a_copy = any(probe.copy for probe in profile.probes)
        self._is_ascii_only = is_strict and (has_a_copy or not profile.terminal.enter)
        self._scores = [re.compile(profile.stats[name], re.IGNORECASE) for name in judged_stats(profile)]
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
        spellings = {line, self._line + line}
        if self._is_strict:  # A run of revision 0 must be given again all that it was given.
            spellings |= set(map(_as_a_game_may_read, spellings))
            if any(map(self._looks_like_a_score, spellings)):
                return refused(_LOOKS_LIKE_A_SCORE, "Use other words.")
        return self._refusal_of(spellings)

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

    def _looks_like_a_score(self, text: str) -> bool:
        """Whether a piece of it, alone on a row, matches a score. A bare number is an ordinary answer."""
        ends = [word.end() for word in re.finditer(r"\S+", text)]
        pieces = (text[start:end] for end in ends for start in range(end))
        matches = (score.search(piece) for piece in pieces for score in self._scores)
        return any(match and re.search(r"[^\W\d]{2}", match[0]) for match in matches)

    def _refusal_of(self, spellings: Collection[str]) -> Result | None:
        reason = self._objection(spellings)
        return refused(reason, "Use another command.") if reason else None

    def _objection(self, spellings: Collection[str]) -> str:
        for rule in self._profile.forbidden:
            if any(re.search(rule.pattern, typed, re.IGNORECASE) for typed in spellings):
                return rule.reason
        return ""

    def _is_plain(self, character: str) -> bool:
        """Whether it reaches the game as itself, and with no byte of a control key."""
        data = character.encode(self._profile.terminal.encoding, "ignore")
        is_clean = bool(data) and min(data) >= 0x20 and 0x7F not in data
        return character.isprintable() and is_clean and (character.isascii() or not self._is_ascii_only)
