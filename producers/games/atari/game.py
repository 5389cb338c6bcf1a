"""Atari 2600 games as one game that the host can start, with a scenario for each."""

import itertools
import random
from collections.abc import Collection
from typing import Annotated, Literal, get_args

from msgspec import Meta
from msgspec.structs import asdict

from longplay.producers.backends.emulator.game import EmulatedGame, controls_tool
from longplay.producers.backends.emulator.machine import Machine, Readout
from longplay.producers.backends.emulator.session import SCALE
from longplay.producers.game import Arguments
from longplay.producers.games.atari import console, players
from longplay.producers.games.atari.cartridges import CARTRIDGES
from longplay.producers.random_player import choose
from longplay.schemas.errors import unknown
from longplay.schemas.game import GameSpec, Scenario, Seed

_GUIDE = f"""You are playing an Atari 2600 game, which runs at 60 frames a second.
`controls` sets all the controls at once, and they stay held until you call it again.
Each observation gives the frame's number and what is held.
A position is an object's centre on the 160 by 210 screen: x grows to the right and y downwards. \
A screenshot is {SCALE} times the size of that screen."""
_STATE_GUIDE = "An observation also has values from memory. `ball_dx` and `ball_dy` are pixels a frame."
_Move = Literal["none", "up", "down", "left", "right"]
_Pace = Literal["slow", "medium", "fast"]


class Joystick(Arguments, frozen=True):
    """Set the controls. They stay held until you set them again."""

    move: Annotated[_Move, Meta(description="Where to move your paddle or player.")] = "none"
    pace: Annotated[
        _Pace,
        Meta(description="How fast a paddle moves: about 1.2, 2.5 or 5 pixels a frame. It coasts a little."),
    ] = "medium"
    fire: Annotated[bool, Meta(description="Whether the button is down.")] = False


class Atari(EmulatedGame):
    """The Atari 2600, with a scenario for each cartridge."""

    name = "atari"
    title = "Atari 2600"
    tried = "the real games, in ale-py"
    tools = (controls_tool(Joystick),)
    players = {"script": players.play}

    def describe(self) -> GameSpec:
        scenarios = self.list_scenarios()
        settings = itertools.product(get_args(_Move), get_args(_Pace), (False, True))
        moves = tuple(("controls", asdict(Joystick(*setting))) for setting in settings)
        return self.spec(console.build(), console.FRAME_RATE, scenarios, moves, _GUIDE, _STATE_GUIDE)

    def list_scenarios(self) -> tuple[Scenario, ...]:
        return tuple(entry.scenario for entry in CARTRIDGES.values())

    def stat_names(self, scenario: str) -> Collection[str]:
        return CARTRIDGES[scenario].ram_layout.values(bytes([1] * 128))  # A RAM with the ball in play.

    def boot(self, scenario: Scenario, seed: Seed | None) -> Machine:
        """A console after the scenario's opening. It has no chance of its own, so the seed decides that."""
        if scenario.name not in CARTRIDGES:
            raise unknown("atari scenario", scenario.name, CARTRIDGES)
        cartridge = CARTRIDGES[scenario.name]
        core = console.Console(cartridge.rom, cartridge.moves)
        chance = random.Random(str(seed))
        released = asdict(Joystick())
        moves = list(cartridge.moves) if cartridge.drifts else ["none"]
        for _ in range(choose(chance, cartridge.opening)):
            core.step(released | {"move": choose(chance, moves), "pace": "fast"})
        layout = cartridge.ram_layout
        readout = Readout(lambda: layout.values(core.ram()), lambda: layout.over(core.ram()))
        return Machine(core, readout, released)


GAME = Atari()
