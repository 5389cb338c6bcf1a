"""What the player is told about the company: a summary in each observation, and the entries of its lists."""

from collections.abc import Callable, Sized
from types import SimpleNamespace
from typing import Any

from longplay.producers.games.openttd import cargo, fleet, models, structs
from longplay.producers.games.openttd.game_text import GameText
from longplay.producers.games.openttd.terrain import Terrain, Tile
from longplay.producers.games.openttd.world import World, pounds

Entry = dict[str, Any]

_MOST_SHOWN = 12  # Of each kind of entry in a summary, so that a large company's stays small.


def summary(world: World, text: GameText, terrain: Terrain) -> Entry:
    """The stations, depots and routes, and the vehicles in trouble. Of many, those that most need care."""
    vehicles = world.vehicles()
    stations = [_brief_station(world, text, station) for station in world.stations()]
    routes = [_brief_route(world, *found) for found in fleet.routes(world, vehicles).items()]
    troubled = [(fleet.vehicle_name(one), why) for one in vehicles if (why := fleet.problem(world, one))]
    troubled.sort(key=lambda one: one[1] == "going to park")
    found_depots = depots(terrain)
    left_out: dict[str, Sized] = {
        "stations (these have the most waiting; see list_stations)": stations,
        "routes (these earn the least; see list_routes)": routes,
        "depots (see list_stations)": found_depots,
        "vehicles not running (see list_vehicles)": troubled,
    }
    return {
        "stations": _first(stations, lambda station: -station["waiting"]),
        "depots": found_depots[:_MOST_SHOWN],
        "routes": _first(routes, lambda one: one["profit_this_year"] + one["profit_last_year"]),
        "not_running": dict(troubled[:_MOST_SHOWN]),
        "not_shown": [
            f"{len(all_) - _MOST_SHOWN} {what}" for what, all_ in left_out.items() if len(all_) > _MOST_SHOWN
        ],
    }


def depots(terrain: Terrain) -> list[Tile]:
    return terrain.find("depot") + terrain.find("rail depot")


def _first(entries: list[Entry], order: Callable[[Entry], int]) -> list[Entry]:
    return entries if len(entries) <= _MOST_SHOWN else sorted(entries, key=order)[:_MOST_SHOWN]


def _brief_station(world: World, text: GameText, station: SimpleNamespace) -> Entry:
    goods = cargo.at_station(world, station)
    entry: Entry = {"id": station.id, "name": text.station(station), "at": world.tile(station.tile)}
    entry["waiting"] = sum(one.waiting for one in goods.values())
    if rated := [name for name, one in goods.items() if one.rating is not None]:
        main = max(rated, key=lambda name: goods[name].waiting)
        entry |= {"mostly": main, "rating": goods[main].rating}
    return entry


def station(world: World, text: GameText, record: SimpleNamespace) -> Entry:
    """A station, with [waiting, rating, supply a month] for each cargo that it holds."""
    goods = cargo.at_station(world, record)
    return {
        "id": record.id,
        "name": text.station(record),
        "at": world.tile(record.tile),
        "for": [kind for kind, bit in structs.FACILITIES.items() if record.facilities & bit],
        "accepts": [name for name, one in goods.items() if one.is_accepted],
        "waiting_rating_supply": {
            name: [one.waiting, one.rating, one.supply]
            for name, one in goods.items()
            if one.waiting or one.rating is not None
        },
    }


def _brief_route(world: World, shared: fleet.Route, vehicles: list[SimpleNamespace]) -> Entry:
    """A route, with its vehicles' numbers under their kind's name."""
    numbers = [vehicle.unit for vehicle in vehicles]
    return {"stops": shared.stops, fleet.PLURALS[shared.kind]: numbers, **route_figures(world, vehicles)}


def route_figures(world: World, vehicles: list[SimpleNamespace]) -> Entry:
    return {
        "load": _loads(world, vehicles),
        "oldest": fleet.years(max(vehicle.age for vehicle in vehicles)),
        "profit_this_year": sum(pounds(vehicle.profit) for vehicle in vehicles),
        "profit_last_year": sum(pounds(vehicle.profit_last_year) for vehicle in vehicles),
    }


def vehicle(world: World, record: SimpleNamespace) -> Entry:
    return {
        "vehicle": fleet.vehicle_name(record),
        "model": record.engine,
        "doing": fleet.activity(world, record),
        "at": (record.x // 16, record.y // 16),
        "stops": fleet.stops(world, record),
        "full_load": fleet.full_load_stops(world, record),
        "load": _loads(world, [record]),
        "age": fleet.years(record.age),
        "old_at": fleet.years(record.lifespan),
        "reliability": models.percent(record.reliability),
        "value": sum(part.value for part in fleet.parts(world, record)),
        "profit_this_year": pounds(record.profit),
        "profit_last_year": pounds(record.profit_last_year),
    }


def _loads(world: World, vehicles: list[SimpleNamespace]) -> dict[str, str]:
    return {name: f"{load.aboard}/{load.capacity}" for name, load in fleet.loads(world, vehicles).items()}
