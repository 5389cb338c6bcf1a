"""Tools that tell the player about the settlement and the map. They change nothing, and take no game time."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Any, Literal

from msgspec import Meta

from longplay.producers.game import Result
from longplay.producers.games.stronghold import observation
from longplay.producers.games.stronghold.camera import tile_of
from longplay.producers.games.stronghold.data import SCREEN, Store, an
from longplay.producers.games.stronghold.interface import TRY_AGAIN
from longplay.producers.games.stronghold.observation import Observation, Tile
from longplay.producers.games.stronghold.region import MOST_JUDGED, Footprint
from longplay.producers.games.stronghold.session import StrongholdSession
from longplay.producers.games.stronghold.tools.common import Coordinate, Name, on_map, one_of
from longplay.producers.tool_functions import encode, tool

_Section = Literal["all", "stockpile", "granary", "armory"]
_Count = Annotated[int, Meta(ge=1, le=5)]
_Place = Coordinate | None  # None leaves the choice of ground to the tool.
_MOST_DEPOSITS = 6
_DEPOSITS_TRIED = 3
_REACH = 22


@tool("reads", observes=True, view="state")
def status(session: StrongholdSession) -> Result:
    """The settlement's figures and new messages. No screenshot comes with them. Free."""
    return Result("ok", session.report(session.ui.look()))


@tool("reads", view="state")
def inventory(session: StrongholdSession, section: _Section = "all") -> Result:
    """Stored goods with their prices, each pile, and the room that is left. Free."""
    seen = session.ui.look()
    if seen.resources_by_name is None:
        return Result("failed", "The reader does not give the goods.", TRY_AGAIN)
    stores = [store for store in observation.STORES if section in ("all", store)]
    contents = {store: _contents(session, seen, store) for store in stores}
    return Result("ok", encode({"gold": seen.gold} | contents))


def _contents(session: StrongholdSession, seen: Observation, store: Store) -> dict[str, Any]:
    goods = {
        name: {"stock": seen.stock(name), "buy": good.buy, "sell": good.sell}
        for name, good in session.data.goods.items()
        if good.store == store
    }
    return {"goods": goods, "room": observation.room(seen, store), "piles": seen.piles(store)}


@tool("reads", view="state")
def building_info(session: StrongholdSession, building: Name) -> Result:
    """A building's use, cost, size, workers and ground, and the tiles of some of yours. Free."""
    name = one_of("building", building, session.data.buildings)
    kind, seen = session.data.buildings[name], session.ui.look()
    counts = observation.buildings(seen, session.data)
    count = None if counts is None else counts.get(name, 0)
    places = (session.keep, session.state.built.get(name, session.keep)) if count != 0 else ()
    plots = sorted({plot for place in places for plot in session.maps.around(place, seen).named(name)})
    facts = {"use": kind.use, "cost": kind.cost, "size": kind.size, "workers": kind.workers}
    if kind.ground:
        facts |= {"ground": f"{kind.least} tiles of {kind.ground}"}
    return Result("ok", encode(facts | {"built": count, "at": [plot.centre for plot in plots]}))


@tool("reads", view="state")
def map_overview(session: StrongholdSession) -> Result:
    """The whole map as text, and the oases, stone, ore, oil and trees nearest the keep. Free."""
    world_map = session.maps.read_map()
    deposits = {
        kind: [deposit._asdict() for deposit in found[:_MOST_DEPOSITS]]
        for kind, found in world_map.deposits(session.keep).items()
    }
    return Result("ok", f"{encode({'keep': session.keep} | deposits)}\n{world_map.sketch()}")


@tool("reads")
def find_sites(
    session: StrongholdSession, building: Name, count: _Count = 3, x: _Place = None, y: _Place = None
) -> Result:
    """Separate tiles to `build` on: near tile x, y, or else on the nearest suitable ground. Free."""
    name = one_of("building", building, session.data.buildings)
    kind = session.data.buildings[name]
    if (x is None) != (y is None):
        return Result("invalid", "`x` and `y` go together.", "Give both, or neither.")
    if kind.storage and session.ui.look().count(kind.type):
        return Result("refused", f"A further {name} must touch the first.", "Use expand_storage.")
    if x is not None and y is not None:
        places = [on_map(session, x, y)]
    elif ground := kind.ground or kind.near:
        deposits = session.maps.world_map.deposits(session.keep)[ground]
        places = [deposit.at for deposit in deposits if deposit.tiles >= kind.least][:_DEPOSITS_TRIED]
    else:
        places = [session.keep]
    tiles = [plot.centre for plot in islice(_sites(session, name, places), count)]
    sites = [{"x": x, "y": y, "from_keep": round(math.dist((x, y), session.keep))} for x, y in tiles]
    if not sites:
        remedy = "Give x and y near other ground from map_overview, or demolish something."
        return Result("refused", f"No free site for {an(name)} was found.", remedy)
    return Result("ok", encode({"building": name, "sites": sites}))


def _sites(session: StrongholdSession, name: str, places: list[Tile]) -> Iterator[Footprint]:
    """Plots with no drawback and a lane between any two, so that each is good once the others are built."""
    chosen: list[Footprint] = []

    def leaves_a_lane(plot: Footprint) -> bool:
        return all(plot.gap(other) > 0 for other in chosen)

    for place in places:
        region = session.maps.around(place, session.ui.look())
        for plot in islice(filter(leaves_a_lane, region.plots(name, place, _REACH)), MOST_JUDGED):
            if not region.drawbacks(name, plot):
                chosen.append(plot)
                yield plot


@tool("reads", pixels=("x", "y"), view="state")
def tile_at(session: StrongholdSession, x: int, y: int) -> Result:
    """The tile at a pixel of the newest screenshot, give or take one, and the building on it.
    A wall or a roof there may belong to a building that is listed as `in_front`. Free."""
    width, height = session.controls.window.size
    position = x * SCREEN[0] / width, y * SCREEN[1] / height
    if not (session.pictured and session.pictured.tiles_wide > 0):
        return Result("refused", "No screenshot has a known camera.", TRY_AGAIN)
    if not session.camera.is_ground(position):
        return Result("refused", "That pixel is not on the ground.", "Take one above the menus.")
    tile = on_map(session, *tile_of(position, session.pictured, session.data))
    region = session.maps.around(tile, session.ui.look())
    there = region.at(tile)
    facts: dict[str, Any] = {"x": tile[0], "y": tile[1], "building": there.name if there else None}
    if others := region.in_front_of(tile):
        facts["in_front"] = [
            {"building": one.name, "x": one.plot.centre[0], "y": one.plot.centre[1]} for one in others
        ]
    return Result("ok", encode(facts))


TOOLS = (status, inventory, building_info, map_overview, find_sites, tile_at)
