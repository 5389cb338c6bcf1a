"""Tools that buy vehicles of every kind, and give them orders."""

from itertools import islice
from types import SimpleNamespace
from typing import Annotated

from msgspec import Meta

from longplay.producers.game import Result
from longplay.producers.games.openttd import fleet, models, windows
from longplay.producers.games.openttd.cargo import Cargo, Catchment, at_station
from longplay.producers.games.openttd.fleet import PLURALS, Kind
from longplay.producers.games.openttd.session import OpenTTDSession
from longplay.producers.games.openttd.tools import choices, routing, vehicle_work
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
    chosen, cash = choices.model(session, kind, cargo, model, stops), world.company().cash
    wagon, wagons = choices.wagons(session, terrain, planned, chosen, cargo, count, wagons)
    price = count * chosen.price + (wagons * wagon.price if wagon else 0)
    require_cash(session, price, "Buy fewer, or use set_loan.")
    vehicle_work.open_depot(session, terrain, planned.depot)
    vehicle_work.open_shop(session, cargo if kind == "aircraft" and cargo != chosen.cargo else None)
    vehicle_work.choose_model(session, chosen.id)
    first = vehicle_work.buy(session, windows.BUY)
    if wagon:
        vehicle_work.add_wagons(session, first, wagon.id, wagons)
    screen.expect(lambda: cargo in fleet.loads(world, [world.refreshed(first)]), f"fit it for {cargo}")
    vehicle_work.open_vehicle(session, first)
    vehicle_work.give_orders(session, terrain, first, planned.tiles, full_load)
    units = [first.unit, *(_clone(session) for _ in range(count - 1))]
    vehicle_work.start(session, first)
    screen.tidy()
    name = session.text.format(chosen.name) + (f" with {wagons} wagons" if wagon else "")
    text = f"{PLURALS[kind].capitalize()} {units} ({name}) are running stops {stops}."
    text += f" It cost £{cash - world.company().cash:,}."
    return Result("ok", text + _cautions(session, stops, cargo, full_load))


def _clone(session: OpenTTDSession) -> int:
    """Copies and starts the vehicle whose window is the foremost. Returns the copy's number."""
    copy = vehicle_work.buy(session, windows.CLONE)
    vehicle_work.start(session, copy)
    session.screen.close(session.screen.window(WindowKind.VEHICLE, copy.id))
    return int(copy.unit)


def _cautions(session: OpenTTDSession, stops: list[int], cargo: Cargo, full_load: tuple[int, ...]) -> str:
    """What would keep vehicles with these orders from earning."""
    world, text = session.world, ""
    goods = (at_station(world, find_station(session, stop)).get(cargo) for stop in stops)
    if not any(one and one.is_accepted for one in goods):
        text += f" None of these stops accepts {cargo}, so they will earn nothing."
    catchment = Catchment(world, world.terrain())
    for stop in full_load:
        if cargo not in catchment.supplies(stop):
            text += f" Nothing in reach of station {stop} makes {cargo}, so they will wait there for ever."
    return text


@acting_tool
def set_orders(
    session: OpenTTDSession, kind: Kind, numbers: Numbers, stops: Stops, full_load: _FullLoad = ()
) -> Result:
    """Give vehicles a new round of stops, and start them."""
    reroute(session, kind, numbers, stops, full_load)
    text = f"{PLURALS[kind].capitalize()} {numbers} are running stops {stops}."
    for cargo in islice(fleet.loads(session.world, find_vehicles(session, kind, numbers)), 1):
        text += _cautions(session, stops, cargo, full_load)
    return Result("ok", text)


def reroute(
    session: OpenTTDSession, kind: Kind, numbers: list[int], stops: list[int], full_load: tuple[int, ...] = ()
) -> None:
    world, terrain = session.world, session.world.terrain()
    vehicles = find_vehicles(session, kind, numbers)
    planned = routing.plan(terrain, kind, stops, full_load)
    for vehicle in vehicles:
        if planned.network is None:
            choices.require_runways(session, models.by_id(world, vehicle.engine), stops)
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


def find_vehicles(session: OpenTTDSession, kind: Kind, numbers: list[int]) -> list[SimpleNamespace]:
    owned = {vehicle.unit: vehicle for vehicle in fleet.of_kind(session.world, kind)}
    if missing := [number for number in numbers if number not in owned]:
        raise refusal(f"You have no {kind} {missing[0]}.", "Take a number from list_routes.")
    return [owned[number] for number in dict.fromkeys(numbers)]


TOOLS = (buy_vehicles, set_orders)
