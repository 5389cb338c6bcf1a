"""What Longplay reads of the game, by the names in its C++ source. A build's `layout` says where each is.

After a change here or in `windows`, write the shipped layouts again, as docs/contributing.md says. The plain
numbers are fixed by the game's save format, so all builds share them.
"""

from enum import StrEnum

from longplay.producers.games.openttd.layout import Member, Struct

MODEL_FACING = False
GLOBALS = (
    *("_game_mode", "_generating_world", "_networking", "_settings_game", "_cheats"),
    *("_tick_counter|TimerGameTick::counter", "_date|TimerGameCalendar::date"),
    *("_pause_mode", "_game_speed", "Game::frame_counter", "_random"),
    *("_m|Tile::base_tiles", "_me|Tile::extended_tiles", "_map_size|Map::size", "_map_size_x|Map::size_x"),
    *("_price", "_economy", "_house_specs", "_industry_specs", "_industry_tile_specs", "CargoSpec::array"),
    *("_current_language", "_latest_news"),
    *("_z_windows", "_thd", "_cursor", "_interactive_random", "_viewport_highlight_station"),
    *("_left_button_down", "_right_button_down", "_ctrl_pressed", "_shift_pressed"),
)

FIRST_TICK = 1280  # World generation runs this many.
PAUSED_BY_PLAYER, PAUSED_BY_SCRIPT = 0x01, 0x20
# The parts of `_settings_game` that nothing in fair play changes.
RULES = tuple(
    Member("GameSettings", part)
    for part in (
        "difficulty",
        "game_creation",
        "construction",
        "pf",
        "order",
        "vehicle",
        "economy",
        "station",
    )
)
SETTINGS = Struct(
    "GameSettings",
    loan_limit="difficulty.max_loan",
    width_bits="game_creation.map_x",
    length_bits="game_creation.map_y",
)
CHEATS = Struct("Cheats")
ECONOMY = Struct("Economy", loan_limit="max_loan")

POOL = Struct("TownPool", slots="first_unused", items="data")
COMPANY = Struct(
    "Company", "_company_pool", cash="money", loan="current_loan", months_insolvent="months_of_bankruptcy"
)
PAST_QUARTERS = Member("Company", "old_economy")
QUARTER = Struct(
    "CompanyEconomyEntry",
    income="income",
    expenses="expenses",
    passengers="delivered_cargo.amount[0]|delivered_cargo._M_elems[0]",
)
REPLACEMENT = Struct(
    "EngineRenew", "_enginerenew_pool", id="index", old="from", new="to", when_old="replace_when_old"
)

TOWN = Struct(
    "Town",
    "_town_pool",
    id="index",
    tile="xy",
    population="cache.population",
    rating="ratings[0]",
)
WORST_RATING = -200  # At this or less, a town allows no new station.
TOWN_NAME = Member("Town", "cached_name")  # Filled in when the game sorts its towns by name.
HOUSE_KIND = Struct(
    "HouseSpec",
    people="population",
    **{f"takes_{i}": f"accepts_cargo[{i}]" for i in range(3)},
    **{f"eighths_{i}": f"cargo_acceptance[{i}]" for i in range(3)},
)

# A std::array has its items in `_M_elems`.
_MADE = "produced._M_elems[{}].history._M_elems[1]"
# The game's own industries make at most two cargoes, and take at most three.
INDUSTRY = Struct(
    "Industry",
    "_industry_pool",
    id="index",
    tile="location.tile",
    width="location.w",
    length="location.h",
    kind="type",
    level="prod_level",
    **{f"makes_{i}": f"produced_cargo[{i}]|produced._M_elems[{i}].cargo" for i in range(2)},
    **{f"made_{i}": f"last_month_production[{i}]|{_MADE.format(i)}.production" for i in range(2)},
    **{f"moved_{i}": f"last_month_transported[{i}]|{_MADE.format(i)}.transported" for i in range(2)},
    **{f"takes_{i}": f"accepts_cargo[{i}]|accepted._M_elems[{i}].cargo" for i in range(3)},
)
INDUSTRY_KIND = Struct("IndustrySpec", name="name")
INDUSTRY_TILE_KIND = Struct(
    "IndustryTileSpec",
    **{f"takes_{i}": f"accepts_cargo[{i}]|accepts_cargo._M_elems[{i}]" for i in range(3)},
    **{f"eighths_{i}": f"acceptance[{i}]|acceptance._M_elems[{i}]" for i in range(3)},
)
CARGO = Struct(
    "CargoSpec",
    name="name",
    payment="current_payment",
    fresh_days="transit_days[0]|transit_periods[0]",
    stale_days="transit_days[1]|transit_periods[1]",
)
NO_CARGO = 0xFF

STATION = Struct(
    "Station",
    "_station_pool",
    id="index",
    tile="xy",
    pattern="string_id",
    town="town",
    owner="owner",
    facilities="facilities",
    airport="airport.type",
    waiting="goods[0].cargo.count",
)
FACILITIES = {"train": 0x01, "lorry": 0x02, "bus": 0x04, "aircraft": 0x08, "ship": 0x10}  # Its bits.
SMALL_AIRPORTS = (0, 5)  # Those kinds of `airport` have a short runway.
STATION_NAME, STATION_GOODS = Member("Station", "name"), Member("Station", "goods")
GOODS = Struct(
    "GoodsEntry", status="status", rating="rating", waiting="cargo.count", graph="link_graph", node="node"
)
ACCEPTED, RATED = 0x01, 0x02  # Bits of that `status`.
LINK_GRAPH = Struct("LinkGraph", "_link_graph_pool", since="last_compression")
LINK_NODES = Member("LinkGraph", "nodes")
LINK_NODE = Struct("LinkGraph::BaseNode", supply="supply")

# What each reading needs of a vehicle. Tools need the rest too.
_VEHICLE_BRIEF = {
    "flags": "vehicle_flags",
    "id": "index",
    "kind": "type",
    "profit": "profit_this_year",
    "profit_last_year": "profit_last_year",
    "value": "value",
    "unit": "unitnumber",
    "cargo": "cargo_type",
    "status": "vehstatus",
    "orders": "orders",
}
VEHICLE = Struct("Vehicle", "_vehicle_pool", **_VEHICLE_BRIEF)
VEHICLE_DETAIL = Struct(
    "Vehicle",
    **_VEHICLE_BRIEF,
    next="next",  # Its first wagon, or an aircraft's hold for mail.
    tile="tile",
    x="x_pos",
    y="y_pos",
    left="coord.left",
    top="coord.top",
    right="coord.right",
    bottom="coord.bottom",
    age="age",
    lifespan="max_age",
    reliability="reliability",
    breakdown="breakdown_ctr",
    engine="engine_type",
    capacity="cargo_cap",
    aboard="cargo.count",
    order_kind="current_order.type",
    order_flags="current_order.flags",
    order_target="current_order.dest",
)
TRAIN, ROAD_VEHICLE, SHIP, AIRCRAFT = range(4)  # Higher kinds are smoke and disasters.
HIDDEN, STOPPED, CRASHED = 0x01, 0x02, 0x80  # Bits of `status`.
LOST = 0x80  # A bit of `flags`.
BROKEN_DOWN = 1  # A `breakdown`.

ORDERS = Struct("OrderList", first="first")
ORDER = Struct("Order", kind="type", flags="flags", target="dest", next="next")
ORDER_KIND_BITS, TO_STATION, TO_DEPOT, LOADING, VOID = 0x0F, 1, 2, 3, 5
FULL_LOAD = 0x20  # A bit of a station order's flags.

ENGINE = Struct(  # A model of vehicle, whether or not it is on sale.
    "Engine",
    "_engine_pool",
    id="index",
    reliability="reliability",
    companies="company_avail",
    kind="type",
    years="info.lifelength",
    cargo="info.cargo_type",
    name="info.string_id",
)
ROAD_ENGINE, RAIL_ENGINE, AIR_ENGINE = (
    Struct(
        "Engine",
        price=f"u.{kind}.cost_factor",
        running=f"u.{kind}.running_cost",
        speed=f"u.{kind}.max_speed",
        **{name: f"u.{kind}.{member}" for name, member in more.items()},
    )
    for kind, more in (
        ("road", {"capacity": "capacity"}),
        (
            "rail",
            {
                "capacity": "capacity",
                "power": "power",
                "shape": "railveh_type",
                "track": "railtype",
                "upkeep": "running_cost_class",
            },
        ),
        ("air", {"capacity": "passenger_capacity", "shape": "subtype"}),
    )
)
TWO_HEADS, WAGON = 1, 2  # A rail vehicle's `shape`. Its `upkeep` is a place in `_price`.
FAST = 0x02  # A bit of an aircraft's `shape`.

# An item of news. The `next` is an older one.
NEWS = Struct("NewsItem", next="prev", string="string_id", date="date", kind="type")
NEWS_VALUES = Member("NewsItem", "params")
TEXT_VALUE = Struct("StringParameterBackup|uint64")  # What fills a gap in a text. It starts with its number.
LANGUAGE_FILE = Member("LanguageMetadata", "file._M_pathname|file")
LANGUAGE_HEADER = Struct("LanguagePackHeader", counts="offsets")


class Price(StrEnum):
    """Places in `_price`."""

    ROAD = "PR_BUILD_ROAD"
    TRACK = "PR_BUILD_RAIL"
    BRIDGE = "PR_BUILD_BRIDGE"
    FOUNDATION = "PR_BUILD_FOUNDATION"
    CLEAR_ROUGH = "PR_CLEAR_ROUGH"
    CLEAR_FIELDS = "PR_CLEAR_FIELDS"
    BUS_STOP = "PR_BUILD_STATION_BUS"
    LORRY_STOP = "PR_BUILD_STATION_TRUCK"
    PLATFORM = "PR_BUILD_STATION_RAIL"
    PLATFORM_LENGTH = "PR_BUILD_STATION_RAIL_LENGTH"
    AIRPORT = "PR_BUILD_STATION_AIRPORT"
    ROAD_DEPOT = "PR_BUILD_DEPOT_ROAD"
    RAIL_DEPOT = "PR_BUILD_DEPOT_TRAIN"
    ROAD_VEHICLE = "PR_BUILD_VEHICLE_ROAD"
    LOCOMOTIVE = "PR_BUILD_VEHICLE_TRAIN"
    WAGON = "PR_BUILD_VEHICLE_WAGON"
    AIRCRAFT = "PR_BUILD_VEHICLE_AIRCRAFT"
    ROAD_RUNNING = "PR_RUNNING_ROADVEH"
    AIRCRAFT_RUNNING = "PR_RUNNING_AIRCRAFT"


class Feature(StrEnum):
    """What only later versions have. Each is 0 in the others."""

    UNBUNCHING = "ODATFB_UNBUNCH|ODATF_SERVICE_ONLY"  # It moved the flags of depot orders down by a bit.


class Code(StrEnum):
    """The numbers of strings, of kinds of news, and of the marks for gaps in a string."""

    TOWN_STRING = "STR_TOWN_NAME"
    OTHERS_PRODUCTION = "NT_INDUSTRY_OTHER"
    UNSERVED_PRODUCTION = "NT_INDUSTRY_NOBODY"
    FIRST_GAP = "SCC_COMPANY_NUM"
    INDUSTRY = "SCC_INDUSTRY_NAME"
    STATION = "SCC_STATION_NAME"
    TOWN = "SCC_TOWN_NAME"
    VEHICLE = "SCC_VEHICLE_NAME"
    ENGINE = "SCC_ENGINE_NAME"
    COMPANY = "SCC_COMPANY_NAME"
    SHORT_MONEY = "SCC_CURRENCY_SHORT"
    LONG_MONEY = "SCC_CURRENCY_LONG"
    CARGOES = "SCC_CARGO_LIST"
    YEARS = "SCC_UNITS_YEARS_OR_MINUTES|SCC_CONTROL_END"  # Version 13 has no such gap.
    COMMA_NUMBER = "SCC_COMMA"
    NUMBER = "SCC_NUM"
    STRING_WITH_ONE = "SCC_STRING1"  # From this one on, each takes one more value for its string,
    STRING = "SCC_STRING"  # up to this one, which takes none.
    POINTER = "SCC_RAW_STRING_POINTER"
    PLURAL = "SCC_PLURAL_LIST"
