"""A desktop game, started: its display, process, memory, window and controls."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TypeVar

from longplay.producers import children
from longplay.producers.backends.desktop.binary import Executable
from longplay.producers.backends.desktop.controls import Controls, KeyPolicy
from longplay.producers.backends.desktop.display import Display
from longplay.producers.backends.desktop.memory import Memory
from longplay.producers.backends.desktop.whereabouts import Whereabouts
from longplay.producers.backends.desktop.window import Window
from longplay.producers.game import GameExitedError, Launch, UnreadableError
from longplay.schemas.errors import LongplayError
from longplay.schemas.text import one_line

T = TypeVar("T")

_LOG_TAIL = 400


class DesktopProcess:
    """Runs `executable` with `arguments`, and returns once it shows a window of `size`.

    Its HOME and working folder are the launch's folder. A private screen is as large as the window.
    """

    def __init__(
        self,
        executable: Executable,
        arguments: Sequence[str],
        launch: Launch,
        size: tuple[int, int],
        keys: KeyPolicy,
        environment: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        timeout: float = 60,
    ) -> None:
        self.log = launch.folder / "game.log"
        self._lock = threading.Lock()
        with ExitStack() as stack:
            self.display = Display(launch.display, size)
            stack.callback(self.display.close)
            variables = {"HOME": str(launch.folder), **self.display.environment, **(environment or {})}
            with self.log.open("wb") as log:
                self._process = children.start(
                    [str(executable.path), *arguments],
                    cwd=cwd or launch.folder,
                    env=children.bare_environment(variables),
                    stdout=log,
                    stderr=subprocess.STDOUT,
                )
            stack.callback(self._kill)
            self.pid = self._process.pid
            self.memory = self.wait_for(lambda: Memory(self.pid, executable), "load", timeout)
            stack.callback(self.memory.close)
            self.window = Window.find(self.display, self.pid, size, timeout, self.check_running)
            stack.callback(self.window.close)
            if not self.display.private:
                Whereabouts(self.display.name, self.pid, size).save(launch.folder)
            self.controls = Controls(self.window, keys, launch.announce)
            self._started = stack.pop_all()

    def check_running(self) -> None:
        """Raises GameExitedError, with the game's last words, if it has exited."""
        try:  # Not reaped before `close`, so that its id still names its group of processes then.
            ended = os.waitid(os.P_PID, self._process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:
            raise GameExitedError("The game was closed.") from None
        if ended is None:
            return
        how = "exited with code" if ended.si_code == os.CLD_EXITED else "was killed by signal"
        said = ""
        with suppress(FileNotFoundError), self.log.open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - _LOG_TAIL))
            said = one_line(log.read().decode(errors="replace"))
        raise GameExitedError(
            f"The game {how} {ended.si_status}." + (f" Its last output: {said}" if said else "")
        )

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
            self._started.close()

    def _kill(self) -> None:
        """Not politely: a game answers SIGTERM with a dialog, and its folder is about to go anyway."""
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
