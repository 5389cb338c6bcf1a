"""The company's vehicles: their kinds, orders, loads and routes."""

from collections import defaultdict
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Literal, NamedTuple

from longplay.producers.games.openttd import structs
from longplay.producers.games.openttd.cargo import CARGOES, Cargo
from longplay.producers.games.openttd.world import World

Kind = Literal["bus", "lorry", "train", "aircraft"]  # Those that tools work with.
PLURALS = {"bus": "buses", "lorry": "lorries", "train": "trains", "aircraft": "aircraft", "ship": "ships"}

_KINDS = {structs.TRAIN: "train", structs.SHIP: "ship", structs.AIRCRAFT: "aircraft"}
_MOST_ORDERS, _MOST_PARTS = 256, 256


class Route(NamedTuple):
    """What the vehicles of one route share."""

    kind: str
    stops: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.kind} {'-'.join(map(str, self.stops)) or 'without stops'}"


class Load(NamedTuple):
    aboard: int
    capacity: int


def kind_of(vehicle_or_model: SimpleNamespace) -> str:
    """A `Kind`, or "ship"."""
    if vehicle_or_model.kind == structs.ROAD_VEHICLE:
        return "bus" if CARGOES[vehicle_or_model.cargo] == "passengers" else "lorry"
    return _KINDS[vehicle_or_model.kind]


def vehicle_name(vehicle: SimpleNamespace) -> str:
    return f"{kind_of(vehicle)} {vehicle.unit}"


def of_kind(world: World, kind: str) -> list[SimpleNamespace]:
    return [vehicle for vehicle in world.vehicles() if kind_of(vehicle) == kind]


def orders(world: World, vehicle: SimpleNamespace) -> list[SimpleNamespace]:
    """The orders that the vehicle had when its record was read."""
    first = world.record(vehicle.orders, structs.ORDERS).first if vehicle.orders else 0
    return world.linked(first, structs.ORDER, _MOST_ORDERS)


def stops(world: World, vehicle: SimpleNamespace) -> list[int]:
    """The ids of the stations that its orders name."""
    return [order.target for order in _station_orders(world, vehicle)]


def full_load_stops(world: World, vehicle: SimpleNamespace) -> list[int]:
    """Those of its stops at which it waits until it is full."""
    return [order.target for order in _station_orders(world, vehicle) if order.flags & structs.FULL_LOAD]


def _station_orders(world: World, vehicle: SimpleNamespace) -> list[SimpleNamespace]:
    return [one for one in orders(world, vehicle) if one.kind & structs.ORDER_KIND_BITS == structs.TO_STATION]


def routes(world: World, vehicles: Iterable[SimpleNamespace]) -> dict[Route, list[SimpleNamespace]]:
    """The vehicles, by their kind and their round of stops, at whichever stop that begins."""
    found = defaultdict(list)
    known: dict[Route, Route] = {}  # Each way to begin a round, and the way in which its first vehicle does.
    for vehicle in sorted(vehicles, key=lambda one: (one.kind, one.unit)):
        route = Route(kind_of(vehicle), tuple(stops(world, vehicle)))
        if route not in known:
            for at in range(len(route.stops) or 1):
                known[Route(route.kind, route.stops[at:] + route.stops[:at])] = route
        found[known[route]].append(vehicle)
    return found


def parts(world: World, vehicle: SimpleNamespace) -> list[SimpleNamespace]:
    """The vehicle, and then its wagons or its hold."""
    return [vehicle, *world.linked(vehicle.next, structs.VEHICLE_DETAIL, _MOST_PARTS)]


def loads(world: World, vehicles: Iterable[SimpleNamespace]) -> dict[Cargo, Load]:
    """What they carry together, of each cargo that they have room for."""
    found: dict[Cargo, Load] = {}
    for part in (part for vehicle in vehicles for part in parts(world, vehicle) if part.capacity):
        before = found.get(CARGOES[part.cargo], Load(0, 0))
        found[CARGOES[part.cargo]] = Load(before.aboard + part.aboard, before.capacity + part.capacity)
    return found


def years(days: int) -> int:
    """An age in whole years, as the game counts them."""
    return days // 366


def is_parked(vehicle: SimpleNamespace) -> bool:
    """Whether it is stopped inside a depot, where it can be sold."""
    return bool(vehicle.status & structs.HIDDEN and vehicle.status & structs.STOPPED)


def is_going_to_park(vehicle: SimpleNamespace) -> bool:
    is_going_to_depot = vehicle.order_kind & structs.ORDER_KIND_BITS == structs.TO_DEPOT
    return bool(is_going_to_depot and vehicle.halts)


def trouble(vehicle: SimpleNamespace) -> str | None:
    """Why the vehicle is not working its route, if that will not pass by itself."""
    if vehicle.status & structs.CRASHED:
        return "crashed"
    if vehicle.status & structs.STOPPED:
        return "parked in a depot" if is_parked(vehicle) else "stopped"
    if vehicle.flags & structs.LOST:
        return "lost"
    return "going to park" if is_going_to_park(vehicle) else None


def problem(world: World, vehicle: SimpleNamespace) -> str | None:
    """Its `trouble`, or else what is wrong with its orders."""
    is_void = any(one.kind & structs.ORDER_KIND_BITS == structs.VOID for one in orders(world, vehicle))
    return trouble(vehicle) or ("sent to a station that is gone" if is_void else None)


def activity(world: World, vehicle: SimpleNamespace) -> str:
    """What the vehicle is doing, in a few words."""
    if why := problem(world, vehicle):
        return why
    if vehicle.breakdown == structs.BROKEN_DOWN:
        return "broken down"
    doings = {
        structs.TO_STATION: f"running to station {vehicle.order_target}",
        structs.TO_DEPOT: "running to a depot for service",
        structs.LOADING: f"loading at station {vehicle.order_target}",
    }
    return doings.get(vehicle.order_kind & structs.ORDER_KIND_BITS, "running")
