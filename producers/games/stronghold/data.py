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

SCREEN = (1920, 1080)

Whole = Annotated[int, Meta(ge=0, le=10**9)]
Pixel = tuple[Annotated[int, Meta(ge=0, lt=SCREEN[0])], Annotated[int, Meta(ge=0, lt=SCREEN[1])]]
Store = Literal["stockpile", "granary", "armory"]


class Good(Value, frozen=True):
    number: Whole
    buy: Count
    sell: Count
    store: Store
    page: str
    button: Pixel


class Building(Value, frozen=True):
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


class SavedScenario(Value, frozen=True):
    save: Annotated[str, Meta(pattern=r"^[^/\\\x00]+$")]
    map: str
    game_seconds: Positive = 1500


class ClockRates(Value, frozen=True):
    ticks_a_second: Count
    speed: Count
    speed_tolerance: Count
    speed_step: Count


class MenuDelays(Value, frozen=True):
    startup: Seconds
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


class GroundFlags(Value, frozen=True):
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


class StrongholdData(Value, frozen=True):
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
    tabs: dict[str, Pixel]
    pages: dict[str, Pixel]
    types: dict[str, tuple[int, ...]]
    scenarios: dict[str, SavedScenario]
    goods: dict[str, Good]
    buildings: dict[str, Building]

    @property
    def digest(self) -> str:
        return data_overrides.digest(self)

    def types_of(self, name: str) -> tuple[int, ...]:
        return (self.buildings[name].type,) if name in self.buildings else self.types.get(name, ())

    def name_of(self, kind: int | None) -> str:
        names = (name for name in (*self.buildings, *self.types) if kind in self.types_of(name))
        return next(names, f"building of type {kind}")

    def good_of(self, number: int | None) -> str | None:
        return next((name for name, good in self.goods.items() if good.number == number), None)

    def sell_step(self, stock: int) -> int:
        return next((step for least, step in self.sell_steps if stock >= least), self.sell_steps[-1][1])


def an(name: str) -> str:
    return f"an {name}" if name[0] in "aeiou" else f"a {name}"


@cache
def shipped() -> StrongholdData:
    return tomlfile.convert(data_overrides.table(__package__), StrongholdData, "data.toml")


def corrected(path: Path) -> StrongholdData:
    table = data_overrides.table(__package__, path)
    for section, kind in (("goods", Good), ("buildings", Building), ("scenarios", SavedScenario)):
        for name, entry in table[section].items() if isinstance(table[section], dict) else ():
            tomlfile.convert(entry, kind, f"{path}, [{section}.{name}]")  # So that an error names the entry.
    data = tomlfile.convert(table, StrongholdData, str(path))
    references = [("tab", building.tab, list(data.tabs)) for building in data.buildings.values()]
    references += [("page", good.page, list(data.pages)) for good in data.goods.values()]
    references += [("product", p, list(data.goods)) for b in data.buildings.values() for p in b.products]
    for what, name, known in references:
        if name not in known:
            raise UsageError(f"{path}: {unknown(what, name, known)}")
    for action, chord in data.keys.items():
        try:
            Chord.parse(chord)
        except InputBlockedError as error:
            raise UsageError(f"{path}, [keys] {action}: {error}") from None
    return data
