"""Short forms of the general tools, for buses."""

from typing import Annotated

from msgspec import Meta

from longplay.producers.game import Result
from longplay.producers.games.openttd import fleet, models, sites, station_sites
from longplay.producers.games.openttd.session import OpenTTDSession
from longplay.producers.games.openttd.terrain import Tile
from longplay.producers.games.openttd.tools import stations, vehicle_work, vehicles
from longplay.producers.games.openttd.tools.common import acting_tool, no_site, on_map
from longplay.producers.games.openttd.world import pounds
from longplay.producers.tool_functions import tool

_Model = Annotated[int, Meta(description="-1 is the largest")]


@acting_tool
def build_stop(session: OpenTTDSession, x: int, y: int) -> Result:
    """Build a bus stop on a straight road, or beside a road."""
    terrain = session.world.terrain()
    tile = on_map(terrain, x, y)

    def is_by_road(at: Tile) -> bool:
        return sites.through_axis(terrain, at) is not None or sites.facing(terrain, at) is not None

    site = station_sites.fit(terrain, "bus", tile)
    if site is None or not is_by_road(tile):
        raise no_site(terrain, tile, "stop", "it has no road beside it at its own height", is_by_road)
    return stations.build(session, site)


@acting_tool
def buy_bus(
    session: OpenTTDSession, stops: vehicles.Stops, count: vehicles.Count = 1, model: _Model = -1
) -> Result:
    """Buy buses, as buy_vehicles does."""
    return vehicles.buy(session, "bus", stops, count, None if model == -1 else model)


@acting_tool
def set_route(session: OpenTTDSession, bus: int, stops: vehicles.Stops) -> Result:
    """Give a bus new stops, as set_orders does."""
    vehicles.reroute(session, "bus", [bus], stops)
    return Result("ok", f"Bus {bus} is running stops {stops}.")


@acting_tool
def sell_bus(session: OpenTTDSession, bus: int) -> Result:
    """Sell a bus, as sell_vehicles does."""
    (vehicle,), cash = vehicles.find_vehicles(session, "bus", [bus]), session.world.company().cash
    if fleet.is_parked(vehicle):
        vehicle_work.sell(session, vehicle)
        session.screen.tidy()
        return Result("ok", f"Bus {bus} is sold for £{session.world.company().cash - cash:,}.")
    vehicle_work.send_to_park(session, vehicle)
    session.screen.tidy()
    sent = f"Bus {bus} is on its way to a depot, and is not sold yet."
    return Result("ok", f"{sent} Wait until it is parked, then call sell_bus again.")


@tool("reads", view="state")
def list_buses(session: OpenTTDSession) -> Result:
    """List your buses, and the models of bus on sale."""
    world = session.world
    lines = [
        f"bus {bus.unit}: {fleet.trouble(bus) or 'running'} at {world.tile(bus.tile)}, "
        f"stops {fleet.stops(world, bus)}, "
        f"{bus.aboard}/{bus.capacity} aboard, age {fleet.years(bus.age)}, worth £{bus.value:,}, "
        f"profit £{pounds(bus.profit):,} this year and £{pounds(bus.profit_last_year):,} last"
        for bus in fleet.of_kind(world, "bus")
    ] or ["You have no buses."]
    lines += [
        f"model {model.id}: {session.text.format(model.name)}, {model.capacity} seats, {model.speed} km/h, "
        f"£{model.price:,}, £{model.running:,} a year"
        for model in models.on_sale(world)
        if model.kind == "bus"
    ]
    return Result("ok", "\n".join(lines))


TOOLS = (build_stop, buy_bus, set_route, sell_bus, list_buses)
