"""Tools that buy, route and sell buses, and that borrow the money for them."""

from itertools import islice, pairwise
from types import SimpleNamespace
from typing import Annotated

from msgspec import Meta

from longplay.producers.game import Arguments, Result, Tool
from longplay.producers.games.openttd import layout, report, roads
from longplay.producers.games.openttd.layout import Price, WindowKind
from longplay.producers.games.openttd.screen import MissedError
from longplay.producers.games.openttd.session import OpenTTDSession
from longplay.producers.games.openttd.terrain import Terrain, Tile
from longplay.producers.games.openttd.tools.common import RefusedError, checked

_LOAN_STEP = 10_000

Stops = Annotated[list[int], Meta(min_length=2, max_length=12, description="Station ids, in order")]


class BuyBus(Arguments, frozen=True):
    """Buy buses at the nearest connected depot and start them on a round of stops."""

    stops: Stops
    count: Annotated[int, Meta(ge=1, le=10)] = 1
    model: Annotated[int, Meta(description="From list_buses; -1 is the largest")] = -1


class SetRoute(Arguments, frozen=True):
    """Give a bus a new round of stops, and start it."""

    bus: int
    stops: Stops


class SellBus(Arguments, frozen=True):
    """Sell a bus that is parked in a depot. Any other is sent to park: wait, then call this again."""

    bus: int


class SetLoan(Arguments, frozen=True):
    """Borrow or repay until the loan is this amount."""

    amount: Annotated[int, Meta(ge=0, multiple_of=_LOAN_STEP)]


@checked
def _buy_bus(session: OpenTTDSession, order: BuyBus) -> Result:
    world, screen, terrain = session.world, session.screen, session.world.terrain()
    tiles, network = _round(session, terrain, order.stops)
    depots = [tile for tile in terrain.find("depot") if tile in network]
    if not depots:
        raise RefusedError("No depot is connected to these stops.", "Build one beside their road.")
    model, cash = _model(session, order.model), world.company().cash
    price = order.count * (world.price(Price.BUS) * model.price >> 8)
    if price > cash:
        raise RefusedError(f"That costs £{price:,}, and you have £{cash:,}.", "Buy fewer, or use set_loan.")
    _open_depot(session, terrain, min(depots, key=network.__getitem__))
    first = _buy(session, model.id)
    _open_bus(session, first)
    _give_orders(session, terrain, first, tiles)
    units = [first.unit]
    for _ in range(order.count - 1):
        copy = _purchase(session, layout.CLONE)
        _start(session, copy)
        screen.close(screen.window(WindowKind.VEHICLE, copy.id))
        units.append(copy.unit)
    _start(session, first)
    screen.tidy()
    name, spent = session.words.say(model.name), cash - world.company().cash
    return Result("ok", f"Buses {units} ({name}) are running stops {order.stops}. It cost £{spent:,}.")


@checked
def _set_route(session: OpenTTDSession, order: SetRoute) -> Result:
    bus, terrain = _bus(session, order.bus), session.world.terrain()
    tiles, network = _round(session, terrain, order.stops)
    if session.world.tile(bus.tile) not in network:
        raise RefusedError(
            f"No road leads from bus {bus.unit} to these stops.", "Connect them with build_road."
        )
    _open_bus(session, bus)
    _give_orders(session, terrain, bus, tiles)
    if report.is_retiring(_bus(session, bus.unit)):
        session.screen.press(layout.GO_TO_DEPOT)
        session.screen.expect(lambda: not report.is_retiring(_bus(session, bus.unit)), "call the bus back")
    _start(session, bus)
    session.screen.tidy()
    return Result("ok", f"Bus {bus.unit} is running stops {order.stops}.")


@checked
def _sell_bus(session: OpenTTDSession, order: SellBus) -> Result:
    world, screen, bus = session.world, session.screen, _bus(session, order.bus)
    if not report.is_parked(bus):
        return _send_to_park(session, bus)
    cash = world.company().cash
    depot = _open_depot(session, world.terrain(), world.tile(bus.tile))
    place = world.vector(depot.address + layout.DEPOT_VEHICLES, "Q").index(bus.address)
    row, column = divmod(place, world.memory.value(depot.address + layout.DEPOT_COLUMNS, "I"))
    left, y = screen.row(layout.PARKED, row)
    session.controls.drag(left + (column + 1) * depot.column_width - 8, y, *screen.centre(layout.SELL))
    screen.expect(lambda: all(other.unit != bus.unit for other in world.buses()), "sell the bus")
    screen.tidy()
    return Result("ok", f"Bus {bus.unit} is sold for £{world.company().cash - cash:,}.")


def _send_to_park(session: OpenTTDSession, bus: SimpleNamespace) -> Result:
    if bus.status & layout.STOPPED or not report.is_retiring(bus):
        _open_bus(session, bus)
        _start(session, bus)
        if not report.is_retiring(bus):
            session.screen.press(layout.GO_TO_DEPOT)
            session.screen.expect(lambda: report.is_retiring(_bus(session, bus.unit)), "send it to a depot")
        session.screen.tidy()
    sent = f"Bus {bus.unit} is on its way to a depot, and is not sold yet."
    return Result("ok", f"{sent} Wait until it is parked, then call sell_bus again.")


@checked
def _set_loan(session: OpenTTDSession, wanted: SetLoan) -> Result:
    world, screen, company = session.world, session.screen, session.world.company()
    if wanted.amount > (limit := world.loan_limit()):
        raise RefusedError(f"The bank lends at most £{limit:,}.", f"Ask for {limit} or less.")
    if company.loan - wanted.amount > max(company.cash, 0):
        least = company.loan - max(company.cash, 0) // _LOAN_STEP * _LOAN_STEP
        raise RefusedError(f"You have only £{company.cash:,} to repay with.", f"Ask for {least} or more.")
    if company.loan != wanted.amount:
        screen.tidy()
        screen.open("f8", WindowKind.FINANCES)
        while (loan := world.company().loan) != wanted.amount:
            screen.press(layout.BORROW if loan < wanted.amount else layout.REPAY)
            screen.expect(lambda: world.company().loan != loan, "change the loan")
        screen.tidy()
    return Result("ok", f"The loan is £{wanted.amount:,}, and you have £{world.company().cash:,}.")


def _bus(session: OpenTTDSession, unit: int) -> SimpleNamespace:
    for bus in session.world.buses():
        if bus.unit == unit:
            return bus
    raise RefusedError(f"You have no bus {unit}.", "Take a number from list_buses.")


def _model(session: OpenTTDSession, number: int) -> SimpleNamespace:
    for model in session.world.bus_models():
        if number in (-1, model.id):
            return model
    raise RefusedError(f"Model {number} is not on sale.", "Leave it out, or take one from list_buses.")


def _round(session: OpenTTDSession, terrain: Terrain, stops: list[int]) -> tuple[list[Tile], dict[Tile, int]]:
    """A tile of each station, and the roads that they are all on."""
    places = terrain.find("stop")
    if missing := set(stops) - {terrain[tile].number for tile in places}:
        raise RefusedError(f"You have no bus stop with id {min(missing)}.", "Use station ids from observe.")
    if any(a == b for a, b in pairwise([*stops, stops[0]])):
        raise RefusedError(
            "A stop follows itself.", "Name it once: after the last stop, buses go to the first."
        )
    networks = (roads.reachable(terrain, tile) for tile in places if terrain[tile].number == stops[0])
    network = max(networks, key=len)
    connected = {terrain[tile].number: tile for tile in places if tile in network}
    if apart := [stop for stop in stops if stop not in connected]:
        raise RefusedError(
            f"No road leads from station {stops[0]} to station {apart[0]}.", "Connect them with build_road."
        )
    return [connected[stop] for stop in stops], network


def _open_depot(session: OpenTTDSession, terrain: Terrain, tile: Tile) -> SimpleNamespace:
    """A name sign or a bus may lie over the depot and take the click. Then another spot is tried."""
    screen = session.screen
    screen.tidy()
    session.view.show(terrain, tile)
    for spot in islice(session.view.spots(terrain, tile), 40):
        session.controls.click(*spot)
        if window := screen.find(WindowKind.DEPOT, tile[1] * terrain.width + tile[0]):
            screen.frames(2)  # It lists its vehicles when it is first drawn.
            return window
        screen.tidy()
    raise MissedError(f"The game did not open the depot at {tile}.")


def _buy(session: OpenTTDSession, model: int) -> SimpleNamespace:
    world, screen = session.world, session.screen
    screen.press(layout.NEW_VEHICLES)
    shop = screen.window(WindowKind.SHOP).address

    def is_chosen() -> bool:
        return bool(world.memory.value(shop + layout.SHOP_CHOICE, "H") == model)

    listed = world.vector(shop + layout.SHOP_ENGINES, layout.SHOP_ENGINE_FORMAT)
    if model not in listed:
        raise MissedError("The depot's list of new vehicles is set to hide that model.")
    if not is_chosen():
        screen.pick(layout.MODELS, listed.index(model))
        screen.expect(is_chosen, "select the model")
    return _purchase(session, layout.BUY)


def _purchase(session: OpenTTDSession, button: layout.Widget) -> SimpleNamespace:
    owned = {bus.unit for bus in session.world.buses()}
    session.screen.press(button)
    new = session.screen.expect(
        lambda: [b for b in session.world.buses() if b.unit not in owned], "sell a bus"
    )
    return new[0]


def _open_bus(session: OpenTTDSession, bus: SimpleNamespace) -> None:
    """Leaves the bus's window as the only one."""
    world, screen = session.world, session.screen
    screen.tidy()
    window = screen.open("shift+f2", WindowKind.VEHICLE_LIST)
    rows = world.vector(window.address + layout.LISTED_VEHICLES, layout.LISTED_VEHICLE_FORMAT)
    listed = [world.memory.follow(row) for row in rows]
    if bus.address not in listed:
        raise MissedError("The list of road vehicles is set to hide that bus.")
    screen.pick(layout.VEHICLES, listed.index(bus.address))
    screen.window(WindowKind.VEHICLE, bus.id)
    screen.close(window)


def _give_orders(session: OpenTTDSession, terrain: Terrain, bus: SimpleNamespace, tiles: list[Tile]) -> None:
    """Adds the new orders before it deletes the old, so that a failure leaves the bus with some."""
    world, screen = session.world, session.screen
    old = len(world.orders(bus))

    def expect_orders(count: int) -> None:
        screen.expect(lambda: len(world.orders(bus)) == count, "change the bus's orders")

    screen.press(layout.SHOW_ORDERS)
    for count, tile in enumerate(tiles, old + 1):
        screen.choose(layout.GO_TO)
        session.view.click(terrain, tile, avoid_vehicles=True)  # A click on a bus would copy its orders.
        expect_orders(count)
    session.controls.key("escape")
    if old:
        screen.pick(layout.ORDER_LIST, 0)
    for left in reversed(range(old)):
        screen.press(layout.DELETE_ORDER)
        expect_orders(len(tiles) + left)
    screen.expect(lambda: world.route(bus) == [terrain[tile].number for tile in tiles], "take the route")
    screen.close(screen.window(WindowKind.ORDERS))


def _start(session: OpenTTDSession, bus: SimpleNamespace) -> None:
    """Through its window, which is the foremost."""
    if _bus(session, bus.unit).status & layout.STOPPED:
        session.screen.press(layout.START_STOP)
        session.screen.expect(lambda: not _bus(session, bus.unit).status & layout.STOPPED, "start the bus")


TOOLS = (
    Tool("buy_bus", BuyBus, _buy_bus),
    Tool("set_route", SetRoute, _set_route),
    Tool("sell_bus", SellBus, _sell_bus),
    Tool("set_loan", SetLoan, _set_loan),
)
