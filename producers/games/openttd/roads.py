"""Finding the path for a road, and the strokes that build it. No I/O."""

import heapq
from collections.abc import Iterator
from itertools import count, groupby, pairwise

from longplay.producers.games.openttd.terrain import FREE, Terrain, Tile, back, distance, step

_LONGEST_BRIDGE = 12  # Tiles between its ends.
_LONGEST_STROKE = 12  # So that both ends fit on the screen.

# A tile of existing road costs 1. New road costs more, so that roads are shared if the detour is small.
_NEW, _TURN, _SLOPE, _FIELD, _BRIDGE = 0.6, 0.3, 0.3, 0.3, 2.5

# A road's tiles in order. Two that are not neighbours are the ends of a bridge or tunnel.
RoadPath = tuple[Tile, ...]
_State = tuple[Tile, int | None]  # A tile, and the direction of travel into it.
_Arrivals = dict[_State, tuple[_State, RoadPath]]  # The state before each, and the tiles that the move added.


def length(path: RoadPath) -> int:
    return sum(distance(a, b) for a, b in pairwise(path))


def new_bridges(terrain: Terrain, path: RoadPath) -> list[tuple[Tile, Tile]]:
    """The ends of each bridge that the path lacks."""
    return [(a, b) for a, b in pairwise(path) if distance(a, b) > 1 and terrain[a].use != "bridge"]


def heading(a: Tile, b: Tile) -> int:
    """The direction from one tile to another in its row or column."""
    if a[1] == b[1]:
        return 0 if b[0] < a[0] else 2
    return 1 if b[1] > a[1] else 3


def find_path(terrain: Terrain, start: Tile, goal: Tile) -> RoadPath | None:
    """The cheapest path, by A*, over roads, free land and new bridges."""
    first: _State = (start, None)
    cheapest: dict[_State, float] = {first: 0}
    arrivals: _Arrivals = {}
    order = count()  # Of equal estimates, the oldest is taken first.
    queue: list[tuple[float, int, float, _State]] = [(0, next(order), 0, first)]
    while queue:
        _, _, cost, state = heapq.heappop(queue)
        tile, entered = state
        if cost > cheapest[state]:
            continue
        if tile == goal:
            return _trace(arrivals, state)
        for direction, tiles, price in _moves(terrain, tile, entered):
            following, total = (tiles[-1], direction), cost + price
            if following not in cheapest or total < cheapest[following]:
                cheapest[following] = total
                arrivals[following] = state, tiles
                heapq.heappush(queue, (total + distance(tiles[-1], goal), next(order), total, following))
    return None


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


def strokes(terrain: Terrain, path: RoadPath) -> list[tuple[Tile, Tile]]:
    """The straight drags that would add the road which the path lacks. Build its bridges first."""

    def missing_direction(pair: tuple[Tile, Tile]) -> int | None:
        is_there = distance(*pair) > 1 or terrain.joins(pair[0], heading(*pair))
        return None if is_there else heading(*pair)

    drags: list[tuple[Tile, Tile]] = []
    for direction, pairs in groupby(pairwise(path), missing_direction):
        if direction is not None:
            run = list(pairs)
            for at in range(0, len(run), _LONGEST_STROKE):
                part = run[at : at + _LONGEST_STROKE]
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


def _moves(terrain: Terrain, tile: Tile, entered: int | None) -> Iterator[tuple[int, RoadPath, float]]:
    """Each move's direction, the tiles that it adds, and its cost."""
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
        if landing := _bridge_from(terrain, ahead, direction):
            span = (distance(ahead, landing) + 1) * (1 + _BRIDGE)
            yield direction, (ahead, landing, step(landing, direction)), cost + span


def _new_road_cost(terrain: Terrain, tile: Tile) -> float:
    cost = _NEW
    if not terrain.is_flat(tile):
        cost += _SLOPE
    if terrain[tile].use == "field":
        cost += _FIELD
    return cost


def _bridge_from(terrain: Terrain, head: Tile, direction: int) -> Tile | None:
    """The far end of a bridge that could start here and cross water."""
    if terrain[step(head, direction)].use != "water":
        return None
    height = _deck(terrain, head, direction)
    if height is None:
        return None
    for span in range(1, _LONGEST_BRIDGE + 2):
        tile = step(head, direction, span)
        if terrain[tile].use != "water":
            fits = _deck(terrain, tile, back(direction)) == height
            return tile if fits and terrain.allows_road(step(tile, direction), back(direction)) else None
        if terrain.is_under_bridge(tile) or max(terrain.corners(tile)) > height + 1:
            break
    return None


def _deck(terrain: Terrain, head: Tile, direction: int) -> int | None:
    """The height from which a bridge would leave this tile, if one can."""
    if terrain[head].use not in FREE or terrain.is_steep(head) or terrain.is_under_bridge(head):
        return None
    if not terrain.is_level(head, back(direction)):
        return None
    corners = terrain.corners(head)
    return max(corners) if terrain.is_level(head, direction) else min(corners)


def _trace(arrivals: _Arrivals, state: _State) -> RoadPath:
    """The path that ends in that state, followed back to its start."""
    path: RoadPath = ()
    while state in arrivals:
        state, tiles = arrivals[state]
        path = tiles + path
    return (state[0], *path)
