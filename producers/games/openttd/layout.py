"""Where things are in the one build that is known: record fields, window classes and widgets.

No button has a fixed pixel. Its place is read from the game's own windows.

The offsets come from compiling the game's headers with `g++ -g` and printing the types in `gdb`. Only one
build is supported at a time. OpenTTD 14 renames the clock and map globals that world.py reads.
"""

import struct
from enum import IntEnum
from types import SimpleNamespace
from typing import NamedTuple

BUILDS = {"aef0c53c7669759308fbf1552abe3ab7cd33704e": "OpenTTD 13.0-2, Debian 12 amd64"}

SCREEN = (1280, 720)


class StructLayout:
    """Some fields of a C++ object, as name=(offset, struct format), and the pool that holds its kind."""

    def __init__(self, pool: str = "", /, **fields: tuple[int, str]) -> None:
        self.pool = pool
        self._names = sorted(fields, key=lambda name: fields[name][0])
        self.start = fields[self._names[0]][0]  # The offset of the first field.
        whole = "<"
        for name in self._names:
            offset, form = fields[name]
            padding = offset - self.start - struct.calcsize(whole)
            whole += f"{padding}x{form}"
        self.struct = struct.Struct(whole)

    def record(self, address: int, values: tuple[object, ...]) -> SimpleNamespace:
        """The object at `address`, from the values that `struct` unpacks at `start`."""
        record = SimpleNamespace(address=address)
        vars(record).update(zip(self._names, values, strict=True))
        return record


# Globals whose C++ names are mangled.
WINDOW_LIST = "_Z10_z_windowsB5cxx11"
SCRIPT_TURNS = "_ZN4Game13frame_counterE"

FIRST_TICK = 1280  # World generation runs this many.
PAUSED_BY_PLAYER, PAUSED_BY_SCRIPT = 0x01, 0x20
RULE_BYTES = ((0, 120), (272, 304))  # The parts of `_settings_game` that nothing in fair play changes.
CHEATS_SIZE = 16

POOL = StructLayout(slots=(40, "Q"), items=(72, "Q"))
COMPANY = StructLayout(cash=(88, "q"), loan=(104, "q"), months_insolvent=(132, "B"))
PAST_QUARTERS, QUARTER_SIZE = 776, 288
QUARTER = StructLayout(income=(0, "q"), expenses=(8, "q"), passengers=(16, "I"))
TOWN = StructLayout("_town_pool", id=(0, "H"), tile=(4, "I"), population=(12, "I"))
INDUSTRY = StructLayout("_industry_pool", id=(0, "H"), tile=(4, "I"))
TOWN_NAME = 1936  # Filled in when the game sorts its towns by name.
STATION = StructLayout(
    "_station_pool",
    id=(8, "H"),
    tile=(12, "I"),
    pattern=(72, "I"),
    town=(112, "Q"),
    owner=(120, "B"),
    facilities=(121, "B"),
    status=(360, "B"),
    waiting=(368, "I"),
)
STATION_NAME = 40
ACCEPTED = 0x01
# What each reading needs of a vehicle. Tools need the rest too.
_VEHICLE_BRIEF = {"flags": (56, "H"), "id": (60, "I"), "kind": (64, "B"), "value": (136, "q")}
_VEHICLE_BRIEF |= {"unit": (272, "H"), "status": (374, "B")}
VEHICLE = StructLayout("_vehicle_pool", **_VEHICLE_BRIEF)
VEHICLE_DETAIL = StructLayout(
    **_VEHICLE_BRIEF,
    tile=(112, "I"),
    profit=(120, "q"),
    profit_last_year=(128, "q"),
    left=(152, "i"),
    top=(156, "i"),
    right=(160, "i"),
    bottom=(164, "i"),
    age=(216, "i"),
    engine=(258, "H"),
    cargo=(304, "B"),
    seats=(306, "H"),
    aboard=(312, "I"),
    order_kind=(380, "B"),  # Of the order that it is carrying out.
    order_flags=(381, "B"),
    orders=(400, "Q"),
    road_state=(736, "B"),
)
VEHICLE_KINDS = ("train", "road vehicle", "ship", "aircraft")  # Higher kinds are smoke and disasters.
ROAD_VEHICLE, PASSENGERS = 1, 0
HIDDEN, STOPPED, CRASHED = 0x01, 0x02, 0x80  # Bits of `status`.
LOST = 0x80  # A bit of `flags`.
IN_DEPOT = 0xFE  # A `road_state`.
FIRST_ORDER = 8
ORDER = StructLayout(kind=(4, "B"), target=(6, "H"), next=(16, "Q"))
ORDER_KIND_BITS, TO_STATION, TO_DEPOT = 0x0F, 1, 2
AND_HALT = 0x10  # A bit of a depot order's flags.
ENGINE = StructLayout(  # A model of vehicle, whether or not it is on sale.
    "_engine_pool",
    id=(0, "H"),
    companies=(70, "H"),
    kind=(75, "B"),
    cargo=(95, "B"),
    name=(108, "I"),
    price=(121, "B"),
    running=(122, "B"),
    speed=(130, "H"),
    seats=(132, "B"),
)
HOUSE_KINDS, HOUSE_SIZE, HOUSE_PEOPLE = 512, 128, 8
# An item of news. The `next` is an older one.
NEWS = StructLayout(next=(0, "Q"), string=(16, "I"), date=(20, "i"), kind=(24, "B"), values=(56, "80s"))
INDUSTRY_NEWS = (5, 6, 8, 9, 10)
LANGUAGE_FILE, LANGUAGE_COUNTS, LANGUAGE_STRINGS = 572, 88, 572
TOWN_STRING = 0x882C


class Price(IntEnum):
    """Places in `_price`."""

    ROAD = 2
    BRIDGE = 4
    BUS = 18
    CLEAR_ROUGH = 23
    CLEAR_FIELDS = 25
    BUS_RUNNING = 46
    FOUNDATION = 57


WINDOW = StructLayout(
    kind=(44, "i"),
    number=(48, "i"),
    left=(56, "i"),
    top=(60, "i"),
    width=(64, "i"),
    height=(68, "i"),
    column_width=(72, "I"),
    row_height=(76, "I"),
    viewport=(88, "Q"),
    widgets=(136, "Q"),
)
WIDGET = StructLayout(width=(36, "I"), height=(40, "I"), left=(44, "i"), top=(48, "i"), flags=(108, "I"))
LOWERED = 0x01
SCROLLBAR = StructLayout(count=(146, "H"), shown=(148, "H"), first=(150, "H"))
VIEWPORT = StructLayout(left=(16, "i"), top=(20, "i"), zoom=(32, "B"))
NORMAL_ZOOM = 2
ERROR_WINDOW = StructLayout(values=(200, "160s"), summary=(596, "I"), detail=(600, "I"))
CURSOR_TILE = 36  # In `_thd`: the tile under the mouse, while a building tool is in hand.
SHOP_CHOICE, SHOP_ENGINES, SHOP_ENGINE_FORMAT = 198, 208, "H4x"
DEPOT_VEHICLES, DEPOT_COLUMNS = 208, 260
LISTED_VEHICLES, LISTED_VEHICLE_FORMAT = 224, "Q8x"


class WindowKind(IntEnum):
    """Window classes."""

    MAP = 0
    TOOLBAR = 1
    STATUS_BAR = 2
    BUILD_TOOLBAR = 3
    ERROR = 9
    TOOLTIP = 10
    MENU = 16
    ORDERS = 25
    TOWN_LIST = 32
    VEHICLE_LIST = 42
    VEHICLE = 46
    DEPOT = 48
    SHOP = 53
    BRIDGE_PICKER = 54
    STOP_PICKER = 56
    DEPOT_PICKER = 58
    FINANCES = 74
    CONSOLE = 92


# Saving and loading, scripts, add-ons, new games, the network, settings, cheats, the console,
# and the score tables, which take the toolbar away.
FORBIDDEN_WINDOWS = frozenset({14, 19, 20, 37, 62, 64, 66, 67, 88, 89, 90, 92, 94, 95, 96})


class Widget(NamedTuple):
    """A button or a list, by its place among its window's widgets."""

    window: WindowKind
    place: int


FAST_FORWARD = Widget(WindowKind.TOOLBAR, 1)
FORBIDDEN_BUTTONS = {
    Widget(WindowKind.TOOLBAR, 0): "pause",
    FAST_FORWARD: "fast-forward",
    Widget(WindowKind.TOOLBAR, 2): "settings",
    Widget(WindowKind.TOOLBAR, 3): "save, load and quit",
    Widget(WindowKind.TOOLBAR, 27): "music",
    Widget(WindowKind.TOOLBAR, 29): "console and help",
}
ROAD_X, ROAD_Y, DEMOLISH, DEPOT, STOP, BRIDGE = (
    Widget(WindowKind.BUILD_TOOLBAR, i) for i in (1, 2, 4, 5, 6, 9)
)
DEPOT_FACING = tuple(Widget(WindowKind.DEPOT_PICKER, i) for i in (1, 2, 3, 4))
STOP_FACING = tuple(Widget(WindowKind.STOP_PICKER, i) for i in (2, 3, 4, 5))
STOP_ALONG = (Widget(WindowKind.STOP_PICKER, 6), Widget(WindowKind.STOP_PICKER, 7))
BRIDGES = Widget(WindowKind.BRIDGE_PICKER, 3)
SELL, PARKED, NEW_VEHICLES = (Widget(WindowKind.DEPOT, i) for i in (1, 6, 10))
MODELS, BUY = Widget(WindowKind.SHOP, 5), Widget(WindowKind.SHOP, 8)
START_STOP, GO_TO_DEPOT, SHOW_ORDERS, CLONE = (Widget(WindowKind.VEHICLE, i) for i in (2, 6, 8, 10))
ORDER_LIST, DELETE_ORDER, GO_TO = (Widget(WindowKind.ORDERS, i) for i in (2, 5, 8))
VEHICLES = Widget(WindowKind.VEHICLE_LIST, 10)
BORROW, REPAY = Widget(WindowKind.FINANCES, 16), Widget(WindowKind.FINANCES, 17)
CLOSE_BOX = (5, 6)  # From a window's corner.
