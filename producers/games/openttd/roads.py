"""Finding the path for a road, and the strokes that build it. No I/O."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby, pairwise

from longplay.producers.games.openttd import paths
from longplay.producers.games.openttd.paths import LONGEST_STROKE, Move, Path
from longplay.producers.games.openttd.terrain import Terrain, Tile, back, distance, heading, step

# A tile of existing road costs 1. New road costs more, so that roads are shared if the detour is small.
_NEW, _TURN, _SLOPE, _FIELD, _BRIDGE = 0.6, 0.3, 0.3, 0.3, 2.5
_HASTE = 1.8  # What a hasty search expects each remaining tile to cost.


def find_path(terrain: Terrain, start: Tile, goal: Tile, is_hasty: bool = False) -> Path | None:
    """The cheapest path over roads, free land and new bridges. A hasty search finds one that is nearly so."""
    moves = partial(_moves, terrain)
    return paths.search(
        [(start, None)], goal, lambda state: state[0] == goal, moves, _HASTE if is_hasty else 1
    )


def is_built(terrain: Terrain, path: Path) -> bool:
    return not paths.new_bridges(terrain, path) and not strokes(terrain, path)


def reachable(terrain: Terrain, start: Tile) -> dict[Tile, int]:
    """Every tile that a bus can drive to from this one, and about how far it is."""
    found, frontier = {start: 0}, [start]
    for tile in frontier:
        onward = [step(tile, direction) for direction in range(4) if terrain.joins(tile, direction)]
        if terrain[tile].use == "bridge":
            onward.append(terrain.far_end(tile))
        for other in onward:
            if other not in found:
                found[other] = found[tile] + distance(tile, other)
                frontier.append(other)
    return found


def strokes(terrain: Terrain, path: Path) -> list[tuple[Tile, Tile]]:
    """The straight drags that would add the road which the path lacks. Build its bridges first."""

    def missing_direction(pair: tuple[Tile, Tile]) -> int | None:
        is_there = distance(*pair) > 1 or terrain.joins(pair[0], heading(*pair))
        return None if is_there else heading(*pair)

    drags: list[tuple[Tile, Tile]] = []
    for direction, pairs in groupby(pairwise(path), missing_direction):
        if direction is not None:
            run = list(pairs)
            for at in range(0, len(run), LONGEST_STROKE):
                part = run[at : at + LONGEST_STROKE]
                drags += _from_open_ground(terrain, part[0][0], part[-1][1])
    return drags


def _from_open_ground(terrain: Terrain, a: Tile, b: Tile) -> list[tuple[Tile, Tile]]:
    """The drags between two tiles. The game lets one end on a bridge's ramp, but not start there."""
    if terrain[a].use != "bridge":
        return [(a, b)]
    if terrain[b].use != "bridge":
        return [(b, a)]
    between = step(a, heading(a, b))
    return [(between, a), (between, b)]


def _moves(terrain: Terrain, tile: Tile, entered: int | None) -> Iterator[Move]:
    here = terrain[tile]
    behind = () if entered is None else (back(entered),)
    if here.use == "bridge" and entered in (None, here.number):
        end = terrain.far_end(tile)
        yield here.number, (end,), distance(tile, end)
    for direction in range(4):
        edges = (direction,) if here.use == "bridge" else (direction, *behind)
        if direction in behind or not terrain.allows_road(tile, *edges):
            continue
        ahead = step(tile, direction)
        if not terrain.allows_road(ahead, back(direction)):
            continue
        cost = 1 if entered in (None, direction) else 1 + _TURN
        if not terrain.joins(tile, direction):
            cost += _new_road_cost(terrain, ahead)
        yield direction, (ahead,), cost
        landing = paths.bridge_from(terrain, ahead, direction, ("water", "track"))
        if landing and terrain.allows_road(step(landing, direction), back(direction)):
            span = (distance(ahead, landing) + 1) * (1 + _BRIDGE)
            yield direction, (ahead, landing, step(landing, direction)), cost + span


def _new_road_cost(terrain: Terrain, tile: Tile) -> float:
    cost = _NEW
    if not terrain.is_flat(tile):
        cost += _SLOPE
    if terrain[tile].use == "field":
        cost += _FIELD
    return cost
