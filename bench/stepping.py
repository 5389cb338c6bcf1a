"""How fast emulators and environments step in a run and in `verify`, beside their bare speed.

A run is the real command with its default settings. Its CPU is that of all its processes and the server, and
its real time is from its first call to its last result.
"""

import asyncio
import functools
import importlib
import json
import math
import multiprocessing
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from bench import bare_games
from bench.bare_games import Took
from bench.long_episodes import GRID_STEPS
from bench.rig import HERE, Home, Rig, Row, children_cpu, cpu_of, require
from longplay.broker.source import LoggedRun
from longplay.producers.backends.gym.actions import MOST_REPEATS
from longplay.schemas import events

_LEAST_SHARE = 0.5
_GAMES = HERE / "long_episodes.py"
_EFP = Path("/usr/share/nes/efp.nes")


@dataclass(frozen=True)
class Subject:
    """A game to step. `words(steps)` are those of `longplay run` for about that many steps."""

    title: str
    steps: int  # A few seconds' worth.
    words: Callable[[int], Sequence[object]]
    bare: Callable[[int], Took]


def _waiting(*game: object, player: str = "idle") -> Callable[[int], Sequence[object]]:
    return lambda frames: (*game, f"--model=baseline:{player}", f"--game-seconds={frames / 60}")


def _repeating(name: str, *options: str) -> Callable[[int], Sequence[object]]:
    return lambda steps: (
        f"{_GAMES}:{name}",
        *options,
        "--model=baseline:script",
        f"--max-turns={math.ceil(steps / MOST_REPEATS)}",
    )


def _subjects(folder: Path) -> list[Subject]:
    sys.path.append(str(HERE.parent / "tests"))  # For the tests' own Game Boy cartridge.
    file = importlib.import_module("support.console_files").write_file(folder)
    rom = file.with_suffix(".gb")
    limits = [f"--game-option={name}={GRID_STEPS}" for name in ("max_steps", "max_episode_steps")]
    return [
        Subject("PyBoy", 30_000, _waiting(file), functools.partial(bare_games.game_boy, rom)),
        Subject("Nestopia", 10_000, _waiting("efp"), functools.partial(bare_games.nes, _EFP)),
        Subject(
            "ALE",
            60_000,
            _waiting(f"{_GAMES}:ATARI", "--scenario=breakout", player="script"),
            functools.partial(bare_games.atari, "breakout"),
        ),
        Subject("Crafter", 5000, _repeating("CRAFTER"), bare_games.crafter),
        Subject("MiniGrid", 60_000, _repeating("MINIGRID", *limits), bare_games.minigrid),
    ]


@dataclass(frozen=True)
class _Played:
    """A run's steps, what they took in it, and what its `verify` took. CPU is of all processes."""

    steps: int
    run: Took
    verify: Took


async def _steps_and_seconds(home: Home, run: str) -> tuple[int, float]:
    steps, times = 0, []
    async with home.connect() as log:
        async for event in LoggedRun(log, run).events():
            match event.data:
                case events.FrameShown(frame=steps):
                    pass
                case events.EnvironmentStepped(after=after, actions=actions):
                    steps = after + len(actions)
                case events.ToolCalled(by="model"):
                    times = times or [event.at]
                case events.ToolFinished() if times:
                    times.append(event.at)
    return steps, (times[-1] - times[0]) / 1000


def _play(home: Home, subject: Subject, steps: int) -> _Played:
    said: list[str] = []

    def command(*words: object) -> Took:
        before, began = cpu_of(server := home.server), time.monotonic()
        cpu = children_cpu(lambda: said.append(home.longplay(*words, "--json")))
        return time.monotonic() - began, cpu + cpu_of(server) - before

    _, cpu = command("run", *subject.words(steps))
    card = json.loads(said.pop())
    verifying = command("verify", card["run"])
    report = json.loads(said.pop())
    made, seconds = asyncio.run(_steps_and_seconds(home, card["run"]))
    require(card["valid"] and made >= 0.95 * steps, f"{made} of {steps} steps: {card}")
    require(report["ok"] and not report["warnings"], str(report))
    return _Played(made, (seconds, cpu), verifying)


def _bare(subject: Subject) -> Took:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(subject.bare, subject.steps).result()


def _speeds(rig: Rig, subject: Subject) -> list[float]:
    """Steps a second and steps a CPU second: in a run, in `verify`, and bare.

    A run of a hundredth as many steps gives what starting and ending a command take, which is subtracted.
    """
    with rig.home() as home:
        short, long = (_play(home, subject, steps) for steps in (subject.steps // 100, subject.steps))
    more = long.steps - short.steps
    return [
        long.steps / long.run[0],
        more / (long.run[1] - short.run[1]),
        *(more / (whole - ends) for whole, ends in zip(long.verify, short.verify, strict=True)),
        *(subject.steps / seconds for seconds in _bare(subject)),
    ]


def _rows(rig: Rig, subject: Subject) -> list[Row]:
    rounds = [_speeds(rig, subject) for _ in range(rig.repeats)]
    run, run_cpu, verify, verify_cpu, bare, bare_cpu = map(statistics.median, zip(*rounds, strict=True))
    return [
        Row(
            f"{subject.title}: steps {where}",
            "a CPU second",
            by_cpu,
            "bare",
            bare_cpu,
            _LEAST_SHARE,
            at_least=True,
            note=f"in real time, which needs a quiet machine, the ratio is {speed / bare:.2f}",
        )
        for where, speed, by_cpu in (("in a run", run, run_cpu), ("in verify", verify, verify_cpu))
    ]


def measure(rig: Rig) -> list[Row]:
    return [row for subject in _subjects(rig.folder) for row in _rows(rig, subject)]
