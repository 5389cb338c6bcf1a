"""The reader's queries about the map. One takes seconds, so an answer is kept while it holds."""

from collections.abc import Mapping, Sequence

from longplay.producers.backends.stream.reader import query
from longplay.producers.games.stronghold.clock import tick_of
from longplay.producers.games.stronghold.data import StrongholdData
from longplay.producers.games.stronghold.observation import Observation, Tile
from longplay.producers.games.stronghold.region import Footprint, Region, TileLayers
from longplay.producers.games.stronghold.world_map import MapSummary, WorldMap

_SIDE = 101
_MARGIN = 24  # Of known tiles around the one that is asked about.
_GRID = 800
_KEPT_SECONDS = 60  # Of game time. Trees grow, and animals move.


class MapQueries:
    def __init__(self, reader: Sequence[str], environment: Mapping[str, str], data: StrongholdData) -> None:
        self._reader, self._environment, self._data = reader, environment, data
        self._kept: tuple[Region, int | None, int] | None = None  # With the map's structures, and the tick.
        self.read_map()

    def read_map(self) -> WorldMap:
        self.atlas = WorldMap(query([*self._reader, "map"], "map_summary: ", MapSummary, self._environment))
        return self.atlas

    def around(self, tile: Tile, seen: Observation, afresh: bool = False) -> Region:
        if self._kept and not afresh:
            terrain, structures, tick = self._kept
            is_young = tick_of(seen) - tick < _KEPT_SECONDS * self._data.clock.ticks_a_second
            covers = max(terrain.plot.gaps(Footprint.of(tile, 1))) < -_MARGIN
            if is_young and covers and structures is not None and structures == seen.structure_count:
                return terrain
        corner = (str(min(max(1, middle - _SIDE // 2), _GRID - _SIDE)) for middle in tile)
        command = [*self._reader, "tiles", "--region", *corner, str(_SIDE), str(_SIDE)]
        region = query(command, "tile_region: ", TileLayers, self._environment)
        if not region.stable:
            region = query(command, "tile_region: ", TileLayers, self._environment)
        terrain = Region(region, self._data)
        self._kept = (terrain, seen.structure_count, tick_of(seen)) if region.stable else None
        return terrain

    def note_built(self) -> None:
        """One more structure is accounted for, once it has been claimed in the terrain."""
        if self._kept and self._kept[1] is not None:
            self._kept = self._kept[0], self._kept[1] + 1, self._kept[2]

    def forget(self) -> None:
        self._kept = None
