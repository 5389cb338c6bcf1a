"""Atari 2600 games as one game that the host can start, with a scenario for each."""

import random
from typing import Annotated, Literal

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
Each observation gives the frame's number, what is held, and values from the game's memory.
A position is an object's centre on the 160 by 210 screen: x grows to the right and y downwards. \
`ball_dx` and `ball_dy` are pixels a frame. A screenshot is {SCALE} times the size of that screen."""


class Joystick(Arguments, frozen=True):
    """Set the controls. They stay held until you set them again."""

    move: Annotated[
        Literal["none", "up", "down", "left", "right"],
        Meta(description="Where to move your paddle or player."),
    ] = "none"
    pace: Annotated[
        Literal["slow", "medium", "fast"],
        Meta(description="How fast a paddle moves: about 1.2, 2.5 or 5 pixels a frame. It coasts a little."),
    ] = "medium"
    fire: Annotated[bool, Meta(description="Whether the button is down.")] = False


class Atari(EmulatedGame):
    """The Atari 2600, with a scenario for each cartridge."""

    name = "atari"
    title = "Atari 2600"
    tried = "the real games, in ale-py"
    frame_rate = 60
    tools = (controls_tool(Joystick),)
    players = {"script": players.play}

    def describe(self) -> GameSpec:
        return self.spec(console.build(), _GUIDE, tuple(entry.scenario for entry in CARTRIDGES.values()))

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
