"""The steps of a file's `start` and `checks`, which press buttons on a core and watch its fields."""

from collections.abc import Callable, Iterable

from longplay.producers.backends.consolefile.definition import MOST_FRAMES, StepEntry, buttons_of
from longplay.producers.backends.emulator import buttons
from longplay.producers.backends.emulator.machine import HeldControls
from longplay.producers.backends.fields.reader import Values
from longplay.schemas.errors import UsageError
from longplay.schemas.expressions import Expression, attempt, names_in
from longplay.schemas.text import one_line

MODEL_FACING = False


class StepRunner:
    """Plays steps. `run_frame` runs one frame with some buttons down, and `look` gives the fields anew."""

    def __init__(self, run_frame: Callable[[HeldControls], None], look: Callable[[], Values]) -> None:
        self._run_frame, self._look = run_frame, look

    def run(self, steps: Iterable[StepEntry]) -> None:
        """Raises UsageError, naming the step, if one fails."""
        for number, step in enumerate(steps, 1):
            try:
                self._step(step)
            except UsageError as error:
                raise UsageError(f"Step {number} failed: {error}") from None

    def _step(self, step: StepEntry) -> None:
        if step.when is not None and not self._holds(step.when):
            return
        if step.until is not None:
            self._repeat(step, step.until)
        elif step.press or step.frames is not None:
            self._play(step)
        if step.expect is not None and not self._holds(step.expect):
            raise UsageError(f"`{step.expect}` does not hold{self._evidence(step.expect)}.")

    def _repeat(self, step: StepEntry, until: Expression) -> None:
        frames = 0
        while not self._holds(until):
            if frames >= MOST_FRAMES:
                raise UsageError(f"`{until}` did not hold within {frames} frames{self._evidence(until)}.")
            frames += self._play(step) or self._play(StepEntry(frames=1))

    def _play(self, step: StepEntry) -> int:
        """Presses or waits once, and returns how many frames that took."""
        usual = buttons.HOLD_FRAMES if step.press else 1
        frames = usual if step.frames is None else attempt(step.frames, self._look())
        if not (isinstance(frames, int) and 0 <= frames <= MOST_FRAMES):
            raise UsageError(f"its `frames` came to {frames!r}, and must be from 0 to {MOST_FRAMES}.")
        press = buttons.Press(buttons_of(step.press), frames, step.gap if step.press else 0)
        buttons.play([press], self._run_frame)
        return press.frames + press.gap

    def _holds(self, condition: Expression) -> bool:
        return bool(attempt(condition, self._look()))

    def _evidence(self, condition: Expression) -> str:
        values = self._look()
        found = ((name, values.get(name)) for name in sorted(names_in(condition)))
        parts = [f"{name} is {'unknown' if it is None else one_line(repr(it), 120)}" for name, it in found]
        return f" ({', '.join(parts)})" if parts else ""
