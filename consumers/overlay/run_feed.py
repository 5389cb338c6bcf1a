"""One run's feed as it is now, and which runs are being played."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncGenerator

from longplay.broker.connection import BrokerUnreachableError
from longplay.broker.log import Log, subjects
from longplay.broker.source import Source
from longplay.consumers.catalog import is_running
from longplay.consumers.liveness import LivenessTracker
from longplay.consumers.overlay.clock import HostClock
from longplay.projections.fold import Fold
from longplay.projections.overlay import Feed, Overlay
from longplay.schemas import events
from longplay.schemas.envelope import Event
from longplay.schemas.epochs import EpochFilter

logger = logging.getLogger("longplay")


def _monotonic_ms() -> float:
    return time.monotonic() * 1000


async def at_rest(source: Source, interrupted: bool) -> Feed | None:
    """The feed of a run that nobody follows, from its story alone."""
    fold = Fold({source.run: (view := Overlay())})
    async for batch in source.raw_batches("story"):
        for event in batch:
            fold.feed(event, Overlay)
    return view.feed(None, interrupted)


class RunFeed:
    """Reads a run's whole story, but its feed lane only from now on. `feed` answers while `follow` runs."""

    def __init__(self, log: Log, run: str) -> None:
        self._log, self._run = log, run
        self._view, self._clock = Overlay(), HostClock()
        self._fold = Fold({run: self._view})
        self._cursor: int | None = None
        self._caught_up = self._interrupted = False

    def feed(self) -> Feed | None:
        """None until it has caught up."""
        now = self._clock.time(_monotonic_ms())
        return self._view.feed(now, self._interrupted) if self._caught_up else None

    async def follow(self) -> None:
        """Returns when the run has finished or was killed. May be called again after an outage."""
        if self._cursor is None:
            await self._read_story()  # Samples pile up meanwhile, so the place to start from is taken after.
            end = await self._log.last_seq()
            await self._read_story(end)
            self._cursor = end
        parts = [asyncio.create_task(part) for part in (self._read_on(self._cursor), self._outlive())]
        try:
            done, _ = await asyncio.wait(parts, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for part in parts:
                part.cancel()
            await asyncio.wait(parts)
        for part in done:
            part.result()
        if not self._view.tally.finished:
            await self._read_story()  # What its processes wrote as they left.
            self._interrupted = True
        self._caught_up = True

    async def _read_story(self, end: int | None = None) -> None:
        async for batch in self._log.raw_batches(subjects(self._run, "story"), self._fold.seq):
            for event in batch:
                if end is None or event.seq <= end:
                    self._fold.feed(event, Overlay)

    async def _read_on(self, after: int) -> None:
        async with contextlib.aclosing(
            self._log.raw_batches(subjects(self._run), after, follow=True)
        ) as batches:
            async for batch in batches:
                self._take(batch)
                self._caught_up |= not batch
                if not batch and self._view.tally.finished:
                    return

    def _take(self, batch: list[Event]) -> None:
        newest = None
        for event in batch:
            self._cursor = event.seq
            if self._fold.feed(event, Overlay) and isinstance(event.data, events.ReaderSampled):
                newest = event
        if newest and self._caught_up:
            self._clock.observe(newest.place[0], newest.at, _monotonic_ms())

    async def _outlive(self) -> None:
        """Returns when no process plays the run. With the broker away, that cannot be known."""
        roll = LivenessTracker(self._log)
        while not roll.gone:
            await asyncio.sleep(1)
            await roll.call([self._run])


async def playing(log: Log) -> AsyncGenerator[list[str]]:
    """The runs that are being played, the last to start or resume first. About once a second, for ever."""
    gate, after, unfinished = EpochFilter(), 0, list[str]()
    while True:
        try:
            async with contextlib.aclosing(
                log.raw_batches(subjects(lane="story", kind="run.*"), after, follow=True)
            ) as batches:
                async for batch in batches:
                    for event in batch:
                        after = event.seq
                        if gate.admits(event):
                            unfinished = _after(event, unfinished)
                    if not batch:
                        alive = await asyncio.gather(*(is_running(log, run) for run in unfinished))
                        yield [run for run, lives in zip(unfinished, alive, strict=True) if lives]
        except BrokerUnreachableError as error:
            logger.warning("The overlay waits for the broker. %s", error)
            await asyncio.sleep(1)


def _after(event: Event, unfinished: list[str]) -> list[str]:
    others = [run for run in unfinished if run != event.run]
    match event.data:
        case events.RunStarted() | events.RunResumed():
            return [event.run, *others]
        case events.RunFinished():
            return others
    return unfinished
