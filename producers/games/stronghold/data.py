"""The game's pixels, prices and rules: data.toml, with an owner's corrections laid over it."""

from functools import cache
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from longplay.producers import data_overrides
from longplay.producers.backends.desktop.keys import Chord
from longplay.producers.game import InputBlockedError
from longplay.schemas import tomlfile
from longplay.schemas.base import Count, Positive, Seconds, Value
from longplay.schemas.errors import UsageError, unknown

SCREEN = (1920, 1080)  # Every pixel is given for this size, and scaled to the window's.
NO_ARMS = "-no-arms"  # Ends the name of a scenario's variant.

Whole = Annotated[int, Meta(ge=0, le=10**9)]
Pixel = tuple[Annotated[int, Meta(ge=0, lt=SCREEN[0])], Annotated[int, Meta(ge=0, lt=SCREEN[1])]]
Store = Literal["stockpile", "granary", "armory"]


class Good(Value, frozen=True):
    """Something that is stored and traded: its prices, and its page and button in the market."""

    number: Whole  # The engine's.
    buy: Count
    sell: Count
    store: Store
    page: str
    button: Pixel


class Building(Value, frozen=True):
    """Something that can be built: its tab and button in the menu, its cost, and the ground that it needs."""

    tab: str
    button: Pixel
    type: Whole
    size: Annotated[int, Meta(ge=1, le=20)]
    use: str = ""
    page: Pixel | None = None  # A button that turns the tab to the building's page.
    wood: Whole = 0
    gold: Whole = 0
    workers: Whole = 0
    ground: Literal["oasis", "stone", "ore", "oil"] | None = None
    least: Whole = 0  # Tiles of that ground.
    near: Literal["trees"] | None = None
    raw: bool = False  # It may stand near the signpost.
    storage: bool = False
    only_one: bool = False
    products: Annotated[tuple[str, ...], Meta(max_length=2)] = ()

    @property
    def cost(self) -> dict[str, int]:
        """The wood and the gold that it takes, without either that is 0."""
        return {name: units for name, units in (("wood_planks", self.wood), ("gold", self.gold)) if units}


class SavedScenario(Value, frozen=True):
    """A scenario, which starts from one of the owner's saves."""

    save: Annotated[str, Meta(pattern=r"^[^/\\\x00]+$")]
    map: str
    game_seconds: Positive = 1500


class ClockRates(Value, frozen=True):
    ticks_a_second: Count
    speed: Count
    speed_tolerance: Count
    speed_step: Count


class MenuDelays(Value, frozen=True):
    """Real seconds: waits for what no sample shows, and from `effect` on, limits."""

    move: Seconds
    press: Seconds
    key: Seconds
    tab: Seconds
    market_page: Seconds
    panel: Seconds
    minimap: Seconds
    menu: Seconds
    field: Seconds
    speed_check: Positive
    effect: Positive
    pause: Positive
    trade: Positive
    save: Positive
    load: Positive
    startup: Seconds


class GroundFlags(Value, frozen=True):
    """What the values in the reader's tile layers mean."""

    land: int
    stone: int
    ore: int
    oil: int
    tree_ring: int
    field: int
    oasis: tuple[int, ...]
    scrub: tuple[int, ...]
    low: Whole


class HeapLimits(Value, frozen=True):
    stall_seconds: Positive
    stall_mib: Count
    restart_mib: Count


class ButtonPixels(Value, frozen=True):
    dismiss: Pixel
    demolish: Pixel
    tax_down: Pixel
    tax_up: Pixel
    rations: tuple[Pixel, Pixel, Pixel, Pixel, Pixel]
    buy: Pixel
    sell: Pixel
    products: tuple[Pixel, Pixel]
    save: Pixel
    save_name: Pixel
    save_confirm: Pixel
    load: Pixel
    load_search: Pixel
    load_row: Pixel
    load_confirm: Pixel
    ground_from: Pixel
    ground_to: Pixel
    minimap: Pixel
    minimap_size: Pixel
    minimap_span: Positive
    height_a_row: Positive


class Mark(Value, frozen=True):
    """A colour that a screen has, or else lacks, at each of some pixels."""

    colour: Annotated[str, Meta(pattern=r"^#[0-9a-fA-F]{6}\Z")]
    at: Annotated[tuple[Pixel, ...], Meta(min_length=1)]
    lacks: bool = False


class Screens(Value, frozen=True):
    tolerance: Annotated[int, Meta(ge=0, le=255)]
    main_menu: Annotated[tuple[Mark, ...], Meta(min_length=1)]
    load_dialog: Annotated[tuple[Mark, ...], Meta(min_length=1)]


class StrongholdData(Value, frozen=True):
    """All of data.toml, whose comments explain the keys."""

    format: Literal[1]
    build: str
    program: str
    folder: str
    interval_ms: Annotated[int, Meta(ge=50, le=1000)]
    tax_popularity: Annotated[tuple[int, ...], Meta(min_length=12, max_length=12)]
    buy_step: Count
    sell_steps: Annotated[tuple[tuple[Whole, Count], ...], Meta(min_length=1)]
    signpost_radius: Whole
    signpost_margin: Whole
    clock: ClockRates
    seconds: MenuDelays
    ground: GroundFlags
    heap: HeapLimits
    keys: dict[str, str]
    pixels: ButtonPixels
    screens: Screens
    tabs: dict[str, Pixel]
    pages: dict[str, Pixel]
    types: dict[str, tuple[int, ...]]
    scenarios: dict[str, SavedScenario]
    goods: dict[str, Good]
    buildings: dict[str, Building]

    def saved_scenario(self, name: str) -> SavedScenario:
        """The save and the map of a scenario, in either variant."""
        if saved := self.scenarios.get(name) or self.scenarios.get(name.removesuffix(NO_ARMS)):
            return saved
        raise unknown("scenario", name, self.scenarios)

    def types_of(self, name: str) -> tuple[int, ...]:
        """The engine's numbers for a kind of building."""
        return (self.buildings[name].type,) if name in self.buildings else self.types.get(name, ())

    def name_of(self, kind: int | None) -> str:
        names = (name for name in (*self.buildings, *self.types) if kind in self.types_of(name))
        return next(names, f"building of type {kind}")

    def good_of(self, number: int | None) -> str | None:
        return next((name for name, good in self.goods.items() if good.number == number), None)

    def sell_step(self, stock: int) -> int:
        """The units that one click sells from that stock."""
        return next((step for least, step in self.sell_steps if stock >= least), self.sell_steps[-1][1])


def an(name: str) -> str:
    return f"an {name}" if name[0] in "aeiou" else f"a {name}"


@cache
def shipped() -> StrongholdData:
    return tomlfile.convert(data_overrides.table(__package__), StrongholdData, "data.toml")


def corrected(path: Path) -> StrongholdData:
    """The shipped data with the owner's file laid over it. Raises UsageError for a mistake in that."""
    table = data_overrides.table(__package__, path)
    # Each entry is first checked alone, so that an error names it.
    for section, kind in (("goods", Good), ("buildings", Building), ("scenarios", SavedScenario)):
        if isinstance(table[section], dict):
            for name, entry in table[section].items():
                tomlfile.convert(entry, kind, f"{path}, [{section}.{name}]")
    data = tomlfile.convert(table, StrongholdData, str(path))
    references = [("tab", building.tab, list(data.tabs)) for building in data.buildings.values()]
    references += [("page", good.page, list(data.pages)) for good in data.goods.values()]
    for building in data.buildings.values():
        references += [("product", product, list(data.goods)) for product in building.products]
    for what, name, known in references:
        if name not in known:
            raise UsageError(f"{path}: {unknown(what, name, known)}")
    for action, chord in data.keys.items():
        try:
            Chord.parse(chord)
        except InputBlockedError as error:
            raise UsageError(f"{path}, [keys] {action}: {error}") from None
    return data
