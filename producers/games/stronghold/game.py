"""Stronghold Crusader as a game that the host can start."""

import os
from collections.abc import Collection, Iterator, Mapping
from importlib import resources
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from longplay.producers import data_overrides, guides
from longplay.producers.backends.desktop import raw
from longplay.producers.backends.desktop.first_run import run_checks
from longplay.producers.game import Finding, Game, Launch, Session
from longplay.producers.games.stronghold import baseline, first_run, milestones
from longplay.producers.games.stronghold.data import NO_ARMS, Building, StrongholdData, corrected, shipped
from longplay.producers.games.stronghold.launcher import StrongholdSettings
from longplay.producers.games.stronghold.observation import prices
from longplay.producers.games.stronghold.session import KEYS, StrongholdSession
from longplay.producers.games.stronghold.tools import construction, economy, information, navigation, panels
from longplay.schemas import tomlfile
from longplay.schemas.errors import UsageError
from longplay.schemas.game import GameSpec, Scenario, Score, View

_ASSISTS: dict[str, View] = {
    "the game's panels as text": "state",
    "the map and its deposits as text": "state",
    "sites for buildings": "full",
    "tools that work the game's menus": "full",
}
_NET_WORTH = "Net worth at the end: gold, plus stored goods at their selling price. Buildings add nothing."
_WATCHED = ("net_worth", "gold", "population", "housing", "idle_peasants", "popularity", "food", "year")
_KEY = raw.key_tool(KEYS, "Press a key that zooms the screenshot in or out.", needs_vision=True)
_PLAIN = (raw.click, raw.drag, _KEY)


class Stronghold(Game):
    """An owner's copy of the game, with the reader and the corrections that their settings name."""

    name = "stronghold"
    title = "Stronghold Crusader: Definitive Edition"
    tried = "a stand-in only"
    tools = information.TOOLS + construction.TOOLS + panels.TOOLS + economy.TOOLS + navigation.TOOLS + _PLAIN
    players = {"script": baseline.play}
    starts_from_users_save = True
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
            reader=tuple(map(_expanded, settings.reader)) if settings.reader else None,
            start=tuple(map(_expanded, settings.start)),
            folder=_expanded(settings.folder) if settings.folder else None,
        )
        data = corrected(Path(_expanded(settings.corrections))) if settings.corrections else None
        return Stronghold(settings, data)

    def describe(self) -> GameSpec:
        if self._settings.reader is None:
            raise UsageError(
                "It needs your copy and a reader. Set `reader` in [game]: see `longplay manual stronghold`."
            )
        guide = guides.by_view(_guide(self.data))
        return GameSpec(
            name=self.name,
            title=self.title,
            build=f"{self.data.build}, data {data_overrides.digest(self.data)}",
            guide=guide.pop("full"),
            tools=tuple(tool.spec() for tool in self.tools),
            scenarios=self.list_scenarios(),
            clock=True,
            pictures=True,
            seeded=False,
            restores="save",
            resources=("gold", "food", "wood_planks"),
            progress="year",
            assists=tuple(_ASSISTS),
            assist_views=_ASSISTS,
            guides=guide,
            rules={"checkpoint_seconds": 300},  # A save takes about ten real seconds.
        )

    def list_scenarios(self) -> tuple[Scenario, ...]:
        return tuple(_scenarios(self.data))

    def stat_names(self, scenario: str) -> Collection[str]:
        return milestones.stat_names(self.data)

    def open(self, launch: Launch) -> StrongholdSession:
        self.describe()  # It refuses a game with no reader.
        return StrongholdSession(self._settings, self.data, launch)

    def first_run(self, session: Session) -> Iterator[Finding]:
        assert isinstance(session, StrongholdSession)
        return run_checks(session, first_run.StrongholdChecks(session, self.tools))


def _expanded(word: str) -> str:
    return os.path.expanduser(word)  # noqa: PTH111 - Most words of a command are not paths.


def _scenarios(data: StrongholdData) -> Iterator[Scenario]:
    """Two for each save. In the second, stored arms do not count."""
    with_arms = Score(_NET_WORTH, prices(data))
    no_arms = Score(_NET_WORTH + " Nor do stored weapons and armour, so sell them.", prices(data, arms=False))
    for suffix, score in (("", with_arms), (NO_ARMS, no_arms)):
        for name, saved in data.scenarios.items():
            goal = f"Build the richest settlement that you can on the map {saved.map}. Recruit no soldiers."
            yield Scenario(
                name + suffix, goal, score, saved.game_seconds, milestones=milestones.of(name + suffix)
            )


def _guide(data: StrongholdData) -> str:
    """guide.md, followed by the figures that an owner's corrections may change."""
    watched = ", ".join(f"`{name}`" for name in _WATCHED)
    tax_levels = ", ".join(f"{points:+}" for points in data.tax_popularity)
    buildings = ", ".join(f"{name} ({_cost_in_words(building)})" for name, building in data.buildings.items())
    prices = ", ".join(f"{name} {good.buy}/{good.sell}" for name, good in data.goods.items())
    return (
        f"{resources.files(__package__).joinpath('guide.md').read_text(encoding='utf-8')}\n"
        "<!-- views: state full -->\n"
        f"**Stats** that `wait` can watch: {watched}, and each good.\n\n"
        f"**Popularity by tax level**, from 0: {tax_levels}.\n\n"
        f"**Buildings.** {buildings}.\n\n"
        f"**Prices** to buy/sell. {prices}."
    )


def _cost_in_words(building: Building) -> str:
    parts = [f"{units} {good.removesuffix('_planks')}" for good, units in building.cost.items()]
    return " ".join(parts) or "free"


GAME = Stronghold()
