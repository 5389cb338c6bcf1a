"""Whether the towns' councils let the company build."""

import ctypes
from types import SimpleNamespace

from longplay.producers.games.openttd import structs
from longplay.producers.games.openttd.station_sites import AIRPORTS, Site
from longplay.producers.games.openttd.terrain import distance
from longplay.producers.games.openttd.world import World

_MOST_AIRPORTS = 2
_AUTHORITY = 20  # A town decides on what is nearer to it than this, and than to any other town.


def is_displeased(town: SimpleNamespace) -> bool:
    """Whether it allows no new station."""
    return ctypes.c_int16(town.rating).value <= structs.WORST_RATING


def objection(world: World, site: Site) -> str | None:
    """Why a town would not allow a station on this site, if it would not."""
    nearest = min(world.records(structs.TOWN), key=lambda town: distance(world.tile(town.tile), site.corner))
    if site.kind in AIRPORTS:
        theirs = (one for one in world.stations() if one.town == nearest.address)
        if sum(bool(one.facilities & structs.FACILITIES["aircraft"]) for one in theirs) >= _MOST_AIRPORTS:
            return f"town {nearest.id} allows only {_MOST_AIRPORTS} airports"
    if is_displeased(nearest) and distance(world.tile(nearest.tile), site.corner) < _AUTHORITY:
        return (
            f"town {nearest.id} is displeased, and allows no new station until service or years win it back"
        )
    return None
