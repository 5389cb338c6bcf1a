"""A console that `longplay game fields` watches, outside any run."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from longplay.producers.backends.consolefile.definition import StepEntry, buttons_of
from longplay.producers.backends.consolefile.game import ConsoleFileGame
from longplay.producers.backends.consolefile.steps import StepRunner
from longplay.producers.backends.emulator.buttons import HOLD_FRAMES, impossible
from longplay.schemas.errors import UsageError
from longplay.schemas.game import Scenario

if TYPE_CHECKING:
    from PIL.Image import Image

MODEL_FACING = False


class Preview:
    """A game's console, just switched on. It runs only when it is told to."""

    def __init__(self, game: ConsoleFileGame, scenario: Scenario) -> None:
        self._game, self._scenario, self._core = game, scenario, game.switch_on()
        self.definition, self.close = game.definition, self._core.close
        readout = game.fields_of(self._core, scenario)
        self.fields, self.given = readout.look, readout.given

    def start(self) -> None:
        self._game.begin(self._core, self._scenario, self._scenario.seed)

    def press(self, presses: Iterable[str]) -> None:
        """Plays presses as a player writes them: "a", "right+b", "up:32" or "none:60"."""
        StepRunner(self._core.step, self.fields).run([self._step(text) for text in presses])

    def run_for(self, seconds: float) -> None:
        for _ in range(max(1, round(seconds * self._core.frame_rate))):
            self._core.step({})

    def capture(self) -> "Image":
        from PIL import Image  # It is slow to import.

        return Image.frombytes("RGB", self._core.size, self._core.screen())

    def _step(self, text: str) -> StepEntry:
        chord, colon, frames = text.partition(":")
        problem = None if chord == "none" else impossible(buttons_of(chord) or ("",), self._game.console)
        if problem or (colon and not (frames.isdecimal() and len(frames) < 10)):
            advice = f"{problem or ''} Write it as in a, right+b, up:32 or none:60.".strip()
            raise UsageError(f"{text[:40]!r} is not a press. {advice}")
        return StepEntry(None if chord == "none" else chord, int(frames) if colon else HOLD_FRAMES)
