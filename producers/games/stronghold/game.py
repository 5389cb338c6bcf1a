"""Stronghold Crusader as a game that the host can start."""

import os
from collections.abc import Iterator, Mapping
from importlib import resources
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from longplay.producers.backends.desktop import raw
from longplay.producers.game import Finding, Game, Launch, Session
from longplay.producers.games.stronghold import baseline, first_run
from longplay.producers.games.stronghold.data import StrongholdData, corrected, shipped
from longplay.producers.games.stronghold.launcher import StrongholdSettings
from longplay.producers.games.stronghold.scenarios import scenarios
from longplay.producers.games.stronghold.session import KEYS, StrongholdSession
from longplay.producers.games.stronghold.tools import construction, economy, information, navigation, panels
from longplay.schemas import tomlfile
from longplay.schemas.errors import UsageError
from longplay.schemas.game import GameSpec

_ASSISTS = (
    "the game's panels as text",
    "the map and its deposits as text",
    "sites for buildings",
    "tools that work the game's menus",
)
_WATCHED = ("net_worth", "gold", "population", "housing", "idle_peasants", "popularity", "food", "year")
_KEY = raw.key_tool(KEYS, "Press a key that zooms the screenshot in or out.", needs_vision=True)
_PLAIN = (raw.click, raw.drag, _KEY)


class Stronghold(Game):
    name = "stronghold"
    title = "Stronghold Crusader: Definitive Edition"
    tried = "a stand-in only"
    tools = (
        *information.TOOLS,
        *construction.TOOLS,
        *panels.TOOLS,
        *economy.TOOLS,
        *navigation.TOOLS,
        *_PLAIN,
    )
    players = {"script": baseline.play}
    clock_tolerance = 10  # A key pauses it, and after a restore it runs while its speed is checked.

    def __init__(
        self, settings: StrongholdSettings | None = None, data: StrongholdData | None = None
    ) -> None:
        self._settings, self._corrected = settings or StrongholdSettings(), data

    @property
    def data(self) -> StrongholdData:
        return self._corrected or shipped()

    def configured(self, options: Mapping[str, Any]) -> "Stronghold":
        settings = tomlfile.convert(dict(options), StrongholdSettings, "[game]")
        settings = replace(
            settings,
            reader=settings.reader and tuple(map(_expanded, settings.reader)),
            start=tuple(map(_expanded, settings.start)),
            folder=settings.folder and _expanded(settings.folder),
        )
        return Stronghold(
            settings, corrected(Path(_expanded(path))) if (path := settings.corrections) else None
        )

    def describe(self) -> GameSpec:
        if self._settings.reader is None:
            raise UsageError(
                "It needs your copy and a reader. Set `reader` in [game]: see docs/stronghold.md."
            )
        return GameSpec(
            name=self.name,
            title=self.title,
            build=f"{self.data.build}, data {self.data.digest}",
            guide=_guide(self.data),
            tools=tuple(tool.spec() for tool in self.tools),
            scenarios=scenarios(self.data),
            clock=True,
            pictures=True,
            seeded=False,
            restores="save",
            resources=("gold", "food", "wood_planks"),
            progress="year",
            assists=_ASSISTS,
            rules={"checkpoint_seconds": 300},  # A save takes about ten real seconds.
        )

    def open(self, launch: Launch) -> StrongholdSession:
        self.describe()
        return StrongholdSession(self._settings, self.data, launch)

    def first_run(self, session: Session) -> Iterator[Finding]:
        assert isinstance(session, StrongholdSession)
        return first_run.StrongholdChecks(session, self.tools).findings()


def _expanded(word: str) -> str:
    return os.path.expanduser(word)  # noqa: PTH111 - Most words of a command are not paths.


def _guide(data: StrongholdData) -> str:
    costs = {
        name: " ".join(f"{n} {good.removesuffix('_planks')}" for good, n in information.cost_of(one).items())
        for name, one in data.buildings.items()
    }
    watched = ", ".join(f"`{name}`" for name in _WATCHED)
    return "\n".join(
        (
            resources.files(__package__).joinpath("guide.md").read_text(encoding="utf-8"),
            f"**Stats** that `wait` can watch: {watched}, and each good.\n",
            f"**Popularity by tax level**, from 0: {', '.join(f'{n:+}' for n in data.tax_popularity)}.\n",
            "**Buildings.** "
            + ", ".join(f"{name} ({cost or 'free'})" for name, cost in costs.items())
            + ".\n",
            "**Prices** to buy/sell. "
            + ", ".join(f"{n} {g.buy}/{g.sell}" for n, g in data.goods.items())
            + ".",
        )
    )


GAME = Stronghold()
