"""One look at the game, in the player's terms."""

from dataclasses import dataclass
from typing import Literal

from longplay.producers.games.pvz.data import COLUMNS, LEVELS, Grid, Species

TICKS_A_SECOND = 100

Point = tuple[int, int]
Cell = tuple[int, int]  # Row and column.
Ground = Literal["grass", "water", "roof", "bare"]
Screen = Literal["title", "menu", "intro", "choosing", "playing", "lost", "award", "other"]


@dataclass(frozen=True)
class Plant:
    slot: int
    name: str
    species: Species
    row: int
    column: int
    health: int
    asleep: bool

    @property
    def cell(self) -> Cell:
        return self.row, self.column


@dataclass(frozen=True)
class Zombie:
    slot: int
    name: str
    row: int
    x: float
    body: int
    armour: int

    @property
    def position(self) -> float:
        """In columns, so that it is eating the plant in column int(position). The lawn ends at 9."""
        return self.x / 80

    @property
    def column(self) -> int:
        return min(max(int(self.position), 0), COLUMNS - 1)


@dataclass(frozen=True)
class Coin:
    slot: int
    kind: Literal["sun", "money", "award"]
    point: Point
    collected: bool  # It was clicked, and is flying to the bank.
    in_reach: bool


@dataclass(frozen=True)
class SeedCard:
    slot: int
    name: str
    species: Species
    price: int | None
    usable: bool
    seconds_left: float
    point: Point


@dataclass(frozen=True)
class Lawn:
    number: int  # Of the level, from 1.
    kind: str
    grid: Grid
    ground: tuple[tuple[Ground, ...], ...]  # By row and column.
    paused: bool
    ticks: int
    sun: int
    wave: int
    waves: int
    awarded: bool
    has_shovel: bool
    holding: Literal["card", "shovel"] | None
    slots: int
    cards: tuple[SeedCard, ...]
    plants: tuple[Plant, ...]
    zombies: tuple[Zombie, ...]  # Hostile ones, nearest the house first.
    coins: tuple[Coin, ...]
    mowers: frozenset[int]  # Their rows.
    obstacles: dict[Cell, str]

    @property
    def level(self) -> str:
        return level_name(self.number)

    @property
    def rows(self) -> list[int]:
        """Those that can be planted."""
        return [row for row, cells in enumerate(self.ground) if set(cells) != {"bare"}]

    @property
    def is_dark(self) -> bool:
        return self.kind in ("night", "fog", "night roof")

    @property
    def suns(self) -> list[Coin]:
        """Those that can be collected now."""
        return [coin for coin in self.coins if coin.kind == "sun" and coin.in_reach and not coin.collected]

    def plants_at(self, cell: Cell) -> list[Plant]:
        return [plant for plant in self.plants if plant.cell == cell]

    def card(self, name: str) -> SeedCard | None:
        """A conveyor may hold several of one kind."""
        alike = [card for card in self.cards if card.name == name]
        return min(alike, key=lambda card: not card.usable, default=None)


@dataclass(frozen=True)
class Snapshot:
    screen: Screen
    is_adventure: bool
    tick_ms: int
    next_level: int | None  # The profile's place in Adventure.
    has_finished: bool  # It has been through Adventure, and owns every plant.
    lawn: Lawn | None
    message: str | None = ""  # The text across the lawn. None if it cannot be read.


def level_name(number: int) -> str:
    return LEVELS[number - 1] if 1 <= number <= len(LEVELS) else f"number {number}"
