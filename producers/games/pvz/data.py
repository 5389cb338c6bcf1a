"""The shape of data.toml, which explains each value."""

from functools import cache
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from longplay.producers import data_overrides
from longplay.schemas import tomlfile
from longplay.schemas.base import Positive, Value
from longplay.schemas.errors import UsageError

WINDOW = (800, 600)
ROWS, COLUMNS = 6, 9
LEVELS = tuple(f"{area}-{number}" for area in range(1, 6) for number in range(1, 11))

Offset = Annotated[int, Meta(ge=0, le=0xFFFF)]
Size = Annotated[int, Meta(ge=4, le=0xFFFF)]
Whole = Annotated[int, Meta(ge=0, le=10**6)]
Delay = Annotated[float, Meta(ge=0, le=3600)]
Pixel = tuple[Annotated[int, Meta(ge=0, lt=WINDOW[0])], Annotated[int, Meta(ge=0, lt=WINDOW[1])]]


class App(Value, frozen=True):
    address: Annotated[int, Meta(gt=0, lt=2**32)]
    tick_ms: Offset
    board: Offset
    mode: Offset
    screen: Offset
    profile: Offset


class Profile(Value, frozen=True):
    level: Offset
    playthroughs: Offset


class Board(Value, frozen=True):
    cursor: Offset
    advice: Offset
    bank: Offset
    intro: Offset
    paused: Offset
    ground: Offset
    lawn: Offset
    level: Offset
    sun: Offset
    waves: Offset
    ticks: Offset
    wave: Offset
    has_shovel: Offset
    awarded: Offset


class Cursor(Value, frozen=True):
    holds: Offset


class Advice(Value, frozen=True):
    text: Offset
    ticks_left: Offset


class Intro(Value, frozen=True):
    choosing: Offset


class Records(Value, frozen=True):
    array: Offset
    used: Offset
    size: Size
    dead: Offset


class Zombies(Records, frozen=True):
    row: Offset
    type: Offset
    state: Offset
    x: Offset
    hypnotised: Offset
    health: Offset
    helmet: Offset
    shield: Offset


class Plants(Records, frozen=True):
    row: Offset
    type: Offset
    column: Offset
    health: Offset
    squashed: Offset
    asleep: Offset


class Coins(Records, frozen=True):
    x: Offset
    y: Offset
    collected: Offset
    type: Offset


class Mowers(Records, frozen=True):
    row: Offset
    state: Offset


class Obstacles(Records, frozen=True):
    type: Offset
    column: Offset
    row: Offset


class Cards(Value, frozen=True):
    count: Offset
    size: Size
    x: Offset
    y: Offset
    width: Offset
    height: Offset
    recharged: Offset
    recharge: Offset
    slide: Offset
    type: Offset
    usable: Offset


class Codes(Value, frozen=True):
    adventure: int
    title: int
    menu: int
    intro: int
    playing: int
    lost: int
    award: int
    shovel: int
    empty_handed: tuple[int, ...]
    grass: int
    water: int
    grave: int
    crater: int
    dying: tuple[int, ...]
    spent: tuple[int, ...]
    money: tuple[int, ...]
    sun: tuple[int, ...]


class ClickPoints(Value, frozen=True):
    bank: Pixel
    coin: Pixel
    lowest_bank: Whole
    put_down: Pixel
    shovel: tuple[Pixel, Pixel, Pixel, Pixel, Pixel]
    first_slot: Pixel
    chooser: Pixel
    chooser_step: Pixel
    lets_rock: Pixel
    are_you_sure: Pixel
    title: Pixel
    adventure: Pixel
    menu: Pixel
    restart_level: Pixel
    restart: Pixel
    try_again: Pixel
    next_level: Pixel


class Grid(Value, frozen=True):
    first: Pixel
    step: Pixel
    slope: Whole = 0
    flat_from: Whole = 0

    def middle(self, row: int, column: int) -> tuple[int, int]:
        lower = self.slope * max(0, self.flat_from - column)
        return self.first[0] + self.step[0] * column, self.first[1] + self.step[1] * row + lower


class Grids(Value, frozen=True):
    yard: Grid
    pool: Grid
    roof: Grid


class Timings(Value, frozen=True):
    input: Delay
    effect: Delay
    dialog: Delay
    intro: Delay
    screen: Delay
    covered: Delay
    covered_limit: Delay
    check: Delay


class Species(Value, frozen=True):
    type: Whole
    price: Whole | None = None  # None for a plant that the file does not list.
    from_level: Whole | None = None  # None for one that cannot be chosen.
    role: Literal["attacker", "producer", "instant", "other"] = "other"
    layer: Literal["base", "main", "shell", "top"] = "main"
    needs: Literal["water", "grave", "dry", "soil", "any"] = "any"
    mushroom: bool = False
    lobs: bool = False
    health: Whole = 300


class PvzData(Value, frozen=True):
    format: Literal[1]
    game_seconds: Positive
    conveyor_levels: tuple[str, ...]
    defence_columns: tuple[Annotated[int, Meta(ge=0, lt=COLUMNS)], ...]
    lawns: tuple[Literal["day", "night", "pool", "fog", "roof", "night roof"], ...]
    zombies: tuple[str, ...]
    builds: dict[str, str]
    app: App
    profile: Profile
    board: Board
    cursor: Cursor
    advice: Advice
    intro: Intro
    zombie: Zombies
    plant: Plants
    coin: Coins
    mower: Mowers
    obstacle: Obstacles
    card: Cards
    codes: Codes
    pixels: ClickPoints
    cells: Grids
    seconds: Timings
    plants: dict[str, Species]


@cache
def shipped() -> PvzData:
    return tomlfile.convert(data_overrides.table(__package__), PvzData, "data.toml")


def corrected(path: Path) -> PvzData:
    table = data_overrides.table(__package__, path)
    for name, entry in table["plants"].items() if isinstance(table["plants"], dict) else ():
        if isinstance(entry, dict) and "type" not in entry:
            raise UsageError(f"{path}: there is no plant {name!r}. Check its spelling, or give it a `type`.")
        tomlfile.convert(entry, Species, f"{path}, plant {name!r}")  # So that an error names the plant.
    data = tomlfile.convert(table, PvzData, str(path))
    if odd := next((level for level in data.conveyor_levels if level not in LEVELS), None):
        raise UsageError(f"{path}: `conveyor_levels` has {odd!r}. Write a level as 1-1 to 5-10.")
    for kind in ("zombie", "plant", "coin", "mower", "obstacle"):
        for name, offset in table[kind].items():
            if name not in ("array", "used", "size") and offset + 4 > table[kind]["size"]:
                raise UsageError(f"{path}: `{kind}.{name}` lies outside its record. Correct it, or `size`.")
    return data
