"""A snapshot of the game, in the player's terms."""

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
    def health(self) -> int:
        return self.body + self.armour

    @property
    def position(self) -> float:
        """Its place in columns: it eats the plant in column int(position). The lawn ends at 9."""
        return self.x / 80

    @property
    def column(self) -> int:
        return min(max(int(self.position), 0), COLUMNS - 1)


@dataclass(frozen=True)
class Coin:
    """Anything that is collected with a click."""

    slot: int
    kind: Literal["sun", "money", "award"]
    point: Point
    collected: bool  # It was clicked, and is flying to the bank.
    in_reach: bool


@dataclass(frozen=True)
class SeedCard:
    """A card in the bank at the top of the screen."""

    slot: int
    name: str
    species: Species
    price: int | None
    usable: bool
    seconds_left: float
    point: Point


@dataclass(frozen=True)
class Lawn:
    """A level's board."""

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
        """The rows that can be planted."""
        return [row for row, cells in enumerate(self.ground) if set(cells) != {"bare"}]

    @property
    def is_dark(self) -> bool:
        return self.kind in ("night", "fog", "night roof")

    @property
    def suns(self) -> list[Coin]:
        """The suns that can be collected now."""
        return [coin for coin in self.coins if coin.kind == "sun" and coin.in_reach and not coin.collected]

    def zombies_in(self, row: int) -> list[Zombie]:
        return [zombie for zombie in self.zombies if zombie.row == row]

    def plants_at(self, cell: Cell) -> list[Plant]:
        return [plant for plant in self.plants if plant.cell == cell]

    def card(self, name: str) -> SeedCard | None:
        """The card of that name. Of several on a conveyor, a usable one comes first."""
        alike = [card for card in self.cards if card.name == name]
        return min(alike, key=lambda card: not card.usable, default=None)


@dataclass(frozen=True)
class Snapshot:
    """One consistent look at the game's memory."""

    screen: Screen
    is_adventure: bool
    tick_ms: int
    next_level: int | None  # The profile's place in Adventure.
    has_finished: bool  # It has been through Adventure, and owns every plant.
    lawn: Lawn | None
    message: str | None = ""  # The text across the lawn. None if it cannot be read.

    @property
    def is_holding(self) -> bool:
        """Whether the mouse holds a card or the shovel."""
        return self.lawn is not None and self.lawn.holding is not None


def level_name(number: int) -> str:
    return LEVELS[number - 1] if 1 <= number <= len(LEVELS) else f"number {number}"
