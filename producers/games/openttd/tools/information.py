"""Tools that show the map, the towns and the fleet, and change nothing in the game."""

from itertools import islice
from typing import Annotated

from msgspec import Meta

from longplay.producers.game import Arguments, Result, Tool
from longplay.producers.games.openttd import report, roads, sites
from longplay.producers.games.openttd.layout import Price
from longplay.producers.games.openttd.session import OpenTTDSession
from longplay.producers.games.openttd.terrain import FREE, Terrain, Tile
from longplay.producers.games.openttd.tools.common import AtTile, explain_failures, on_map, refusal
from longplay.producers.games.openttd.world import pounds

_SIGNS = {"depot": "D", "stop": "S", "bridge": "=", "house": "H", "water": "~", "industry": "I", "other": "#"}
_LEGEND = (
    ". flat  , slope  - road along x  | road along y  + bend or junction  = bridge end  "
    "S stop  D depot  H house  I industry  ~ water  # other"
)


class ListTowns(Arguments, frozen=True):
    """List the towns, largest first."""


class FindStopSites(Arguments, frozen=True):
    """Find a town's best tiles for stops, with the unserved people each would reach, and for a depot."""

    town: int


class LookMap(AtTile, frozen=True):
    """Show the tiles around one tile as text."""

    radius: Annotated[int, Meta(ge=1, le=16)] = 7


class ListBuses(Arguments, frozen=True):
    """List each of your buses, and the models on sale."""


class MoveView(AtTile, frozen=True):
    """Centre the screenshot on a tile."""

    zoom_out: Annotated[int, Meta(ge=0, le=3)] = 0


def _list_towns(session: OpenTTDSession, _: ListTowns) -> Result:
    towns = []
    for town in sorted(session.world.towns(), key=lambda town: -town.population):
        name, at = session.text.town(town.id), session.world.tile(town.tile)
        towns.append({"id": town.id, "name": name, "at": at, "population": town.population})
    return Result("ok", report.compact(towns))


def _find_sites(session: OpenTTDSession, wanted: FindStopSites) -> Result:
    world, terrain = session.world, session.world.terrain()
    town = next((town for town in world.towns() if town.id == wanted.town), None)
    if town is None:
        raise refusal(f"There is no town {wanted.town}.", "Take an id from list_towns.")
    centre = world.tile(town.tile)
    stops = list(islice(sites.stop_sites(terrain, centre, world.house_people()), 3))
    # A depot's entrance makes a junction, where a stop can no longer go.
    streets = roads.reachable(terrain, centre) | {tile: 0 for tile, _ in stops}
    found = {
        "town": town.id,
        "stops": [{"at": tile, "people": people} for tile, people in stops],
        "depots": list(islice(sites.depot_sites(terrain, streets), 2)),
    }
    return Result("ok", report.compact(found))


def _look_map(session: OpenTTDSession, look: LookMap) -> Result:
    terrain = session.world.terrain()
    x, y = on_map(terrain, look.x, look.y)
    columns = range(max(1, x - look.radius), min(terrain.width - 1, x + look.radius + 1))
    rows = range(max(1, y - look.radius), min(terrain.length - 1, y + look.radius + 1))
    lines = [
        f"x runs from {columns[0]} to {columns[-1]}, under its last digit. Each row starts with y.",
        "    " + " ".join(str(column % 10) for column in columns),
        *(f"{row:3} " + " ".join(_sign(terrain, (column, row)) for column in columns) for row in rows),
        _LEGEND,
    ]
    return Result("ok", "\n".join(lines))


def _sign(terrain: Terrain, tile: Tile) -> str:
    """The character that stands for the tile."""
    contents = terrain[tile]
    if contents.use in FREE:
        return "." if terrain.is_flat(tile) else ","
    if contents.use != "road":
        return _SIGNS[contents.use]
    if len(contents.axes) > 1:
        return "+"
    return "-" if 0 in contents.axes else "|"


def _list_buses(session: OpenTTDSession, _: ListBuses) -> Result:
    world = session.world
    lines = [
        f"bus {bus.unit}: {report.activity(bus)} at {world.tile(bus.tile)}, stops {world.route(bus)}, "
        f"{bus.aboard}/{bus.seats} aboard, age {bus.age // 365}, worth £{bus.value:,}, "
        f"profit £{pounds(bus.profit):,} this year and £{pounds(bus.profit_last_year):,} last"
        for bus in world.buses()
    ] or ["You have no buses."]
    lines += [
        f"model {model.id}: {session.text.format(model.name)}, {model.seats} seats, {model.speed // 2} km/h, "
        f"£{world.price(Price.BUS, model.price):,}, £{world.price(Price.BUS_RUNNING, model.running):,} a year"
        for model in world.bus_models()
    ]
    return Result("ok", "\n".join(lines))


@explain_failures
def _move_view(session: OpenTTDSession, move: MoveView) -> Result:
    terrain = session.world.terrain()
    tile = on_map(terrain, move.x, move.y)
    session.view.zoom(move.zoom_out)
    session.view.bring(terrain, tile)
    return Result("ok", f"The view is centred on {session.view.middle(terrain)}.", picture=True)


TOOLS = (
    Tool("list_towns", ListTowns, _list_towns, "reads"),
    Tool("find_sites", FindStopSites, _find_sites, "reads"),
    Tool("look_map", LookMap, _look_map, "reads"),
    Tool("list_buses", ListBuses, _list_buses, "reads"),
    Tool("move_view", MoveView, _move_view, "reads", needs_vision=True),
)
