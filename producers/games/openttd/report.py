"""What the player is told about the company."""

from collections import defaultdict
from types import SimpleNamespace
from typing import Any

import msgspec

from longplay.producers.games.openttd import layout
from longplay.producers.games.openttd.game_text import GameText, vehicle_name
from longplay.producers.games.openttd.world import World


def compact(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def is_parked(bus: SimpleNamespace) -> bool:
    """Stopped inside a depot, where it can be sold."""
    return bool(bus.road_state == layout.IN_DEPOT and bus.status & layout.STOPPED)


def is_retiring(bus: SimpleNamespace) -> bool:
    return bool(bus.doing & 15 == layout.TO_DEPOT and bus.doing_flags & layout.AND_HALT)


def activity(bus: SimpleNamespace) -> str:
    if bus.status & layout.CRASHED:
        return "crashed"
    if bus.status & layout.STOPPED:
        return "parked in a depot" if is_parked(bus) else "stopped"
    if bus.flags & layout.LOST:
        return "lost"
    return "going to park" if is_retiring(bus) else "running"


def stations(world: World, words: GameText) -> list[dict[str, Any]]:
    return [
        {"id": station.id, "name": words.station(station), "at": world.tile(station.tile)}
        | {"waiting": station.waiting}
        | ({} if station.status & layout.ACCEPTED else {"problem": "too few houses to accept passengers"})
        for station in world.stations()
    ]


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
                "profit_this_year": sum(bus.profit >> 8 for bus in serving),
                "profit_last_year": sum(bus.profit_last_year >> 8 for bus in serving),
            }
            for stops, serving in routes.items()
        ],
        "not_running": {vehicle_name(bus): activity(bus) for bus in buses if activity(bus) != "running"},
        "other_vehicles": [vehicle_name(vehicle) for vehicle in world.vehicles() if vehicle not in buses],
    }
