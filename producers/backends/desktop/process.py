"""A desktop game, started or attached to: its display, process, memory, window and controls."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from longplay.broker.system import children
from longplay.producers.backends.desktop import running, system
from longplay.producers.backends.desktop.binary import Executable
from longplay.producers.backends.desktop.controls import Controls, KeyPolicy
from longplay.producers.backends.desktop.display import Display
from longplay.producers.backends.desktop.freezer import Freezer
from longplay.producers.backends.desktop.guardian import Guardian
from longplay.producers.backends.desktop.memory import Memory
from longplay.producers.backends.desktop.running import Running
from longplay.producers.backends.desktop.window import Point, Window
from longplay.producers.backends.desktop.window_location import WindowLocation
from longplay.producers.game import GameExitedError, Launch, UnreadableError
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.text import one_line

if TYPE_CHECKING:
    import psutil

T = TypeVar("T")

_LOG_TAIL = 400
_SCREEN = (1920, 1080)


class DesktopProcess:
    """Runs `executable` with `arguments`, and returns once it shows a window of `size`, or any if None.

    Its HOME and working folder are the launch's folder. A private screen is as large as the window, unless
    `screen` says otherwise. With a `launcher`, that is run instead, and must start `executable`.
    """

    attached = False
    _child: "subprocess.Popen[bytes] | None" = None  # What was started: the game or its launcher.
    _game: "psutil.Process | None" = None
    _closed = False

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
    ) -> None:
        system.require_supported()
        self.log = launch.folder / "game.log"
        self._launcher = launcher
        with ExitStack() as stack:
            self.display = stack.enter_context(closing(Display(launch.display, screen or size or _SCREEN)))
            variables = {"HOME": str(launch.folder), **self.display.environment, **(environment or {})}
            child = self._start(launcher or executable.path, arguments, cwd or launch.folder, variables)
            # Not politely: a game answers that with a dialog, and its folder is about to go anyway.
            stack.callback(children.kill, child)
            self._child, pid = child, child.pid
            if launcher:
                pid = self.wait_for(lambda: self._launched(child, executable), "start", timeout)
                if sys.platform != "win32":  # There, the launcher's job ends its children too.
                    stack.enter_context(closing(Guardian(pid))).will("kill")
            self._take(stack, Running(pid, executable), launch, size, keys, timeout)

    @classmethod
    def attach(
        cls, game: Running, launch: Launch, size: Point | None, keys: KeyPolicy, timeout: float = 60
    ) -> "DesktopProcess":
        """Takes a game that the user started. It is never ended, and never left suspended."""
        system.require_supported()
        self = cls.__new__(cls)
        self.attached = True
        with ExitStack() as stack:
            self.display = stack.enter_context(closing(Display.of(game.pid, launch.display)))
            self._take(stack, game, launch, size, keys, timeout)
        return self

    @property
    def suspended(self) -> bool:
        return self._freezer.suspended

    def suspend(self) -> None:
        """Stops every thread of the game, which then takes no input. The time of day goes on for it."""
        self._freezer.suspend()

    def resume(self) -> None:
        self._freezer.resume()

    def check_running(self) -> None:
        """Raises GameExitedError, with the game's last words, if it has exited."""
        if self._closed:
            raise GameExitedError("The game was closed.")
        if self._child and (not self._launcher or (self._game and self._game.pid == self._child.pid)):
            if how := children.ending(self._child):
                raise GameExitedError(f"The game {how}.{self._last_words()}")
        elif self._game:
            running.require(self._game)

    def wait_for(self, look: Callable[[], T | None], what: str, timeout: float = 60) -> T:
        """The first true value of `look`, which may be unreadable meanwhile. `what` ends "did not ..."."""
        deadline = time.monotonic() + timeout
        while True:
            self.check_running()
            reason = ""
            try:
                if found := look():
                    return found
            except (UnreadableError, GameExitedError) as error:  # The next check explains an exit better.
                reason = f" {error}"
            if time.monotonic() > deadline:
                raise LongplayError(f"The game did not {what} within {timeout:g} s.{reason}")
            time.sleep(0.005)

    def close(self) -> None:
        """Safe to call twice, and from another thread."""
        with self._lock:
            self._closed = True
            self._started.close()

    def _start(
        self, program: Path, arguments: Sequence[str], cwd: Path, variables: Mapping[str, str]
    ) -> "subprocess.Popen[bytes]":
        with self.log.open("wb") as log:
            try:
                return children.start(
                    [str(program), *arguments],
                    cwd=cwd,
                    env=children.bare_environment(variables),
                    stdout=log,
                    stderr=subprocess.STDOUT,
                )
            except OSError as error:
                raise UsageError(
                    f"Cannot start {program} in {cwd}: {error.strerror}. Check both paths."
                ) from None

    def _launched(self, launcher: "subprocess.Popen[bytes]", executable: Executable) -> int:
        """The id of the game among the launcher's descendants."""
        ended = children.ending(launcher)
        family = running.among(children.family(launcher))
        if games := [process for process in family if process.executable.path == executable.path]:
            return games[0].pid
        if ended and not family and not running.among(children.family(launcher)):
            raise LongplayError(
                f"The launcher {ended}, and left no {executable.path.name} running.{self._last_words()} "
                "If it has another program start the game, start the game yourself and attach to it."
            )
        time.sleep(0.05)
        raise UnreadableError(
            "unavailable", f"The launcher runs {running.listed(family)}, but not {executable.path}."
        )

    def _take(
        self,
        stack: ExitStack,
        game: Running,
        launch: Launch,
        size: Point | None,
        keys: KeyPolicy,
        timeout: float,
    ) -> None:
        self.pid = game.pid
        self._lock = threading.Lock()
        try:
            self._game = running.require(game.pid)
        finally:
            self.check_running()  # It explains an exit better.
        self.memory = self.wait_for(lambda: Memory(game.pid, game.executable), "load", timeout)
        stack.callback(self.memory.close)
        self.window = Window.find(self.display, game.pid, size, timeout, self.check_running)
        stack.callback(self.window.close)
        self.window.bring_forward()
        self._freezer = stack.enter_context(closing(Freezer(game.pid, guarded=self.attached)))
        if not self.display.private:
            WindowLocation(self.display.name, game.pid, self.window.size).save(launch.folder)
        self.controls = Controls(self.window, keys, launch.announce)
        self._started = stack.pop_all()

    def _last_words(self) -> str:
        said = ""
        with suppress(FileNotFoundError), self.log.open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - _LOG_TAIL))
            said = one_line(log.read().decode(errors="replace"))
        return f" Its last output: {said}" if said else ""
