"""Tools that buy, route and sell buses, and that borrow the money for them, by working the game's windows."""

from itertools import islice, pairwise
from types import SimpleNamespace
from typing import Annotated

from msgspec import Meta

from longplay.producers.game import Result
from longplay.producers.games.openttd import report, roads, structs, windows
from longplay.producers.games.openttd.screen import missed
from longplay.producers.games.openttd.session import OpenTTDSession
from longplay.producers.games.openttd.structs import Price
from longplay.producers.games.openttd.terrain import Terrain, Tile
from longplay.producers.games.openttd.tools.common import acting_tool, refusal
from longplay.producers.games.openttd.windows import WindowKind

_LOAN_STEP = 10_000
_MOST_DEPOT_CLICKS = 40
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
    price = count * world.price(Price.ROAD_VEHICLE, chosen.price)
    if price > cash:
        raise refusal(f"That costs £{price:,}, and you have £{cash:,}.", "Buy fewer, or use set_loan.")
    _open_depot(session, terrain, min(depots, key=lambda depot: network[depot]))
    _choose_model(session, chosen.id)
    first = _buy(session, windows.BUY)
    _open_vehicle(session, first)
    _give_orders(session, terrain, first, tiles)
    units = [first.unit]
    for _ in range(count - 1):
        clone = _buy(session, windows.CLONE)
        _start(session, clone)
        screen.close(screen.window(WindowKind.VEHICLE, clone.id))
        units.append(clone.unit)
    _start(session, first)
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
    _open_vehicle(session, vehicle)
    _give_orders(session, terrain, vehicle, tiles)
    _set_parking(session, vehicle, False)
    _start(session, vehicle)
    session.screen.tidy()
    return Result("ok", f"Bus {bus} is running stops {stops}.")


@acting_tool
def sell_bus(session: OpenTTDSession, bus: int) -> Result:
    """Sell a bus that is parked in a depot. Any other is sent to park: wait, then call this again."""
    vehicle, cash = _find_bus(session, bus), session.world.company().cash
    if report.is_parked(vehicle):
        _sell(session, vehicle)
        session.screen.tidy()
        return Result("ok", f"Bus {bus} is sold for £{session.world.company().cash - cash:,}.")
    if vehicle.status & structs.STOPPED or not report.is_going_to_park(vehicle):
        _open_vehicle(session, vehicle)
        _start(session, vehicle)
        _set_parking(session, vehicle, True)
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
            screen.press(windows.BORROW if loan < amount else windows.REPAY)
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


def _open_depot(session: OpenTTDSession, terrain: Terrain, tile: Tile) -> SimpleNamespace:
    """Opens a depot's window. A sign or a bus may lie over it and take a click, so it tries several spots."""
    screen = session.screen
    screen.tidy()
    session.view.show(terrain, tile)
    for spot in islice(session.view.spots(terrain, tile), _MOST_DEPOT_CLICKS):
        session.controls.click(*spot)
        if window := screen.find(WindowKind.DEPOT, terrain.index(tile)):
            screen.frames(2)  # It lists its vehicles when it is first drawn.
            return window
        screen.tidy()
    raise missed(f"The game did not open the depot at {tile}.")


def _choose_model(session: OpenTTDSession, model: int) -> None:
    """Opens the foremost depot's list of new vehicles, and selects the model in it."""
    world, screen = session.world, session.screen
    screen.press(windows.NEW_VEHICLES)
    shop = screen.window(WindowKind.SHOP)

    def is_chosen() -> bool:
        return bool(world.record(shop.address, windows.SHOP_WINDOW).choice == model)

    listed = [one.id for one in world.vector(world.inside(shop, windows.SHOP_MODELS), windows.LISTED_MODEL)]
    if model not in listed:
        raise missed("The depot's list of new vehicles is set to hide that model.")
    if not is_chosen():
        screen.pick(windows.MODELS, listed.index(model))
        screen.expect(is_chosen, "select the model")


def _buy(session: OpenTTDSession, button: windows.Widget) -> SimpleNamespace:
    """Presses the button that buys or clones a bus, and returns the new bus."""
    world = session.world
    owned = {bus.unit for bus in world.buses()}
    session.screen.press(button)
    new = session.screen.expect(lambda: [bus for bus in world.buses() if bus.unit not in owned], "sell a bus")
    return new[0]


def _sell(session: OpenTTDSession, bus: SimpleNamespace) -> None:
    """Drags a parked bus from its depot's list onto the sell button."""
    world, screen = session.world, session.screen
    depot = _open_depot(session, world.terrain(), world.tile(bus.tile))
    place = world.pointers(world.inside(depot, windows.DEPOT_VEHICLES)).index(bus.address)
    row, column = divmod(place, world.record(depot.address, windows.DEPOT_WINDOW).columns)
    left, y = screen.row(windows.PARKED, row)
    x = left + (column + 1) * depot.column_width - 8
    session.controls.drag(x, y, *screen.centre(windows.SELL))
    screen.expect(lambda: all(other.unit != bus.unit for other in world.buses()), "sell the bus")


def _open_vehicle(session: OpenTTDSession, bus: SimpleNamespace) -> None:
    """Leaves the bus's window as the only one."""
    world, screen = session.world, session.screen
    window = screen.open_alone("shift+f2", WindowKind.ROAD_VEHICLE_LIST)
    rows = world.vector(world.inside(window, windows.LISTED_VEHICLES), windows.LISTED_VEHICLE)
    listed = [world.memory.follow(row.first) for row in rows]
    if bus.address not in listed:
        raise missed("The list of road vehicles is set to hide that bus.")
    screen.pick(windows.VEHICLE_LISTS[structs.ROAD_VEHICLE], listed.index(bus.address))
    screen.window(WindowKind.VEHICLE, bus.id)
    screen.close(window)


def _give_orders(session: OpenTTDSession, terrain: Terrain, bus: SimpleNamespace, tiles: list[Tile]) -> None:
    """Replaces the bus's orders. The new go in before the old go, so that a failure leaves it with some."""
    world, screen = session.world, session.screen
    old = len(world.orders(bus))

    def expect_orders(count: int) -> None:
        screen.expect(lambda: len(world.orders(bus)) == count, "change the bus's orders")

    screen.press(windows.SHOW_ORDERS)
    for count, tile in enumerate(tiles, old + 1):
        screen.choose(windows.GO_TO)
        session.view.click(terrain, tile, avoid_vehicles=True)  # A click on a bus would copy its orders.
        expect_orders(count)
    session.controls.key("escape")
    if old:
        screen.pick(windows.ORDER_LIST, 0)
    for left in reversed(range(old)):
        screen.press(windows.DELETE_ORDER)
        expect_orders(len(tiles) + left)
    screen.expect(lambda: world.route(bus) == [terrain[tile].number for tile in tiles], "take the route")
    screen.close(screen.window(WindowKind.ORDERS))


def _start(session: OpenTTDSession, bus: SimpleNamespace) -> None:
    """Makes sure that the bus, whose window is the foremost, is not stopped."""
    refreshed, screen = session.world.refreshed, session.screen
    screen.ensure(lambda: not refreshed(bus).status & structs.STOPPED, windows.START_STOP, "start the bus")


def _set_parking(session: OpenTTDSession, bus: SimpleNamespace, wanted: bool) -> None:
    """Sends the bus, whose window is the foremost, to park in a depot, or calls it back."""
    world, screen = session.world, session.screen
    what = "send it to a depot" if wanted else "call the bus back"
    screen.ensure(lambda: report.is_going_to_park(world.refreshed(bus)) == wanted, windows.GO_TO_DEPOT, what)


TOOLS = (buy_bus, set_route, sell_bus, set_loan)
