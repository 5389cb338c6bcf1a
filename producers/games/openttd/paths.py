"""What the planning of roads and of track shares: the search, and bridges. No I/O."""

import heapq
from collections.abc import Callable, Collection, Iterable
from itertools import count, pairwise

from longplay.producers.games.openttd.terrain import FREE, Terrain, Tile, Use, back, distance, step

LONGEST_STROKE = 12  # Tiles in one drag, so that both ends fit on the screen.
_LONGEST_BRIDGE = 12  # Tiles between its ends.
_MOST_HASTY_STATES = 150_000

# A way's tiles in order. Two that are not neighbours are the ends of a bridge or tunnel.
Path = tuple[Tile, ...]
State = tuple[Tile, int | None]  # A tile, and the direction of travel into it.
Move = tuple[int, Path, float]  # Its direction, the tiles that it adds, and its cost.
_Arrivals = dict[State, tuple[State, Path]]  # The state before each, and the tiles that the move added.


def length(path: Path) -> int:
    return sum(distance(a, b) for a, b in pairwise(path))


def new_bridges(terrain: Terrain, path: Path) -> list[tuple[Tile, Tile]]:
    """The ends of each bridge that the path lacks."""
    return [(a, b) for a, b in pairwise(path) if distance(a, b) > 1 and terrain[a].use in FREE]


def search(
    starts: Iterable[State],
    goal: Tile,
    is_goal: Callable[[State], bool],
    moves: Callable[[Tile, int | None], Iterable[Move]],
    cost_a_tile: float = 1,
) -> Path | None:
    """The cheapest path, by A*. With a `cost_a_tile` over 1 it is quicker, less exact, and may give up."""
    cheapest: dict[State, float] = dict.fromkeys(starts, 0)
    arrivals: _Arrivals = {}
    order = count()  # Of equal estimates, the oldest is taken first.
    queue: list[tuple[float, int, float, State]] = [(0, next(order), 0, start) for start in cheapest]
    while queue and (cost_a_tile == 1 or len(cheapest) < _MOST_HASTY_STATES):
        _, _, cost, state = heapq.heappop(queue)
        if cost > cheapest[state]:
            continue
        if is_goal(state):
            return _trace(arrivals, state)
        for direction, tiles, price in moves(*state):
            following, total = (tiles[-1], direction), cost + price
            # A hasty search would find many slightly cheaper ways to states that it has left behind.
            if following not in cheapest or total < cheapest[following] - (cost_a_tile - 1):
                cheapest[following] = total
                arrivals[following] = state, tiles
                estimate = total + cost_a_tile * distance(tiles[-1], goal)
                heapq.heappush(queue, (estimate, next(order), total, following))
    return None


def bridge_from(terrain: Terrain, head: Tile, direction: int, crossed: Collection[Use]) -> Tile | None:
    """The far end of a bridge that could start here, and cross nothing but tiles of those uses."""
    if terrain[step(head, direction)].use not in crossed:
        return None
    height = _deck(terrain, head, direction)
    if height is None:
        return None
    for span in range(1, _LONGEST_BRIDGE + 2):
        tile = step(head, direction, span)
        if terrain[tile].use not in crossed:
            return tile if _deck(terrain, tile, back(direction)) == height else None
        if terrain.is_under_bridge(tile) or max(terrain.corners(tile)) > height:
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


def _trace(arrivals: _Arrivals, state: State) -> Path:
    """The path that ends in that state, followed back to its start."""
    path: Path = ()
    while state in arrivals:
        state, tiles = arrivals[state]
        path = tiles + path
    return (state[0], *path)
