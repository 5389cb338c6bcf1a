"""A desktop game, started or attached to: its display, process, memory, window and controls."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import psutil

from longplay.broker.system import children
from longplay.broker.system.polling import poll
from longplay.producers.backends.closable import Closable
from longplay.producers.backends.desktop import running, system
from longplay.producers.backends.desktop.binary import Executable
from longplay.producers.backends.desktop.controls import Controls, KeyPolicy
from longplay.producers.backends.desktop.display import Display
from longplay.producers.backends.desktop.guardian import Guardian
from longplay.producers.backends.desktop.memory import ProcessMemory
from longplay.producers.backends.desktop.platform_api import exited
from longplay.producers.backends.desktop.running import Running
from longplay.producers.backends.desktop.window import Point, Window
from longplay.producers.backends.desktop.window_location import WindowLocation
from longplay.producers.game import GameExitedError, Launch, UnreadableError
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.text import one_line

T = TypeVar("T")

_LOG_TAIL = 400
_SCREEN = (1920, 1080)
_STOP_SECONDS = 30


class GameProcess(Closable):
    """A running desktop game. DesktopProcess starts one, and AttachedProcess takes one that is running."""

    display: Display

    def __init__(self, reads_memory: bool) -> None:
        super().__init__()
        system.require_supported()
        self.reads_memory = reads_memory  # If not, it has no `memory`, and needs no right to read that.
        self._game: psutil.Process | None = None

    def check_running(self) -> None:
        """Raises GameExitedError if the game has exited or was closed."""
        with self._while_open():
            if self._game:
                running.require(self._game)

    def has_quit(self) -> bool:
        """Whether the game is known to have ended by its own will, and not by a crash."""
        return False

    def wait_for(self, look: Callable[[], T | None], what: str, timeout: float = 60) -> T:
        """The first true value of `look`, which may be unreadable meanwhile. `what` ends "did not ..."."""
        reason = ""

        def look_if_running() -> T | None:
            nonlocal reason
            self.check_running()
            try:
                reason = ""
                return look()
            except (UnreadableError, GameExitedError) as error:  # The next check explains an exit better.
                reason = f" {error}"
                return None

        if found := poll(look_if_running, timeout, 0.005):
            return found
        raise LongplayError(f"The game did not {what} within {timeout:g} s.{reason}")

    def _connect(
        self, game: Running, launch: Launch, size: Point | None, keys: KeyPolicy, timeout: float
    ) -> None:
        """Opens the game's memory, window and controls."""
        self.pid = game.pid
        try:
            self._game = running.require(game.pid)
        finally:
            self.check_running()  # It explains an exit better.
        if self.reads_memory:
            self.memory = self.wait_for(lambda: ProcessMemory(game.pid, game.executable), "load", timeout)
            self._resources.callback(self.memory.close)
        self.window = Window.find(self.display, game.pid, size, timeout, self.check_running)
        self._resources.callback(self.window.close)
        self.window.bring_forward()
        self.window.await_permission(launch.announce)
        self.freezer = Freezer(game.pid, guarded=isinstance(self, AttachedProcess))
        self._resources.callback(self.freezer.close)
        if not self.display.private:
            WindowLocation(self.display.name, game.pid, self.window.size).save(launch.folder)
        self.controls = Controls(self.window, keys, launch.announce)


class AttachedProcess(GameProcess):
    """A game that the user started. It is never ended, and never left suspended."""

    def __init__(
        self,
        game: Running,
        launch: Launch,
        size: Point | None,
        keys: KeyPolicy,
        timeout: float = 60,
        *,
        reads_memory: bool = True,
    ) -> None:
        super().__init__(reads_memory)
        with self._opening() as stack:
            self.display = stack.enter_context(closing(Display.of(game.pid, launch.display)))
            self._connect(game, launch, size, keys, timeout)


class DesktopProcess(GameProcess):
    """A game that Longplay starts. Making it returns once it shows a window of `size`, or any if None.

    Its HOME and working folder are the launch's folder. A private screen is as large as the window, unless
    `screen` says otherwise. With a `launcher`, that is run instead, and must start `executable`.
    """

    def __init__(
        self,
        executable: Executable,
        arguments: Sequence[str],
        launch: Launch,
        size: Point | None,
        keys: KeyPolicy,
        environment: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        timeout: float = 60,
        *,
        launcher: Path | None = None,
        screen: Point | None = None,
        reads_memory: bool = True,
    ) -> None:
        super().__init__(reads_memory)
        self._log = launch.folder / "game.log"
        self._child_is_game = launcher is None
        with self._opening() as stack:
            self.display = stack.enter_context(closing(Display(launch.display, screen or size or _SCREEN)))
            variables = {"HOME": str(launch.folder), **self.display.environment, **(environment or {})}
            self._child = self._start(launcher or executable.path, arguments, cwd or launch.folder, variables)
            # Not politely: a game answers that with a dialog, and its folder is about to go anyway.
            stack.callback(children.kill, self._child)
            pid = self._child.pid
            if launcher:
                pid = self.wait_for(lambda: self._find_launched(executable), "start", timeout)
                self._child_is_game = pid == self._child.pid
                if sys.platform != "win32":  # There, the launcher's job ends its children too.
                    stack.enter_context(closing(Guardian(pid))).will("kill")
            self._connect(Running(pid, executable), launch, size, keys, timeout)

    def check_running(self) -> None:
        """Raises GameExitedError if the game has exited, with its last output if it is our own child."""
        if self._closed or not self._child_is_game:
            super().check_running()
        elif how := children.ending(self._child):
            raise GameExitedError(f"The game {how}.{self._last_output()}")

    def has_quit(self) -> bool:
        if self._closed or not self._child_is_game:
            return False
        return poll(lambda: children.ending(self._child), 1) == "exited with code 0"  # Its window goes first.

    def _start(
        self, program: Path, arguments: Sequence[str], cwd: Path, variables: Mapping[str, str]
    ) -> subprocess.Popen[bytes]:
        command, environment = [str(program), *arguments], children.bare_environment(variables)
        with self._log.open("wb") as log:
            try:
                return children.start(command, cwd=cwd, env=environment, stdout=log, stderr=subprocess.STDOUT)
            except OSError as error:
                raise UsageError(
                    f"Cannot start {program} in {cwd}: {error.strerror}. Check both paths."
                ) from None

    def _find_launched(self, executable: Executable) -> int:
        """The id of the game among the launcher's descendants. Raises UnreadableError until it is there."""
        ended = children.ending(self._child)
        family = running.among(children.family(self._child))
        for process in family:
            if process.executable.path == executable.path:
                return process.pid
        if ended and not family and not running.among(children.family(self._child)):
            raise LongplayError(
                f"The launcher {ended}, and left no {executable.path.name} running.{self._last_output()} "
                "If it has another program start the game, start the game yourself and attach to it."
            )
        time.sleep(0.05)
        raise UnreadableError(
            "unavailable", f"The launcher runs {running.listed(family)}, but not {executable.path}."
        )

    def _last_output(self) -> str:
        said = ""
        with suppress(FileNotFoundError), self._log.open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - _LOG_TAIL))
            said = one_line(log.read().decode(errors="replace"))
        return f" Its last output: {said}" if said else ""


class Freezer(Closable):
    """Suspends and resumes one process, from any thread: the pause of last resort.

    A `guarded` game outlives the host, so a guardian resumes it if the host dies.
    """

    def __init__(self, pid: int, guarded: bool) -> None:
        super().__init__()
        self.suspended = False
        self._process = running.require(pid)
        self._guarded = guarded
        self._guardian: Guardian | None = None

    def suspend(self) -> None:
        """Stops every thread of the game, which then takes no input. The time of day goes on for it."""
        with self._acting():
            if self.suspended:  # Windows counts suspensions.
                return
            if self._guarded:
                if self._guardian is None:
                    self._guardian = self._resources.enter_context(closing(Guardian(self._process.pid)))
                self._guardian.will("resume")
            self._process.suspend()
            self.suspended = True
            if sys.platform != "win32" and not poll(self._has_stopped, _STOP_SECONDS, 0.0005):
                raise LongplayError("The game's process did not stop. Close any debugger that holds it.")

    def resume(self) -> None:
        with self._acting():
            if self.suspended:
                self._process.resume()
                self.suspended = False
                if self._guardian:
                    with suppress(OSError):  # A guardian that is gone will do nothing anyway.
                        self._guardian.will("nothing")

    def close(self) -> None:
        with self._lock:
            with suppress(GameExitedError):
                if self._guarded:
                    self.resume()
            super().close()

    def _has_stopped(self) -> bool:
        return running.require(self._process).status() == psutil.STATUS_STOPPED

    @contextmanager
    def _acting(self) -> Iterator[None]:
        """Holds the lock while the running process is acted on, and explains what goes wrong."""
        with self._while_open():
            try:
                running.require(self._process)
                yield
            except psutil.NoSuchProcess:
                raise exited(self._process.pid) from None
            except psutil.AccessDenied:
                raise LongplayError("Not allowed to suspend the game. Run it as this user.") from None
            except OSError as error:
                raise LongplayError(
                    f"The game was not suspended, since nothing would resume it after a crash: {error}."
                ) from None
