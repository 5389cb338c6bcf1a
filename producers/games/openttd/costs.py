"""Estimates of what building costs."""

from collections.abc import Iterable

from longplay.producers.games.openttd import paths, roads
from longplay.producers.games.openttd.paths import Path
from longplay.producers.games.openttd.station_sites import AIRPORTS, Site
from longplay.producers.games.openttd.structs import Price
from longplay.producers.games.openttd.terrain import FREE, Terrain, Tile, distance
from longplay.producers.games.openttd.world import World

_FAST_BRIDGE = 2  # What a railway's bridge costs, over a road's.


def of_road(world: World, terrain: Terrain, path: Path) -> int:
    halves = 2 * sum(distance(*stroke) for stroke in roads.strokes(terrain, path))
    return (
        halves * world.price(Price.ROAD) + _ground(world, terrain, path, 2) + _bridges(world, terrain, path)
    )


def of_track(world: World, terrain: Terrain, path: Path) -> int:
    track = paths.length(path) * world.price(Price.TRACK)
    return track + _ground(world, terrain, path, 2) + _FAST_BRIDGE * _bridges(world, terrain, path)


def of_station(world: World, terrain: Terrain, site: Site) -> int:
    size = len(site.tiles)
    if site.kind in AIRPORTS:
        building = size * world.price(Price.AIRPORT)
    elif site.kind == "train":
        building = size * sum(map(world.price, (Price.PLATFORM, Price.PLATFORM_LENGTH, Price.TRACK)))
    else:
        building = world.price(Price.BUS_STOP if site.kind == "bus" else Price.LORRY_STOP)
    return building + _ground(world, terrain, site.tiles, 1)


def _ground(world: World, terrain: Terrain, tiles: Iterable[Tile], slopes_a_foundation: int) -> int:
    """Clearing the free tiles, and foundations."""
    rough, field, foundation = map(world.price, (Price.CLEAR_ROUGH, Price.CLEAR_FIELDS, Price.FOUNDATION))
    free = [tile for tile in tiles if terrain[tile].use in FREE]
    clearing = sum(field if terrain[tile].use == "field" else rough for tile in free)
    return clearing + sum(foundation // slopes_a_foundation for tile in free if not terrain.is_flat(tile))


def _bridges(world: World, terrain: Terrain, path: Path) -> int:
    return sum(world.price(Price.BRIDGE) * (distance(*ends) + 1) for ends in paths.new_bridges(terrain, path))
