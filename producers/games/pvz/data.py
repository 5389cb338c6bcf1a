"""The shape of data.toml, which explains each value."""

from functools import cache
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, defstruct

from longplay.producers import data_overrides
from longplay.schemas import tomlfile
from longplay.schemas.base import Positive, Value
from longplay.schemas.errors import UsageError

WINDOW = (800, 600)
ROWS, COLUMNS = 6, 9
LEVELS = tuple(f"{area}-{number}" for area in range(1, 6) for number in range(1, 11))

Offsets = dict[str, int]  # Where each field of one kind of record lies, by its name in data.toml.
Whole = Annotated[int, Meta(ge=0, le=10**6)]
Delay = Annotated[float, Meta(ge=0, le=3600)]
Pixel = tuple[Annotated[int, Meta(ge=0, lt=WINDOW[0])], Annotated[int, Meta(ge=0, lt=WINDOW[1])]]

ARRAYS = ("zombie", "plant", "coin", "mower", "obstacle")  # The board's arrays of records.
_RECORDS = ("app", "profile", "board", "cursor", "advice", "intro", "card", *ARRAYS)
_OFFSET = Annotated[int, Meta(ge=0, le=0xFFFF)]
_NOT_OFFSETS = {
    "address": Annotated[int, Meta(gt=0, lt=2**32)],
    "size": Annotated[int, Meta(ge=4, le=0xFFFF)],
}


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
    """Where a lawn's cells lie in the window."""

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
    """One kind of plant."""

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
    app: Offsets
    profile: Offsets
    board: Offsets
    cursor: Offsets
    advice: Offsets
    intro: Offsets
    zombie: Offsets
    plant: Offsets
    coin: Offsets
    mower: Offsets
    obstacle: Offsets
    card: Offsets
    codes: Codes
    pixels: ClickPoints
    cells: Grids
    seconds: Timings
    plants: dict[str, Species]


@cache
def shipped() -> PvzData:
    return tomlfile.convert(data_overrides.table(__package__), PvzData, "data.toml")


def corrected(path: Path) -> PvzData:
    """The shipped data with an owner's file laid over it. Raises UsageError for a wrong value."""
    table = data_overrides.table(__package__, path)
    for heading in _RECORDS:  # It may have only the shipped keys.
        fields = [(name, _NOT_OFFSETS.get(name, _OFFSET)) for name in getattr(shipped(), heading)]
        shape = defstruct("File", [(heading, defstruct("Offsets", fields))])
        tomlfile.convert({heading: table[heading]}, shape, str(path))
    for name, entry in table["plants"].items() if isinstance(table["plants"], dict) else ():
        if isinstance(entry, dict) and "type" not in entry:
            raise UsageError(f"{path}: there is no plant {name!r}. Check its spelling, or give it a `type`.")
        tomlfile.convert(entry, Species, f"{path}, plant {name!r}")  # So that an error names the plant.
    data = tomlfile.convert(table, PvzData, str(path))
    for level in data.conveyor_levels:
        if level not in LEVELS:
            raise UsageError(f"{path}: `conveyor_levels` has {level!r}. Write a level as 1-1 to 5-10.")
    for kind in ARRAYS:
        for name, offset in table[kind].items():
            if name not in ("array", "used", "size") and offset + 4 > table[kind]["size"]:
                raise UsageError(f"{path}: `{kind}.{name}` lies outside its record. Correct it, or `size`.")
    return data
