"""Carrying out a file's steps. Each gesture is aimed from a new look, so a moving target is not missed."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from longplay.producers.backends.desktop.process import DesktopProcess
from longplay.producers.backends.tomlgame.definition import StepEntry
from longplay.producers.backends.tomlgame.expressions import (
    Expression,
    UnknownError,
    attempt,
    evaluate,
    fill,
    slots,
)
from longplay.producers.backends.tomlgame.fields import Values
from longplay.schemas.errors import LongplayError

POLL_SECONDS = 0.004
_MOST_REPEATS = 200


class StepError(LongplayError):
    """A step did not have its effect, or was not safe to take."""


def eventually(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while True:
        is_late = time.monotonic() > deadline  # Before the look, in case this process was the slow one.
        if condition():
            return True
        if is_late:
            return False
        time.sleep(POLL_SECONDS)


def flattened(steps: Iterable[StepEntry], routines: Mapping[str, Sequence[StepEntry]]) -> Iterator[StepEntry]:
    """The steps, and those of the routines that they name."""
    for step in steps:
        yield step
        yield from routines.get(step.do or "", ())


def expressions_of(step: StepEntry) -> Iterator[tuple[str, Expression]]:
    """Each expression, with its key."""
    yield from (("click", part) for part in step.click or ())
    yield from (("drag", part) for part in step.drag or ())
    yield from (("key", part) for part in slots(step.key or ""))
    yield from (("type", part) for part in slots(step.type or ""))
    conditions = {"when": step.when, "until": step.until, "expect": step.expect}
    yield from ((key, part) for key, part in conditions.items() if part is not None)


@dataclass
class StepRunner:
    process: DesktopProcess
    routines: Mapping[str, Sequence[StepEntry]]
    look: Callable[[], Values]
    trusted: bool  # Whether keys outside the player's list may be pressed.
    seconds: float = 3  # How long a step waits for its effect, unless it says otherwise.
    objection: Callable[[Values], str | None] = lambda values: None  # Asked just before each gesture.
    sent: int = 0

    def perform(self, steps: Iterable[StepEntry]) -> None:
        """Raises StepError."""
        for step in steps:
            if step.when is not None and not attempt(step.when, self.look()):
                continue
            if step.until is None:
                self._send(step)
            else:
                self._repeat(step, step.until)
            if step.expect is not None and not self.sees(step.expect, step.seconds or self.seconds):
                raise StepError(f"The game never showed `{step.expect}`.")

    def sees(self, condition: Expression, seconds: float) -> bool:
        return eventually(lambda: attempt(condition, self.look()), seconds)

    def _repeat(self, step: StepEntry, goal: Expression) -> None:
        """After each gesture, waits for a change in what the goal reads, so that none is sent too many."""
        in_vain = 0
        for _ in range(_MOST_REPEATS):
            if attempt(goal, seen := self.look()):
                return
            if in_vain == step.tries:
                break
            self._send(step)
            in_vain += not self._outdated(seen, step.seconds or self.seconds)
        raise StepError(f"The game never reached `{goal}`.")

    def _outdated(self, seen: Values, seconds: float) -> bool:
        return eventually(lambda: not seen.is_current(), seconds)

    def _send(self, step: StepEntry) -> None:
        controls = self.process.controls
        try:
            if step.do:
                return self.perform(self.routines[step.do])
            if point := step.click:
                controls.click_on(lambda: self._point(point), step.button)
            elif step.drag:
                x1, y1, x2, y2 = self._pixels(step.drag)
                controls.drag(x1, y1, x2, y2, step.button)
            elif step.key:
                controls.key(fill(step.key, self._aim(), missing=None), self.trusted)
            elif step.type:
                controls.type(fill(step.type, self._aim(), missing=None), self.trusted)
            else:
                return None
        except UnknownError:
            raise StepError("Its target is no longer there.") from None
        self.sent += 1
        return None

    def _aim(self) -> Values:
        if why := self.objection(values := self.look()):
            raise StepError(why)
        return values

    def _point(self, parts: tuple[Expression, Expression]) -> tuple[int, int]:
        x, y = self._pixels(parts)
        return x, y

    def _pixels(self, parts: Sequence[Expression]) -> list[int]:
        values = self._aim()
        return [evaluate(f"round(({part}\n))", values) for part in parts]
