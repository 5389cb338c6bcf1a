"""One running game of OpenTTD."""

import contextlib
import math
import threading
from collections.abc import Callable
from pathlib import Path

from longplay.producers.backends.desktop.binary import Executable
from longplay.producers.backends.desktop.controls import KeyPolicy
from longplay.producers.backends.desktop.process import DesktopProcess
from longplay.producers.backends.desktop.session import DesktopSession
from longplay.producers.game import ClockSession, Launch, Reading, Result, UnreadableError
from longplay.producers.games.openttd import clock, layout_check, maps, readings, report, structs, windows
from longplay.producers.games.openttd.camera import Camera
from longplay.producers.games.openttd.game_text import GameText
from longplay.producers.games.openttd.layout import Layout
from longplay.producers.games.openttd.screen import Screen
from longplay.producers.games.openttd.view import MapView
from longplay.producers.games.openttd.windows import WindowKind
from longplay.producers.games.openttd.world import World
from longplay.producers.messages import Inbox
from longplay.producers.tool_functions import encode
from longplay.schemas.errors import LongplayError

# Not here: F1 (pause), F2 (settings), F3 (save), Tab (fast-forward), the console's key, and Ctrl and Alt.
KEYS = KeyPolicy(
    allowed=(
        *("escape", "enter", "backspace", "delete", "shift+delete"),
        *(f"f{number}" for number in range(4, 13)),
        *(f"shift+f{number}" for number in range(1, 12)),
    ),
    typeable="abcdefghijklmnopqrstuvwxyz0123456789 +-=",
)
ENVIRONMENT = {
    "SDL_VIDEODRIVER": "x11",
    "SDL_MOUSE_FOCUS_CLICKTHROUGH": "1",
    "SDL_FRAMEBUFFER_ACCELERATION": "0",
}


def arguments(folder: Path, start: list[str]) -> list[str]:
    """The game's command line. `start` says which map to make or which save to load."""
    width, height = windows.SCREEN
    drivers = ["-v", "sdl", "-s", "null", "-m", "null"]
    return ["-c", str(folder / "openttd.cfg"), "-x", *drivers, "-r", f"{width}x{height}", *start]


class OpenTTDSession(DesktopSession, ClockSession):
    """A running game. Tools read it through `world` and `text`, and work it through `screen` and `view`."""

    def __init__(self, executable: Executable, layout: Layout, launch: Launch) -> None:
        self._folder = folder = launch.folder.resolve()
        (folder / "openttd.cfg").write_text(maps.configuration(launch.scenario.name))
        limit_file = clock.install(folder)
        if launch.save is None:
            start = ["-G", str(launch.scenario.seed if launch.seed is None else launch.seed), "-g"]
        else:
            (folder / "start.sav").write_bytes(launch.save)
            start = ["-g", str(folder / "start.sav")]
        self._final_year = maps.final_year(launch.scenario)
        self.inbox = Inbox()
        self._last: tuple[object, Reading] | None = None  # The last reading while paused, and its moment.
        self._news_lock = threading.Lock()
        self._quoted: tuple[int, str] | None = None  # The last error that was told: its window and its words.
        words = arguments(folder, start)
        self.process = DesktopProcess(executable, words, launch, windows.SCREEN, KEYS, ENVIRONMENT)
        super().__init__(self.process.controls, self.process.close)
        try:
            self.world = World(self.process.memory, layout)
            self.screen = Screen(self.world, self.controls)
            self.view = MapView(self.screen)
            with layout_check.on_trial(layout):
                self._prepare(launch, limit_file)
        except BaseException:
            self.close()
            raise

    def _prepare(self, launch: Launch, limit_file: Path) -> None:
        """Waits for the game, checks its layout, and takes charge of its clock."""
        self.process.wait_for(self._is_ready, "start a paused game")
        layout_check.require_fit(self.screen, is_new=launch.save is None)
        self.clock = clock.TickClock(self.world, limit_file)
        self.camera = self._camera_for(launch)
        self._rules = self.world.rules()
        self.screen.frames(2)
        self.set_fast(True)
        self.controls.key("f5", trusted=True)  # Listing the towns makes the game work out their names.
        self.screen.window(WindowKind.TOWN_LIST)
        self.screen.tidy()
        self.text = GameText(self.world)

    def read(self) -> Reading:
        if self.world.get("_networking", "?"):
            raise UnreadableError("unavailable", "This is a network game, which Longplay does not play.")
        if not self.world.is_playing():
            raise UnreadableError("unavailable", "The scenario is no longer being played.")
        if self.world.rules() != self._rules:
            raise UnreadableError("unavailable", "The game's settings were changed, or a cheat was used.")
        moment, last = self._moment(), self._last
        if last and last[0] == moment:  # A large company is slow to read, and a model may think for long.
            return last[1]
        reading = readings.take(self.world)
        self._note_news(reading.clock)
        self._last = (moment, reading) if reading.paused and self._moment() == moment else None
        return reading

    def _moment(self) -> tuple[object, ...]:
        """What differs whenever anything has happened in the game: time, a gesture or a person's purchase."""
        return self.world.tick(), self.world.is_held(), self.screen.steps, self.world.company()

    def _note_news(self, now: float | None) -> None:
        """Adds fresh news to the inbox now, since the game deletes old news and that of a sold vehicle."""
        with self._news_lock, contextlib.suppress(UnreadableError):  # It is still new at the next reading.
            for line in self.text.fresh_news():
                self.inbox.add(line, now)

    def showing(self) -> list[str]:
        return self.text.news()

    def observe(self) -> Result:
        reading, terrain = self.read(), self.world.terrain()
        quoted_before = self._quoted
        error = self.error()
        details = {
            "warning": reading.warning,
            **report.summary(self.world, self.text, terrain),
            "messages": self.inbox.take().lines(),
            "error": None if self._quoted == quoted_before else error,
        }
        seen = {"date": reading.state["date"], "stats": reading.stats, "view": self.view.middle(terrain)}
        seen |= {"loan_limit": self.world.loan_limit(), "final_year": self._final_year}
        seen |= {name: detail for name, detail in details.items() if detail}
        return Result("ok", encode(seen), picture=True)

    def error(self) -> str | None:
        """The words of the error message that is on the screen. No later observation repeats them."""
        window = self.screen.find(WindowKind.ERROR)
        self._quoted = (window.address, self.text.error(window)) if window else None
        return self._quoted[1] if self._quoted else None

    def set_paused(self, paused: bool) -> None:
        if paused:
            self.clock.hold()
        else:
            self.set_fast(False)
            self.clock.release()

    def advance(self, to: float, stop: Callable[[], bool]) -> None:
        self.clock.hold()
        self.set_fast(True)
        if self.camera:
            with self.camera.borrowing_view():
                self.clock.advance(to, stop, self.camera.begin_leg)
        else:
            self.clock.advance(to, stop)
        self._note_news(None)

    def _camera_for(self, launch: Launch) -> Camera | None:
        """On a person's display the view stays put, since a lost focus could keep it from coming back."""
        if launch.clips is None:
            return None
        seconds = launch.scenario.game_seconds or math.inf
        return Camera(self.screen, self.clock, launch.clips, seconds, may_move=launch.display is None)

    def save(self) -> bytes:
        def is_console_open() -> bool:
            return self.screen.find(WindowKind.CONSOLE) is not None

        file = self._folder / "save" / "s.sav"
        file.unlink(missing_ok=True)
        if not is_console_open():
            self.controls.key("`", trusted=True)
        if not self.screen.look_for(is_console_open):  # A text field took the key.
            self.screen.open_alone("`", WindowKind.CONSOLE)
        self.controls.type("save s\n", trusted=True)
        self.controls.key("`", trusted=True)
        # The game saves within one frame, so the file is whole once the next key has had its effect.
        if not (self.screen.look_for(lambda: not is_console_open()) and file.exists()):
            raise LongplayError("The game did not save. Check that the disk has room.")
        return file.read_bytes()

    def _is_ready(self) -> bool:
        is_at_main_menu = self.world.get("_game_mode", "i") == 0
        if is_at_main_menu and self.screen.find(WindowKind.ERROR):
            raise LongplayError("OpenTTD could not load the save, or could not make a map from this seed.")
        return self.world.is_playing() and self.world.is_held()

    def set_fast(self, fast: bool) -> None:
        """Sets the speed, and lifts the player's pause, so that the script's is the only one."""
        world = self.world
        if world.pause_mode() & structs.PAUSED_BY_PLAYER:
            self.controls.key("f1", trusted=True)
            self.screen.expect(lambda: not world.pause_mode() & structs.PAUSED_BY_PLAYER, "take the key")
        self.screen.ensure(lambda: world.is_at_full_speed() == fast, windows.FAST_FORWARD, "change speed")
