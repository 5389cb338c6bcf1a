"""The reader's queries about the map. One takes seconds, so an answer is kept while it holds."""

from collections.abc import Mapping, Sequence

from longplay.producers.backends.stream.reader import query
from longplay.producers.games.stronghold.clock import tick_of
from longplay.producers.games.stronghold.data import StrongholdData
from longplay.producers.games.stronghold.observation import Observation, Tile
from longplay.producers.games.stronghold.region import Footprint, Region, TileLayers
from longplay.producers.games.stronghold.world_map import MapSummary, WorldMap

_SIDE = 101  # Of a region, in tiles.
_MARGIN = 24  # Of known tiles around the one that is asked about.
_GRID = 800
_KEPT_SECONDS = 60  # Of game time. Trees grow, and animals move.


class MapQueries:
    """The whole map as `world_map`, and the tiles `around` any one in detail."""

    def __init__(self, reader: Sequence[str], environment: Mapping[str, str], data: StrongholdData) -> None:
        self._reader, self._environment, self._data = reader, environment, data
        self._cached: Region | None = None
        self._structure_count = 0  # Of the whole map then. Another count means that something has changed.
        self._expiry_tick = 0
        self.read_map()

    def read_map(self) -> WorldMap:
        summary = query([*self._reader, "map"], "map_summary: ", MapSummary, self._environment)
        self.world_map = WorldMap(summary)
        return self.world_map

    def around(self, tile: Tile, seen: Observation, afresh: bool = False) -> Region:
        """A region with the tile well inside it, which is as the sample `seen` shows the game."""
        cached, count = self._cached, seen.structure_count
        if cached and not afresh:
            is_current = tick_of(seen) < self._expiry_tick and self._structure_count == count
            if is_current and cached.bounds.gap(Footprint.of(tile, 1)) < -_MARGIN:
                return cached
        corner = (str(min(max(1, middle - _SIDE // 2), _GRID - _SIDE)) for middle in tile)
        command = [*self._reader, "tiles", "--region", *corner, str(_SIDE), str(_SIDE)]
        layers = query(command, "tile_region: ", TileLayers, self._environment)
        if not layers.stable:  # The map changed while it was read.
            layers = query(command, "tile_region: ", TileLayers, self._environment)
        region = Region(layers, self._data)
        self.forget()
        if layers.stable and count is not None:
            self._cached, self._structure_count = region, count
            self._expiry_tick = tick_of(seen) + _KEPT_SECONDS * self._data.clock.ticks_a_second
        return region

    def note_built(self) -> None:
        """Keeps the region although there is one more structure, which has been claimed in it."""
        self._structure_count += 1

    def forget(self) -> None:
        self._cached = None
