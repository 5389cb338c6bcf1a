"""Tools that change nothing, and cost no game time."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Any, Literal

from msgspec import Meta

from longplay.producers.game import Arguments, Result
from longplay.producers.games.stronghold import observation
from longplay.producers.games.stronghold.camera import tile_of
from longplay.producers.games.stronghold.data import SCREEN, Building, Store, an
from longplay.producers.games.stronghold.interface import TRY_AGAIN, SetbackError
from longplay.producers.games.stronghold.observation import Observation, Tile
from longplay.producers.games.stronghold.region import MOST_JUDGED, Footprint
from longplay.producers.games.stronghold.session import StrongholdSession, encode
from longplay.producers.games.stronghold.tools.common import Coordinate, Name, on_map, one_of, tool

_MOST_DEPOSITS = 6
_DEPOSITS_TRIED = 3
_REACH = 22


class Status(Arguments, frozen=True):
    """The settlement's figures and new messages. No screenshot comes with them. Free."""


class ListGoods(Arguments, frozen=True):
    """Stored goods with their prices, each pile, and the room that is left. Free."""

    section: Literal["all", "stockpile", "granary", "armory"] = "all"


class BuildingInfo(Arguments, frozen=True):
    """A building's use, cost, size, workers and ground, and the tiles of some of yours. Free."""

    building: Name


class MapOverview(Arguments, frozen=True):
    """The whole map as text, and the oases, stone, ore, oil and trees nearest the keep. Free."""


class FindSites(Arguments, frozen=True):
    """Separate tiles to `build` on: near tile x, y, or else on the nearest suitable ground. Free."""

    building: Name
    count: Annotated[int, Meta(ge=1, le=5)] = 3
    x: Coordinate | None = None
    y: Coordinate | None = None


class TileAt(Arguments, frozen=True):
    """The tile at a pixel of the newest screenshot, give or take one, and the building on it. Free."""

    x: int
    y: int


def _status(session: StrongholdSession, _: Status) -> Result:
    return Result("ok", session.report(session.screen.look()))


def _inventory(session: StrongholdSession, asked: ListGoods) -> Result:
    seen = session.screen.look()
    if seen.resources_by_name is None:
        return Result("failed", "The reader does not give the goods.", TRY_AGAIN)
    stores = (store for store in observation.STORES if asked.section in ("all", store))
    return Result(
        "ok", encode({"gold": seen.gold} | {store: _store(session, seen, store) for store in stores})
    )


def _store(session: StrongholdSession, seen: Observation, store: Store) -> dict[str, Any]:
    goods = {name: good for name, good in session.data.goods.items() if good.store == store}
    return {
        "goods": {
            name: {"stock": seen.stock(name), "buy": g.buy, "sell": g.sell} for name, g in goods.items()
        },
        "room": observation.room(seen, store),
        "piles": seen.piles(store),
    }


def cost_of(building: Building) -> dict[str, int]:
    return {name: cost for name, cost in (("wood_planks", building.wood), ("gold", building.gold)) if cost}


def _building_info(session: StrongholdSession, asked: BuildingInfo) -> Result:
    name = one_of("building", asked.building, session.data.buildings)
    building, seen = session.data.buildings[name], session.screen.look()
    counts = observation.buildings(seen, session.data)
    count = None if counts is None else counts.get(name, 0)
    places = (session.keep, session.notes.built.get(name, session.keep)) if count != 0 else ()
    plots = sorted({plot for place in places for plot in session.surveyor.around(place, seen).named(name)})
    facts = {
        "use": building.use,
        "cost": cost_of(building),
        "size": building.size,
        "workers": building.workers,
    }
    needs = {"ground": f"{building.least} tiles of {building.ground}"} if building.ground else {}
    return Result("ok", encode(facts | needs | {"built": count, "at": [plot.centre for plot in plots]}))


def _map_overview(session: StrongholdSession, _: MapOverview) -> Result:
    atlas = session.surveyor.read_map()
    deposits = {
        kind: [deposit._asdict() for deposit in found[:_MOST_DEPOSITS]]
        for kind, found in atlas.deposits(session.keep).items()
    }
    return Result("ok", f"{encode({'keep': session.keep} | deposits)}\n{atlas.sketch()}")


def _find_sites(session: StrongholdSession, asked: FindSites) -> Result:
    name = one_of("building", asked.building, session.data.buildings)
    building = session.data.buildings[name]
    if (asked.x is None) != (asked.y is None):
        return Result("invalid", "`x` and `y` go together.", "Give both, or neither.")
    if building.storage and session.screen.look().count(building.type):
        return Result("refused", f"A further {name} must touch the first.", "Use expand_storage.")
    if asked.x is not None and asked.y is not None:
        places = [on_map(session, asked.x, asked.y)]
    elif ground := building.ground or building.near:
        deposits = session.surveyor.atlas.deposits(session.keep)[ground]
        places = [deposit.at for deposit in deposits if deposit.tiles >= building.least][:_DEPOSITS_TRIED]
    else:
        places = [session.keep]
    sites = [
        {"x": x, "y": y, "from_keep": round(math.dist((x, y), session.keep))}
        for x, y in (plot.centre for plot in islice(_sites(session, name, places), asked.count))
    ]
    if not sites:
        remedy = "Give x and y near other ground from map_overview, or demolish something."
        return Result("refused", f"No free site for {an(name)} was found.", remedy)
    return Result("ok", encode({"building": name, "sites": sites}))


def _sites(session: StrongholdSession, name: str, places: list[Tile]) -> Iterator[Footprint]:
    """With a lane between any two, so that each is still good once the others are built."""
    chosen: list[Footprint] = []
    for place in places:
        terrain = session.surveyor.around(place, session.screen.look())
        plots = (p for p in terrain.plots(name, place, _REACH) if all(max(p.gaps(c)) > 0 for c in chosen))
        for plot in islice(plots, MOST_JUDGED):
            if not terrain.drawbacks(name, plot):
                chosen.append(plot)
                yield plot


def _tile_at(session: StrongholdSession, pixel: TileAt) -> Result:
    width, height = session.controls.window.size
    spot = pixel.x * SCREEN[0] / width, pixel.y * SCREEN[1] / height
    if not (session.pictured and session.pictured.tiles_wide > 0):
        raise SetbackError("refused", "No screenshot has a known camera.", TRY_AGAIN)
    if not session.view.is_ground(spot):
        raise SetbackError("refused", "That pixel is not on the ground.", "Take one above the menus.")
    tile = on_map(session, *tile_of(spot, session.pictured, session.data))
    there = session.surveyor.around(tile, session.screen.look()).at(tile)
    return Result("ok", encode({"x": tile[0], "y": tile[1], "building": there and there.name}))


TOOLS = (
    tool("status", Status, _status, "reads", observes=True),
    tool("inventory", ListGoods, _inventory, "reads"),
    tool("building_info", BuildingInfo, _building_info, "reads"),
    tool("map_overview", MapOverview, _map_overview, "reads"),
    tool("find_sites", FindSites, _find_sites, "reads"),
    tool("tile_at", TileAt, _tile_at, "reads", pixels=("x", "y")),
)
