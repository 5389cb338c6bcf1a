"""Tools that buy, route and sell buses, and that borrow the money for them."""

from itertools import pairwise
from types import SimpleNamespace
from typing import Annotated

from msgspec import Meta

from longplay.producers.game import Result
from longplay.producers.games.openttd import layout, report, roads
from longplay.producers.games.openttd.layout import Price, WindowKind
from longplay.producers.games.openttd.session import OpenTTDSession
from longplay.producers.games.openttd.terrain import Terrain, Tile
from longplay.producers.games.openttd.tools import vehicle_windows as windows
from longplay.producers.games.openttd.tools.common import acting_tool, refusal

_LOAN_STEP = 10_000
_Stops = Annotated[list[int], Meta(min_length=2, max_length=12, description="Station ids, in order")]
_Count = Annotated[int, Meta(ge=1, le=10)]
_Model = Annotated[int, Meta(description="From list_buses; -1 is the largest")]


@acting_tool
def buy_bus(session: OpenTTDSession, stops: _Stops, count: _Count = 1, model: _Model = -1) -> Result:
    """Buy buses at the nearest connected depot and start them on a round of stops."""
    world, screen, terrain = session.world, session.screen, session.world.terrain()
    tiles, network = _plan_route(terrain, stops)
    depots = [tile for tile in terrain.find("depot") if tile in network]
    if not depots:
        raise refusal("No depot is connected to these stops.", "Build one beside their road.")
    chosen, cash = _find_model(session, model), world.company().cash
    price = count * world.price(Price.BUS, chosen.price)
    if price > cash:
        raise refusal(f"That costs £{price:,}, and you have £{cash:,}.", "Buy fewer, or use set_loan.")
    windows.open_depot(session, terrain, min(depots, key=lambda depot: network[depot]))
    windows.choose_model(session, chosen.id)
    first = windows.buy(session, layout.BUY)
    windows.open_vehicle(session, first)
    windows.give_orders(session, terrain, first, tiles)
    units = [first.unit]
    for _ in range(count - 1):
        clone = windows.buy(session, layout.CLONE)
        windows.start(session, clone)
        screen.close(screen.window(WindowKind.VEHICLE, clone.id))
        units.append(clone.unit)
    windows.start(session, first)
    screen.tidy()
    name, spent = session.text.format(chosen.name), cash - world.company().cash
    return Result("ok", f"Buses {units} ({name}) are running stops {stops}. It cost £{spent:,}.")


@acting_tool
def set_route(session: OpenTTDSession, bus: int, stops: _Stops) -> Result:
    """Give a bus a new round of stops, and start it."""
    vehicle, terrain = _find_bus(session, bus), session.world.terrain()
    tiles, network = _plan_route(terrain, stops)
    if session.world.tile(vehicle.tile) not in network:
        raise refusal(f"No road leads from bus {bus} to these stops.", "Connect them with build_road.")
    windows.open_vehicle(session, vehicle)
    windows.give_orders(session, terrain, vehicle, tiles)
    windows.set_parking(session, vehicle, False)
    windows.start(session, vehicle)
    session.screen.tidy()
    return Result("ok", f"Bus {bus} is running stops {stops}.")


@acting_tool
def sell_bus(session: OpenTTDSession, bus: int) -> Result:
    """Sell a bus that is parked in a depot. Any other is sent to park: wait, then call this again."""
    vehicle, cash = _find_bus(session, bus), session.world.company().cash
    if report.is_parked(vehicle):
        windows.sell(session, vehicle)
        session.screen.tidy()
        return Result("ok", f"Bus {bus} is sold for £{session.world.company().cash - cash:,}.")
    if vehicle.status & layout.STOPPED or not report.is_going_to_park(vehicle):
        windows.open_vehicle(session, vehicle)
        windows.start(session, vehicle)
        windows.set_parking(session, vehicle, True)
        session.screen.tidy()
    sent = f"Bus {bus} is on its way to a depot, and is not sold yet."
    return Result("ok", f"{sent} Wait until it is parked, then call sell_bus again.")


@acting_tool
def set_loan(session: OpenTTDSession, amount: Annotated[int, Meta(ge=0, multiple_of=_LOAN_STEP)]) -> Result:
    """Borrow or repay until the loan is this amount."""
    world, screen, company = session.world, session.screen, session.world.company()
    limit, spare = world.loan_limit(), max(company.cash, 0)
    if amount > limit:
        raise refusal(f"The bank lends at most £{limit:,}.", f"Ask for {limit} or less.")
    if company.loan - amount > spare:
        least = company.loan - spare // _LOAN_STEP * _LOAN_STEP
        raise refusal(f"You have only £{company.cash:,} to repay with.", f"Ask for {least} or more.")
    if company.loan != amount:
        screen.open_alone("f8", WindowKind.FINANCES)
        while (loan := world.company().loan) != amount:
            screen.press(layout.BORROW if loan < amount else layout.REPAY)
            screen.expect(lambda: world.company().loan != loan, "change the loan")
        screen.tidy()
    return Result("ok", f"The loan is £{amount:,}, and you have £{world.company().cash:,}.")


def _find_bus(session: OpenTTDSession, unit: int) -> SimpleNamespace:
    for bus in session.world.buses():
        if bus.unit == unit:
            return bus
    raise refusal(f"You have no bus {unit}.", "Take a number from list_buses.")


def _find_model(session: OpenTTDSession, number: int) -> SimpleNamespace:
    for model in session.world.bus_models():
        if number in (-1, model.id):
            return model
    raise refusal(f"Model {number} is not on sale.", "Leave it out, or take one from list_buses.")


def _plan_route(terrain: Terrain, stops: list[int]) -> tuple[list[Tile], dict[Tile, int]]:
    """A tile of each station, and the roads that they are all on, with their distances from the first."""
    station_at = {tile: terrain[tile].number for tile in terrain.find("stop")}
    if missing := set(stops) - set(station_at.values()):
        raise refusal(f"You have no bus stop with id {min(missing)}.", "Use station ids from observe.")
    if any(a == b for a, b in pairwise([*stops, stops[0]])):
        raise refusal("A stop follows itself.", "Name it once: after the last stop, buses go to the first.")
    # A station may have several tiles, and they need not be on the same roads.
    networks = (roads.reachable(terrain, tile) for tile, station in station_at.items() if station == stops[0])
    network = max(networks, key=len)
    connected = {station: tile for tile, station in station_at.items() if tile in network}
    if apart := [stop for stop in stops if stop not in connected]:
        text = f"No road leads from station {stops[0]} to station {apart[0]}."
        raise refusal(text, "Connect them with build_road.")
    return [connected[stop] for stop in stops], network


TOOLS = (buy_bus, set_route, sell_bus, set_loan)
