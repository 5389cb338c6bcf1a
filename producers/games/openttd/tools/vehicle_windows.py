"""The steps that work the game's windows for depots, vehicles and orders. Tools are made of them."""

from itertools import islice
from types import SimpleNamespace

from longplay.producers.games.openttd import layout, report
from longplay.producers.games.openttd.layout import WindowKind
from longplay.producers.games.openttd.screen import missed
from longplay.producers.games.openttd.session import OpenTTDSession
from longplay.producers.games.openttd.terrain import Terrain, Tile

_MOST_DEPOT_CLICKS = 40


def open_depot(session: OpenTTDSession, terrain: Terrain, tile: Tile) -> SimpleNamespace:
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


def choose_model(session: OpenTTDSession, model: int) -> None:
    """Opens the foremost depot's list of new vehicles, and selects the model in it."""
    world, screen = session.world, session.screen
    screen.press(layout.NEW_VEHICLES)
    shop = screen.window(WindowKind.SHOP).address

    def is_chosen() -> bool:
        return bool(world.memory.value(shop + layout.SHOP_CHOICE, "H") == model)

    listed = world.vector(shop + layout.SHOP_ENGINES, layout.SHOP_ENGINE_FORMAT)
    if model not in listed:
        raise missed("The depot's list of new vehicles is set to hide that model.")
    if not is_chosen():
        screen.pick(layout.MODELS, listed.index(model))
        screen.expect(is_chosen, "select the model")


def buy(session: OpenTTDSession, button: layout.Widget) -> SimpleNamespace:
    """Presses the button that buys or clones a bus, and returns the new bus."""
    world = session.world
    owned = {bus.unit for bus in world.buses()}
    session.screen.press(button)
    new = session.screen.expect(lambda: [bus for bus in world.buses() if bus.unit not in owned], "sell a bus")
    return new[0]


def sell(session: OpenTTDSession, bus: SimpleNamespace) -> None:
    """Drags a parked bus from its depot's list onto the sell button."""
    world, screen = session.world, session.screen
    depot = open_depot(session, world.terrain(), world.tile(bus.tile))
    place = world.vector(depot.address + layout.DEPOT_VEHICLES, "Q").index(bus.address)
    row, column = divmod(place, world.memory.value(depot.address + layout.DEPOT_COLUMNS, "I"))
    left, y = screen.row(layout.PARKED, row)
    x = left + (column + 1) * depot.column_width - 8
    session.controls.drag(x, y, *screen.centre(layout.SELL))
    screen.expect(lambda: all(other.unit != bus.unit for other in world.buses()), "sell the bus")


def open_vehicle(session: OpenTTDSession, bus: SimpleNamespace) -> None:
    """Leaves the bus's window as the only one."""
    world, screen = session.world, session.screen
    window = screen.open_alone("shift+f2", WindowKind.VEHICLE_LIST)
    rows = world.vector(window.address + layout.LISTED_VEHICLES, layout.LISTED_VEHICLE_FORMAT)
    listed = [world.memory.follow(row) for row in rows]
    if bus.address not in listed:
        raise missed("The list of road vehicles is set to hide that bus.")
    screen.pick(layout.VEHICLES, listed.index(bus.address))
    screen.window(WindowKind.VEHICLE, bus.id)
    screen.close(window)


def give_orders(session: OpenTTDSession, terrain: Terrain, bus: SimpleNamespace, tiles: list[Tile]) -> None:
    """Replaces the bus's orders. The new go in before the old go, so that a failure leaves it with some."""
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


def start(session: OpenTTDSession, bus: SimpleNamespace) -> None:
    """Makes sure that the bus, whose window is the foremost, is not stopped."""
    if session.world.refreshed(bus).status & layout.STOPPED:
        session.screen.press(layout.START_STOP)
        session.screen.expect(
            lambda: not session.world.refreshed(bus).status & layout.STOPPED, "start the bus"
        )


def set_parking(session: OpenTTDSession, bus: SimpleNamespace, wanted: bool) -> None:
    """Sends the bus, whose window is the foremost, to park in a depot, or calls it back."""

    def is_as_wanted() -> bool:
        return report.is_going_to_park(session.world.refreshed(bus)) == wanted

    if not is_as_wanted():
        session.screen.press(layout.GO_TO_DEPOT)
        session.screen.expect(is_as_wanted, "send it to a depot" if wanted else "call the bus back")
