"""The text of one turn's screen, and what a profile's patterns make of it."""

import math
import re
from dataclasses import dataclass

from longplay.producers.backends.terminal.profile import TerminalProfile
from longplay.producers.game import GameExitedError
from longplay.schemas.base import Stats
from longplay.schemas.text import one_line

_YES_OR_NO = re.compile(
    r"""(?ix)
      \b y(es)? \W* (/ | \| | \b or \b) \W* no? \b  # (y/n), [Y/n], yes or no
    | [(\[] y [, ]* n q? [)\]] | \( y \) es \b
    | \b \w [).] \s* yes \s+ \w [).] \s* no \b  # A menu of the two.
    | (^ | [.!?:,] \s+) \W* (are | do | did | would | will | shall | should) \s+ (you | we | I) \b
      (?! [^.!?]* \b or \s+ (?! not \b))  # "Will you go north or south?" is another kind.
    | \b (are \s+ you \s+ sure | really \s+ \w+ .* \? | confirm \W* \Z)
    """
)
# The two choices on lines of their own, with at most further choices and a prompt below them.
_YES_OR_NO_MENU = re.compile(r"(?im)^\W*\w\W+yes\b.*\n\W*\w\W+no\b.*(\n *\w[).] .*){0,8}(\n+.*)?\Z")


@dataclass(frozen=True)
class ScreenText:
    """One turn's screen, in the forms that the model and the patterns need. No line has trailing spaces."""

    text: str  # What the model is shown.
    ansi: str  # The same in colour.
    printed: str  # The text without the echo of what was typed, so that a player cannot type a stat.
    answer: str  # Of that, only the lines written since the input.
    last_line: str  # The nearest line at or above the cursor that is not blank.
    cursor_line: str

    @property
    def tail(self) -> str:
        """The end of the text, for a message."""
        return one_line(self.text[-200:])

    @classmethod
    def pasted(cls, screen: str) -> "ScreenText":
        """The text of a screen that a person copied, with or without its colours."""
        plain = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", screen.removeprefix("\ufeff"))
        text = "\n".join(line.expandtabs().rstrip() for line in plain.splitlines()).strip("\n")
        last = text.rpartition("\n")[2]
        return cls(text, text, text, text, last, last)


def find(pattern: str | None, text: str) -> str | None:
    """What the pattern matches first. `^` and `$` match at every line."""
    match = re.search(pattern, text, re.MULTILINE) if pattern else None
    return match[0] if match else None


def unexpected_question(profile: TerminalProfile, view: ScreenText) -> str | None:
    """The game's closing question, if it asks what the player cannot have known that it would ask."""
    patterns = profile.patterns
    if find(patterns.expected, view.text) is not None:
        return None
    is_listed = find(patterns.unexpected, view.text) is not None
    if is_listed or _YES_OR_NO.search(view.last_line) or _YES_OR_NO_MENU.search(view.text):
        return view.last_line
    above = _above_a_bare_prompt(view)
    return above if _YES_OR_NO.search(above) else None


def _above_a_bare_prompt(view: ScreenText) -> str:
    """The game's newest line with words in it, if its last has none."""
    if re.search(r"\w", view.last_line):
        return ""
    return next((line for line in reversed(view.answer.splitlines()) if re.search(r"\w", line)), "")


def is_yes_or_no(question: str) -> bool:
    return bool(_YES_OR_NO.search(question))


def above_the_prompt(view: ScreenText) -> str:
    """The game's answer without the line that the next input is typed on."""
    return view.answer.removesuffix(view.cursor_line)


def open_question(profile: TerminalProfile, view: ScreenText) -> str | None:
    """The question that the next input would answer. It errs on the side of finding one."""
    lines = [line for line in above_the_prompt(view).splitlines() if re.search(r"\w", line)]
    above = lines[-1] if lines else ""
    patterns = (profile.patterns.unexpected, profile.patterns.expected)
    if any(find(pattern, view.text) is not None for pattern in patterns):
        return f"{above} {view.cursor_line}".strip() or view.last_line
    if is_yes_or_no(view.cursor_line) or _YES_OR_NO_MENU.search(view.text):
        return view.last_line
    # A prompt with words says what it wants, unless it is a general one.
    if re.search(r"\w", view.cursor_line):
        return above if is_yes_or_no(above) and "?" in above else None
    return above if is_yes_or_no(above) or re.search(r"\?|:$", above) else None


def asks_again(profile: TerminalProfile, view: ScreenText) -> bool:
    """Whether the game, at a prompt with no words, may have turned down an answer and still wait for one."""
    if re.search(r"\w", view.cursor_line):
        return False
    is_rejected = find(profile.patterns.invalid, view.answer) is not None
    return is_rejected or not re.search(r"\w", view.answer) or bool(re.search(r"(?i)\banswer\b", view.answer))


def exited(how: str, view: ScreenText) -> GameExitedError:
    """The error for a game that has died."""
    hint = " If it must write there, name that folder in `writable`." if "denied" in view.tail else ""
    return GameExitedError(f"The game {how}. It showed {view.tail!r}.{hint}")


def ended_without_a_score(view: ScreenText) -> str:
    return (
        f"The game ended after the player's move, and its final score is unknown. It showed {view.tail!r}. "
        "Make `stats` in the profile match that, or `patterns.unchanged` if the last score still holds."
    )


def read_stats(profile: TerminalProfile, text: str) -> Stats:
    """Each stat's last match. One that is not there, or is not a plain number, is left out."""
    stats: Stats = {}
    for name, pattern in profile.stats.items():
        if matches := list(re.finditer(pattern, text, re.MULTILINE)):
            number = _number(next((group for group in matches[-1].groups() if group), ""))
            if number is not None:
                stats[name] = number
    return stats


def _number(text: str) -> int | float | None:
    """The number, or None. Commas may only group thousands, since "1,5" could mean two things."""
    if not re.fullmatch(r"[-+]?((\d{1,3}(,\d{3})+|\d+)(\.\d*)?|\.\d+)", text.strip()):
        return None
    value = float(text.replace(",", ""))
    if not math.isfinite(value):
        return None
    is_exact_integer = "." not in text and abs(value) < 2**53
    return int(value) if is_exact_integer else value
