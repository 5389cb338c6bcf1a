"""A snapshot of the map, and the game's rules for what may be built where. No I/O."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

Tile = tuple[int, int]
Use = Literal[
    "land", "field", "shore", "water", "house", "industry", "other", "void",
    "road", "bridge", "depot", "stop", "lorry stop",
    "track", "rail bridge", "rail depot", "platform", "airport",
]  # fmt: skip
Piece = frozenset[int]  # A piece of track, as the edges that it leads to.

# The game's four directions, in its own order: north-east, south-east, south-west, north-west.
_STEPS = ((-1, 0), (0, 1), (1, 0), (0, -1))
FREE = ("land", "field", "shore")
TILE_BYTES = 8

_EDGE_CORNERS = ((0, 2), (2, 3), (1, 3), (0, 1))  # For each direction, as places in `Terrain.corners`.
_PLATFORM, _AIRPORT, _LORRY_STOP, _BUS_STOP = range(4)
_PIECES = tuple(map(frozenset, ({0, 2}, {1, 3}, {0, 3}, {1, 2}, {2, 3}, {0, 1})))  # By their bits in a tile.


class _TileType(IntEnum):
    """The high four bits of a tile's first byte."""

    CLEAR, RAIL, ROAD, HOUSE, TREES, STATION, WATER, VOID, INDUSTRY, BRIDGE = range(10)


_USES: dict[int, Use] = {_TileType.TREES: "land", _TileType.VOID: "void"}
_TYPES: dict[Use, _TileType] = {"depot": _TileType.ROAD, "rail depot": _TileType.RAIL}  # Others are stations.


def step(tile: Tile, direction: int, count: int = 1) -> Tile:
    return tile[0] + _STEPS[direction][0] * count, tile[1] + _STEPS[direction][1] * count


def back(direction: int) -> int:
    """The opposite direction."""
    return direction ^ 2


def distance(a: Tile, b: Tile) -> int:
    return abs(a[0] - b[0]) + abs(a[1] - b[1])


def heading(a: Tile, b: Tile) -> int:
    """The direction from one tile to another in its row or column."""
    if a[1] == b[1]:
        return 0 if b[0] < a[0] else 2
    return 1 if b[1] > a[1] else 3


def rectangle(corner: Tile, width: int, length: int, margin: int = 0) -> list[Tile]:
    """The tiles from a corner towards higher x and y, with so many more all round."""
    xs, ys = (range(-margin, size + margin) for size in (width, length))
    return [(corner[0] + x, corner[1] + y) for y in ys for x in xs]


def around(centre: Tile, radius: int) -> Iterator[Tile]:
    """The square of tiles that are at most `radius` from the centre along each axis."""
    span = range(-radius, radius + 1)
    return ((centre[0] + x, centre[1] + y) for y in span for x in span)


@dataclass(frozen=True)
class TileContents:
    """What is on one tile. `exits` are the edges at which it has road."""

    use: Use
    exits: frozenset[int] = frozenset()
    # The id of its station or industry, a house's kind, or the direction in which a bridge or tunnel leads.
    number: int = 0
    tracks: frozenset[Piece] = frozenset()

    @property
    def axes(self) -> set[int]:
        """The axes along which it has road: 0 for x and 1 for y."""
        return {edge % 2 for edge in self.exits}


class Terrain:
    """The map. `tiles` is the game's array of 8-byte tiles, row by row, and `extras` has 4 more for each."""

    def __init__(self, tiles: bytes, extras: bytes, width: int) -> None:
        self.tiles = tiles
        self.extras = extras
        self.width = width
        self.length = len(tiles) // TILE_BYTES // width
        self._decoded: dict[Tile, TileContents] = {}

    def __getitem__(self, tile: Tile) -> TileContents:
        if tile not in self._decoded:
            self._decoded[tile] = self._decode(tile) if tile in self else TileContents("void")
        return self._decoded[tile]

    def __contains__(self, tile: Tile) -> bool:
        """The map's outermost tiles are not part of the world."""
        return 0 < tile[0] < self.width - 1 and 0 < tile[1] < self.length - 1

    def find(self, use: Use) -> list[Tile]:
        """Every tile with that kind of depot or station."""
        wanted = _TYPES.get(use, _TileType.STATION)
        indexes = (index for index, byte in enumerate(self.tiles[::TILE_BYTES]) if byte >> 4 == wanted)
        tiles = ((index % self.width, index // self.width) for index in indexes)
        return [tile for tile in tiles if self[tile].use == use]

    def station_tiles(self, use: Use, station: int) -> list[Tile]:
        """The tiles of one station that are of that kind."""
        return [tile for tile in self.find(use) if self[tile].number == station]

    def industry_tile_kind(self, tile: Tile) -> int:
        return self.raw(tile)[7] | (self.extras[self.index(tile) * 4] & 4) << 6

    def raw(self, tile: Tile) -> bytes:
        at = self.index(tile) * TILE_BYTES
        return self.tiles[at : at + TILE_BYTES]

    def corners(self, tile: Tile) -> tuple[int, int, int, int]:
        """Heights of the north, west, east and south corners."""
        at, row = self.index(tile) * TILE_BYTES + 1, self.width * TILE_BYTES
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
        contents = self[tile]
        if contents.exits and contents.exits.issuperset(edges):
            return True
        if contents.use != "road" and contents.use not in FREE:
            return False
        wanted = contents.exits.union(edges)
        return len({edge % 2 for edge in wanted}) <= 1 or self.is_level(tile, *wanted)

    def joins(self, tile: Tile, direction: int) -> bool:
        """Whether road leads from the tile onto its neighbour in that direction."""
        return direction in self[tile].exits and back(direction) in self[step(tile, direction)].exits

    def far_end(self, tile: Tile) -> Tile:
        """The other end of a bridge or tunnel."""
        direction, m5 = self[tile].number, self.raw(tile)[7]
        is_bridge = m5 & 0x80  # A tunnel's other end is the one at its own height.
        other = step(tile, direction)
        while other in self:
            faces_back = self[other].use == self[tile].use and self.raw(other)[7] == m5 ^ 2
            if faces_back and (is_bridge or min(self.corners(other)) == min(self.corners(tile))):
                break
            other = step(other, direction)
        return other

    def is_under_bridge(self, tile: Tile) -> bool:
        return bool(self.raw(tile)[0] & 0x0C)

    def index(self, tile: Tile) -> int:
        """The number by which the game knows the tile."""
        return tile[1] * self.width + tile[0]

    def _decode(self, tile: Tile) -> TileContents:
        """Reads a tile's bits. The game calls three bytes m3, m4 and m5. Their meaning goes by its type."""
        first, _, owner, _, m3, m4, m5 = struct.unpack("<BBHBBBB", self.raw(tile))
        match first >> 4:
            case _TileType.CLEAR:
                return TileContents("field" if m5 >> 2 & 7 == 3 else "land")
            case _TileType.RAIL if m5 >> 6 == 3:
                return TileContents("rail depot", tracks=frozenset({Piece({m5 & 3})}))
            case _TileType.RAIL:
                pieces = (piece for bit, piece in enumerate(_PIECES) if m5 >> bit & 1)
                return TileContents("track", tracks=frozenset(pieces))
            case _TileType.ROAD if m5 >> 6 == 0 and m5 & 15:  # Plain road, with a bit for each edge.
                return TileContents("road", frozenset(edge for edge in range(4) if m5 & (8 >> edge)))
            case _TileType.ROAD if m5 >> 6 == 1:  # A level crossing.
                return TileContents("other", _PIECES[m5 & 1], tracks=frozenset({_PIECES[~m5 & 1]}))
            case _TileType.ROAD if m5 >> 6 == 2:
                return TileContents("depot", frozenset({m5 & 3}))
            case _TileType.HOUSE:
                return TileContents("house", number=m4 | (m3 & 0x40) << 2)
            case _TileType.STATION:
                return _station(self.extras[self.index(tile) * 4] >> 3 & 7, owner, m5)
            case _TileType.INDUSTRY:
                return TileContents("industry", number=owner)
            case _TileType.WATER:
                corners = self.corners(tile)
                # A shore with one raised corner is half sea, and costs as much to clear.
                return TileContents("shore" if m5 == 1 and corners.count(max(corners)) > 1 else "water")
            case _TileType.BRIDGE if m5 >> 2 & 3 == 1:  # One for road.
                return TileContents("bridge", frozenset({back(m5 & 3)}), m5 & 3)
            case _TileType.BRIDGE if m5 >> 2 & 3 == 0:
                return TileContents("rail bridge", number=m5 & 3, tracks=frozenset({_PIECES[m5 & 1]}))
        return TileContents(_USES.get(first >> 4, "other"))


def _station(kind: int, station: int, shape: int) -> TileContents:
    if kind in (_BUS_STOP, _LORRY_STOP):
        exits = {shape} if shape < 4 else {shape - 4, shape - 2}  # A bay has one, and a stop on the road two.
        return TileContents("stop" if kind == _BUS_STOP else "lorry stop", frozenset(exits), station)
    if kind == _PLATFORM:
        return TileContents("platform", number=station, tracks=frozenset({_PIECES[shape & 1]}))
    return TileContents("airport", number=station) if kind == _AIRPORT else TileContents("other")
