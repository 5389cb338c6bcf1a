"""Tools that build roads and their depots between any tiles, and that demolish."""

from longplay.producers.game import Result
from longplay.producers.games.openttd import costs, paths, roads, sites, windows
from longplay.producers.games.openttd.paths import Path
from longplay.producers.games.openttd.session import OpenTTDSession
from longplay.producers.games.openttd.terrain import FREE, Terrain, Tile, step
from longplay.producers.games.openttd.tools import road_work
from longplay.producers.games.openttd.tools.common import (
    ROAD_TOOLS,
    acting_tool,
    begin_building,
    finish_building,
    no_site,
    on_map,
    refusal,
)
from longplay.producers.tool_functions import encode, tool


def _find_path(terrain: Terrain, start: Tile, goal: Tile) -> Path:
    """The path that a road between the ends would take, or a refusal."""
    if start == goal:
        raise refusal("Both ends are the same tile.", "Give two different tiles.")
    for tile in (start, goal):
        if not terrain[tile].exits and terrain[tile].use not in FREE:
            remedy = "Choose free land, a road, a stop or a depot. look_map shows them."
            raise refusal(f"A road cannot end on {tile} ({terrain[tile].use}).", remedy)
    path = roads.find_path(terrain, start, goal)
    if path is None:
        text = f"No road can be built from {start} to {goal}: buildings, slopes or wide water are in the way."
        raise refusal(text, "Choose other tiles, or demolish what blocks the way.")
    return path


def describe_plan(terrain: Terrain, path: Path, cost: int) -> Result:
    """What a tool that plans a road or a track tells."""
    new, bridges = sum(terrain[tile].use in FREE for tile in path), len(paths.new_bridges(terrain, path))
    plan = {"length": paths.length(path), "new_tiles": new, "bridges": bridges, "cost": round(cost, -2)}
    return Result("ok", encode(plan))


@tool("reads")
def plan_road(session: OpenTTDSession, x1: int, y1: int, x2: int, y2: int) -> Result:
    """Tell the length and rough cost of the road that build_road would make."""
    terrain = session.world.terrain()
    path = _find_path(terrain, on_map(terrain, x1, y1), on_map(terrain, x2, y2))
    return describe_plan(terrain, path, costs.of_road(session.world, terrain, path))


@acting_tool
def build_road(session: OpenTTDSession, x1: int, y1: int, x2: int, y2: int) -> Result:
    """Connect two tiles (free land, road, stop or depot) by road. Finds the way and builds bridges."""
    terrain = session.world.terrain()
    path = _find_path(terrain, on_map(terrain, x1, y1), on_map(terrain, x2, y2))
    start, goal, length = path[0], path[-1], paths.length(path)
    if roads.is_built(terrain, path):
        return Result("ok", f"{start} and {goal} are already connected, by {length} tiles of road.")
    cash = begin_building(session, ROAD_TOOLS)
    road_work.lay(session, path)
    return finish_building(session, cash, f"{start} and {goal} are connected by {length} tiles of road")


@acting_tool
def build_depot(session: OpenTTDSession, x: int, y: int) -> Result:
    """Build a road depot on free land beside a road."""
    terrain = session.world.terrain()
    tile = on_map(terrain, x, y)
    direction = sites.facing(terrain, tile)
    if direction is None:
        why = "it has no road beside it at its own height"
        raise no_site(terrain, tile, "depot", why, lambda other: sites.facing(terrain, other) is not None)
    cash = begin_building(session, ROAD_TOOLS)
    road_work.build_depot(session, tile, direction)
    return finish_building(
        session, cash, f"The depot at {tile} opens onto the road at {step(tile, direction)}"
    )


@acting_tool
def demolish(session: OpenTTDSession, x: int, y: int) -> Result:
    """Clear one tile, or a whole platform or airport. Houses and water cost a lot, and displease towns."""
    before = session.world.terrain()
    tile = on_map(before, x, y)
    if before[tile].use in FREE:
        raise refusal(f"Nothing is built on {tile}.", "Build there at once: building clears the land.")
    cash = begin_building(session, ROAD_TOOLS)
    session.screen.choose(windows.DEMOLISH)
    session.view.click(before, tile)
    session.screen.expect(lambda: session.world.terrain()[tile] != before[tile], "clear the tile")
    return finish_building(session, cash, f"{tile} is cleared of its {before[tile].use}")


TOOLS = (plan_road, build_road, build_depot, demolish)
