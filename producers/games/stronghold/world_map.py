"""The whole map, from the reader's summary of it: its extent, its deposits, and a sketch as text."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from longplay.producers.games.stronghold.observation import Tile
from longplay.schemas.base import Value
from longplay.schemas.errors import LongplayError

LEGEND = (
    ". land  O oasis  s scrub  S stone  I ore  P oil  T trees  W water  m marsh  M mountain  R rock  "
    "B buildings  K keep"
)
_DEPOSITS = {"oasis": "O", "stone": "S", "ore": "I", "oil": "P", "trees": "T"}
_RARE = "KIPSBOT"  # In this order, these mark their whole cell of the sketch.
_CELL = 6  # Deposits whose cells touch are one.
_SKETCH_WIDTH = 56


class MapSummary(Value, frozen=True):
    """The reader's answer to `map`. A row is runs of a symbol and a length, and "_" is outside the map."""

    rows: list[str]


class Deposit(NamedTuple):
    at: Tile  # The tile of it that is nearest its middle.
    tiles: int


class _Run(NamedTuple):
    """Neighbouring tiles of one row that have the same symbol."""

    symbol: str
    y: int
    xs: range


class WorldMap:
    """What kind of ground each tile has. `across` and `down` are the map's extent in x - y and in x + y."""

    def __init__(self, summary: MapSummary) -> None:
        self._runs = [run for y, row in enumerate(summary.rows) for run in _runs(row, y)]
        if not self._runs:
            raise LongplayError("The reader's summary of the map is empty.")
        ends = [(x, run.y) for run in self._runs for x in (run.xs[0], run.xs[-1])]
        self._columns = min(x for x, _ in ends), max(x for x, _ in ends)
        self.across = min(x - y for x, y in ends), max(x - y for x, y in ends)
        self.down = min(x + y for x, y in ends), max(x + y for x, y in ends)

    def __contains__(self, tile: Tile) -> bool:
        return any(run.y == tile[1] and tile[0] in run.xs for run in self._runs)

    def keep(self, near: Tile) -> Tile | None:
        """The middle of the nearest keep."""
        return next((keep.at for keep in self._clusters("K", near)), None)

    def deposits(self, near: Tile) -> dict[str, list[Deposit]]:
        """The deposits of each kind, the nearest first."""
        return {name: self._clusters(symbol, near) for name, symbol in _DEPOSITS.items()}

    def sketch(self) -> str:
        """The map as text, with one character for each square cell of tiles."""
        (left, right), top = self._columns, self._runs[0].y
        step = math.ceil((right - left + 1) / _SKETCH_WIDTH)
        counts: dict[int, dict[int, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
        for symbol, y, xs in self._runs:
            for column in range((xs[0] - left) // step, (xs[-1] - left) // step + 1):
                start = left + column * step
                overlap = min(xs.stop, start + step) - max(xs.start, start)
                counts[(y - top) // step][column][symbol] += overlap
        lines = [f"A character is {step}x{step} tiles. x starts at {left} and grows rightwards; y is given."]
        for row, columns in counts.items():
            signs = "".join(_sign(columns[column]) for column in range(max(columns) + 1))
            lines.append(f"{top + row * step:3} {signs}")
        return "\n".join([*lines, LEGEND])

    def _clusters(self, symbol: str, near: Tile) -> list[Deposit]:
        """The groups of tiles with that symbol, by a flood fill over coarse cells."""
        cells: dict[Tile, list[Tile]] = defaultdict(list)
        for run in self._runs:
            if run.symbol == symbol:
                for x in run.xs:
                    cells[x // _CELL, run.y // _CELL].append((x, run.y))
        found = []
        while cells:
            frontier, tiles = [next(iter(cells))], []
            while frontier:
                x, y = frontier.pop()
                if (x, y) in cells:
                    tiles += cells.pop((x, y))
                    frontier += [(x + dx, y + dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1)]
            middle = [sum(axis) / len(tiles) for axis in zip(*tiles, strict=True)]
            _, nearest = min((math.dist(tile, middle), tile) for tile in tiles)
            found.append(Deposit(nearest, len(tiles)))
        return sorted(found, key=lambda deposit: math.dist(deposit.at, near))


def _runs(row: str, y: int) -> Iterator[_Run]:
    x = 0
    for symbol, digits in re.findall(r"(\D)(\d*)", row):
        length = int(digits or 1)
        if symbol != "_" and length:
            yield _Run(symbol, y, range(x, x + length))
        x += length


def _sign(counts: Counter[str]) -> str:
    """The character for a cell that has so many tiles of each symbol."""
    if not counts:
        return " "
    commonest, _ = counts.most_common(1)[0]
    sign = next((rare for rare in _RARE if counts[rare]), commonest)
    return sign if f"{sign} " in LEGEND else "."  # A symbol that the legend lacks counts as land.
