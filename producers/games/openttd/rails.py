"""Planning a single track between two platforms, and finding where track leads. No I/O.

A planned line touches no other track and no road: it bridges them. So its one train needs no signals.
"""

from collections.abc import Iterator
from functools import partial
from itertools import count, groupby, takewhile
from typing import NamedTuple

from longplay.producers.games.openttd import paths
from longplay.producers.games.openttd.paths import LONGEST_STROKE, Move, Path
from longplay.producers.games.openttd.terrain import FREE, Piece, Terrain, Tile, back, distance, heading, step

_TURN, _SLOPE, _FIELD, _BRIDGE = 2.0, 0.7, 0.3, 2.0  # On top of 1 for a tile.
_HASTE = 1.3
_OPEN_COUNTRY = 30  # Tiles from a platform.

Exit = tuple[Tile, int]  # A tile with track, and the direction in which that leaves it.


class Stroke(NamedTuple):
    """What one gesture builds: the same piece on each tile from `start` to `end`, or else a bridge."""

    start: Tile
    end: Tile
    piece: Piece | None


def reachable(terrain: Terrain, start: Tile) -> dict[Tile, int]:
    """Every tile that a train can reach from this one, and about how far it is."""
    found = {start: 0}
    for (tile, _), far in _exits(terrain, start).items():
        found.setdefault(tile, far)
    return found


def platform_length(terrain: Terrain, tile: Tile) -> int:
    """The length of the platform that this tile is part of."""
    (piece,) = terrain[tile].tracks
    beyond = ((step(tile, direction, far) for far in count(1)) for direction in piece)
    return 1 + sum(len(list(takewhile(lambda one: terrain[one] == terrain[tile], side))) for side in beyond)


def loose_ends(terrain: Terrain, station: int) -> list[Exit]:
    """Where track could go on from those of the station's platforms that have no line to another station.

    Track that was begun from a platform and not finished is carried on.
    """
    ends: dict[Exit, int] = {}
    for platform in terrain.station_tiles("platform", station):
        exits = _exits(terrain, platform)
        if all(terrain[tile].use != "platform" or terrain[tile].number == station for tile, _ in exits):
            ends |= {end: far for end, far in exits.items() if terrain[step(*end)].use in FREE}
    begun = [end for end in ends if terrain[end[0]].use != "platform"]
    return begun or list(ends)


def find_path(terrain: Terrain, starts: list[Exit], goals: list[Exit]) -> Path | None:
    """A path from one of these ends to one of those, with both ends' own tiles."""
    arrivals = {(tile, back(direction)) for tile, direction in goals}
    moves = partial(_moves, terrain, arrivals)
    path = paths.search(starts, goals[0][0], arrivals.__contains__, moves, _HASTE)
    return path if path and len(set(path)) == len(path) else None


def can_leave(terrain: Terrain, ends: list[Exit]) -> bool:
    """Whether track from one of these ends could reach open country, or is hemmed in."""
    seen, stack = set(ends), list(ends)
    while stack:
        tile, entered = stack.pop()
        if all(distance(tile, end) > _OPEN_COUNTRY for end, _ in ends):
            return True
        onward = [(tiles[-1], direction) for direction, tiles, _ in _moves(terrain, set(), tile, entered)]
        stack += [state for state in onward if state not in seen]
        seen.update(onward)
    return False


def strokes(path: Path) -> list[Stroke]:
    """What builds the path, in its order."""

    def piece_at(index: int) -> Piece | None:
        before, tile, after = path[index - 1 : index + 2]
        is_ramp = distance(before, tile) > 1 or distance(tile, after) > 1
        return None if is_ramp else Piece({heading(tile, before), heading(tile, after)})

    found = []
    for piece, indexes in groupby(range(1, len(path) - 1), piece_at):
        tiles = [path[index] for index in indexes]
        size = LONGEST_STROKE if piece else 2
        found += [Stroke(tiles[at], tiles[at : at + size][-1], piece) for at in range(0, len(tiles), size)]
    return found


def depot_sites(terrain: Terrain, line: dict[Tile, int]) -> Iterator[tuple[Tile, int]]:
    """Free tiles beside straight and flat track of the line, nearest first, and the way each would face."""
    for track in sorted(line, key=lambda tile: (line[tile], tile)):
        contents = terrain[track]
        if contents.use != "track" or not terrain.is_flat(track) or terrain.is_under_bridge(track):
            continue
        for side in range(4):
            tile = step(track, side)
            is_beside = contents.tracks == {Piece({side ^ 1, back(side ^ 1)})}
            is_free = terrain[tile].use in FREE and not terrain.is_under_bridge(tile)
            if is_beside and is_free and terrain.is_flat(tile):
                yield tile, back(side)


def _exits(terrain: Terrain, start: Tile) -> dict[Exit, int]:
    """Each way in which a train from this tile can leave a tile, and how far it has then come."""
    found = {(start, edge): 0 for piece in terrain[start].tracks for edge in sorted(piece)}
    frontier = list(found)
    for tile, direction in frontier:
        is_crossing = terrain[tile].use == "rail bridge" and terrain[tile].number == direction
        ahead = terrain.far_end(tile) if is_crossing else step(tile, direction)
        for piece in sorted(terrain[ahead].tracks, key=sorted):
            if back(direction) in piece:
                onward = ahead, min(piece - {back(direction)} or piece)  # A depot sends it back.
                if onward not in found:
                    found[onward] = found[tile, direction] + distance(tile, ahead)
                    frontier.append(onward)
    return found


def _moves(terrain: Terrain, arrivals: set[Exit], tile: Tile, entered: int | None) -> Iterator[Move]:
    """From a tile whose track leaves it in the direction `entered`. Straight track follows every curve."""
    assert entered is not None
    yield from _straight_on(terrain, arrivals, tile, entered)
    curve = step(tile, entered)
    if terrain[curve].use in FREE and terrain.is_flat(curve):
        for direction in (entered ^ 1, back(entered ^ 1)):
            for _, tiles, cost in _straight_on(terrain, arrivals, curve, direction):
                yield direction, (curve, *tiles), cost + 1 + _TURN


def _straight_on(terrain: Terrain, arrivals: set[Exit], tile: Tile, direction: int) -> Iterator[Move]:
    ahead = step(tile, direction)
    if (ahead, direction) in arrivals:
        yield direction, (ahead,), 1
    elif terrain[ahead].use in FREE:
        slope, field = not terrain.is_flat(ahead), terrain[ahead].use == "field"
        yield direction, (ahead,), 1 + _SLOPE * slope + _FIELD * field
        if landing := paths.bridge_from(terrain, ahead, direction, ("water", "track", "road")):
            yield direction, (ahead, landing), (distance(ahead, landing) + 1) * (1 + _BRIDGE)
