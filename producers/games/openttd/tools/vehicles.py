"""Tools that buy vehicles of every kind, and give them orders."""

from types import SimpleNamespace
from typing import Annotated

from msgspec import Meta

from longplay.producers.game import Result
from longplay.producers.games.openttd import fleet, models, structs, windows
from longplay.producers.games.openttd.cargo import Cargo, at_station
from longplay.producers.games.openttd.fleet import PLURALS, Kind
from longplay.producers.games.openttd.models import Model
from longplay.producers.games.openttd.session import OpenTTDSession
from longplay.producers.games.openttd.terrain import Terrain
from longplay.producers.games.openttd.tools import routing, vehicle_work
from longplay.producers.games.openttd.tools.common import acting_tool, find_station, refusal, require_cash
from longplay.producers.games.openttd.windows import WindowKind

Stops = Annotated[list[int], Meta(min_length=2, max_length=12, description="Station ids, in order")]
Count = Annotated[int, Meta(ge=1, le=10)]
_FullLoad = Annotated[tuple[int, ...], Meta(description="Those stops at which to wait until full")]
Numbers = Annotated[list[int], Meta(min_length=1, max_length=30)]
_Model = Annotated[int | None, Meta(description="From list_models; by default the largest or strongest")]
_Wagons = Annotated[Annotated[int, Meta(ge=1, le=13)] | None, Meta(description="By default as many as fit")]


@acting_tool
def buy_vehicles(
    session: OpenTTDSession,
    kind: Kind,
    stops: Stops,
    cargo: Cargo = "passengers",
    count: Count = 1,
    full_load: _FullLoad = (),
    model: _Model = None,
    wagons: _Wagons = None,
) -> Result:
    """Buy vehicles at the depot nearest the first stop, and start them on a round of stops."""
    return buy(session, kind, stops, count, model, cargo, full_load, wagons)


def buy(
    session: OpenTTDSession,
    kind: Kind,
    stops: list[int],
    count: int,
    model: int | None,
    cargo: Cargo = "passengers",
    full_load: tuple[int, ...] = (),
    wagons: int | None = None,
) -> Result:
    world, screen, terrain = session.world, session.screen, session.world.terrain()
    planned = routing.plan(terrain, kind, stops, full_load)
    if planned.depot is None:
        raise refusal("No depot is connected to these stops.", "Use build_link, which adds one.")
    chosen, cash = _find_model(session, kind, cargo, model, stops), world.company().cash
    wagon, wagons = _find_wagons(session, terrain, planned, chosen, cargo, count, wagons)
    price = count * chosen.price + (wagons * wagon.price if wagon else 0)
    require_cash(session, price, "Buy fewer, or use set_loan.")
    vehicle_work.open_depot(session, terrain, planned.depot)
    screen.press(windows.NEW_VEHICLES)
    vehicle_work.choose_model(session, chosen.id)
    first = vehicle_work.buy(session, windows.BUY)
    if wagon:
        vehicle_work.add_wagons(session, first, wagon.id, wagons)
    vehicle_work.open_vehicle(session, first)
    vehicle_work.give_orders(session, terrain, first, planned.tiles, full_load)
    units = [first.unit, *(_clone(session) for _ in range(count - 1))]
    vehicle_work.start(session, first)
    screen.tidy()
    name = session.text.format(chosen.name) + (f" with {wagons} wagons" if wagon else "")
    text = f"{PLURALS[kind].capitalize()} {units} ({name}) are running stops {stops}."
    return Result("ok", f"{text} It cost £{cash - world.company().cash:,}.{_caution(session, stops, cargo)}")


def _clone(session: OpenTTDSession) -> int:
    """Copies and starts the vehicle whose window is the foremost. Returns the copy's number."""
    copy = vehicle_work.buy(session, windows.CLONE)
    vehicle_work.start(session, copy)
    session.screen.close(session.screen.window(WindowKind.VEHICLE, copy.id))
    return int(copy.unit)


def _caution(session: OpenTTDSession, stops: list[int], cargo: Cargo) -> str:
    goods = (at_station(session.world, find_station(session, stop)).get(cargo) for stop in stops)
    is_accepted = any(one and one.is_accepted for one in goods)
    return "" if is_accepted else f" None of these stops accepts {cargo}, so they will earn nothing."


def _find_model(
    session: OpenTTDSession, kind: Kind, cargo: Cargo, number: int | None, stops: list[int]
) -> Model:
    fitting = [
        one
        for one in models.on_sale(session.world)
        if one.kind == kind and (kind == "train" or one.cargo == cargo)
    ]
    if not fitting:
        raise refusal(
            f"No {kind} for {cargo} is on sale.", "Name the cargo. list_models tells what carries it."
        )
    fitting = [one for one in fitting if number in (None, one.id)]
    if not fitting:
        raise refusal(
            f"Model {number} is not on sale as a {kind} for {cargo}.", "Leave it out, or see list_models."
        )
    safe = [one for one in fitting if not (one.needs_long_runway and _has_short_runway(session, stops))]
    if not safe:
        raise refusal(
            "A large aircraft would crash at a small airport.", "Take a small one from list_models."
        )
    return safe[0]


def _has_short_runway(session: OpenTTDSession, stops: list[int]) -> bool:
    return any(one.id in stops and one.airport in structs.SMALL_AIRPORTS for one in session.world.stations())


def _find_wagons(
    session: OpenTTDSession,
    terrain: Terrain,
    planned: routing.Round,
    engine: Model,
    cargo: Cargo,
    trains: int,
    count: int | None,
) -> tuple[Model | None, int]:
    """The model and number of a new train's wagons. Any other vehicle has none."""
    if engine.kind != "train":
        if count is not None:
            raise refusal(f"A {engine.kind} has no wagons.", "Leave them out.")
        return None, 0
    _require_empty_line(session, planned, trains)
    line = planned.network or {}
    lengths = (
        sum(tile in line for tile in terrain.station_tiles("platform", terrain[stop].number))
        for stop in planned.tiles
    )
    room = 2 * min(lengths) - engine.halves
    if (count or 1) > room:
        remedy = "Take fewer, or build longer platforms."
        raise refusal(f"The shortest platform has room for {room} wagons behind this engine.", remedy)
    wagon = next(one for one in models.on_sale(session.world) if one.kind == "wagon" and one.cargo == cargo)
    return wagon, count or room


def _require_empty_line(session: OpenTTDSession, planned: routing.Round, trains: int) -> None:
    world = session.world
    there = [
        train for train in fleet.of_kind(world, "train") if world.tile(train.tile) in (planned.network or ())
    ]
    if trains + len(there) > 1:
        occupied = f", and train {there[0].unit} is on this one" if there else ""
        raise refusal(
            f"A single track takes one train{occupied}.", "Build another line, with stations of its own."
        )


@acting_tool
def set_orders(
    session: OpenTTDSession, kind: Kind, numbers: Numbers, stops: Stops, full_load: _FullLoad = ()
) -> Result:
    """Give vehicles a new round of stops, and start them."""
    reroute(session, kind, numbers, stops, full_load)
    return Result("ok", f"{PLURALS[kind].capitalize()} {numbers} are running stops {stops}.")


def reroute(
    session: OpenTTDSession, kind: Kind, numbers: list[int], stops: list[int], full_load: tuple[int, ...] = ()
) -> None:
    world, terrain = session.world, session.world.terrain()
    vehicles = find_vehicles(session, kind, numbers)
    planned = routing.plan(terrain, kind, stops, full_load)
    for vehicle in vehicles:
        if planned.network is None:
            require_runways(session, models.by_id(world, vehicle.engine), stops)
        elif world.tile(vehicle.tile) not in planned.network:
            way = "track" if kind == "train" else "road"
            raise refusal(
                f"No {way} leads from {kind} {vehicle.unit} to these stops.", "Connect them with build_link."
            )
    for vehicle in vehicles:
        vehicle_work.open_vehicle(session, vehicle)
        vehicle_work.give_orders(session, terrain, world.refreshed(vehicle), planned.tiles, full_load)
        vehicle_work.set_parking(session, vehicle, False)
        vehicle_work.start(session, vehicle)
    session.screen.tidy()


def require_runways(session: OpenTTDSession, model: Model | None, stops: list[int]) -> None:
    if model and model.needs_long_runway and _has_short_runway(session, stops):
        raise refusal(
            "A large aircraft would crash at a small airport.", "Use a small aircraft, or city airports."
        )


def find_vehicles(session: OpenTTDSession, kind: Kind, numbers: list[int]) -> list[SimpleNamespace]:
    owned = {vehicle.unit: vehicle for vehicle in fleet.of_kind(session.world, kind)}
    if missing := [number for number in numbers if number not in owned]:
        raise refusal(f"You have no {kind} {missing[0]}.", "Take a number from list_routes.")
    return [owned[number] for number in dict.fromkeys(numbers)]


TOOLS = (buy_vehicles, set_orders)
