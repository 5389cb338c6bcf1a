"""Probes: commands that fetch stats, and that the player never sees.

One is typed into the player's own game only if that costs nothing. Any other goes to a copy of the game.
"""

import re
from collections.abc import Callable, Sequence
from functools import partial

from longplay.producers.backends.terminal import screen_text
from longplay.producers.backends.terminal.dialogue import Dialogue
from longplay.producers.backends.terminal.profile import StatProbe, TerminalProfile
from longplay.producers.backends.terminal.screen_text import ScreenText, find, read_stats
from longplay.producers.backends.terminal.terminal import CLEAN_EXIT
from longplay.schemas.base import Stats
from longplay.schemas.errors import LongplayError

MODEL_FACING = False
_REMEDY = "Correct `probes` in the profile, or give the probe `copy = true`."

# Gives a new copy of the game all this input, and returns all that it prints, or None if it does not exit.
PlayCopy = Callable[[str], str | None]


class ProbeError(LongplayError):
    """A probe has disturbed the game, or cannot be believed."""


class Probes:
    """The probes of one running game."""

    def __init__(self, profile: TerminalProfile, dialogue: Dialogue, play_copy: PlayCopy) -> None:
        self._profile, self._dialogue, self._play_copy = profile, dialogue, play_copy
        self._question: str | None = None  # The one that the player has yet to answer.
        self._usual_question: str | None = None  # Such as "What now?", if it comes with every prompt.
        self._answers: list[str] = []  # All that the game has said to the player, for a copy to repeat.
        self._own_questions: dict[StatProbe, str | None] = {}  # What each probe makes the game ask.
        self._first_prompt: str | None = None
        self._has_a_copy = any(probe.copy for probe in profile.probes)

    def follow(self, view: ScreenText) -> None:
        """Takes in the screen of a turn."""
        question = screen_text.open_question(self._profile, view)
        if self._first_prompt is None:
            self._first_prompt = view.cursor_line
            if question and not screen_text.is_yes_or_no(question):
                self._usual_question = question
        if question or not screen_text.asks_again(self._profile, view):
            self._question = None if question == self._usual_question else question
        if (words := screen_text.above_the_prompt(view).strip()) and self._has_a_copy:
            self._answers.append(words)

    def in_the_game(self, view: ScreenText) -> Stats:
        """The stats from the probes that are typed into the player's game. Raises ProbeError."""
        due = [probe for probe in self._due(view) if not probe.copy]
        if "?" in view.cursor_line and view.cursor_line != self._first_prompt:
            due = [probe for probe in due if re.search(r"[A-Za-z]{2}", probe.at)]  # It names this prompt.
        if not due or self._question or find(self._profile.patterns.any_key, view.last_line) is not None:
            return {}
        is_new = any(probe not in self._own_questions for probe in due)
        answers = self._type(due, view)
        if is_new:
            self._require_no_cost(due, view, answers)
        stats: Stats = {}
        for answer in answers:
            stats |= read_stats(self._profile, answer.printed)
        if not stats and not re.search(r"\w", view.cursor_line):
            raise ProbeError(
                f"The probe {due[0].send!r} got no stat, but {answers[0].tail!r}, at a prompt with no words. "
                f"The game may have taken it for the player's answer. {_REMEDY}"
            )
        return stats

    def in_a_copy(self, view: ScreenText, strokes: Sequence[str]) -> Callable[[], Stats] | None:
        """A function that gives the stats from a copy of the game as it stands now. None if none is due."""
        due = [probe for probe in self._due(view) if probe.copy]
        if not due:
            return None
        typed = "".join(strokes) + "".join(f"{probe.send}\n" for probe in due)
        return partial(self._ask_a_copy, typed.replace("\r", "\n"), tuple(self._answers))

    def _due(self, view: ScreenText) -> list[StatProbe]:
        return [
            probe
            for probe in self._profile.probes
            if find(probe.at, view.cursor_line) is not None
            and (not probe.after or find(probe.after, view.answer) is not None)
        ]

    def _type(self, probes: list[StatProbe], view: ScreenText) -> list[ScreenText]:
        """The answers, each from a screen of its own, which leaves the player's alone."""
        answers = []
        for probe in probes:
            keys = self._dialogue.keys_for(probe.send, view)
            answer = self._dialogue.type([keys], self._dialogue.new_screen(whole=False))
            answers.append(answer)
            ending = self._dialogue.terminal.exit()
            if ending == CLEAN_EXIT:
                raise ProbeError(f"The probe {probe.send!r} ended the game. {_REMEDY}")
            if ending:
                raise screen_text.exited(ending, answer)
            question = screen_text.open_question(self._profile, answer)
            question = None if question == self._usual_question else question
            own_question = self._own_questions.setdefault(probe, question)
            # The next probe may answer a question that this one always brings, and no other.
            is_left_open = question is not None and (question != own_question or probe == probes[-1])
            if is_left_open or find(probe.at, answer.cursor_line) is None:
                raise ProbeError(
                    f"The probe {probe.send!r} left the game at {answer.tail!r}. "
                    f"A probe must return to the prompt that it was typed at. {_REMEDY}"
                )
        return answers

    def _require_no_cost(self, probes: list[StatProbe], view: ScreenText, answers: list[ScreenText]) -> None:
        """Raises unless the probes get the same answers again. A third try allows for a clock that ticked."""
        for _ in range(2):
            earlier, answers = answers, self._type(probes, view)
            changes = [(old, new) for old, new in zip(earlier, answers, strict=True) if old.text != new.text]
            if not changes:
                return
        old, new = changes[0]
        raise ProbeError(f"A probe changes the game: it got {old.tail!r}, and then {new.tail!r}. {_REMEDY}")

    def _ask_a_copy(self, typed: str, answers: Sequence[str]) -> Stats:
        """The stats that a copy prints, from the place where it says what the player's game last said."""
        if (printed := self._play_copy(typed)) is None:
            raise ProbeError("A copy of the game did not exit at the end of its input. Make its probe quit.")
        output = ScreenText.pasted(printed).text
        _require_in_order(answers, output)
        last_answer = r"\s*".join(map(re.escape, _without_spaces(answers[-1] if answers else "")))
        start = max(place.start() for place in re.finditer(last_answer, output)) if answers else 0
        return read_stats(self._profile, output[start:])


def _require_in_order(answers: Sequence[str], output: str) -> None:
    """Raises unless a copy's output has each answer in turn. The last alone may be as common as "OK"."""
    said, position = _without_spaces(output), 0
    for answer in answers:
        words = _without_spaces(answer)
        if (found := said.find(words, position)) < 0:
            raise ProbeError(
                f"A copy of the game never said {answer[-200:]!r} where the game did. A probe with `copy` "
                "needs a game that repeats from its seed, and that plays the same without a terminal."
            )
        position = found + len(words)


def _without_spaces(text: str) -> str:
    """A terminal wraps lines, and a file does not."""
    return "".join(text.split())
