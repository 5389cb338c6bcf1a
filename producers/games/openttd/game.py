"""OpenTTD as a game that the host can start."""

from collections.abc import Collection
from importlib import resources

from longplay.broker.system.children import find_program
from longplay.producers import guides
from longplay.producers.backends.desktop.binary import Executable
from longplay.producers.game import Game, Launch
from longplay.producers.games.openttd import builds, maps, milestones
from longplay.producers.games.openttd.script import player
from longplay.producers.games.openttd.session import OpenTTDSession
from longplay.producers.games.openttd.tools import (
    buses,
    construction,
    disposal,
    information,
    links,
    lists,
    loan,
    plain_input,
    stations,
    vehicles,
)
from longplay.schemas.errors import UsageError
from longplay.schemas.game import GameSpec, Scenario, Seed, View

_LAST_SEED = 2**32 - 2  # The next asks the game for a random one.
# Runs store these names, and resume and play again only where they are the same.
_ASSISTS: dict[str, View] = {
    "map, towns and fleet as text": "state",
    "sites for stops and depots": "full",
    "road path-finding": "full",
    "tools that work the game's windows": "full",
    "building while paused": "screen",
}


class OpenTTD(Game):
    """The installed OpenTTD, which must be a build that `builds` has a layout for."""

    name = "openttd"
    title = "OpenTTD"
    tried = "the real game"
    builds_differ = True
    tools = tuple(
        tool
        for module in (
            lists,
            information,
            stations,
            links,
            vehicles,
            disposal,
            loan,
            construction,
            buses,
            plain_input,
        )
        for tool in module.TOOLS
    )
    players = {"script": player.play}

    def describe(self) -> GameSpec:
        guide = guides.by_view(resources.files(__package__).joinpath("guide.md").read_text(encoding="utf-8"))
        return GameSpec(
            name=self.name,
            title=self.title,
            build=builds.load(_executable()).name,
            guide=guide.pop("full"),
            tools=tuple(tool.spec() for tool in self.tools),
            scenarios=maps.SCENARIOS,
            clock=True,
            acts_paused=True,
            pictures=True,
            restores="save",
            repeats=True,
            resources=("cash",),
            progress="year",
            assists=tuple(_ASSISTS),
            assist_views=_ASSISTS,
            guides=guide,
        )

    def list_scenarios(self) -> tuple[Scenario, ...]:
        return maps.SCENARIOS

    def stat_names(self, scenario: str) -> Collection[str]:
        return milestones.STATS

    def check_seed(self, seed: Seed) -> None:
        if not (isinstance(seed, int) and 0 <= seed <= _LAST_SEED):
            raise UsageError(f"OpenTTD cannot take the seed {seed!r}. Use a number from 0 to {_LAST_SEED}.")

    def open(self, launch: Launch) -> OpenTTDSession:
        if launch.seed is not None:
            self.check_seed(launch.seed)
        executable = _executable()
        return OpenTTDSession(executable, builds.load(executable), launch)


def _executable() -> Executable:
    path = find_program("openttd")
    if path is None:
        raise UsageError("OpenTTD is not installed. On Debian: apt-get install openttd openttd-opengfx")
    return Executable(path)


GAME = OpenTTD()
