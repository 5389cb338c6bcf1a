"""The camera: where a tile is in the window, and bringing it there."""

import math

from longplay.producers.games.stronghold.data import SCREEN, StrongholdData
from longplay.producers.games.stronghold.interface import TRY_AGAIN, Interface, Position, SetbackError
from longplay.producers.games.stronghold.observation import Camera, Observation, Tile
from longplay.producers.games.stronghold.world_map import WorldMap

NEAR_ENOUGH = 2  # Tiles. A pixel of the minimap is most of one.
_MOST_HOPS = 16
_MOST_MOVES = 3
_MARGIN = 100  # Pixels kept clear of the ground's edge, for the corrections of an aim.


def camera_of(seen: Observation) -> Camera:
    if not (seen.camera and seen.camera.tiles_wide > 0 and seen.camera.tiles_high > 0):
        raise SetbackError("refused", "The camera's place is unknown.", TRY_AGAIN)
    return seen.camera


def apart(a: Tile, b: Tile) -> int:
    return max(abs(a[0] - b[0]), abs(a[1] - b[1]))


def spot_of(tile: Tile, height: int, camera: Camera, data: StrongholdData) -> Position:
    dx, dy = tile[0] - camera.centre_tile_x, tile[1] - camera.centre_tile_y
    return (
        SCREEN[0] / 2 * (1 + (dx - dy) / camera.tiles_wide),
        SCREEN[1] * (0.5 + (dx + dy - height / data.pixels.height_a_row) / camera.tiles_high),
    )


def tile_of(spot: Position, camera: Camera, data: StrongholdData) -> Tile:
    """On low ground."""
    across = (spot[0] / SCREEN[0] * 2 - 1) * camera.tiles_wide
    down = (spot[1] / SCREEN[1] - 0.5) * camera.tiles_high + data.ground.low / data.pixels.height_a_row
    return camera.centre_tile_x + round((down + across) / 2), camera.centre_tile_y + round(
        (down - across) / 2
    )


class CameraControl:
    def __init__(self, screen: Interface, atlas: WorldMap) -> None:
        self._screen, self._atlas, self._data = screen, atlas, screen.data

    def is_ground(self, spot: Position, margin: int = 0) -> bool:
        low, high = self._data.pixels.ground_from, self._data.pixels.ground_to
        return all(low[axis] + margin <= spot[axis] < high[axis] - margin for axis in (0, 1))

    def shows(self, tile: Tile, seen: Observation, height: int | None = None) -> bool:
        height = self._data.ground.low if height is None else height
        return self.is_ground(spot_of(tile, height, camera_of(seen), self._data), _MARGIN)

    def go(self, tile: Tile) -> Observation:
        """Clicks the minimap until the camera is there, or gets no nearer."""
        screen = self._screen
        seen = screen.tidy()
        for _ in range(_MOST_HOPS):
            if apart(start := camera_of(seen).centre, tile) <= NEAR_ENOUGH:
                break
            screen.click(self._on_minimap(tile, start), self._data.seconds.minimap)
            if math.dist(camera_of(seen := screen.look()).centre, tile) >= math.dist(start, tile):
                break
        return seen

    def show(self, tile: Tile, height: int | None = None) -> None:
        """Leaves no panel or mode open."""
        if not self.shows(tile, self._screen.tidy(), height):
            self.go(tile)

    def aim(self, tile: Tile, height: int | None = None) -> Position:
        """Brings the pointer onto the tile. The formula alone can be a tile off."""
        screen, height = self._screen, self._data.ground.low if height is None else height
        camera = camera_of(screen.look())
        spot = wanted = spot_of(tile, height, camera, self._data)
        for _ in range(1 + _MOST_MOVES):
            if not self.is_ground(spot):
                raise SetbackError(
                    "failed", f"The camera does not reach {list(tile)}.", "Choose another tile."
                )
            screen.move(spot)
            if (under := screen.look().pointed_at) in (None, tile):
                return spot
            assert under
            got = spot_of(under, height, camera, self._data)
            spot = spot[0] + wanted[0] - got[0], spot[1] + wanted[1] - got[1]
        raise SetbackError("failed", f"The pointer could not be put on {list(tile)}.", "Choose another tile.")

    def _on_minimap(self, tile: Tile, camera: Tile) -> Position:
        pixels = self._data.pixels
        across = _share(tile[0] - tile[1], camera[0] - camera[1], self._atlas.across, pixels.minimap_span)
        down = _share(tile[0] + tile[1], camera[0] + camera[1], self._atlas.down, pixels.minimap_span)
        (left, top), (width, height) = pixels.minimap, pixels.minimap_size
        return left + width * across, top + height * down


def _share(target: int, camera: int, extent: tuple[int, int], span: float) -> float:
    """Where the target is along one axis of the minimap, which follows the camera up to the map's edge."""
    low, high = extent
    start = (low + high - span) / 2 if high - low < span else min(max(camera - span / 2, low), high - span)
    return min(max((target - start) / span, 0.01), 0.99)
