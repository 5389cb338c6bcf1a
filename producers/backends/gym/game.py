"""What all games on an environment share: their description, their seeds, and how they are opened."""

import importlib.metadata
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from longplay.producers.backends.gym.episode import Episode
from longplay.producers.backends.gym.session import EnvironmentSession
from longplay.producers.game import Game, Launch
from longplay.schemas.errors import UsageError
from longplay.schemas.game import GameSpec, Scenario, Seed

DEFAULT_SEED = 1
SNAPSHOT_SECONDS = 3
_SEEDS = 2**31


def versions(extra: str, packages: Sequence[str]) -> str:
    """The names and versions of installed packages, for a game's build. It imports none of them."""
    try:
        return ", ".join(f"{package} {importlib.metadata.version(package)}" for package in packages)
    except importlib.metadata.PackageNotFoundError as error:
        remedy = f"Install Longplay's {extra} extra, or: pip install {error.name}"
        raise UsageError(f"{extra} needs {error.name}. {remedy}") from None


class EnvironmentGame(Game):
    """A game that is one episode of an environment.

    A subclass gives `begin`, tools made by `episode_tool`, an `idle` player, and a `describe` that calls
    `spec`.
    """

    pictures = False  # Whether its episodes have a `picture`.
    # For one whose episodes can be pickled: how many seconds of calls a restore may have to repeat.
    snapshot_seconds: float | None = None

    @abstractmethod
    def begin(self, scenario: Scenario, seed: int) -> Episode:
        """A new environment, seeded and reset. Import its package here, and no earlier."""

    def spec(self, build: str, guide: str, scenarios: Sequence[Scenario], **fields: Any) -> GameSpec:
        """The game's description. `fields` are further ones of `GameSpec`, such as `moves`."""
        if fields.get("seeded", True):
            scenarios = [replace(one, seed=DEFAULT_SEED) if one.seed is None else one for one in scenarios]
        # To make the same move again and again is ordinary play.
        rules = {"max_repeats": 10**6} | fields.pop("rules", {})
        spec = GameSpec(
            name=self.name,
            title=self.title,
            build=build,
            guide=guide,
            tools=tuple(tool.spec() for tool in self.tools),
            scenarios=tuple(scenarios),
            clock=False,
            pictures=self.pictures,
            restores="inputs",
            rules=rules,
            stepped=True,
            repeats=fields.get("seeded", True),
        )
        return replace(spec, **fields)

    def check_seed(self, seed: Seed) -> None:
        text = str(seed)
        if not (text.isascii() and text.isdecimal() and len(text) <= 10 and int(text) < _SEEDS):
            remedy = f"Give a whole number from 0 to {_SEEDS - 1}."
            raise UsageError(f"{self.name} cannot take the seed {seed!r}. {remedy}")

    def episode(self, scenario: Scenario, seed: Seed | None) -> Episode:
        """The episode of a run with this seed."""
        seed = DEFAULT_SEED if seed is None else seed
        self.check_seed(seed)
        return self.begin(scenario, int(seed))

    def open(self, launch: Launch) -> EnvironmentSession[Any]:
        return EnvironmentSession(
            lambda: self.episode(launch.scenario, launch.seed), launch, self.pictures, self.snapshot_seconds
        )
