"""Carrying out a file's steps. Each gesture is aimed from a new look, so a moving target is not missed."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from longplay.broker.system.polling import poll
from longplay.producers.backends.desktop.controls import Controls
from longplay.producers.backends.fields.reader import Values
from longplay.producers.backends.fields.templates import fill
from longplay.producers.backends.tomlgame.definition import Definition, StepEntry
from longplay.producers.backends.tomlgame.looks import whole_numbers
from longplay.producers.game import ToolError
from longplay.schemas.expressions import Expression, UnknownError, attempt

POLL_SECONDS = 0.004
_MOST_REPEATS = 200


def refusal(text: str) -> ToolError:
    """The error for a step or a tool that cannot go on. Whoever has sent input already words it anew."""
    error = ToolError("refused", text, "Look at the game, and choose again.")
    error.result = replace(error.result, screen="That cannot be done just now.")  # `text` tells of fields.
    return error


@dataclass
class StepRunner:
    """Sends the gestures of steps, and waits for their effects."""

    controls: Controls
    file: Definition
    look: Callable[[], Values]
    trusted: bool  # Whether keys outside the player's list may be pressed.
    seconds: float  # How long a step waits for its effect, unless it says otherwise.
    guard: Callable[[Values], None] = lambda values: None  # Called before each gesture. It may raise.
    has_sent: bool = False

    def run(self, steps: Iterable[StepEntry]) -> None:
        """Raises ToolError if a step did not have its effect, or was not safe to take."""
        for step in steps:
            if step.when is None or attempt(step.when, self.look()):
                self._take(step)

    def _take(self, step: StepEntry) -> None:
        seconds = step.seconds or self.seconds
        if step.until is None:
            self._send(step)
        else:
            self._repeat(step, step.until, seconds)
        if step.expect is not None and not poll(
            lambda: attempt(step.expect, self.look()), seconds, POLL_SECONDS
        ):
            raise refusal(f"The game never showed `{step.expect}`.")

    def _repeat(self, step: StepEntry, goal: Expression, seconds: float) -> None:
        """Sends the gesture until the goal holds, or until `tries` of them have had no effect.

        After each, it waits for a change in what the goal reads, so that none is sent too many.
        """
        without_effect = 0
        for _ in range(_MOST_REPEATS):
            seen = self.look()
            if attempt(goal, seen):
                return
            if without_effect == step.tries:
                break
            self._send(step)
            if not poll(seen.is_outdated, seconds, POLL_SECONDS):
                without_effect += 1
        raise refusal(f"The game never reached `{goal}`.")

    def _send(self, step: StepEntry) -> None:
        try:
            if step.do:
                self.run(self.file.routines[step.do])
                return
            if (point := step.click) and self.file.reads_pixels:  # A second look would find the pointer.
                x, y = self._pixels(point)
                self.controls.click(x, y, step.button)
            elif point:
                self.controls.click_on(lambda: self._pixels(point), step.button)
            elif step.drag:
                x1, y1, x2, y2 = self._pixels(step.drag)
                self.controls.drag(x1, y1, x2, y2, step.button)
            elif step.key:
                self.controls.key(fill(step.key, self._guarded_look(), missing=None), self.trusted)
            elif step.type:
                self.controls.type(fill(step.type, self._guarded_look(), missing=None), self.trusted)
            else:
                return
        except UnknownError:
            raise refusal("Its target is no longer there.") from None
        self.has_sent = True

    def _guarded_look(self) -> Values:
        values = self.look()
        self.guard(values)
        return values

    def _pixels(self, parts: Sequence[Expression]) -> Any:
        """A tuple of the parts' values in a new look, rounded."""
        return tuple(whole_numbers(parts, self._guarded_look()))
