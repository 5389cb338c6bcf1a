"""Tools that show the map, the towns and the fleet, and change nothing in the game."""

from itertools import islice
from typing import Annotated

from msgspec import Meta

from longplay.producers.game import Result
from longplay.producers.games.openttd import report, roads, sites, structs
from longplay.producers.games.openttd.session import OpenTTDSession
from longplay.producers.games.openttd.structs import Price
from longplay.producers.games.openttd.terrain import FREE, Terrain, Tile
from longplay.producers.games.openttd.tools.common import explain_failures, on_map, refusal
from longplay.producers.games.openttd.world import pounds
from longplay.producers.tool_functions import encode, tool

_Radius = Annotated[int, Meta(ge=1, le=16)]
_ZoomSteps = Annotated[int, Meta(ge=0, le=3)]
_SIGNS = {"depot": "D", "stop": "S", "bridge": "=", "house": "H", "water": "~", "industry": "I", "other": "#"}
_LEGEND = (
    ". flat  , slope  - road along x  | road along y  + bend or junction  = bridge end  "
    "S stop  D depot  H house  I industry  ~ water  # other"
)


@tool("reads", view="state")
def list_towns(session: OpenTTDSession) -> Result:
    """List the towns, largest first."""
    towns = []
    for town in sorted(session.world.records(structs.TOWN), key=lambda town: -town.population):
        name, at = session.text.town(town.id), session.world.tile(town.tile)
        towns.append({"id": town.id, "name": name, "at": at, "population": town.population})
    return Result("ok", encode(towns))


@tool("reads")
def find_sites(session: OpenTTDSession, town: int) -> Result:
    """Find a town's best tiles for stops, with the unserved people each would reach, and for a depot."""
    world, terrain = session.world, session.world.terrain()
    centre = next((world.tile(one.tile) for one in world.records(structs.TOWN) if one.id == town), None)
    if centre is None:
        raise refusal(f"There is no town {town}.", "Take an id from list_towns.")
    stops = list(islice(sites.stop_sites(terrain, centre, world.house_people()), 3))
    # A depot's entrance makes a junction, where a stop can no longer go.
    streets = roads.reachable(terrain, centre) | {tile: 0 for tile, _ in stops}
    found = {
        "town": town,
        "stops": [{"at": tile, "people": people} for tile, people in stops],
        "depots": list(islice(sites.depot_sites(terrain, streets), 2)),
    }
    return Result("ok", encode(found))


@tool("reads", view="state")
def look_map(session: OpenTTDSession, x: int, y: int, radius: _Radius = 7) -> Result:
    """Show the tiles around one tile as text."""
    terrain = session.world.terrain()
    on_map(terrain, x, y)
    columns = range(max(1, x - radius), min(terrain.width - 1, x + radius + 1))
    rows = range(max(1, y - radius), min(terrain.length - 1, y + radius + 1))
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


@tool("reads", view="state")
def list_buses(session: OpenTTDSession) -> Result:
    """List each of your buses, and the models on sale."""
    world = session.world
    lines = [
        f"bus {bus.unit}: {report.activity(bus)} at {world.tile(bus.tile)}, stops {world.route(bus)}, "
        f"{bus.aboard}/{bus.capacity} aboard, age {bus.age // 365}, worth £{bus.value:,}, "
        f"profit £{pounds(bus.profit):,} this year and £{pounds(bus.profit_last_year):,} last"
        for bus in world.buses()
    ] or ["You have no buses."]
    lines += [
        f"model {model.id}: {session.text.format(model.name)}, {model.capacity} seats, "
        f"{model.speed // 2} km/h, £{world.price(Price.ROAD_VEHICLE, model.price):,}, "
        f"£{world.price(Price.ROAD_RUNNING, model.running):,} a year"
        for model in world.bus_models()
    ]
    return Result("ok", "\n".join(lines))


@explain_failures
@tool("reads", needs_vision=True)
def move_view(session: OpenTTDSession, x: int, y: int, zoom_out: _ZoomSteps = 0) -> Result:
    """Centre the screenshot on a tile."""
    terrain = session.world.terrain()
    tile = on_map(terrain, x, y)
    session.view.zoom(zoom_out)
    session.view.bring(terrain, tile)
    return Result("ok", f"The view is centred on {session.view.middle(terrain)}.", picture=True)


TOOLS = (list_towns, find_sites, look_map, list_buses, move_view)
