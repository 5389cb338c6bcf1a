"""Tools that find sites for stations of every kind, and build them."""

from functools import cache
from itertools import islice
from types import SimpleNamespace
from typing import Annotated, Any, Literal

from msgspec import Meta

from longplay.producers.game import Result
from longplay.producers.games.openttd import (
    cargo,
    costs,
    roads,
    sites,
    station_sites,
    structs,
    towns,
    windows,
)
from longplay.producers.games.openttd.screen import missed
from longplay.producers.games.openttd.session import OpenTTDSession
from longplay.producers.games.openttd.station_sites import (
    AIRPORTS,
    ON_THE_ROAD,
    STATION_USES,
    Site,
    StationKind,
)
from longplay.producers.games.openttd.terrain import Terrain, Tile, around, rectangle
from longplay.producers.games.openttd.tools import common, road_work
from longplay.producers.games.openttd.tools.common import acting_tool, no_site, on_map, refusal
from longplay.producers.games.openttd.windows import WindowKind
from longplay.producers.games.openttd.world import date_of
from longplay.producers.tool_functions import encode, tool

_Length = Annotated[int, Meta(ge=1, le=7, description="Tiles of a train's platform")]
_Join = Annotated[int | None, Meta(description="A station to be part of, all within 12 x 12 tiles")]

_OFFERS = 3
_TOWN_RADIUS = 7
_LARGEST_STATION = 12  # Tiles along each axis, with all its parts.
_AIRPORT_CLASSES = 4
_MISFITS = {  # Why a station may not fit on free land.
    "bus": "it is too steep, or has no way out",
    "lorry": "it is too steep, or has no way out",
    "train": "its tiles must be free and level, with open land beyond one end",
    "small airport": "its 4 x 3 tiles must be free and level",
    "city airport": "its 6 x 6 tiles must be free and level",
}


@tool("reads")
def find_sites(
    session: OpenTTDSession,
    town: int | None = None,
    industry: int | None = None,
    kind: StationKind = "bus",
    length: _Length = 4,
) -> Result:
    """Find the best sites for a station at a town or an industry, and the unserved people they reach."""
    world, terrain = session.world, session.world.terrain()
    if (town is None) == (industry is None):
        raise refusal("Give either a town or an industry.", "Take an id from list_towns or list_industries.")
    _require_available(session, kind)
    catchment = cargo.Catchment(world, terrain)
    found: dict[str, Any]
    if industry is not None:
        found, offers = {"industry": industry}, _at_industry(session, catchment, industry, kind, length)
    elif kind == "bus":
        return _for_buses(session, catchment, town)
    else:
        found, offers = {"town": town}, _at_town(session, catchment, _centre(session, town), kind, length)
    found["stops"] = [_offer(session, catchment, site, catchment.unserved(site.catchment)) for site in offers]
    return Result("ok", encode(found))


def _centre(session: OpenTTDSession, town: int | None) -> Tile:
    for record in session.world.records(structs.TOWN):
        if record.id == town:
            return session.world.tile(record.tile)
    raise refusal(f"There is no town {town}.", "Take an id from list_towns.")


def _for_buses(session: OpenTTDSession, catchment: cargo.Catchment, town: int | None) -> Result:
    """Stops that share no houses, and sites for a depot."""
    terrain, centre = catchment.terrain, _centre(session, town)
    stops = list(islice(sites.stop_sites(terrain, centre, catchment.people), _OFFERS))
    # A depot's entrance makes a junction, where a stop can no longer go.
    streets = roads.reachable(terrain, centre) | {tile: 0 for tile, _ in stops}
    offers = [_offer(session, catchment, Site("bus", tile), people) for tile, people in stops]
    depots = list(islice(sites.depot_sites(terrain, streets), 2))
    return Result("ok", encode({"town": town, "stops": offers, "depots": depots}))


def _at_town(
    session: OpenTTDSession, catchment: cargo.Catchment, centre: Tile, kind: StationKind, length: int
) -> list[Site]:
    houses = [tile for tile in around(centre, _TOWN_RADIUS) if catchment.people(tile)]
    candidates = station_sites.near(catchment.terrain, kind, houses or [centre], length)
    people = cache(lambda site: catchment.unserved(site.catchment))

    def worth(site: Site) -> tuple[int, ...]:
        """Lorries come to a town to deliver, and trains need a way out."""
        takes = len(catchment.accepts(site.catchment)) if kind == "lorry" else 0
        return takes, kind != "train" or site.room >= station_sites.ROOM_WANTED, people(site)

    return list(islice(station_sites.best(catchment.terrain, candidates, worth), _OFFERS))


def _at_industry(
    session: OpenTTDSession, catchment: cargo.Catchment, number: int, kind: StationKind, length: int
) -> list[Site]:
    world, terrain = session.world, catchment.terrain
    industry = next((one for one in world.records(structs.INDUSTRY) if one.id == number), None)
    if industry is None:
        raise refusal(f"There is no industry {number}.", "Take an id from list_industries.")
    tiles = rectangle(world.tile(industry.tile), industry.width, industry.length)
    wanted = set(cargo.inputs(industry))

    def serves(site: Site) -> bool:
        reached = site.catchment
        return number in catchment.industries(reached) and wanted.issubset(catchment.accepts(reached))

    candidates = list(filter(serves, station_sites.near(terrain, kind, tiles, length)))
    best = station_sites.best(
        terrain, candidates, lambda site: (site.room, -costs.of_station(world, terrain, site))
    )
    return list(islice(best, _OFFERS))


def _offer(session: OpenTTDSession, catchment: cargo.Catchment, site: Site, people: int) -> dict[str, Any]:
    offer: dict[str, Any] = {"at": site.corner}
    if site.kind == "train":
        offer["along"] = "xy"[site.shape]
    if why := towns.objection(session.world, site):
        offer["forbidden"] = why
    cost = costs.of_station(session.world, catchment.terrain, site)
    return offer | {"people": people, "accepts": catchment.accepts(site.catchment), "cost": round(cost, -2)}


@acting_tool
def build_station(
    session: OpenTTDSession,
    kind: StationKind,
    x: int,
    y: int,
    length: _Length = 4,
    along: Literal["x", "y"] | None = None,
    join: _Join = None,
) -> Result:
    """Build a station from this tile towards higher x and y. A stop can also go on a straight road."""
    terrain = session.world.terrain()
    tile, axis = on_map(terrain, x, y), None if along is None else "xy".index(along)
    _require_available(session, kind)
    site = station_sites.fit(terrain, kind, tile, length, axis)
    if site is None:
        name = kind if kind in AIRPORTS else f"{kind} station"
        raise no_site(
            terrain, tile, name, _MISFITS[kind], lambda at: station_sites.fit(terrain, kind, at, length, axis)
        )
    if why := towns.objection(session.world, site):
        raise refusal(f"That is forbidden: {why}.", "Build nearer to another town, or try again later.")
    if join is not None:
        _require_joinable(session, terrain, site, join)
    return build(session, site, join)


def build(session: OpenTTDSession, site: Site, join: int | None = None) -> Result:
    """Builds a station that fits, and tells what it accepts and what supplies it."""
    world, screen = session.world, session.screen
    cash = _take_up_tool(session, site)
    session.view.click(world.terrain(), site.corner, modifier=None if join is None else "ctrl")
    if join is not None:
        _choose_station(session, join)
    screen.expect(lambda: world.terrain()[site.corner].use in STATION_USES, "build the station")
    if site.kind in ("bus", "lorry") and site.shape < ON_THE_ROAD:
        road_work.connect_entrance(session, site.corner)
    terrain = world.terrain()
    station = common.find_station(session, terrain[site.corner].number)
    accepted = [name for name, goods in cargo.at_station(world, station).items() if goods.is_accepted]
    text = f"That is station {station.id}, {session.text.station(station)}. "
    text += f"It accepts {', '.join(accepted) or 'nothing'}"
    if industries := sorted(cargo.Catchment(world, terrain).industries(site.catchment)):
        text += f", and reaches the industries {industries}"
    return common.finish_building(session, cash, text)


def _require_available(session: OpenTTDSession, kind: StationKind) -> None:
    year = date_of(session.world.today()).year
    if kind in AIRPORTS and year not in AIRPORTS[kind].years:
        remedy = "A small airport can be built until 1959, and a city airport from 1955."
        raise refusal(f"A {kind} cannot be built in {year}.", remedy)


def _require_joinable(session: OpenTTDSession, terrain: Terrain, site: Site, number: int) -> None:
    common.find_station(session, number)
    tiles = [*site.tiles, *(tile for use in STATION_USES for tile in terrain.station_tiles(use, number))]
    if any(max(along) - min(along) >= _LARGEST_STATION for along in zip(*tiles, strict=True)):
        limit = f"All parts of a station lie within {_LARGEST_STATION} x {_LARGEST_STATION} tiles."
        raise refusal(f"Station {number} is too far to join. {limit}", "Build nearer, or leave out join.")


def _take_up_tool(session: OpenTTDSession, site: Site) -> int:
    """Sets the game's tool to the site's kind and shape. Returns the company's cash."""
    screen, world = session.screen, session.world
    if site.kind in AIRPORTS:
        cash = common.begin_building(session, common.AIRPORT_TOOLS)
        screen.choose(windows.AIRPORT)
        screen.pick_from_menu(windows.AIRPORT_CLASS, AIRPORTS[site.kind].menu_line, _AIRPORT_CLASSES)
        screen.pick(windows.AIRPORTS, 0)
    elif site.kind == "train":
        cash = common.begin_building(session, common.RAIL_TOOLS)
        length = windows.PLATFORM_LENGTHS[len(site.tiles) - 1]
        for button in (
            windows.RAIL_STATION,
            windows.PLATFORM_ALONG[site.shape],
            length,
            windows.ONE_PLATFORM,
        ):
            screen.choose(button)
    else:
        cash = common.begin_building(session, common.ROAD_TOOLS)
        is_bus = site.kind == "bus"
        screen.choose(windows.BUS_STOP if is_bus else windows.LORRY_STOP)
        screen.choose((windows.BUS_STOP_SHAPES if is_bus else windows.LORRY_STOP_SHAPES)[site.shape])

    def has_size() -> bool:
        covered: SimpleNamespace = world.record(world.address("_thd"), windows.HIGHLIGHT)
        return (covered.width // 16, covered.length // 16) == (site.width, site.length)

    screen.expect(has_size, "take up a station of that size")
    return cash


def _choose_station(session: OpenTTDSession, number: int) -> None:
    """Clicks a station in the list of those to join. The game marks the one that is under the mouse."""
    screen, world = session.screen, session.world
    wanted = common.find_station(session, number).address
    screen.window(WindowKind.JOIN)
    for row in range(1, screen.scrollbar(windows.STATIONS_TO_JOIN).count):
        left, y = screen.row(windows.STATIONS_TO_JOIN, row)
        session.controls.move(left + 20, y)
        if screen.look_for(lambda: world.get("_viewport_highlight_station", "Q") == wanted, frames=10):
            screen.pick(windows.STATIONS_TO_JOIN, row)
            return
    raise missed(f"The game did not offer to join station {number}.")


TOOLS = (find_sites, build_station)
