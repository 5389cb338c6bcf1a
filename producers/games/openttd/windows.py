"""The game's windows and their widgets, by the names in its C++ source.

No button has a fixed pixel. Its place is read from the game's own windows.
"""

from enum import StrEnum
from typing import NamedTuple

from longplay.producers.games.openttd.layout import Member, Struct

SCREEN = (1280, 720)

WINDOW = Struct(
    "Window",
    kind="window_class",
    number="window_number",
    left="left",
    top="top",
    width="width",
    height="height",
    column_width="resize.step_width",
    row_height="resize.step_height",
    viewport="viewport",
)
WIDGETS = Member("Window", "nested_array|widget_lookup")  # By their numbers, in an array or a std::map.
WIDGET = Struct(
    "NWidgetCore", width="current_x", height="current_y", left="pos_x", top="pos_y", flags="disp_flags"
)
LOWERED = 0x01
SCROLLBAR = Struct("NWidgetScrollbar", count="count", shown="cap", first="pos")
VIEWPORT = Struct("Viewport", left="virtual_left", top="virtual_top", zoom="zoom")
NORMAL_ZOOM = 2
ERROR_WINDOW = Struct("ErrmsgWindow", summary="summary_msg", detail="detailed_msg")
ERROR_VALUES = Member("ErrmsgWindow", "decode_params|params")
# Of `_thd`, in 16ths of a tile: where the building tool in hand points, and how much it would cover.
HIGHLIGHT = Struct("TileHighlightData", x="new_pos.x", y="new_pos.y", width="new_size.x", length="new_size.y")
CLOSE_BOX = (5, 6)  # From a window's corner.

# Lists are vectors of these items.
LISTED_MODEL = Struct("GUIEngineListItem", id="engine_id")
LISTED_VEHICLE = Struct("GUIVehicleGroup", first="vehicles_begin")
SHOP_WINDOW = Struct("BuildVehicleWindow", choice="sel_engine")
SHOP_MODELS = Member("BuildVehicleWindow", "eng_list")
DEPOT_WINDOW = Struct("DepotWindow", columns="num_columns", header_width="header_width")
DEPOT_VEHICLES = Member("DepotWindow", "vehicle_list")
LISTED_VEHICLES = Member("BaseVehicleListWindow", "vehgroups")
REPLACE_WINDOW = Struct("ReplaceVehicleWindow", old="sel_engine[0]", new="sel_engine[1]")
MODELS_IN_USE, SUCCESSORS = (Member("ReplaceVehicleWindow", f"engines[{side}]") for side in (0, 1))


class WindowKind(StrEnum):
    """Window classes."""

    MAP = "WC_MAIN_WINDOW"
    TOOLBAR = "WC_MAIN_TOOLBAR"
    STATUS_BAR = "WC_STATUS_BAR"
    BUILD_TOOLBAR = "WC_BUILD_TOOLBAR"
    ERROR = "WC_ERRMSG"
    TOOLTIP = "WC_TOOLTIPS"
    MENU = "WC_DROPDOWN_MENU"
    ORDERS = "WC_VEHICLE_ORDERS"
    REPLACE = "WC_REPLACE_VEHICLE"
    JOIN = "WC_SELECT_STATION"
    TOWN_LIST = "WC_TOWN_DIRECTORY"
    TRAIN_LIST = "WC_TRAINS_LIST"
    ROAD_VEHICLE_LIST = "WC_ROADVEH_LIST"
    SHIP_LIST = "WC_SHIPS_LIST"
    AIRCRAFT_LIST = "WC_AIRCRAFT_LIST"
    VEHICLE = "WC_VEHICLE_VIEW"
    DEPOT = "WC_VEHICLE_DEPOT"
    SHOP = "WC_BUILD_VEHICLE"
    BRIDGE_PICKER = "WC_BUILD_BRIDGE"
    STATION_PICKER = "WC_BUILD_STATION"
    BUS_STOP_PICKER = "WC_BUS_STATION"
    LORRY_STOP_PICKER = "WC_TRUCK_STATION"
    DEPOT_PICKER = "WC_BUILD_DEPOT"
    FINANCES = "WC_FINANCES"

    SAVES = "WC_SAVELOAD"
    SCRIPT_SETTINGS = "WC_AI_SETTINGS|WC_SCRIPT_SETTINGS"
    SCRIPT_LIST = "WC_AI_LIST|WC_SCRIPT_LIST"
    SCRIPT_LOG = "WC_AI_DEBUG|WC_SCRIPT_DEBUG"
    ADD_ON_SETTINGS = "WC_GRF_PARAMETERS"
    MAIN_MENU = "WC_SELECT_GAME"
    NEW_GAME = "WC_GENERATE_LANDSCAPE"
    NETWORK = "WC_NETWORK_WINDOW"
    CLIENTS = "WC_CLIENT_LIST"
    OPTIONS = "WC_GAME_OPTIONS"
    CURRENCY = "WC_CUSTOM_CURRENCY"
    CHEATS = "WC_CHEATS"
    CONSOLE = "WC_CONSOLE"
    HIGH_SCORES = "WC_HIGHSCORE"
    END_SCREEN = "WC_ENDSCREEN"


FORBIDDEN_WINDOWS = frozenset(
    {
        *(
            WindowKind.SAVES,
            WindowKind.MAIN_MENU,
            WindowKind.NEW_GAME,
            WindowKind.NETWORK,
            WindowKind.CLIENTS,
        ),
        *(
            WindowKind.SCRIPT_SETTINGS,
            WindowKind.SCRIPT_LIST,
            WindowKind.SCRIPT_LOG,
            WindowKind.ADD_ON_SETTINGS,
        ),
        *(WindowKind.OPTIONS, WindowKind.CURRENCY, WindowKind.CHEATS, WindowKind.CONSOLE),
        *(WindowKind.HIGH_SCORES, WindowKind.END_SCREEN),  # These take the toolbar away.
    }
)


class Widget(NamedTuple):
    """A button or a list. A list's scrollbar is always the next widget."""

    window: WindowKind
    name: str


def _widgets(window: WindowKind, prefix: str, names: str) -> tuple[Widget, ...]:
    return tuple(Widget(window, f"WID_{prefix}_{name}") for name in names.split())


PAUSE, FAST_FORWARD, SETTINGS, SAVE, LEAGUE, MUSIC, HELP = _widgets(
    WindowKind.TOOLBAR, "TN", "PAUSE FAST_FORWARD SETTINGS SAVE LEAGUE MUSIC_SOUND HELP"
)
FORBIDDEN_BUTTONS = {
    PAUSE: "pause",
    FAST_FORWARD: "fast-forward",
    SETTINGS: "settings",
    SAVE: "save, load and quit",
    MUSIC: "music",
    HELP: "console and help",
}
BORROW, REPAY = _widgets(WindowKind.FINANCES, "CF", "INCREASE_LOAN REPAY_LOAN")

# Whatever faces a direction has its buttons in the game's order of directions.
ROAD_ALONG = _widgets(WindowKind.BUILD_TOOLBAR, "ROT", "ROAD_X ROAD_Y")
DEMOLISH, ROAD_DEPOT, BUS_STOP, LORRY_STOP, ROAD_BRIDGE = _widgets(
    WindowKind.BUILD_TOOLBAR, "ROT", "DEMOLISH DEPOT BUS_STATION TRUCK_STATION BUILD_BRIDGE"
)
ROAD_DEPOT_FACING = _widgets(WindowKind.DEPOT_PICKER, "BROD", "DEPOT_NE DEPOT_SE DEPOT_SW DEPOT_NW")
BUS_STOP_SHAPES, LORRY_STOP_SHAPES = (  # Four bays, then a stop on the road along each axis.
    _widgets(picker, "BROS", "STATION_NE STATION_SE STATION_SW STATION_NW STATION_X STATION_Y")
    for picker in (WindowKind.BUS_STOP_PICKER, WindowKind.LORRY_STOP_PICKER)
)
(BRIDGES,) = _widgets(WindowKind.BRIDGE_PICKER, "BBS", "BRIDGE_LIST")

TRACK_ALONG = _widgets(WindowKind.BUILD_TOOLBAR, "RAT", "BUILD_X BUILD_Y")
TRACK_ACROSS, TRACK_UPRIGHT, RAIL_DEPOT, RAIL_STATION, RAIL_BRIDGE = _widgets(
    WindowKind.BUILD_TOOLBAR, "RAT", "BUILD_EW BUILD_NS BUILD_DEPOT BUILD_STATION BUILD_BRIDGE"
)
RAIL_DEPOT_FACING = _widgets(WindowKind.DEPOT_PICKER, "BRAD", "DEPOT_NE DEPOT_SE DEPOT_SW DEPOT_NW")
PLATFORM_ALONG = _widgets(WindowKind.STATION_PICKER, "BRAS", "PLATFORM_DIR_X PLATFORM_DIR_Y")
PLATFORM_LENGTHS = _widgets(
    WindowKind.STATION_PICKER, "BRAS", " ".join(f"PLATFORM_LEN_{n}" for n in range(1, 8))
)
(ONE_PLATFORM,) = _widgets(WindowKind.STATION_PICKER, "BRAS", "PLATFORM_NUM_1")

(AIRPORT,) = _widgets(WindowKind.BUILD_TOOLBAR, "AT", "AIRPORT")
AIRPORT_CLASS, AIRPORTS = _widgets(WindowKind.STATION_PICKER, "AP", "CLASS_DROPDOWN AIRPORT_LIST")
(STATIONS_TO_JOIN,) = _widgets(WindowKind.JOIN, "JS", "PANEL")

SELL, SELL_TRAIN, PARKED, NEW_VEHICLES = _widgets(WindowKind.DEPOT, "D", "SELL SELL_CHAIN MATRIX BUILD")
MODELS, BUY, CARGO_FILTER = _widgets(WindowKind.SHOP, "BV", "LIST BUILD CARGO_FILTER_DROPDOWN")
START_STOP, GO_TO_DEPOT, SHOW_ORDERS, CLONE = _widgets(
    WindowKind.VEHICLE, "VV", "START_STOP GOTO_DEPOT SHOW_ORDERS CLONE"
)
ORDER_LIST, DELETE_ORDER, GO_TO = _widgets(WindowKind.ORDERS, "O", "ORDER_LIST DELETE GOTO")
VEHICLE_LISTS, MANAGE_LISTS = (  # By the game's kinds of vehicle.
    tuple(
        Widget(window, name)
        for window in (
            WindowKind.TRAIN_LIST,
            WindowKind.ROAD_VEHICLE_LIST,
            WindowKind.SHIP_LIST,
            WindowKind.AIRCRAFT_LIST,
        )
    )
    for name in ("WID_VL_LIST", "WID_VL_MANAGE_VEHICLES_DROPDOWN")
)
OLD_MODELS, NEW_MODELS, START_REPLACING, STOP_REPLACING = _widgets(
    WindowKind.REPLACE, "RV", "LEFT_MATRIX RIGHT_MATRIX START_REPLACE STOP_REPLACE"
)
