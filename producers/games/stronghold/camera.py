"""The camera: where a tile is in the window, and bringing it there."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from longplay.producers.game import ToolError
from longplay.producers.games.stronghold.data import SCREEN, StrongholdData
from longplay.producers.games.stronghold.interface import TRY_AGAIN, Interface, Position
from longplay.producers.games.stronghold.observation import Camera, Observation, Tile
from longplay.producers.games.stronghold.region import Footprint, Region, Structure
from longplay.producers.games.stronghold.world_map import WorldMap

NEAR_ENOUGH = 2  # Tiles. A pixel of the minimap is most of one.
_MOST_HOPS = 16
_MOST_MOVES = 3
_MARGIN = 100  # Pixels kept clear of the ground's edge, for the corrections of an aim.
_ROOF_STEPS = (1, 2, 3)  # Tiles straight up the screen from a building's edge.


class Aim(NamedTuple):
    """Where the pointer is, and the game's tile there. That is None if the reader does not give it.

    Over a building's image, the game's tile is one of that building's, whatever ground lies behind it.
    """

    position: Position
    under: Tile | None


def camera_of(seen: Observation) -> Camera:
    """The sample's camera, or a refusal if it has none."""
    if not (seen.camera and seen.camera.tiles_wide > 0 and seen.camera.tiles_high > 0):
        raise ToolError("refused", "The camera's place is unknown.", TRY_AGAIN)
    return seen.camera


def apart(a: Tile, b: Tile) -> int:
    """The distance between two tiles, along the axis on which it is greater."""
    return max(abs(a[0] - b[0]), abs(a[1] - b[1]))


def position_of(tile: Tile, height: int | None, camera: Camera, data: StrongholdData) -> Position:
    """Where the camera draws a tile of that height."""
    rows_up = (data.ground.low if height is None else height) / data.pixels.height_a_row
    dx, dy = tile[0] - camera.centre_tile_x, tile[1] - camera.centre_tile_y
    return (
        SCREEN[0] / 2 * (1 + (dx - dy) / camera.tiles_wide),
        SCREEN[1] * (0.5 + (dx + dy - rows_up) / camera.tiles_high),
    )


def tile_of(position: Position, camera: Camera, data: StrongholdData) -> Tile:
    """The tile that the camera draws at that position, if the ground there is low."""
    across = (position[0] / SCREEN[0] * 2 - 1) * camera.tiles_wide
    down = (position[1] / SCREEN[1] - 0.5) * camera.tiles_high + data.ground.low / data.pixels.height_a_row
    x, y = camera.centre
    return x + round((down + across) / 2), y + round((down - across) / 2)


class CameraControl:
    """Moves the camera and the pointer to tiles. A tile's height, where it is None, is taken to be low."""

    def __init__(self, ui: Interface, world_map: WorldMap) -> None:
        self._ui, self._world_map, self._data = ui, world_map, ui.data

    def is_ground(self, position: Position, margin: int = 0) -> bool:
        """Whether the position is on the map's part of the window, and not on its menus."""
        low, high = self._data.pixels.ground_from, self._data.pixels.ground_to
        return all(low[axis] + margin <= position[axis] < high[axis] - margin for axis in (0, 1))

    def shows(self, tile: Tile, seen: Observation, height: int | None = None) -> bool:
        return self.is_ground(position_of(tile, height, camera_of(seen), self._data), _MARGIN)

    def go(self, tile: Tile) -> Observation:
        """Clicks the minimap until the camera is there, or gets no nearer."""
        seen = self._ui.tidy()
        for _ in range(_MOST_HOPS):
            start = camera_of(seen).centre
            if apart(start, tile) <= NEAR_ENOUGH:
                break
            self._ui.click(self._on_minimap(tile, start), self._data.seconds.minimap)
            seen = self._ui.look()
            if math.dist(camera_of(seen).centre, tile) >= math.dist(start, tile):
                break
        return seen

    def show(self, tile: Tile, height: int | None = None) -> None:
        """Makes sure that the tile is in view, and that no panel or mode is open."""
        if not self.shows(tile, self._ui.tidy(), height):
            self.go(tile)

    def aim(self, tile: Tile, height: int | None, is_image: Callable[[Tile], object] | None = None) -> Aim:
        """Brings the pointer as near to the tile as the game lets it. The formula alone can be a tile off.

        It stops on a tile for which `is_image` holds, which says nothing of how far off the pointer is.
        """
        camera = camera_of(self._ui.look())
        position = wanted = position_of(tile, height, camera, self._data)
        reached: Aim | None = None
        for _ in range(1 + _MOST_MOVES):
            if not self.is_ground(position):
                break
            last, reached = reached, self.hover(position)
            under = reached.under
            is_stuck = last is not None and last.under == under
            if under is None or under == tile or is_stuck or (is_image and is_image(under)):
                break
            got = position_of(under, height, camera, self._data)
            position = position[0] + wanted[0] - got[0], position[1] + wanted[1] - got[1]
        if reached is None:
            raise ToolError("failed", f"The camera does not reach {list(tile)}.", "Choose another tile.")
        return reached

    def hover(self, position: Position) -> Aim:
        self._ui.move(position)
        return Aim(position, self._ui.look().pointed_at)

    def around(self, structure: Structure, region: Region) -> Iterator[Aim]:
        """Brings the pointer to each place in turn where a building may show between those in front of it."""
        height = region.heights.get(structure.plot.centre)
        for spot in _spots(structure.plot):
            self.show(spot, height)
            if self.is_ground(position_of(spot, height, camera_of(self._ui.look()), self._data)):
                yield self.aim(spot, height, region.at)

    def _on_minimap(self, tile: Tile, camera: Tile) -> Position:
        pixels = self._data.pixels
        across = _share(tile[0] - tile[1], camera[0] - camera[1], self._world_map.across, pixels.minimap_span)
        down = _share(tile[0] + tile[1], camera[0] + camera[1], self._world_map.down, pixels.minimap_span)
        (left, top), (width, height) = pixels.minimap, pixels.minimap_size
        return left + width * across, top + height * down


def _spots(plot: Footprint) -> list[Tile]:
    """The tiles over which a building's image may show, likeliest first. Its roof is behind its plot."""
    x, y, w, h = plot
    back, right, left, front = (x, y), (x + w - 1, y), (x, y + h - 1), (x + w - 1, y + h - 1)
    roof = [(a - step, b - step) for step in _ROOF_STEPS for a, b in (back, right, left)]
    return list(dict.fromkeys((plot.centre, back, right, left, *roof, front)))


def _share(target: int, camera: int, extent: tuple[int, int], span: float) -> float:
    """Where the target is along one axis of the minimap, which follows the camera up to the map's edge."""
    low, high = extent
    is_shown_whole = high - low < span
    start = (low + high - span) / 2 if is_shown_whole else min(max(camera - span / 2, low), high - span)
    return min(max((target - start) / span, 0.01), 0.99)
