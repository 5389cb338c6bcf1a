"""Checks that a kind of vehicle can make a round of stops. They send no input."""

from itertools import pairwise
from typing import NamedTuple

from longplay.producers.games.openttd import rails, roads
from longplay.producers.games.openttd.fleet import Kind
from longplay.producers.games.openttd.terrain import Terrain, Tile, Use
from longplay.producers.games.openttd.tools.common import refusal

_USES: dict[Kind, Use] = {"bus": "stop", "lorry": "lorry stop", "train": "platform", "aircraft": "airport"}
_NAMES = {"bus": "bus stop", "lorry": "lorry station", "train": "train station", "aircraft": "airport"}


class Round(NamedTuple):
    """A round of stops that can be made."""

    tiles: list[Tile]  # One of each stop, to click on.
    network: dict[Tile, int] | None  # The road or track that they are on, and how far along. None in the air.
    depot: Tile | None  # The one nearest to the first stop.


def tiles_of(terrain: Terrain, kind: Kind, station: int) -> list[Tile]:
    """The tiles of a station at which that kind of vehicle stops, or a refusal."""
    if tiles := terrain.station_tiles(_USES[kind], station):
        return tiles
    raise refusal(f"You have no {_NAMES[kind]} with id {station}.", "Take an id from list_stations.")


def plan(terrain: Terrain, kind: Kind, stops: list[int], full_load: tuple[int, ...]) -> Round:
    parts = {stop: tiles_of(terrain, kind, stop) for stop in sorted(stops)}
    if any(a == b for a, b in pairwise([*stops, stops[0]])):
        raise refusal(
            "A stop follows itself.", "Name it once: after the last stop, vehicles go to the first."
        )
    if strangers := set(full_load) - set(stops):
        raise refusal(f"Station {min(strangers)} is not among the stops.", "Name only stops in full_load.")
    if kind == "aircraft":
        hangar = max(parts[stops[0]], key=lambda tile: (tile[0], -tile[1]))
        return Round([parts[stop][0] for stop in stops], None, hangar)
    way, reachable = ("track", rails.reachable) if kind == "train" else ("road", roads.reachable)
    # A station may have several tiles, and they need not be on the same way.
    networks = [reachable(terrain, tile) for tile in parts[stops[0]]]
    network = max(
        networks,
        key=lambda found: (sum(not found.keys().isdisjoint(tiles) for tiles in parts.values()), len(found)),
    )
    connected = {stop: tile for stop, tiles in parts.items() for tile in tiles if tile in network}
    if apart := [stop for stop in stops if stop not in connected]:
        raise refusal(
            f"No {way} leads from station {stops[0]} to station {apart[0]}.", "Connect them with build_link."
        )
    depots = [tile for tile in terrain.find("rail depot" if kind == "train" else "depot") if tile in network]
    return Round(
        [connected[stop] for stop in stops], network, min(depots, key=network.__getitem__, default=None)
    )
