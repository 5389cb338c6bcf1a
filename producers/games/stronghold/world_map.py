"""The whole map, from the reader's summary of it."""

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
    rows: list[str]


class Deposit(NamedTuple):
    at: Tile  # The tile of it that is nearest its middle.
    tiles: int


class WorldMap:
    def __init__(self, summary: MapSummary) -> None:
        self._runs = [run for y, row in enumerate(summary.rows) for run in _runs(row, y)]
        if not self._runs:
            raise LongplayError("The reader's summary of the map is empty.")
        self._ends = ends = [(x, y) for _, y, xs in self._runs for x in (xs[0], xs[-1])]
        self.across = min(x - y for x, y in ends), max(x - y for x, y in ends)
        self.down = min(x + y for x, y in ends), max(x + y for x, y in ends)

    def __contains__(self, tile: Tile) -> bool:
        return any(y == tile[1] and tile[0] in xs for _, y, xs in self._runs)

    def keep(self, near: Tile) -> Tile | None:
        return next((keep.at for keep in self._clusters("K", near)), None)

    def deposits(self, near: Tile) -> dict[str, list[Deposit]]:
        """Of each kind, the nearest first."""
        return {name: self._clusters(symbol, near) for name, symbol in _DEPOSITS.items()}

    def sketch(self) -> str:
        left, right = min(x for x, _ in self._ends), max(x for x, _ in self._ends)
        top, step = self._runs[0][1], math.ceil((right - left + 1) / _SKETCH_WIDTH)
        cells: dict[int, dict[int, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
        for symbol, y, xs in self._runs:
            for column in range((xs[0] - left) // step, (xs[-1] - left) // step + 1):
                start = left + column * step
                cells[(y - top) // step][column][symbol] += min(xs.stop, start + step) - max(xs.start, start)
        lines = [f"A character is {step}x{step} tiles. x starts at {left} and grows rightwards; y is given."]
        for row, columns in cells.items():
            signs = "".join(_sign(columns[column]) for column in range(max(columns) + 1))
            lines.append(f"{top + row * step:3} {signs}")
        return "\n".join([*lines, LEGEND])

    def _clusters(self, symbol: str, near: Tile) -> list[Deposit]:
        cells: dict[Tile, list[Tile]] = defaultdict(list)
        for x, y in ((x, y) for sign, y, xs in self._runs if sign == symbol for x in xs):
            cells[x // _CELL, y // _CELL].append((x, y))
        found = []
        while cells:
            edge, tiles = [next(iter(cells))], []
            while edge:
                if (cell := edge.pop()) in cells:
                    tiles += cells.pop(cell)
                    edge += [(cell[0] + dx, cell[1] + dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1)]
            middle = [sum(axis) / len(tiles) for axis in zip(*tiles, strict=True)]
            found.append(Deposit(min((math.dist(tile, middle), tile) for tile in tiles)[1], len(tiles)))
        return sorted(found, key=lambda deposit: math.dist(deposit.at, near))


def _runs(row: str, y: int) -> Iterator[tuple[str, int, range]]:
    x = 0
    for symbol, digits in re.findall(r"(\D)(\d*)", row):
        xs = range(x, x := x + int(digits or 1))
        if symbol != "_" and xs:
            yield symbol, y, xs


def _sign(counts: Counter[str]) -> str:
    if not counts:
        return " "
    sign = next((rare for rare in _RARE if counts[rare]), counts.most_common(1)[0][0])
    return sign if f"{sign} " in LEGEND else "."
