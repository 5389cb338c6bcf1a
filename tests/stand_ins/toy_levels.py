"""The toy game with two levels that can be won."""

from pathlib import Path

from msgspec.structs import replace

from longplay.ops.config.plugins import find_game
from longplay.schemas.game import Win

_TOY = find_game(str(Path(__file__).with_name("toy_game.py")))


class ToyLevels(type(_TOY)):
    def configured(self, options):
        return ToyLevels(**options)

    def describe(self):
        spec = super().describe()
        levels = (
            replace(spec.scenarios[0], name=name, goal=f"Dig the {name}.", win=Win("gold", at_least=gold))
            for name, gold in (("pit", 40), ("shaft", 400))
        )
        return replace(spec, scenarios=tuple(levels))


GAME = ToyLevels()
