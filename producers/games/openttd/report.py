"""What the player is told about the company."""

from collections import defaultdict
from types import SimpleNamespace
from typing import Any

from longplay.producers.games.openttd import structs
from longplay.producers.games.openttd.game_text import GameText, vehicle_name
from longplay.producers.games.openttd.world import World, pounds


def is_parked(bus: SimpleNamespace) -> bool:
    """Whether it is stopped inside a depot, where it can be sold."""
    return bool(bus.status & structs.HIDDEN and bus.status & structs.STOPPED)


def is_going_to_park(bus: SimpleNamespace) -> bool:
    is_going_to_depot = bus.order_kind & structs.ORDER_KIND_BITS == structs.TO_DEPOT
    return bool(is_going_to_depot and bus.order_flags & structs.AND_HALT)


def activity(bus: SimpleNamespace) -> str:
    """What the bus is doing, in a word or three."""
    if bus.status & structs.CRASHED:
        return "crashed"
    if bus.status & structs.STOPPED:
        return "parked in a depot" if is_parked(bus) else "stopped"
    if bus.flags & structs.LOST:
        return "lost"
    return "going to park" if is_going_to_park(bus) else "running"


def stations(world: World, text: GameText) -> list[dict[str, Any]]:
    entries = []
    for station in world.stations():
        name, at = text.station(station), world.tile(station.tile)
        entries.append({"id": station.id, "name": name, "at": at, "waiting": station.waiting})
        if (
            not world.record(world.inside(station, structs.STATION_GOODS), structs.GOODS).status
            & structs.ACCEPTED
        ):
            entries[-1] |= {"problem": "too few houses to accept passengers"}
    return entries


def fleet(world: World) -> dict[str, Any]:
    """The buses by route, those that are not running, and any other vehicles."""
    buses, routes = world.buses(), defaultdict(list)
    for bus in buses:
        routes[tuple(world.route(bus))].append(bus)
    return {
        "routes": [
            {
                "stops": stops,
                "buses": [bus.unit for bus in serving],
                "profit_this_year": sum(pounds(bus.profit) for bus in serving),
                "profit_last_year": sum(pounds(bus.profit_last_year) for bus in serving),
            }
            for stops, serving in routes.items()
        ],
        "not_running": {vehicle_name(bus): activity(bus) for bus in buses if activity(bus) != "running"},
        "other_vehicles": [vehicle_name(vehicle) for vehicle in world.vehicles() if vehicle not in buses],
    }
