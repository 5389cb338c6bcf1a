"""What the benchmarks share: a real server, the real command line, and a row of results."""

import contextlib
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from longplay.broker.connection import Address
from longplay.broker.embedded import EmbeddedServer

HERE = Path(__file__).parent
LONGPLAY = str(Path(sys.executable).with_name("longplay"))
INSPECT = HERE.parent / ".venv" / "inspect" / "bin"  # An environment of its own, which ./dev bench makes.


@dataclass(frozen=True)
class Row:
    """It holds if `ours` is at most `limit`, which is `factor` times the reference, plus `slack`."""

    measure: str
    unit: str
    ours: float
    against: str
    reference: float
    factor: float
    slack: float = 0
    at_least: bool = False
    note: str = ""

    @property
    def limit(self) -> float:
        return self.factor * self.reference + self.slack

    @property
    def holds(self) -> bool:
        return self.ours >= self.limit if self.at_least else self.ours <= self.limit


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
        with tempfile.TemporaryDirectory(dir=self.folder) as name:
            with EmbeddedServer(Path(name) / "broker") as server:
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

    def longplay(self, *words: object) -> str:
        return output([LONGPLAY, *words], env=self.environment)


def output(command: Sequence[object], env: dict[str, str] | None = None) -> str:
    done = subprocess.run([str(word) for word in command], env=env, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command} exited with {done.returncode}:\n{done.stderr[-3000:]}")
    return done.stdout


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
