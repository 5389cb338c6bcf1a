"""The map as the game shows it: from tiles to pixels, and moving the view with the mouse."""

from collections.abc import Iterator
from types import SimpleNamespace

from longplay.producers.backends.desktop.controls import Modifier
from longplay.producers.games.openttd import structs, windows
from longplay.producers.games.openttd.screen import Point, Screen, missed
from longplay.producers.games.openttd.terrain import Terrain, Tile, distance
from longplay.producers.games.openttd.windows import WindowKind

WIDTH, HEIGHT = windows.SCREEN
MIDDLE = (WIDTH // 2, HEIGHT // 2)

_MARGIN = 40
_GRID = [(x, y) for y in range(_MARGIN, HEIGHT - _MARGIN + 1, 80) for x in range(_MARGIN, WIDTH, 80)]
# Where to try within a tile, in pixels from its middle. Foundations raise the ground, so up comes first.
_SPOTS = [(0, 0), (0, -8), (0, 8), (-20, 0), (20, 0), (0, -12), (0, 12), (-26, 0), (26, 0)]
_SPOTS += [(x, y) for y in range(-20, 13, 2) for x in range(-28, 29, 4)]
_CORNER_SPOTS = ((0, -7), (-14, 0), (14, 0), (0, 7))
_MOST_DRAGS = 64


class MapView:
    """The part of the map that the game's main window shows."""

    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._world = screen.world
        self._controls = screen.controls

    def pixel(self, terrain: Terrain, tile: Tile) -> Point:
        """Where the middle of the tile is drawn, which may be off the screen."""
        port = self._port()
        x, y = tile
        across, down = 128 * (y - x), 64 * (x + y + 1) - 8 * sum(terrain.corners(tile))
        return (across - port.left) >> port.zoom, (down - port.top) >> port.zoom

    def middle(self, terrain: Terrain) -> Tile:
        """The tile in the middle of the screen."""
        port, tile = self._port(), (1, 1)
        across, down = port.left + (MIDDLE[0] << port.zoom), port.top + (MIDDLE[1] << port.zoom)
        for _ in range(4):  # The tile depends on the height, and the height on the tile.
            lifted = down + 8 * sum(terrain.corners(tile))
            x, y = (2 * lifted - across) // 256, (2 * lifted + across) // 256
            tile = min(max(x, 1), terrain.width - 2), min(max(y, 1), terrain.length - 2)
        return tile

    def zoom(self, out: int = 0) -> None:
        """Zooms to so many steps out from the normal scale."""
        while (now := self._port().zoom) != windows.NORMAL_ZOOM + out:
            self._controls.key("=" if now > windows.NORMAL_ZOOM + out else "-", trusted=True)
            self._screen.expect(lambda: self._port().zoom != now, "zoom")

    def show(self, terrain: Terrain, *tiles: Tile) -> None:
        """Makes sure that the tiles are on the screen, at normal scale, and under none of the windows."""
        self.zoom()
        points = [self.pixel(terrain, tile) for tile in tiles]
        covers = self._covering()
        if all(_is_clear(point, covers) for point in points):
            return
        (x, y), (last_x, last_y) = points[0], points[-1]
        # Where the first tile would be, if the tiles were centred.
        ideal = MIDDLE[0] + (x - last_x) // 2, MIDDLE[1] + (y - last_y) // 2
        for to in sorted([ideal, *_GRID], key=lambda point: distance(point, ideal)):
            if all(_is_clear((px - x + to[0], py - y + to[1]), covers) for px, py in points):
                self.bring(terrain, tiles[0], to)
                if all(_is_clear(self.pixel(terrain, tile), covers) for tile in tiles):
                    return
        raise missed(f"The game's windows leave no room to show tile {tiles[0]}.")

    def bring(self, terrain: Terrain, tile: Tile, to: Point = MIDDLE) -> None:
        """Drags the map until the tile is at that pixel, or as near as the map's edge allows."""
        covers = self._covering()
        grips = [point for point in _GRID if _is_clear(point, covers, margin=2)]
        for _ in range(_MOST_DRAGS):
            before = self.pixel(terrain, tile)
            dx, dy = to[0] - before[0], to[1] - before[1]
            if abs(dx) + abs(dy) <= 2 or not grips:
                return
            x, y = min(grips, key=lambda grip: grip[0] * dx + grip[1] * dy)  # The one with the most room.
            # A straight line stays on the map. The game would stop one that left it at the edge.
            room_x = WIDTH - 2 - x if dx > 0 else x - 1
            room_y = HEIGHT - 2 - y if dy > 0 else y - 1
            share = min(1, room_x / (abs(dx) or 1), room_y / (abs(dy) or 1))
            self._controls.drag(x, y, x + round(dx * share), y + round(dy * share), "right")
            if self.pixel(terrain, tile) == before:
                return

    def spots(self, terrain: Terrain, tile: Tile) -> Iterator[Point]:
        """Pixels that are likely to be on the tile, best first."""
        x, y = self.pixel(terrain, tile)
        return ((x + dx, y + dy) for dx, dy in _SPOTS)

    def aim(self, terrain: Terrain, tile: Tile, avoid_vehicles: bool = False) -> Point:
        """A pixel at which the game, with a tool in hand, says that the mouse is on this shown tile."""
        port, world = self._port(), self._world
        vehicles = list(map(world.refreshed, world.vehicle_parts())) if avoid_vehicles else []
        for x, y in self.spots(terrain, tile):
            across, down = port.left + (x << port.zoom), port.top + (y << port.zoom)
            if any(_is_drawn_at(vehicle, across, down) for vehicle in vehicles):
                continue
            self._controls.move(x, y)
            under = world.record(world.address("_thd"), windows.HIGHLIGHT)
            if (under.x // 16, under.y // 16) == tile:
                return x, y
        raise missed(f"Tile {tile} is hidden behind vehicles or hills.")

    def click(
        self, terrain: Terrain, tile: Tile, avoid_vehicles: bool = False, modifier: Modifier | None = None
    ) -> None:
        self.show(terrain, tile)
        self._controls.click(*self.aim(terrain, tile, avoid_vehicles), modifier=modifier)

    def click_corner(self, terrain: Terrain, tile: Tile, corner: int) -> None:
        """Clicks halfway from a flat tile's middle to one of its `Terrain.corners`."""
        self.show(terrain, tile)
        (x, y), (dx, dy) = self.pixel(terrain, tile), _CORNER_SPOTS[corner]
        self._controls.click(x + dx, y + dy)

    def drag(self, terrain: Terrain, start: Tile, end: Tile) -> None:
        self.show(terrain, start, end)
        release = self.aim(terrain, end)
        self._controls.drag(*self.aim(terrain, start), *release)

    def _port(self) -> SimpleNamespace:
        return self._world.record(self._screen.window(WindowKind.MAP).viewport, windows.VIEWPORT)

    def _covering(self) -> list[SimpleNamespace]:
        return [window for window in self._screen.windows() if window.kind != WindowKind.MAP]


def _is_drawn_at(vehicle: SimpleNamespace, across: int, down: int) -> bool:
    is_inside = vehicle.left <= across <= vehicle.right and vehicle.top <= down <= vehicle.bottom
    return is_inside and not vehicle.status & structs.HIDDEN


def _is_clear(point: Point, covers: list[SimpleNamespace], margin: int = 32) -> bool:
    """Whether the point is at least `margin` pixels from the screen's edge and from each window."""
    x, y = point
    for box in covers:
        if -margin < x - box.left < box.width + margin and -margin < y - box.top < box.height + margin:
            return False
    return margin <= x < WIDTH - margin and margin <= y < HEIGHT - margin
