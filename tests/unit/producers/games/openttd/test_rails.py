import random
from itertools import pairwise

import pytest

from longplay.producers.games.openttd import paths, rails, roads
from longplay.producers.games.openttd.terrain import FREE, Piece, Terrain, around, distance, heading, step

SIDE = 40
TRACK_BITS = {
    Piece(edges): 1 << bit for bit, edges in enumerate([{0, 2}, {1, 3}, {0, 3}, {1, 2}, {2, 3}, {0, 1}])
}


class Map:
    """Flat land, in the bytes that the game keeps."""

    def __init__(self):
        self.tiles, self.extras = bytearray(SIDE * SIDE * 8), bytearray(SIDE * SIDE * 4)

    @property
    def terrain(self):
        return Terrain(bytes(self.tiles), bytes(self.extras), SIDE)

    def put(self, tile, kind, m5=0, number=0):
        at = (tile[1] * SIDE + tile[0]) * 8
        self.tiles[at], self.tiles[at + 2], self.tiles[at + 7] = kind << 4, number, m5

    def platform(self, station, tile, axis):
        self.put(tile, 5, axis, station)

    def build(self, strokes):
        for start, end, piece in strokes:
            direction = heading(start, end)
            if piece is None:
                self.put(start, 9, 0x80 | direction)
                self.put(end, 9, 0x80 | direction ^ 2)
            for count in range(distance(start, end) + 1) if piece else ():
                self.put(step(start, direction, count), 1, TRACK_BITS[piece])

    def line(self, first, second):
        terrain = self.terrain
        return rails.find_path(terrain, rails.loose_ends(terrain, first), rails.loose_ends(terrain, second))


@pytest.mark.parametrize("seed", range(8))
def test_lines_among_houses_reach_their_own_stations_and_share_no_tile(seed):
    chance, land, built = random.Random(seed), Map(), []
    for tile in chance.sample(list(around((20, 20), 12)), 25):
        land.put(tile, 3)
    ends = [((4, 20), (35, 18)), ((20, 4), (22, 35))]
    for number, tile in enumerate(tile for pair in ends for tile in pair):
        land.platform(number, tile, chance.randrange(2))

    for first in (0, 2):
        path = land.line(first, first + 1)
        assert all(land.terrain[tile].use in FREE for tile in path[1:-1])
        land.build(rails.strokes(path))
        built.append(path)

    for path, (start, end) in zip(built, ends, strict=True):
        assert (path[0], path[-1]) == (start, end)
        assert set(rails.reachable(land.terrain, start)) == set(path)
    assert any(distance(*pair) > 1 for pair in pairwise(built[1]))
    assert rails.loose_ends(land.terrain, 0) == []


def test_a_line_that_was_begun_is_carried_on_from_where_it_stops():
    land = Map()
    land.platform(0, (5, 5), 0)
    land.platform(1, (30, 30), 1)
    begun = rails.strokes(land.line(0, 1))[:2]
    land.build(begun)

    rest = land.line(0, 1)
    land.build(rails.strokes(rest))

    assert rest[0] == begun[-1].end
    assert (30, 30) in rails.reachable(land.terrain, (5, 5))


def test_track_bridges_a_road_and_a_road_bridges_track():
    land = Map()
    for y in range(SIDE):
        land.put((15, y), 2, 0b0101)
    land.platform(0, (5, 5), 0)
    land.platform(1, (30, 5), 0)
    path = land.line(0, 1)
    assert paths.new_bridges(land.terrain, path) == [((14, 5), (16, 5))]
    land.build(rails.strokes(path))

    road = roads.find_path(land.terrain, (24, 2), (24, 9))

    assert paths.new_bridges(land.terrain, road) == [((24, 4), (24, 6))]


def test_a_platform_that_is_walled_in_has_no_line():
    land = Map()
    for tile in set(around((5, 5), 3)) - set(around((5, 5), 2)):
        land.put(tile, 3)
    land.platform(0, (5, 5), 0)
    land.platform(1, (30, 30), 0)

    assert land.line(0, 1) is None
    assert [rails.can_leave(land.terrain, rails.loose_ends(land.terrain, one)) for one in (0, 1)] == [
        False,
        True,
    ]
