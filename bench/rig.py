"""What the benchmarks share: a real server, the real command line, and a row of results."""

import contextlib
import os
import re
import resource
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from longplay.broker.connection import Address
from longplay.broker.log import Log, connect
from longplay.broker.server.embedded import EmbeddedServer

HERE = Path(__file__).parent
LONGPLAY = str(Path(sys.executable).with_name("longplay"))
INSPECT = HERE.parent / ".venv" / "inspect" / "bin"  # An environment of its own, which ./dev bench makes.


@dataclass(frozen=True)
class Row:
    """It holds if `ours` is at most `factor` times the reference, plus `slack`. Some rows have no target."""

    measure: str
    unit: str
    ours: float
    against: str
    reference: float
    factor: float | None
    slack: float = 0
    at_least: bool = False
    note: str = ""

    @property
    def holds(self) -> bool | None:
        if self.factor is None:
            return None
        limit = self.factor * self.reference + self.slack
        return self.ours >= limit if self.at_least else self.ours <= limit


@dataclass(frozen=True)
class Rig:
    folder: Path
    repeats: int

    def medians(self, *sides: Callable[[], float]) -> list[float]:
        """The sides take turns, so that a change in the machine's load touches all alike."""
        rounds = [[side() for side in sides] for _ in range(self.repeats)]
        return [statistics.median(column) for column in zip(*rounds, strict=True)]

    @contextlib.contextmanager
    def home(self) -> Iterator["Home"]:
        """A new home, with its own server running."""
        with (
            tempfile.TemporaryDirectory(dir=self.folder) as name,
            EmbeddedServer(Path(name, "broker")) as server,
        ):
            yield Home(Path(name), server.address)


@dataclass(frozen=True)
class Home:
    folder: Path
    address: Address

    @property
    def environment(self) -> dict[str, str]:
        kept = {name: value for name, value in os.environ.items() if not name.startswith("LONGPLAY_")}
        return kept | {"LONGPLAY_HOME": str(self.folder)}

    @property
    def server(self) -> psutil.Process:
        config = str(self.folder / "broker")
        return next(
            process
            for process in psutil.process_iter(["name", "cmdline"])
            if process.info["name"] == "nats-server"
            and any(config in word for word in process.info["cmdline"])
        )

    def connect(self) -> contextlib.AbstractAsyncContextManager[Log]:
        return connect(self.address, patience=300)

    def longplay(self, *words: object) -> str:
        return output([LONGPLAY, *words], env=self.environment)

    @contextlib.contextmanager
    def running(self, *words: object) -> Iterator["subprocess.Popen[str]"]:
        """A command that runs during the block, and is then interrupted."""
        command = [LONGPLAY, *map(str, words)]
        with (
            tempfile.TemporaryFile("w+") as said,
            subprocess.Popen(
                command, env=self.environment, stdout=subprocess.PIPE, stderr=said, text=True
            ) as process,
        ):
            try:
                yield process
            finally:
                if process.poll():
                    said.seek(0)
                    raise RuntimeError(f"{command} exited with {process.returncode}:\n{said.read()[-3000:]}")
                process.send_signal(signal.SIGINT)
                process.communicate()


def output(command: Sequence[object], env: dict[str, str] | None = None) -> str:
    done = subprocess.run([str(word) for word in command], env=env, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command} exited with {done.returncode}:\n{done.stderr[-3000:]}")
    return done.stdout


def require(condition: object, what: str) -> None:
    """A figure for work that was not done would be worse than none."""
    if not condition:
        raise RuntimeError(f"The benchmark did not do its work: {what}")


def cpu_of(process: psutil.Process) -> float:
    times = process.cpu_times()
    return times.user + times.system


def children_cpu(work: Callable[[], object]) -> float:
    """The CPU seconds of the processes that `work` starts and waits for, and of theirs."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    work()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def own_cpu(work: Callable[[], object]) -> float:
    before = time.process_time()
    work()
    return time.process_time() - before


@contextlib.contextmanager
def peak_memory() -> Iterator[dict[str, float]]:
    """The most MB that each command or role has held, of those that run during the block."""
    peaks: dict[str, float] = {}
    over = threading.Event()

    def watch() -> None:
        while not over.wait(0.1):
            for process in psutil.Process().children(recursive=True):
                with contextlib.suppress(psutil.Error, OSError):
                    words = process.cmdline()
                    name = (
                        words[-2] if "longplay.ops.process.roles" in words else LONGPLAY in words and words[2]
                    )
                    status = Path(f"/proc/{process.pid}/status").read_text(encoding="utf-8")
                    if name and (held := re.search(r"VmHWM:\s*(\d+)", status)):
                        peaks[name] = max(peaks.get(name, 0), int(held[1]) * 1024 / 1e6)

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield peaks
    finally:
        over.set()
        thread.join()


def memory_row(what: str, peaks: dict[str, float]) -> Row:
    note = ", ".join(f"{name} {megabytes:.0f}" for name, megabytes in sorted(peaks.items()))
    return Row(f"{what}: the largest process", "MB", max(peaks.values()), "limit", 300, 1, note=note)
