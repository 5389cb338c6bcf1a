"""Clips of the company at work, for the video.

At full speed a vehicle crosses the map between two frames of footage. So now and then, a wait begins a leg
slowly, with the view on a busy station. A run must play the same with and without footage. The camera
therefore works no window, keeps the wait's legs, and puts the view and the pointer back to the pixel.
"""

import contextlib
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from types import SimpleNamespace

from longplay.producers.game import ClipRecorder, UnreadableError
from longplay.producers.games.openttd import framing, structs, windows
from longplay.producers.games.openttd.clock import TICKS_A_SECOND, TickClock
from longplay.producers.games.openttd.framing import WHOLE, Box
from longplay.producers.games.openttd.screen import Point, Screen
from longplay.producers.games.openttd.terrain import Terrain, Tile, distance
from longplay.producers.games.openttd.view import MIDDLE, MapView
from longplay.producers.games.openttd.windows import WindowKind
from longplay.schemas.errors import LongplayError
from longplay.schemas.events import CLIP_FRAME_RATE

MODEL_FACING = False

_MOST_FRAMES, _FEWEST_FRAMES = 60, 20
_MOST_TICKS, _FEWEST_TICKS = 10, 3  # From one frame to the next. In 10, a bus moves about 8 pixels.
_FRAME_SECONDS = 0.012  # Enough for the game to draw a busy screen.
_LENGTH = 0.8  # Seconds of clips, for each unit of the square root of a scenario's game seconds.
_EARLY = 8  # In the first eighth of a scenario, clips come more often, since a run may end early.
_FOLLOWED_WITHIN = 24  # Pixels from the middle of the screen, at the normal scale.
_GRIP_STEP, _MOST_DRAGS = 40, 8
_PERMANENT = (WindowKind.MAP, WindowKind.TOOLBAR, WindowKind.STATUS_BAR)


@dataclass(frozen=True)
class _Place:
    """Where the player had its view and its pointer."""

    zoom_out: int  # Steps from the normal scale, at which the rest is given.
    corner: Point
    middle: Tile
    pointer: Point


class Camera:
    """Films parts of waits. A scenario of four times the `game_seconds` gets twice as many clips.

    Unless it `may_move` the view, it films what the player has on the screen.
    """

    def __init__(
        self, screen: Screen, clock: TickClock, recorder: ClipRecorder, game_seconds: float, may_move: bool
    ) -> None:
        self._screen, self._world, self._view = screen, screen.world, MapView(screen)
        self._clock, self._recorder = clock, recorder
        self._game_seconds, self._may_move = game_seconds, may_move
        self._tour = framing.Tour()
        self._due = 0.0  # The game's clock at the next clip.
        self._home: _Place | None = None  # While the view is away from it.

    @contextlib.contextmanager
    def borrowing_view(self) -> Iterator[None]:
        """The block of one wait, after which the player has its view back."""
        try:
            yield
        finally:
            if self._home:
                self._clock.hold()
                self._go_home(self._home)
                self._home = None

    def begin_leg(self, last_tick: int) -> None:
        """Films the start of a leg, if a clip is due and a vehicle is under way. The game is left running."""
        now, room = self._now(), last_tick - self._world.tick() - 1
        step = min(max(room // _MOST_FRAMES, _FEWEST_TICKS), _MOST_TICKS)
        frames = min(room // step, _MOST_FRAMES)
        if now < self._due or frames < _FEWEST_FRAMES or not self._recorder.wants_clip():
            return
        gap_a_frame = math.sqrt(min(self._game_seconds, _EARLY * now)) / _LENGTH / CLIP_FRAME_RATE
        leeway = gap_a_frame * _MOST_FRAMES / 2
        is_late = now - self._due > leeway  # Until then, it waits for a long leg and a clear screen.
        if (is_late or (step == _MOST_TICKS and not self._covers())) and (frame := self._stage()):
            filmed = self._film(frame, last_tick, step, frames)
            self._due = max(self._due, now - leeway) + filmed * gap_a_frame

    def _stage(self) -> Box | None:
        """Moves the view if it may, and returns the part of the screen to film, if anything moves in it."""
        vehicles = self._world.vehicles()
        traffic = [one for one in vehicles if not one.status & (structs.HIDDEN | structs.STOPPED)]
        if not traffic:
            return None
        frame = framing.clear_frame(self._covers()) or WHOLE
        if not self._home and self._can_return(vehicles):
            self._home = self._leave_home()
        if self._home:
            self._aim(traffic, frame)
            return frame
        port = self._port()
        return frame if any(frame.has(_pixel(vehicle, port)) for vehicle in traffic) else None

    def _film(self, frame: Box, last_tick: int, step: int, frames: int) -> int:
        """Returns the number of frames. The clip ends early if a window opens over it."""
        filmed, covers = 0, self._covers()
        with self._recorder.clip() as add, contextlib.suppress(UnreadableError):
            while filmed < frames and self._world.tick() + step < last_tick:
                # The game draws the tick at which it was held back as soon as it may go on.
                began, shown = time.monotonic(), self._now()
                self._clock.creep(step, last_tick)
                time.sleep(max(0, began + _FRAME_SECONDS - time.monotonic()))
                picture = self._screen.controls.window.capture()
                if any(frame.overlaps(box) for box in self._covers() if box not in covers):
                    break
                add(picture if frame == WHOLE else picture.crop(frame), shown)
                filmed += 1
        return filmed

    def _can_return(self, vehicles: list[SimpleNamespace]) -> bool:
        """Whether the zoom keys and a drag with the right button could bring back all that the player has.

        A window might take the keys. A drag closes a menu or an error, moves by whole pixels, and cannot
        make the view follow a vehicle again.
        """
        port, covers = self._port(), self._covers()
        if not self._may_move or self._screen.find(WindowKind.MENU) or self._screen.find(WindowKind.ERROR):
            return False
        pixel = 1 << windows.NORMAL_ZOOM
        if (covers and port.zoom != windows.NORMAL_ZOOM) or port.left % pixel or port.top % pixel:
            return False
        near = (_FOLLOWED_WITHIN * pixel) >> port.zoom
        may_follow = any(distance(_pixel(one, port), MIDDLE) <= near for one in vehicles)
        return not may_follow and framing.clear_frame(covers) is not None

    def _leave_home(self) -> _Place:
        zoom_out = self._port().zoom - windows.NORMAL_ZOOM
        self._view.zoom()
        port, middle = self._port(), self._view.middle(self._world.terrain())
        return _Place(zoom_out, (port.left, port.top), middle, self._world.get("_cursor", "ii"))

    def _aim(self, traffic: list[SimpleNamespace], frame: Box) -> None:
        """Puts the tour's next station in the middle of the frame, or else a vehicle."""
        terrain, port = self._world.terrain(), self._port()
        tiles = {station.id: self._world.tile(station.tile) for station in self._world.stations()}
        stations = {station: self._view.pixel(terrain, tile) for station, tile in tiles.items()}
        points = [_pixel(vehicle, port) for vehicle in traffic]
        station = self._tour.next_station(stations, points, frame)
        x, y = points[0] if station is None else stations[station]
        middle = self._view.middle(terrain)
        from_x, from_y = self._view.pixel(terrain, middle)
        across = (x - from_x + MIDDLE[0] - frame.middle[0]) << port.zoom
        down = (y - from_y + MIDDLE[1] - frame.middle[1]) << port.zoom
        tile = middle[0] + (2 * down - across) // 256, middle[1] + (2 * down + across) // 256
        self._scroll(terrain, tile)

    def _scroll(self, terrain: Terrain, tile: Tile) -> None:
        x, y = min(max(tile[0], 1), terrain.width - 2), min(max(tile[1], 1), terrain.length - 2)
        if distance((x, y), self._view.middle(terrain)) > 2:  # Scrolling on the spot moves the small map.
            self._clock.scroll_to(y * terrain.width + x)
            self._screen.frames(3)

    def _go_home(self, home: _Place) -> None:
        self._scroll(self._world.terrain(), home.middle)
        for _ in range(_MOST_DRAGS):
            port = self._port()
            dx, dy = (port.left - home.corner[0]) >> port.zoom, (port.top - home.corner[1]) >> port.zoom
            if not (dx or dy):
                break
            self._drag(dx, dy)
        self._screen.controls.move(*home.pointer)
        port = self._port()
        self._view.zoom(home.zoom_out)
        if (port.left, port.top) != home.corner:
            raise LongplayError("The time has passed, but the view of the map has moved.")

    def _drag(self, dx: int, dy: int) -> None:
        """Drags the map by so many pixels, or as far as the screen allows."""
        covers = self._boxes(but=(WindowKind.MAP,))
        xs, ys = (range(_GRIP_STEP // 2, side, _GRIP_STEP) for side in windows.SCREEN)
        grips = [(x, y) for x in xs for y in ys if not any(box.has((x, y)) for box in covers)]
        if grips:
            x, y = min(grips, key=lambda grip: distance((grip[0] + dx, grip[1] + dy), MIDDLE))
            to = min(max(x + dx, 1), WHOLE.right - 2), min(max(y + dy, 1), WHOLE.bottom - 2)
            self._screen.controls.drag(x, y, *to, "right")

    def _now(self) -> float:
        return (self._world.tick() - structs.FIRST_TICK) / TICKS_A_SECOND

    def _port(self) -> SimpleNamespace:
        return self._world.record(self._screen.window(WindowKind.MAP).viewport, windows.VIEWPORT)

    def _covers(self) -> list[Box]:
        return self._boxes(but=_PERMANENT)

    def _boxes(self, but: tuple[WindowKind, ...]) -> list[Box]:
        found = (one for one in self._screen.windows() if one.kind not in but)
        return [Box(one.left, one.top, one.left + one.width, one.top + one.height) for one in found]


def _pixel(vehicle: SimpleNamespace, port: SimpleNamespace) -> Point:
    """Where the middle of a vehicle is drawn, which may be off the screen."""
    across, down = (vehicle.left + vehicle.right) // 2, (vehicle.top + vehicle.bottom) // 2
    return (across - port.left) >> port.zoom, (down - port.top) >> port.zoom
