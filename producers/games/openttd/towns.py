"""Whether the towns' councils let the company build."""

import ctypes
from types import SimpleNamespace

from longplay.producers.games.openttd import structs
from longplay.producers.games.openttd.terrain import Tile, distance
from longplay.producers.games.openttd.world import World

_AUTHORITY = 20  # A town decides on what is nearer to it than this, and than to any other town.


def is_displeased(town: SimpleNamespace) -> bool:
    """Whether it allows no new station."""
    return ctypes.c_int16(town.rating).value <= structs.WORST_RATING


def refusing(world: World, tile: Tile) -> int | None:
    """The id of the town that would not allow a station on this tile, if there is one."""
    nearest = min(world.records(structs.TOWN), key=lambda town: distance(world.tile(town.tile), tile))
    is_near = distance(world.tile(nearest.tile), tile) < _AUTHORITY
    return int(nearest.id) if is_near and is_displeased(nearest) else None
