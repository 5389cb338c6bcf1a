"""The gestures that work the windows of depots and vehicles."""

from collections.abc import Collection
from itertools import islice
from types import SimpleNamespace

from longplay.producers.game import ToolError
from longplay.producers.games.openttd import fleet, structs, windows
from longplay.producers.games.openttd.cargo import CARGOES, Cargo
from longplay.producers.games.openttd.layout import Member
from longplay.producers.games.openttd.screen import missed
from longplay.producers.games.openttd.session import OpenTTDSession
from longplay.producers.games.openttd.terrain import Terrain, Tile
from longplay.producers.games.openttd.tools.common import StoppedError
from longplay.producers.games.openttd.windows import Widget, WindowKind

_MOST_DEPOT_CLICKS = 40
# The lines of the filter for aircraft. The first, for all cargo, is also the first for other vehicles.
_FILTERS = (None, "passengers", "mail", *sorted(set(CARGOES) - {"passengers", "mail"}))
_MANAGE_LINES = 3  # In a list's menu, whose first line is for replacing vehicles.


def open_depot(session: OpenTTDSession, terrain: Terrain, tile: Tile) -> SimpleNamespace:
    """Opens a depot's window. A sign or a vehicle over it may take a click, so it tries several spots."""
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


def open_shop(session: OpenTTDSession, refit: Cargo | None) -> None:
    """Opens the depot's list of new vehicles, and sets its filter. The game refits for that cargo."""
    session.screen.press(windows.NEW_VEHICLES)
    session.screen.pick_from_menu(windows.CARGO_FILTER, _FILTERS.index(refit), len(_FILTERS))


def choose_model(session: OpenTTDSession, model: int) -> None:
    """Selects a model in the list of new vehicles."""
    _choose(session, windows.MODELS, windows.SHOP_MODELS, windows.SHOP_WINDOW.fields["choice"], model)


def _choose(session: OpenTTDSession, rows: Widget, listing: Member, choice: Member, model: int) -> None:
    world, screen = session.world, session.screen
    window = screen.window(rows.window)

    def listed() -> list[int]:
        return [one.id for one in world.vector(world.inside(window, listing), windows.LISTED_MODEL)]

    def is_chosen() -> bool:
        return bool(world.memory.value(world.inside(window, choice), "H") == model)

    screen.expect(lambda: model in listed(), f"list model {model}, which its window may be set to hide")
    if not is_chosen():
        screen.pick(rows, listed().index(model))
        screen.expect(is_chosen, "select the model")


def buy(session: OpenTTDSession, button: Widget) -> SimpleNamespace:
    """Presses the button that buys or clones a vehicle, and returns the new one."""
    world = session.world
    owned = {part.id for part in world.vehicle_parts()}

    def bought() -> list[SimpleNamespace]:
        return [part for part in world.vehicle_parts() if part.unit and part.id not in owned]

    session.screen.press(button)
    return world.refreshed(session.screen.expect(bought, "sell the vehicle")[0])


def add_wagons(session: OpenTTDSession, train: SimpleNamespace, model: int, count: int) -> None:
    """Buys wagons, which the game couples to the only train in the depot."""
    world, screen = session.world, session.screen
    screen.close(screen.window(WindowKind.VEHICLE, train.id))
    choose_model(session, model)

    def length() -> int:
        return len(fleet.parts(world, world.refreshed(train)))

    wanted = length() + count
    while (before := length()) < wanted:
        screen.press(windows.BUY)
        screen.expect(lambda: length() > before, "couple a wagon")


def sell(session: OpenTTDSession, vehicle: SimpleNamespace) -> None:
    """Drags a parked vehicle from its depot's list onto the sell button."""
    world, screen = session.world, session.screen
    depot = open_depot(session, world.terrain(), world.tile(vehicle.tile))
    shape = world.record(depot.address, windows.DEPOT_WINDOW)
    place = world.pointers(world.inside(depot, windows.DEPOT_VEHICLES)).index(vehicle.address)
    row, column = divmod(place, shape.columns)
    left, y = screen.row(windows.PARKED, row)
    if vehicle.kind == structs.TRAIN:
        session.controls.drag(left + shape.header_width + 8, y, *screen.centre(windows.SELL_TRAIN))
    else:
        session.controls.drag(left + (column + 1) * depot.column_width - 8, y, *screen.centre(windows.SELL))
    screen.expect(lambda: all(part.id != vehicle.id for part in world.vehicle_parts()), "sell the vehicle")


def _open_list(session: OpenTTDSession, kind: int) -> SimpleNamespace:
    """Leaves the list of one of the game's kinds of vehicle as the only window."""
    return session.screen.open_alone(f"shift+f{kind + 1}", windows.VEHICLE_LISTS[kind].window)


def open_vehicle(session: OpenTTDSession, vehicle: SimpleNamespace) -> None:
    """Leaves the vehicle's window as the only one."""
    world, screen = session.world, session.screen
    window = _open_list(session, vehicle.kind)
    rows = world.vector(world.inside(window, windows.LISTED_VEHICLES), windows.LISTED_VEHICLE)
    listed = [world.memory.follow(row.first) for row in rows]
    if vehicle.address not in listed:
        raise missed(f"The game's list of vehicles is set to hide {fleet.vehicle_name(vehicle)}.")
    screen.pick(windows.VEHICLE_LISTS[vehicle.kind], listed.index(vehicle.address))
    screen.window(WindowKind.VEHICLE, vehicle.id)
    screen.close(window)


def give_orders(
    session: OpenTTDSession,
    terrain: Terrain,
    vehicle: SimpleNamespace,
    tiles: list[Tile],
    full_load: Collection[int],
) -> None:
    """Replaces the orders. The new go in before the old go, so that a failure leaves some."""
    world, screen = session.world, session.screen
    old, stops = len(fleet.orders(world, vehicle)), [terrain[tile].number for tile in tiles]

    def expect_orders(count: int) -> None:
        screen.expect(
            lambda: len(fleet.orders(world, world.refreshed(vehicle))) == count, "change the orders"
        )

    def has_route() -> bool:
        now = world.refreshed(vehicle)
        return fleet.stops(world, now) == stops and set(fleet.full_load_stops(world, now)) == set(full_load)

    screen.press(windows.SHOW_ORDERS)
    for count, (tile, stop) in enumerate(zip(tiles, stops, strict=True), old + 1):
        screen.choose(windows.GO_TO)
        # A click on a vehicle would copy its orders.
        session.view.click(terrain, tile, avoid_vehicles=True, modifier="ctrl" if stop in full_load else None)
        expect_orders(count)
    session.controls.key("escape")
    if old:
        screen.pick(windows.ORDER_LIST, 0)
    for left in reversed(range(old)):
        screen.press(windows.DELETE_ORDER)
        expect_orders(len(tiles) + left)
    screen.expect(has_route, "take the route")
    screen.close(screen.window(WindowKind.ORDERS))


def start(session: OpenTTDSession, vehicle: SimpleNamespace) -> None:
    """Makes sure that the vehicle, whose window is the foremost, is not stopped."""
    refreshed, screen = session.world.refreshed, session.screen
    screen.ensure(lambda: not refreshed(vehicle).status & structs.STOPPED, windows.START_STOP, "start it")


def set_parking(session: OpenTTDSession, vehicle: SimpleNamespace, wanted: bool) -> None:
    """Sends the vehicle, whose window is the foremost, to park in a depot, or calls it back."""
    world, screen = session.world, session.screen
    what = "send it to a depot" if wanted else "call it back"
    screen.ensure(
        lambda: fleet.is_going_to_park(world.refreshed(vehicle)) == wanted, windows.GO_TO_DEPOT, what
    )


def send_to_park(session: OpenTTDSession, vehicle: SimpleNamespace) -> None:
    if vehicle.status & structs.STOPPED or not fleet.is_going_to_park(vehicle):
        open_vehicle(session, vehicle)
        start(session, vehicle)
        try:
            set_parking(session, vehicle, True)
        except ToolError as failure:
            raise StoppedError(
                f"It stopped at {fleet.vehicle_name(vehicle)}, which was not sent to park."
            ) from failure


def set_replacement(session: OpenTTDSession, kind: int, old: int, new: int | None, when_old: bool) -> None:
    """Tells the game to replace one model by another, or with no `new` to stop that."""
    world, screen, sides = session.world, session.screen, windows.REPLACE_WINDOW.fields

    def is_set() -> bool:
        rules = [
            (rule.new, bool(rule.when_old)) for rule in world.records(structs.REPLACEMENT) if rule.old == old
        ]
        return rules == ([] if new is None else [(new, when_old)])

    if is_set():
        return
    _open_list(session, kind)
    screen.pick_from_menu(windows.MANAGE_LISTS[kind], 0, _MANAGE_LINES)
    _choose(session, windows.OLD_MODELS, windows.MODELS_IN_USE, sides["old"], old)
    if new is None:
        screen.press(windows.STOP_REPLACING)
    else:
        screen.frames(2)  # It lists the successors when it is next drawn.
        _choose(session, windows.NEW_MODELS, windows.SUCCESSORS, sides["new"], new)
        screen.pick_from_menu(windows.START_REPLACING, int(when_old), 2)
    screen.expect(is_set, "take the order to replace")
