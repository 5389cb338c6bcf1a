"""Tools that build and demolish."""

from itertools import islice

from longplay.producers.game import Arguments, Result, Tool
from longplay.producers.games.openttd import layout, report, roads, sites
from longplay.producers.games.openttd.layout import Price, Widget, WindowKind
from longplay.producers.games.openttd.session import OpenTTDSession
from longplay.producers.games.openttd.terrain import FREE, Terrain, Tile, around, distance, step
from longplay.producers.games.openttd.tools.common import RefusedError, checked, on_map

_BRIDGE_ROW = 3  # The first three kinds are slower than a later bus.


class _Ends(Arguments, frozen=True):
    x1: int
    y1: int
    x2: int
    y2: int


class _Place(Arguments, frozen=True):
    x: int
    y: int


class PlanRoad(_Ends, frozen=True):
    """Tell the length and rough cost of the road that build_road would make."""


class BuildRoad(_Ends, frozen=True):
    """Connect two tiles (free land, road, stop or depot) by road. Finds the way and bridges water."""


class BuildStop(_Place, frozen=True):
    """Build a bus stop on a straight, level road tile, or on free land beside a road."""


class BuildDepot(_Place, frozen=True):
    """Build a depot on free land beside a road."""


class ClearTile(_Place, frozen=True):
    """Clear one tile. Houses and water cost a lot, and displease the town."""


def _way(terrain: Terrain, ends: _Ends) -> roads.RoadPath:
    start, goal = on_map(terrain, ends.x1, ends.y1), on_map(terrain, ends.x2, ends.y2)
    if start == goal:
        raise RefusedError("Both ends are the same tile.", "Give two different tiles.")
    for tile in (start, goal):
        if not terrain[tile].exits and terrain[tile].use not in FREE:
            raise RefusedError(
                f"A road cannot end on {tile} ({terrain[tile].use}).",
                "Choose free land, a road, a stop or a depot. look_map shows them.",
            )
    if (way := roads.find_way(terrain, start, goal)) is None:
        raise RefusedError(
            f"No road can be built from {start} to {goal}: buildings, slopes or wide water are in the way.",
            "Choose other tiles, or demolish what blocks the way.",
        )
    return way


@checked
def _plan_road(session: OpenTTDSession, ends: PlanRoad) -> Result:
    terrain, price = session.world.terrain(), session.world.price
    way = _way(terrain, ends)
    new = [tile for tile in way.tiles if terrain[tile].use in FREE]
    cost = 2 * price(Price.ROAD) * sum(distance(*stroke) for stroke in roads.strokes(terrain, way))
    for tile in new:
        cost += price(Price.CLEAR_FIELDS if terrain[tile].use == "field" else Price.CLEAR_ROUGH)
        cost += 0 if terrain.is_flat(tile) else price(Price.FOUNDATION) // 2
    cost += sum(price(Price.BRIDGE) * (distance(*bridge) + 1) for bridge in way.new_bridges)
    plan = {"length": way.length, "new_tiles": len(new), "bridges": len(way.new_bridges)}
    return Result("ok", report.compact(plan | {"cost": round(cost, -2)}))


@checked
def _build_road(session: OpenTTDSession, ends: BuildRoad) -> Result:
    world, terrain = session.world, session.world.terrain()
    way, cash = _way(terrain, ends), world.company().cash
    start, goal = way.tiles[0], way.tiles[-1]
    if not way.new_bridges and not roads.strokes(terrain, way):
        return Result("ok", f"{start} and {goal} are already connected, by {way.length} tiles of road.")
    _open_toolbar(session)
    for bridge in way.new_bridges:
        _build_bridge(session, *bridge)
    for stroke in roads.strokes(world.terrain(), way):
        _lay(session, *stroke)
    session.screen.expect(lambda: goal in roads.reachable(world.terrain(), start), "join the road up")
    return _done(session, cash, f"{start} and {goal} are connected by {way.length} tiles of road")


def _lay(session: OpenTTDSession, start: Tile, end: Tile) -> None:
    direction, world = roads.heading(start, end), session.world
    line = roads.RoadPath(tuple(step(start, direction, i) for i in range(distance(start, end) + 1)), ())
    if roads.strokes(terrain := world.terrain(), line):  # An earlier stroke may have reached this far.
        session.screen.choose(layout.ROAD_Y if direction % 2 else layout.ROAD_X)
        session.view.drag(terrain, start, end)
        session.screen.expect(
            lambda: not roads.strokes(world.terrain(), line), f"lay all of the road from {start} to {end}"
        )


def _build_bridge(session: OpenTTDSession, start: Tile, end: Tile) -> None:
    screen, world = session.screen, session.world
    screen.choose(layout.BRIDGE)
    session.view.drag(world.terrain(), start, end)
    screen.pick(layout.BRIDGES, min(_BRIDGE_ROW, screen.scrollbar(layout.BRIDGES).count - 1))
    screen.expect(lambda: world.terrain()[end].use == "bridge", f"build a bridge from {start} to {end}")


@checked
def _build_stop(session: OpenTTDSession, place: BuildStop) -> Result:
    terrain, cash = session.world.terrain(), session.world.company().cash
    tile = on_map(terrain, place.x, place.y)
    if (axis := sites.through_axis(terrain, tile)) is not None:
        shape = layout.STOP_ALONG[axis]
    elif (direction := sites.facing(terrain, tile)) is not None:
        shape = layout.STOP_FACING[direction]
    else:
        raise _no_site(terrain, tile, "stop")
    number = _place(session, tile, layout.STOP, shape, "stop")[tile].number
    station = next(station for station in session.world.stations() if station.id == number)
    note = "" if station.status & layout.ACCEPTED else ". Too few houses are near for it to accept passengers"
    return _done(session, cash, f"The stop is station {number}, {session.words.station(station)}{note}")


@checked
def _build_depot(session: OpenTTDSession, place: BuildDepot) -> Result:
    terrain, cash = session.world.terrain(), session.world.company().cash
    tile = on_map(terrain, place.x, place.y)
    if (direction := sites.facing(terrain, tile)) is None:
        raise _no_site(terrain, tile, "depot")
    _place(session, tile, layout.DEPOT, layout.DEPOT_FACING[direction], "depot")
    return _done(session, cash, f"The depot at {tile} opens onto the road at {step(tile, direction)}")


def _no_site(terrain: Terrain, tile: Tile, what: str) -> RefusedError:
    use = terrain[tile].use
    if use in FREE:
        why = "it has no road beside it at its own height"
    elif use == "road" and what == "stop":
        why = "the road there bends, forks or slopes"
    else:
        why = f"it is taken ({use})"
    near = (
        other
        for other in sorted(around(tile, 4), key=lambda other: distance(other, tile))
        if sites.facing(terrain, other) is not None
        or (what == "stop" and sites.through_axis(terrain, other) is not None)
    )
    offers = " or ".join(map(str, islice(near, 3)))
    remedy = f"Try {offers}." if offers else "Use find_sites, or build a road there first."
    return RefusedError(f"A {what} cannot go on {tile}: {why}.", remedy)


def _place(session: OpenTTDSession, tile: Tile, tool: Widget, shape: Widget, use: str) -> Terrain:
    screen, world = session.screen, session.world
    _open_toolbar(session)
    screen.choose(tool)
    screen.choose(shape)
    session.view.click(world.terrain(), tile)
    screen.expect(lambda: world.terrain()[tile].use == use, f"build the {use}")
    if use == "depot" or shape in layout.STOP_FACING:
        # The game adds the bit of road in front by itself, and says nothing if a vehicle prevents that.
        (direction,) = world.terrain()[tile].exits
        _lay(session, step(tile, direction), tile)
    return world.terrain()


@checked
def _demolish(session: OpenTTDSession, place: ClearTile) -> Result:
    world, terrain = session.world, session.world.terrain()
    tile, cash = on_map(terrain, place.x, place.y), world.company().cash
    if terrain[tile].use in FREE:
        raise RefusedError(f"Nothing is built on {tile}.", "Build there at once: building clears the land.")
    _open_toolbar(session)
    session.screen.choose(layout.DEMOLISH)
    session.view.click(terrain, tile)
    session.screen.expect(lambda: world.terrain()[tile] != terrain[tile], "clear the tile")
    return _done(session, cash, f"{tile} is cleared of its {terrain[tile].use}")


def _open_toolbar(session: OpenTTDSession) -> None:
    session.screen.tidy()
    session.screen.open("shift+f8", WindowKind.BUILD_TOOLBAR)


def _done(session: OpenTTDSession, cash_before: int, text: str) -> Result:
    session.screen.tidy()
    return Result("ok", f"{text}. It cost £{cash_before - session.world.company().cash:,}.")


TOOLS = (
    Tool("plan_road", PlanRoad, _plan_road, "reads"),
    Tool("build_road", BuildRoad, _build_road),
    Tool("build_stop", BuildStop, _build_stop),
    Tool("build_depot", BuildDepot, _build_depot),
    Tool("demolish", ClearTile, _demolish),
)
