"""What all emulated games share: one tool that holds the controls, short turns, and a speed setting."""

import copy
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, Self

from msgspec.structs import asdict

from longplay.producers.backends.emulator.machine import Machine
from longplay.producers.backends.emulator.session import EmulatorSession
from longplay.producers.game import Arguments, Game, Launch, Tool
from longplay.schemas.errors import UsageError, unknown
from longplay.schemas.game import GameSpec, Scenario, Seed

_TURN_FRAMES = 6
_SLOWEST, _FASTEST = 0.05, 10


def controls_tool(arguments: type[Arguments]) -> Tool:
    """The tool that holds a console's controls. Each argument is one: a boolean, or a Literal of strings."""
    return Tool("controls", arguments, lambda session, given: session.hold(asdict(given)))


class EmulatedGame(Game):
    """A game in an emulator. A subclass gives `frame_rate`, `boot`, and a `describe` that calls `spec`."""

    frame_rate: float
    speed: float = 1
    settings: tuple[str, ...] = ("speed",)

    @abstractmethod
    def boot(self, scenario: Scenario, seed: Seed | None) -> Machine:
        """A fresh emulator at the scenario's first frame."""

    def configured(self, options: Mapping[str, Any]) -> Self:
        if others := options.keys() - set(self.settings):
            raise unknown(f"[game] setting for {self.name}", min(others), self.settings)
        speed = options.get("speed", 1)
        if type(speed) not in (int, float) or not _SLOWEST <= speed <= _FASTEST:
            raise UsageError(
                f"[game] speed cannot be {speed!r}. Give a number from {_SLOWEST} to {_FASTEST}; 1 is normal."
            )
        game = copy.copy(self)
        game.speed = speed
        return game

    def spec(self, build: str, guide: str, scenarios: tuple[Scenario, ...]) -> GameSpec:
        """The game's description, with the rules and assists that every emulated game has."""
        turn = _TURN_FRAMES / self.frame_rate
        assists = ["named values from RAM"]
        if self.speed != 1:
            assists.append(f"game speed {self.speed:g} times normal")
        return GameSpec(
            name=self.name,
            title=self.title,
            build=build,
            guide=guide,
            tools=tuple(tool.spec() for tool in self.tools),
            scenarios=scenarios,
            clock=True,
            acts_paused=True,
            pictures=True,
            restores="save",
            assists=tuple(assists),
            frame_rate=self.frame_rate,
            rules={
                "min_turn_seconds": turn,
                "blind_turn_seconds": turn,
                "picture_every_turn": True,
                "max_repeats": 10**6,  # To hold the same buttons turn after turn is ordinary play.
            },
        )

    def open(self, launch: Launch) -> EmulatorSession:
        return EmulatorSession(self.boot(launch.scenario, launch.seed), launch, self.frame_rate, self.speed)
