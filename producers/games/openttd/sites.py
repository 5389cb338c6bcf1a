"""Where stops and depots can go, and which way they would face. No I/O."""

from collections.abc import Callable, Iterator

from longplay.producers.games.openttd.terrain import FREE, Terrain, Tile, around, back, distance, step

_CATCHMENT = 3  # Tiles around a stop from which it draws passengers.
_TOWN_RADIUS = 9


def through_axis(terrain: Terrain, tile: Tile) -> int | None:
    """The axis of a stop on this piece of road, 0 for x and 1 for y, if it can have one."""
    if terrain[tile].use != "road" or len(terrain[tile].axes) != 1 or not has_room(terrain, tile):
        return None
    (axis,) = terrain[tile].axes
    return axis if terrain.is_level(tile, axis, back(axis)) else None


def facing(terrain: Terrain, tile: Tile) -> int | None:
    """The direction of a road that a depot or a bay on this free tile could open onto."""
    if terrain[tile].use not in FREE or not has_room(terrain, tile):
        return None
    options = [
        direction
        for direction in range(4)
        if terrain.is_level(tile, direction)
        and terrain[step(tile, direction)].exits
        and terrain.allows_road(step(tile, direction), back(direction))
    ]
    # A road that already leads to the tile comes first.
    return min(options, key=lambda way: back(way) not in terrain[step(tile, way)].exits, default=None)


def stop_sites(terrain: Terrain, centre: Tile, people: Callable[[Tile], int]) -> Iterator[tuple[Tile, int]]:
    """Sites in a town, best first, each with the people whom neither a stop nor an earlier site reaches."""
    stops = terrain.find("stop")
    served = {tile for stop in stops for tile in around(stop, _CATCHMENT)}
    homes = {
        tile: people(tile)
        for tile in around(centre, _TOWN_RADIUS + _CATCHMENT)
        if terrain[tile].use == "house" and tile not in served
    }
    touching = {tile for stop in stops for tile in around(stop, 1)}  # A stop here would join that station.
    town = list(around(centre, _TOWN_RADIUS))
    on_roads = [tile for tile in town if through_axis(terrain, tile) is not None]
    possible = on_roads or [tile for tile in town if facing(terrain, tile) is not None]

    def reach(site: Tile) -> int:
        return sum(homes.get(tile, 0) for tile in around(site, _CATCHMENT))

    while candidates := [tile for tile in possible if tile not in touching and reach(tile)]:
        best = max(candidates, key=lambda tile: (reach(tile), -distance(tile, centre)))
        yield best, reach(best)
        touching.update(around(best, 1))
        for tile in around(best, _CATCHMENT):
            homes.pop(tile, None)


def depot_sites(terrain: Terrain, roads: dict[Tile, int]) -> Iterator[Tile]:
    """Sites that open onto these roads, nearest first. The road at distance 0 is left for a stop."""
    seen = set()
    for road in sorted(roads, key=lambda tile: (roads[tile], tile)):
        for direction in range(4):
            tile = step(road, direction)
            if tile not in seen and roads[road] and facing(terrain, tile) == back(direction):
                seen.add(tile)
                yield tile


def has_room(terrain: Terrain, tile: Tile) -> bool:
    return not (terrain.is_steep(tile) or terrain.is_under_bridge(tile))
