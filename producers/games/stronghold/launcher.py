"""Starting or finding the game on its owner's desktop. Its memory is left to the reader."""

import logging
import os
import subprocess
import sys
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path, PureWindowsPath
from typing import Annotated

import psutil
from msgspec import Meta

from longplay.broker.system import children
from longplay.broker.system.polling import poll
from longplay.producers.backends.desktop import running, system
from longplay.producers.backends.desktop.display import Display
from longplay.producers.backends.desktop.guardian import Guardian
from longplay.producers.backends.desktop.linux import container
from longplay.producers.backends.desktop.window import Window
from longplay.producers.backends.desktop.window_location import WindowLocation
from longplay.producers.game import GameExitedError, Launch, UnreadableError
from longplay.producers.games.stronghold import screens
from longplay.producers.games.stronghold.data import SCREEN, StrongholdData
from longplay.schemas.base import Value
from longplay.schemas.errors import LongplayError, UsageError

Command = Annotated[tuple[Annotated[str, Meta(pattern=r"^[^\x00]+\Z")], ...], Meta(min_length=1)]
logger = logging.getLogger("longplay")

_STEAM = "steam://rungameid/3024040"
_START_SECONDS = 180
_POLL_SECONDS = 0.1
_PROTON_HOME = "pfx/drive_c/users/steamuser"
_DESKTOP = ("HOME", "USER", "DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS")


class StrongholdSettings(Value, frozen=True):
    """The user's [game] table."""

    reader: Command | None = None
    start: Command = ("cmd", "/c", "start", _STEAM) if sys.platform == "win32" else ("steam", _STEAM)
    folder: str | None = None
    corrections: str | None = None


def desktop_environment(display: str | None) -> dict[str, str]:
    """What Steam and the reader need to find the user's session."""
    variables = {name: os.environ[name] for name in _DESKTOP if name in os.environ}
    if display:
        variables["DISPLAY"] = display
    return variables


class RunningGame:
    """The game's process and window, past the opening screens. `stack` ends it if it was started here."""

    def __init__(
        self, settings: StrongholdSettings, data: StrongholdData, launch: Launch, stack: ExitStack
    ) -> None:
        system.require_supported()
        found = _find(data.program)
        self.process = game = found or _start(settings, data, launch, stack)
        self.folder = _folder(game, settings, data)
        self.check()
        display = stack.enter_context(closing(Display.of(game.pid, launch.display)))
        window = Window.find(display, game.pid, timeout=_START_SECONDS, check=self.check)
        self.window = stack.enter_context(closing(window))
        # The owner's own game may be in a map, which the reader will tell. It gets only the rest of its time.
        age = max(0, time.time() - game.create_time()) if found else 0
        problem = self._await_menu(data, data.seconds.startup - age)
        if size_problem := _size_problem(window):
            raise UsageError(size_problem)
        if problem and not found:
            raise LongplayError(
                f"The game showed no main menu in {data.seconds.startup:g} s. {problem} "
                "If it is only slow, raise `startup` under [seconds] in `corrections`."
            )
        # Footage has a connection of its own, so that no click waits for a frame while game time runs.
        self.filmed = stack.enter_context(closing(Window.find(display, game.pid, window.size)))
        window.bring_forward()
        window.await_permission(launch.announce)
        WindowLocation(display.name, game.pid, window.size).save(launch.folder)

    def _await_menu(self, data: StrongholdData, seconds: float) -> str | None:
        """Waits out the opening screens. Returns why the window is still not taken for the main menu."""
        problem: str | None = None
        warned: set[str] = set()

        def is_at_menu() -> bool:
            nonlocal problem
            self.check()
            try:
                self.window.take_largest()
                picture = self.window.capture()
            except UnreadableError as error:
                problem = str(error)
                return False
            if (size_problem := _size_problem(self.window)) and size_problem not in warned:
                warned.add(size_problem)
                logger.warning("%s Waiting, in case it changes by itself.", size_problem)
            problem = size_problem or screens.mismatch(picture, "main_menu", data.screens)
            return problem is None

        screens.poll_in_front(self.window, is_at_menu, seconds)
        return problem

    def check(self) -> None:
        """Raises GameExitedError if the game has gone."""
        running.require(self.process)


def _size_problem(window: Window) -> str | None:
    width, height = window.size
    if abs(width / height - SCREEN[0] / SCREEN[1]) <= 0.01:
        return None
    return f"The game's window is {width}x{height}. Set a 16:9 size in its options, such as 1920x1080."


def _find(program: str) -> psutil.Process | None:
    """The game's process, by its command's first word: under Proton, its executable is Wine's loader."""
    games = []
    for process in psutil.process_iter(["cmdline"]):
        words = process.info["cmdline"]
        if words and PureWindowsPath(words[0]).name.lower() == program.lower():
            games.append(process)
    if len(games) > 1:
        raise UsageError(f"{program} is running {len(games)} times. Close all but one.")
    return games[0] if games else None


def _start(
    settings: StrongholdSettings, data: StrongholdData, launch: Launch, stack: ExitStack
) -> psutil.Process:
    """Runs the start command, and returns the game's process once there is one."""
    if children.find_program(settings.start[0]) is None:
        raise UsageError(
            f"The game is not running, and {settings.start[0]!r} was not found. "
            "Start the game yourself, or correct `start` in [game]."
        )
    logger.info("Starting the game, which takes about a minute.")
    variables = children.bare_environment(desktop_environment(launch.display))
    with (launch.folder / "game.log").open("wb") as log:
        starter = children.start(settings.start, env=variables, stdout=log, stderr=subprocess.STDOUT)
    stack.callback(children.end, starter)

    def started() -> psutil.Process | None:
        ended = children.ending(starter)
        if ended not in (None, "exited with code 0"):
            raise LongplayError(f"The command that starts the game {ended}. Correct `start` in [game].")
        return _find(data.program)

    game = poll(started, _START_SECONDS, _POLL_SECONDS)
    if game is None:
        raise LongplayError(f"{data.program} did not start. Check that Steam is running and signed in.")
    stack.callback(poll, lambda: _is_gone(game), 30)
    stack.enter_context(closing(Guardian(game.pid))).will("kill")
    return game


def _is_gone(game: psutil.Process) -> bool:
    try:
        running.require(game)
    except GameExitedError:
        return True
    return False


def _folder(game: psutil.Process, settings: StrongholdSettings, data: StrongholdData) -> Path:
    """The folder that has the game's settings and saves."""
    home = Path.home()
    with suppress(psutil.Error, KeyError):
        home = Path(game.environ()["STEAM_COMPAT_DATA_PATH"], _PROTON_HOME)
    folder = Path(settings.folder) if settings.folder else container.outside(game.pid, home / data.folder)
    if not (folder / "Saves").is_dir():
        raise UsageError(f"{folder} has no Saves. Set `folder` in [game] to the one with settings.cfg in it.")
    return folder
