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
from longplay.schemas.game import GameSpec, PlainMove, Scenario, Seed

_TURN_FRAMES = 6
_SLOWEST, _FASTEST = 0.05, 10
_VALUES = "named values from RAM"


def controls_tool(arguments: type[Arguments]) -> Tool:
    """The tool that holds a console's controls. Each argument is one: a boolean, or a Literal of strings."""
    return Tool("controls", arguments, lambda session, given: session.hold(asdict(given)), view="screen")


class EmulatedGame(Game):
    """A game in an emulator. A subclass gives `boot`, and a `describe` that calls `spec`."""

    assists: tuple[str, ...] = (_VALUES,)
    speed: float = 1

    @abstractmethod
    def boot(self, scenario: Scenario, seed: Seed | None) -> Machine:
        """A fresh emulator at the scenario's first frame."""

    def configured(self, options: Mapping[str, Any]) -> Self:
        settings = ("speed", *self.path_settings)
        if others := options.keys() - set(settings):
            raise unknown(f"[game] setting for {self.name}", min(others), settings)
        speed = options.get("speed", 1)
        if type(speed) not in (int, float) or not _SLOWEST <= speed <= _FASTEST:
            raise UsageError(
                f"[game] speed cannot be {speed!r}. Give a number from {_SLOWEST} to {_FASTEST}; 1 is normal."
            )
        game = copy.copy(self)
        game.speed = speed
        return game

    def spec(
        self,
        build: str,
        frame_rate: float,
        scenarios: tuple[Scenario, ...],
        moves: tuple[PlainMove, ...],
        guide: str,
        state_guide: str,
    ) -> GameSpec:
        """The game's description. `state_guide` explains its values, and so the view `screen` lacks it."""
        turn = _TURN_FRAMES / frame_rate
        assists = list(self.assists)
        if self.speed != 1:
            assists.append(f"game speed {self.speed:g} times normal")
        return GameSpec(
            name=self.name,
            title=self.title,
            build=build,
            guide=f"{guide}\n{state_guide}".strip(),
            tools=tuple(tool.spec() for tool in self.tools),
            scenarios=scenarios,
            clock=True,
            acts_paused=True,
            pictures=True,
            restores="save",
            repeats=True,
            assists=tuple(assists),
            frame_rate=frame_rate,
            moves=moves,
            guides={"screen": guide} if state_guide else {},
            assist_views={_VALUES: "state"} if _VALUES in assists else {},
            rules={
                "min_turn_seconds": turn,
                "blind_turn_seconds": turn,
                "picture_every_turn": True,
                "max_repeats": 10**6,  # To hold the same buttons turn after turn is ordinary play.
            },
        )

    def open(self, launch: Launch) -> EmulatorSession:
        return EmulatorSession(self.boot(launch.scenario, launch.seed), launch, self.speed)
