"""A console that `longplay game fields` watches, outside any run."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from longplay.producers.backends.consolefile.definition import MOST_FRAMES
from longplay.producers.backends.consolefile.game import ConsoleFileGame
from longplay.producers.backends.emulator import buttons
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
        try:
            parsed = [buttons.parse(text, self._game.console, MOST_FRAMES) for text in presses]
        except ValueError as error:
            raise UsageError(f"{error} Write a press as in a, right+b, up:32 or none:60.") from None
        buttons.play(parsed, self._core.step)

    def run_for(self, seconds: float) -> None:
        for _ in range(max(1, round(seconds * self._core.frame_rate))):
            self._core.step({})

    def capture(self) -> "Image":
        from PIL import Image  # It is slow to import.

        return Image.frombytes("RGB", self._core.size, self._core.screen())
