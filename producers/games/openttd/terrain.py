"""A snapshot of the map, and the game's rules for what may be built where. No I/O."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

Tile = tuple[int, int]
Use = Literal[
    "land", "field", "shore", "road", "depot", "stop", "bridge", "house", "water", "industry", "other", "void"
]

# The game's four directions, in its own order: north-east, south-east, south-west, north-west.
_STEPS = ((-1, 0), (0, 1), (1, 0), (0, -1))
FREE = ("land", "field", "shore")
TILE_BYTES = 8
CATCHMENT = 3

_EDGE_CORNERS = ((0, 2), (2, 3), (1, 3), (0, 1))
_USES: dict[int, Use] = {4: "land", 7: "void", 8: "industry"}
_LORRY_STOP, _BUS_STOP = 2, 3
_NONE: frozenset[int] = frozenset()


def step(tile: Tile, direction: int, count: int = 1) -> Tile:
    return tile[0] + _STEPS[direction][0] * count, tile[1] + _STEPS[direction][1] * count


def back(direction: int) -> int:
    return direction ^ 2


def distance(a: Tile, b: Tile) -> int:
    return abs(a[0] - b[0]) + abs(a[1] - b[1])


def around(centre: Tile, radius: int) -> Iterator[Tile]:
    span = range(-radius, radius + 1)
    return ((centre[0] + x, centre[1] + y) for y in span for x in span)


@dataclass(frozen=True)
class TileContents:
    """One tile. `exits` are the edges at which it has road."""

    use: Use
    exits: frozenset[int] = _NONE
    number: int = 0  # A stop's station, a house's kind, or the direction in which a bridge or tunnel leads.


class Terrain:
    """`tiles` is the game's array of 8-byte tiles, row by row, and `extras` its array of 4 more bytes."""

    def __init__(self, tiles: bytes, extras: bytes, width: int) -> None:
        self.tiles = tiles
        self.extras = extras
        self.width = width
        self.length = len(tiles) // TILE_BYTES // width
        self._plots: dict[Tile, TileContents] = {}

    def __getitem__(self, tile: Tile) -> TileContents:
        if tile not in self._plots:
            self._plots[tile] = self._decode(tile) if tile in self else TileContents("void")
        return self._plots[tile]

    def __contains__(self, tile: Tile) -> bool:
        """The map's outermost tiles are not part of the world."""
        return 0 < tile[0] < self.width - 1 and 0 < tile[1] < self.length - 1

    def find(self, use: Literal["depot", "stop"]) -> list[Tile]:
        kind = 2 if use == "depot" else 5
        places = (at for at, byte in enumerate(self.tiles[::TILE_BYTES]) if byte >> 4 == kind)
        return [tile for at in places if self[tile := (at % self.width, at // self.width)].use == use]

    def raw(self, tile: Tile) -> bytes:
        at = self._index(tile) * TILE_BYTES
        return self.tiles[at : at + TILE_BYTES]

    def corners(self, tile: Tile) -> tuple[int, int, int, int]:
        """Heights of the north, west, east and south corners."""
        at, row = self._index(tile) * TILE_BYTES + 1, self.width * TILE_BYTES
        return self.tiles[at], self.tiles[at + 8], self.tiles[at + row], self.tiles[at + row + 8]

    def is_flat(self, tile: Tile) -> bool:
        return len(set(self.corners(tile))) == 1

    def is_level(self, tile: Tile, *edges: int) -> bool:
        """Whether a floor as high as the tile's top corner would meet the ground at these edges."""
        corners = self.corners(tile)
        return all(max(corners[i] for i in _EDGE_CORNERS[edge]) == max(corners) for edge in edges)

    def is_steep(self, tile: Tile) -> bool:
        corners = self.corners(tile)
        return max(corners) - min(corners) > 1

    def allows_road(self, tile: Tile, *edges: int) -> bool:
        """Whether the tile has, or can be given, road at these edges. Only straight road can slope."""
        plot = self[tile]
        if plot.exits.issuperset(edges) and plot.exits:
            return True
        if plot.use != "road" and plot.use not in FREE:
            return False
        wanted = plot.exits.union(edges)
        return len({edge % 2 for edge in wanted}) <= 1 or self.is_level(tile, *wanted)

    def joins(self, tile: Tile, direction: int) -> bool:
        return direction in self[tile].exits and back(direction) in self[step(tile, direction)].exits

    def far_end(self, tile: Tile) -> Tile:
        """The other end of a bridge or tunnel."""
        direction, record = self[tile].number, self.raw(tile)
        other = step(tile, direction)
        while other in self:
            twin = self[other].use == "bridge" and self.raw(other)[7] == record[7] ^ 2
            if twin and (record[7] & 0x80 or min(self.corners(other)) == min(self.corners(tile))):
                break
            other = step(other, direction)
        return other

    def is_under_bridge(self, tile: Tile) -> bool:
        return bool(self.raw(tile)[0] & 0x0C)

    def _index(self, tile: Tile) -> int:
        return tile[1] * self.width + tile[0]

    def _decode(self, tile: Tile) -> TileContents:
        kind, _, station, _, m3, m4, m5 = struct.unpack("<BBHBBBB", self.raw(tile))
        match kind >> 4:
            case 0:
                return TileContents("field" if m5 >> 2 & 7 == 3 else "land")
            case 2 if m5 >> 6 == 0 and m5 & 15:
                return TileContents("road", frozenset(edge for edge in range(4) if m5 & 8 >> edge))
            case 2 if m5 >> 6 == 1:  # A level crossing.
                return TileContents("other", frozenset({m5 & 1, back(m5 & 1)}))
            case 2 if m5 >> 6 == 2:
                return TileContents("depot", frozenset({m5 & 3}))
            case 3:
                return TileContents("house", number=m4 | (m3 & 0x40) << 2)
            case 5 if (form := self.extras[self._index(tile) * 4] >> 3 & 7) in (_BUS_STOP, _LORRY_STOP):
                exits = frozenset({m5} if m5 < 4 else {m5 - 4, m5 - 2})
                return TileContents("stop" if form == _BUS_STOP else "other", exits, station)
            case 6:
                corners = self.corners(tile)
                # A shore with one raised corner is half sea, and costs as much to clear.
                return TileContents("shore" if m5 == 1 and corners.count(max(corners)) > 1 else "water")
            case 9 if m5 >> 2 & 3 == 1:
                return TileContents("bridge", frozenset({back(m5 & 3)}), m5 & 3)
        return TileContents(_USES.get(kind >> 4, "other"))
