"""A 13-hour run at 10 Hz, beside one a tenth as long."""

import asyncio
import contextlib
import functools
import shutil
import time
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass

from bench import logs, turns
from bench.rig import Home, Rig, Row, memory_row, peak_memory, require
from longplay.broker.log import subjects
from longplay.broker.source import LoggedRun
from longplay.projections.watchdog_rules import WatchdogReplay
from longplay.schemas.events import ModelRequested

_TURNS = 4680


@dataclass(frozen=True)
class Stored:
    home: Home
    run: str
    events: int
    turns: int

    def replay(self) -> float:
        """The CPU µs an event, into a projection that reads every sample."""

        async def main() -> float:
            async with self.home.connect() as log:
                began = time.process_time()
                trial = await LoggedRun(log, self.run).fold(WatchdogReplay())
                require(trial.state.now >= self.turns * logs.SAMPLES_A_TURN / 10, "samples were left out")
                return time.process_time() - began

        return asyncio.run(main()) * 1e6 / self.events

    def resume(self) -> float:
        """The seconds from the command to its first request."""

        async def main() -> float:
            async with self.home.connect() as log:
                select, after = (
                    subjects(self.run, "story", "agent", ModelRequested.kind),
                    await log.last_seq(),
                )
                async with contextlib.aclosing(log.raw_batches(select, after, follow=True)) as requests:
                    began = time.monotonic()
                    with self.home.running("resume", self.run, "--game", turns.GAME) as command:
                        while not await anext(requests):
                            require(command.poll() is None, "the run did not resume")
                        return time.monotonic() - began

        return asyncio.run(main())

    def play_until_indexed(self) -> None:
        """Leaves what a run's roles would have kept, had they played all of it in this home."""
        with self.home.running("resume", self.run) as command:
            while not any(self.home.folder.glob("derived/*/dashboard-*/*/head.json")):
                require(command.poll() is None, "the run did not resume")
                time.sleep(0.1)

    def open(self) -> float:
        """The seconds from asking a new `longplay serve` for the run to having its last turn's page."""
        with self.home.running("serve", "--port", 0) as command:
            assert command.stdout
            url, _, token = command.stdout.readline().strip().partition("?")
            urllib.request.urlopen(f"{url}?{token}").close()
            while b"longplay_follower_up 1" not in urllib.request.urlopen(f"{url}metrics").read():
                time.sleep(0.2)
            began = time.monotonic()
            with urllib.request.urlopen(f"{url}api/runs/{self.run}?{token}") as stream:
                require(
                    self.run.encode() in next(line for line in stream if line.startswith(b"data:")), "no run"
                )
            urllib.request.urlopen(f"{url}api/runs/{self.run}/turns/{self.turns}?{token}").read()
            return time.monotonic() - began


def measure(rig: Rig) -> list[Row]:
    """These logs were not played in their homes, so the first look at each folds all of its story."""
    story = logs.played(rig, _TURNS + 1)
    with rig.home() as one, rig.home() as other, peak_memory() as peaks:
        runs = [
            Stored(
                home,
                story[0].run,
                logs.store(home, logs.lengthened(story, count, logs.SAMPLES_A_TURN)),
                count,
            )
            for home, count in ((one, _TURNS), (other, _TURNS // 10))
        ]

        def row(what: str, unit: str, work: Callable[[Stored], float], factor: float | None) -> Row:
            sides = [functools.partial(work, run) for run in runs]
            long, tenth = rig.medians(*sides) if factor else (side() for side in sides)
            return Row(f"13 hours: {what}", unit, long, "a tenth as long", tenth, factor)

        for run in runs:
            run.home.longplay("tables")
        for command in (
            ["replay", "--projection", "watchdogs"],
            ["score"],
            ["report", "--milestone", "never: max(gold) < 0", "--html", one.folder / "report.html"],
            ["export", "-o", one.folder / "run"],
        ):
            one.longplay(command[0], story[0].run, *command[1:])
        rows = [
            row("replay, an event", "µs", Stored.replay, 1.2),
            row("first opening of a log from elsewhere", "s", Stored.open, None),
        ]
        for run in runs:
            shutil.rmtree(next(run.home.folder.glob("derived/*/dashboard-*")))
        rows.append(row("first resume of a log from elsewhere", "s", Stored.resume, None))
        for run in runs:
            run.play_until_indexed()
        rows += [row("resume", "s", Stored.resume, 2), row("opening in the dashboard", "s", Stored.open, 2)]
    return [*rows, memory_row("13 hours", peaks)]
