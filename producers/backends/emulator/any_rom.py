"""Any ROM as a game. It is played from the screen and has no score, since nothing of its RAM is known."""

from pathlib import Path

from longplay.producers.backends.emulator import roms
from longplay.producers.backends.emulator.console_game import ConsoleGame, Start
from longplay.schemas.game import Scenario, Score

_PLAY = Scenario(
    "play",
    "Work out from the screen what the game wants, and get as far in it as you can.",
    Score("None is kept.", {}, is_kept=False),
    game_seconds=600,
    seed=1,
    needs_vision=True,
)


class AnyRom(ConsoleGame):
    """The game in a ROM file. The ROM's hash identifies it, so the file's name is no part of a run."""

    tried = "cartridges made for the tests"
    scenarios = (_PLAY,)
    assists = ()

    def __init__(self, path: Path) -> None:
        self.rom, self.console = path.absolute(), roms.console_of(path)
        self.name, self.title = f"{self.console.name}-rom", self.console.title

    def start(self, scenario: Scenario) -> Start:
        return Start(seed_frames=range(120, 360))
