"""One run's feed as it is now, and which runs are being played."""

import asyncio
import contextlib
import time
from collections.abc import AsyncGenerator

from msgspec import Struct

from longplay.broker.connection import BrokerUnreachableError
from longplay.broker.follower import Follower
from longplay.broker.log import Log, subjects
from longplay.broker.system.tasks import first
from longplay.consumers.background import Retry
from longplay.consumers.catalog import running
from longplay.consumers.liveness import LivenessTracker
from longplay.consumers.overlay.clock import HostClock
from longplay.projections.overlay import Feed, Overlay
from longplay.schemas import events
from longplay.schemas.envelope import Event


def _monotonic_ms() -> float:
    return time.monotonic() * 1000


class RunFeed:
    """The feed of a live run, while `follow` runs. It reads the whole story, but no sample from before."""

    def __init__(self, log: Log, run: str) -> None:
        self._log, self._run = log, run
        self._follower = Follower(log, Overlay, subjects(run), states=False)
        self._follower.listen = self._read_clock
        self._clock = HostClock()
        self._caught_up = self._interrupted = False

    def feed(self) -> Feed | None:
        """The feed at this moment, or None until it has caught up."""
        if not self._caught_up:
            return None
        return self._follower.view.feed(self._clock.time(_monotonic_ms()), self._interrupted)

    async def follow(self) -> None:
        """Follows the run until it has finished or was killed. It may be called again after an outage."""
        story = subjects(self._run, "story")
        if not self._caught_up:
            await self._follower.skip_to_end(keep=story)
        await first(self._until_finished(), self._until_gone())
        if not self._follower.view.scorecard.finished:
            await self._follower.read_new(story)  # What its processes wrote as they left.
            self._interrupted = True
        self._caught_up = True

    async def _until_finished(self) -> None:
        async with contextlib.aclosing(self._follower.updates()) as updates:
            async for view in updates:
                self._caught_up = True
                if view.scorecard.finished:
                    return

    async def _until_gone(self) -> None:
        """Returns when no process plays the run. With the broker away, that cannot be known."""
        liveness = LivenessTracker(self._log)
        while not liveness.gone:
            await asyncio.sleep(1)
            await liveness.poll([self._run])

    def _read_clock(self, event: Event) -> None:
        if self._caught_up and isinstance(event.data, events.ReaderSampled):
            self._clock.observe(event.place[0], event.at, _monotonic_ms())


class _UnfinishedRuns(Struct):
    newest_first: list[str] = []  # By when each started or resumed.

    def apply(self, event: Event) -> None:
        others = [run for run in self.newest_first if run != event.run]
        match event.data:
            case events.RunStarted() | events.RunResumed():
                self.newest_first = [event.run, *others]
            case events.RunFinished():
                self.newest_first = others


async def playing(log: Log) -> AsyncGenerator[list[str]]:
    """The runs that are being played, the last to start or resume first. About once a second, for ever."""
    follower = Follower(log, _UnfinishedRuns, subjects(lane="story", kind="run.*"))
    retry = Retry("The overlay looks for the broker again", on=BrokerUnreachableError)
    while True:
        async with retry.attempt(), contextlib.aclosing(follower.updates()) as updates:
            async for unfinished in updates:
                yield await running(log, unfinished.newest_first)
