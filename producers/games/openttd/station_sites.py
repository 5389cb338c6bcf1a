"""Where each kind of station fits, and which sites serve a town or an industry best. No I/O."""

from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import Literal, NamedTuple

from longplay.producers.games.openttd import rails, sites
from longplay.producers.games.openttd.terrain import FREE, Terrain, Tile, Use, back, rectangle, step

StationKind = Literal["bus", "lorry", "train", "small airport", "city airport"]
STATION_USES: tuple[Use, ...] = ("stop", "lorry stop", "platform", "airport")
ON_THE_ROAD = 4  # A stop's shapes are four bays, by the way they face, and then one along each axis.

ROOM_WANTED = 6  # Free tiles before an entrance.


class Airport(NamedTuple):
    """One of the game's airports, and its place in the game's menu of their classes."""

    width: int
    length: int
    years: range
    menu_line: int


AIRPORTS = {
    "small airport": Airport(4, 3, range(1960), 0),
    "city airport": Airport(6, 6, range(1955, 9999), 1),
}
REACH = {"bus": 3, "lorry": 3, "train": 4, "small airport": 4, "city airport": 5}


class Site(NamedTuple):
    """A place for a station. It covers tiles from `corner` towards higher x and y."""

    kind: StationKind
    corner: Tile
    width: int = 1
    length: int = 1
    shape: int = 0  # A stop's, or the axis of a platform.
    room: int = 0  # How freely a road or track can leave it.

    @property
    def tiles(self) -> list[Tile]:
        return rectangle(self.corner, self.width, self.length)

    @property
    def surroundings(self) -> list[Tile]:
        """Its tiles, and those on which another station would touch it."""
        return rectangle(self.corner, self.width, self.length, 1)

    @property
    def catchment(self) -> list[Tile]:
        return rectangle(self.corner, self.width, self.length, REACH[self.kind])


def fit(
    terrain: Terrain, kind: StationKind, corner: Tile, platform: int = 1, axis: int | None = None
) -> Site | None:
    """The site with that corner, if the station fits. A platform with no `axis` takes the more open one."""
    if kind in AIRPORTS:
        site = Site(kind, corner, AIRPORTS[kind].width, AIRPORTS[kind].length)
        return site if _is_one_floor(terrain, site) else None
    if kind != "train":
        return _stop(terrain, kind, corner)
    platforms = (_platform(terrain, corner, platform, way) for way in (0, 1) if axis in (None, way))
    return max(filter(None, platforms), key=lambda site: site.room, default=None)


def near(terrain: Terrain, kind: StationKind, tiles: list[Tile], platform: int) -> list[Site]:
    """Every site that reaches into the rectangle around these tiles, and that touches no station."""
    (left, top), (right, bottom) = (map(end, zip(*tiles, strict=True)) for end in (min, max))
    size = AIRPORTS[kind].width if kind in AIRPORTS else platform if kind == "train" else 1
    first = left - REACH[kind] - size + 1, top - REACH[kind] - size + 1
    corners = rectangle(first, right + REACH[kind] - first[0] + 1, bottom + REACH[kind] - first[1] + 1)
    axes = (0, 1) if kind == "train" else (None,)
    found = filter(None, (fit(terrain, kind, corner, platform, axis) for corner in corners for axis in axes))
    return [
        site for site in found if all(terrain[tile].use not in STATION_USES for tile in site.surroundings)
    ]


def best(
    terrain: Terrain, candidates: list[Site], worth: Callable[[Site], tuple[int, ...]]
) -> Iterator[Site]:
    """The sites of the most worth first, but none that is hemmed in or would touch an earlier one."""
    taken: set[Tile] = set()
    for site in sorted(candidates, key=worth, reverse=True):
        if taken.isdisjoint(site.tiles) and (site.kind != "train" or rails.can_leave(terrain, _ends(site))):
            taken.update(site.surroundings)
            yield site


def _ends(platform: Site) -> list[rails.Exit]:
    onward = 2 if platform.shape == 0 else 1  # Towards higher x or y.
    return [(platform.corner, back(onward)), (platform.tiles[-1], onward)]


def _stop(terrain: Terrain, kind: StationKind, tile: Tile) -> Site | None:
    """A stop on a road, a bay beside one, or else a bay that faces open land."""
    if (axis := sites.through_axis(terrain, tile)) is not None:
        return Site(kind, tile, shape=ON_THE_ROAD + axis)
    if (direction := sites.facing(terrain, tile)) is not None:
        return Site(kind, tile, shape=direction, room=ROOM_WANTED)
    if not _is_one_floor(terrain, Site(kind, tile)):
        return None
    bays = (
        Site(kind, tile, shape=way, room=_room(terrain, tile, way))
        for way in range(4)
        if terrain.is_level(tile, way)
    )
    return max((bay for bay in bays if bay.room), key=lambda bay: bay.room, default=None)


def _platform(terrain: Terrain, corner: Tile, length: int, axis: int) -> Site | None:
    site = Site("train", corner, *((length, 1) if axis == 0 else (1, length)), shape=axis)
    if not _is_one_floor(terrain, site) or not all(
        terrain.is_level(tile, axis, back(axis)) for tile in site.tiles
    ):
        return None
    less, more = sorted(_room(terrain, *end) for end in _ends(site))
    return site._replace(room=more + (less == ROOM_WANTED)) if more else None


def _is_one_floor(terrain: Terrain, site: Site) -> bool:
    """Whether its tiles are free, and foundations would raise them all to one height."""
    tiles = site.tiles
    if not all(terrain[tile].use in FREE and sites.has_room(terrain, tile) for tile in tiles):
        return False
    return len({max(terrain.corners(tile)) for tile in tiles}) == 1


def _room(terrain: Terrain, tile: Tile, direction: int) -> int:
    """How many free tiles lie straight ahead, up to the last flat one, on which a way could turn."""
    ahead = (step(tile, direction, count) for count in range(1, ROOM_WANTED + 1))
    free = takewhile(lambda one: terrain[one].use in FREE, ahead)
    return max((count for count, one in enumerate(free, 1) if terrain.is_flat(one)), default=0)
