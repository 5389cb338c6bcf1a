"""Tools that build roads, stops and depots, and that demolish."""

from itertools import islice

from longplay.producers.game import Result, ToolError
from longplay.producers.games.openttd import roads, sites, structs, windows
from longplay.producers.games.openttd.session import OpenTTDSession
from longplay.producers.games.openttd.structs import Price
from longplay.producers.games.openttd.terrain import FREE, Terrain, Tile, around, distance, step
from longplay.producers.games.openttd.tools.common import acting_tool, on_map, refusal
from longplay.producers.games.openttd.windows import Widget, WindowKind
from longplay.producers.tool_functions import encode, tool

_BRIDGE_ROW = 3  # In the game's list of bridges. The first three kinds are slower than a later bus.


def _find_path(terrain: Terrain, start: Tile, goal: Tile) -> roads.RoadPath:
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


@tool("reads")
def plan_road(session: OpenTTDSession, x1: int, y1: int, x2: int, y2: int) -> Result:
    """Tell the length and rough cost of the road that build_road would make."""
    terrain, price = session.world.terrain(), session.world.price
    path = _find_path(terrain, on_map(terrain, x1, y1), on_map(terrain, x2, y2))
    new, bridges = [tile for tile in path if terrain[tile].use in FREE], roads.new_bridges(terrain, path)
    cost = 2 * price(Price.ROAD) * sum(distance(*stroke) for stroke in roads.strokes(terrain, path))
    for tile in new:
        cost += price(Price.CLEAR_FIELDS if terrain[tile].use == "field" else Price.CLEAR_ROUGH)
        if not terrain.is_flat(tile):
            cost += price(Price.FOUNDATION) // 2
    cost += sum(price(Price.BRIDGE) * (distance(*bridge) + 1) for bridge in bridges)
    plan = {"length": roads.length(path), "new_tiles": len(new), "bridges": len(bridges)}
    return Result("ok", encode(plan | {"cost": round(cost, -2)}))


@acting_tool
def build_road(session: OpenTTDSession, x1: int, y1: int, x2: int, y2: int) -> Result:
    """Connect two tiles (free land, road, stop or depot) by road. Finds the way and bridges water."""
    world, terrain = session.world, session.world.terrain()
    path = _find_path(terrain, on_map(terrain, x1, y1), on_map(terrain, x2, y2))
    start, goal = path[0], path[-1]
    length, bridges = roads.length(path), roads.new_bridges(terrain, path)
    if not bridges and not roads.strokes(terrain, path):
        return Result("ok", f"{start} and {goal} are already connected, by {length} tiles of road.")
    cash = _begin(session)
    for bridge in bridges:
        _build_bridge(session, *bridge)
    for stroke in roads.strokes(world.terrain(), path):
        _lay_road(session, *stroke)
    session.screen.expect(lambda: goal in roads.reachable(world.terrain(), start), "join the road up")
    return _finish(session, cash, f"{start} and {goal} are connected by {length} tiles of road")


def _lay_road(session: OpenTTDSession, start: Tile, end: Tile) -> None:
    """Drags one straight road, unless an earlier stroke has reached this far."""
    direction = roads.heading(start, end)
    line = tuple(step(start, direction, i) for i in range(distance(start, end) + 1))

    def is_laid() -> bool:
        return not roads.strokes(session.world.terrain(), line)

    if not is_laid():
        session.screen.choose(windows.ROAD_ALONG[direction % 2])
        session.view.drag(session.world.terrain(), start, end)
        session.screen.expect(is_laid, f"lay all of the road from {start} to {end}")


def _build_bridge(session: OpenTTDSession, start: Tile, end: Tile) -> None:
    screen, world = session.screen, session.world
    screen.choose(windows.ROAD_BRIDGE)
    session.view.drag(world.terrain(), start, end)
    screen.pick(windows.BRIDGES, min(_BRIDGE_ROW, screen.scrollbar(windows.BRIDGES).count - 1))
    screen.expect(lambda: world.terrain()[end].use == "bridge", f"build a bridge from {start} to {end}")


@acting_tool
def build_stop(session: OpenTTDSession, x: int, y: int) -> Result:
    """Build a bus stop on a straight, level road tile, or on free land beside a road."""
    terrain = session.world.terrain()
    tile = on_map(terrain, x, y)
    shape = _stop_shape(terrain, tile)
    if shape is None:
        raise _no_site(terrain, tile, "stop")
    cash = _begin(session)
    _place(session, tile, windows.BUS_STOP, shape, "stop")
    number = session.world.terrain()[tile].number
    station = next(station for station in session.world.stations() if station.id == number)
    note = (
        ""
        if session.world.record(session.world.inside(station, structs.STATION_GOODS), structs.GOODS).status
        & structs.ACCEPTED
        else ". Too few houses are near for it to accept passengers"
    )
    return _finish(session, cash, f"The stop is station {number}, {session.text.station(station)}{note}")


@acting_tool
def build_depot(session: OpenTTDSession, x: int, y: int) -> Result:
    """Build a depot on free land beside a road."""
    terrain = session.world.terrain()
    tile = on_map(terrain, x, y)
    direction = sites.facing(terrain, tile)
    if direction is None:
        raise _no_site(terrain, tile, "depot")
    cash = _begin(session)
    _place(session, tile, windows.ROAD_DEPOT, windows.ROAD_DEPOT_FACING[direction], "depot")
    return _finish(session, cash, f"The depot at {tile} opens onto the road at {step(tile, direction)}")


def _stop_shape(terrain: Terrain, tile: Tile) -> Widget | None:
    """The button for the kind of stop that fits the tile: one on the road, or a bay. None if neither does."""
    axis, direction = sites.through_axis(terrain, tile), sites.facing(terrain, tile)
    if axis is not None:
        return windows.BUS_STOP_SHAPES[4 + axis]
    return None if direction is None else windows.BUS_STOP_SHAPES[direction]


def _no_site(terrain: Terrain, tile: Tile, use: str) -> ToolError:
    """The refusal of a tile for a stop or a depot, which offers the nearest tiles that would do."""
    present = terrain[tile].use
    if present in FREE:
        why = "it has no road beside it at its own height"
    elif present == "road" and use == "stop":
        why = "the road there bends, forks or slopes"
    else:
        why = f"it is taken ({present})"
    nearby = sorted(around(tile, 4), key=lambda other: distance(other, tile))
    fit = _stop_shape if use == "stop" else sites.facing
    suitable = (str(other) for other in nearby if fit(terrain, other) is not None)
    offers = " or ".join(islice(suitable, 3))
    remedy = f"Try {offers}." if offers else "Use find_sites, or build a road there first."
    return refusal(f"A {use} cannot go on {tile}: {why}.", remedy)


def _place(session: OpenTTDSession, tile: Tile, tool: Widget, shape: Widget, use: str) -> None:
    screen, world = session.screen, session.world
    screen.choose(tool)
    screen.choose(shape)
    session.view.click(world.terrain(), tile)
    screen.expect(lambda: world.terrain()[tile].use == use, f"build the {use}")
    if shape not in windows.BUS_STOP_SHAPES[4:]:
        # The game adds the bit of road in front by itself, and says nothing if a vehicle prevents that.
        (direction,) = world.terrain()[tile].exits
        _lay_road(session, step(tile, direction), tile)


@acting_tool
def demolish(session: OpenTTDSession, x: int, y: int) -> Result:
    """Clear one tile. Houses and water cost a lot, and displease the town."""
    before = session.world.terrain()
    tile = on_map(before, x, y)
    if before[tile].use in FREE:
        raise refusal(f"Nothing is built on {tile}.", "Build there at once: building clears the land.")
    cash = _begin(session)
    session.screen.choose(windows.DEMOLISH)
    session.view.click(before, tile)
    session.screen.expect(lambda: session.world.terrain()[tile] != before[tile], "clear the tile")
    return _finish(session, cash, f"{tile} is cleared of its {before[tile].use}")


def _begin(session: OpenTTDSession) -> int:
    """Leaves the road toolbar as the only window. Returns the company's cash, for `_finish`."""
    cash: int = session.world.company().cash
    session.screen.open_alone("shift+f8", WindowKind.BUILD_TOOLBAR)
    return cash


def _finish(session: OpenTTDSession, cash_before: int, text: str) -> Result:
    session.screen.tidy()
    return Result("ok", f"{text}. It cost £{cash_before - session.world.company().cash:,}.")


TOOLS = (plan_road, build_road, build_stop, build_depot, demolish)
