"""Tools that connect two stations by road or by track, with the depot that their vehicles need."""

from itertools import product
from typing import Literal

from longplay.producers.game import Result, ToolError
from longplay.producers.games.openttd import costs, paths, rails, roads, sites
from longplay.producers.games.openttd.paths import Path
from longplay.producers.games.openttd.session import OpenTTDSession
from longplay.producers.games.openttd.structs import Price
from longplay.producers.games.openttd.terrain import Terrain, Tile, distance
from longplay.producers.games.openttd.tools import common, rail_work, road_work, routing
from longplay.producers.games.openttd.tools.common import StoppedError, acting_tool, refusal
from longplay.producers.games.openttd.tools.construction import describe_plan
from longplay.producers.tool_functions import tool

_Kind = Literal["bus", "lorry", "train"]
_NEAR_DEPOT = 15  # Tiles of road. A vehicle that is due for a service turns off to a depot within 20.


@tool("reads")
def plan_link(session: OpenTTDSession, kind: _Kind, station1: int, station2: int) -> Result:
    """Tell the length and rough cost of what build_link would make."""
    terrain = session.world.terrain()
    path = _find_path(terrain, kind, station1, station2)
    if len(path) == 1:
        length = _rail_length(terrain, path[0], station2)
        return Result(
            "ok", f"Stations {station1} and {station2} are already connected, by {length} tiles of track."
        )
    return describe_plan(terrain, path, _cost(session, terrain, kind, path))


@acting_tool
def build_link(session: OpenTTDSession, kind: _Kind, station1: int, station2: int) -> Result:
    """Connect two stations by road, or by a track of their own, and add a depot near the first."""
    terrain = session.world.terrain()
    path = _find_path(terrain, kind, station1, station2)
    if len(path) == 1 and _depot_near(terrain, kind, path[0]):
        text = f"Stations {station1} and {station2} are already connected, so nothing was built."
        return Result("ok", f"{text} A second line needs another station at one end or both.")
    common.require_cash(session, _cost(session, terrain, kind, path))
    if kind == "train":
        cash = common.begin_building(session, common.RAIL_TOOLS)
        rail_work.lay(session, path)
        platform = next(
            tile
            for tile in terrain.station_tiles("platform", station1)
            if tile in rails.reachable(terrain, path[0])
        )
        way, depot = "track", _rail_depot(session, platform)
        length = _rail_length(session.world.terrain(), platform, station2)
    else:
        cash = common.begin_building(session, common.ROAD_TOOLS)
        road_work.lay(session, path)
        way, depot, length = "road", _road_depot(session, path[0]), paths.length(path)
    text = f"Stations {station1} and {station2} are connected by {length} tiles of {way}"
    return common.finish_building(session, cash, f"{text}, with a depot at {depot}")


def _find_path(terrain: Terrain, kind: _Kind, first: int, second: int) -> Path:
    """The road from stop to stop, or the track that is still to be built, which may be none."""
    if first == second:
        raise refusal("Both ends are the same station.", "Give two different stations.")
    starts, goals = (routing.tiles_of(terrain, kind, station) for station in (first, second))
    if kind != "train":
        start, goal = min(product(starts, goals), key=lambda ends: distance(*ends))
        path = roads.find_path(terrain, start, goal, is_hasty=True)
    elif joined := [tile for tile in starts if not rails.reachable(terrain, tile).keys().isdisjoint(goals)]:
        path = (joined[0],)
    else:
        ends = {station: _loose_ends(terrain, station) for station in (first, second)}
        path = rails.find_path(terrain, *ends.values())
        for station in () if path else ends:
            if not rails.can_leave(terrain, ends[station]):
                text = f"No way was found: buildings, slopes or other lines hem station {station} in."
                raise refusal(text, "Build on a site from find_sites, or demolish what blocks the way.")
    if path is None:
        text = f"No way was found from station {first} to station {second}."
        remedy = "Build a station at another site, or demolish what blocks the way. look_map shows it."
        raise refusal(f"{text} Buildings, slopes or wide water are in the way.", remedy)
    return path


def _loose_ends(terrain: Terrain, station: int) -> list[rails.Exit]:
    ends = rails.loose_ends(terrain, station)
    if not ends:
        text = f"Station {station} has no platform that is without a line and has free land beyond it."
        raise refusal(text, "Each line needs platforms of its own. Build another station.")
    return ends


def _cost(session: OpenTTDSession, terrain: Terrain, kind: _Kind, path: Path) -> int:
    world = session.world
    depot = (
        0
        if _depot_near(terrain, kind, path[0])
        else world.price(Price.RAIL_DEPOT if kind == "train" else Price.ROAD_DEPOT)
    )
    return depot + (costs.of_track if kind == "train" else costs.of_road)(world, terrain, path)


def _depot_near(terrain: Terrain, kind: _Kind, start: Tile) -> Tile | None:
    """A depot on the same line, or a short drive away."""
    if kind == "train":
        return next(
            (tile for tile in rails.reachable(terrain, start) if terrain[tile].use == "rail depot"), None
        )
    near = (tile for tile, far in roads.reachable(terrain, start).items() if far <= _NEAR_DEPOT)
    return next((tile for tile in near if terrain[tile].use == "depot"), None)


def _rail_length(terrain: Terrain, platform: Tile, station: int) -> int:
    line = rails.reachable(terrain, platform)
    return min(line[tile] for tile in terrain.station_tiles("platform", station) if tile in line)


def _rail_depot(session: OpenTTDSession, platform: Tile) -> Tile:
    """The line's depot, which is built if it has none."""
    terrain = session.world.terrain()
    if depot := _depot_near(terrain, "train", platform):
        return depot
    for tile, direction in rails.depot_sites(terrain, rails.reachable(terrain, platform)):
        rail_work.build_depot(session, tile, direction)
        return tile
    raise _no_depot()


def _road_depot(session: OpenTTDSession, stop: Tile) -> Tile:
    """A depot near the stop, which is built if there is none."""
    terrain = session.world.terrain()
    if depot := _depot_near(terrain, "bus", stop):
        return depot
    for tile in sites.depot_sites(terrain, roads.reachable(terrain, stop)):
        direction = sites.facing(terrain, tile)
        assert direction is not None
        road_work.build_depot(session, tile, direction)
        return tile
    raise _no_depot()


def _no_depot() -> ToolError:
    return StoppedError(
        "The stations are connected, but there is no free and flat tile for a depot beside the way."
    )


TOOLS = (plan_link, build_link)
