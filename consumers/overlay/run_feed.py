"""One run's feed as it is now, and which runs are being played."""

import asyncio
import contextlib
import time
from collections.abc import AsyncGenerator
from dataclasses import dataclass

from msgspec import Struct

from longplay.broker.connection import BrokerUnreachableError
from longplay.broker.follower import Follower
from longplay.broker.log import Log, subjects
from longplay.broker.system.tasks import first
from longplay.consumers.background import Retry
from longplay.consumers.catalog import running
from longplay.consumers.liveness import LivenessTracker
from longplay.projections.overlay import Feed, Overlay
from longplay.schemas import events
from longplay.schemas.envelope import Event

_JUMP_MS = 500
_STEADY_MS = 250
_DRIFT = 0.001  # More than any two clocks drift apart.


@dataclass
class HostClock:
    """The game host's clock, as seen from a machine whose own may say anything.

    The quickest sample so far is taken to have arrived at once.
    A host that empties its buffer after an outage sends old samples, each quicker than the one before.
    So the time stays unknown until samples have come at their own pace for a moment.
    Times on this machine are monotonic, in ms.
    """

    _epoch: int = -1  # These three are of the last sample.
    _at: int = 0
    _arrived: float = 0
    _ahead: float = 0  # How far the host's clock is ahead of this one.
    _jumped_at: float = 0
    _jumped_to: float = 0
    _steady: bool = False

    def observe(self, epoch: int, at: int, arrived: float) -> None:
        """Takes a sample that the host of this `epoch` stamped `at` a time on its own clock."""
        ahead, since_jump = at - arrived, arrived - self._jumped_at
        jumped = ahead > self._jumped_to + _JUMP_MS + _DRIFT * since_jump
        if jumped or epoch != self._epoch or at < self._at:
            self._ahead = self._jumped_to = ahead
            self._jumped_at, self._steady = arrived, False
        else:
            self._ahead = max(ahead, self._ahead - _DRIFT * (arrived - self._arrived))
            if since_jump >= _JUMP_MS and self._ahead - ahead <= _STEADY_MS:
                self._steady = True
        self._epoch, self._at, self._arrived = epoch, at, arrived

    def time(self, now: float) -> int | None:
        """The host's time in Unix ms, or None while that is unknown."""
        return round(now + self._ahead) if self._steady else None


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
        return self._follower.view.feed(self._clock.time(time.monotonic() * 1000), self._interrupted)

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
            self._clock.observe(event.place[0], event.at, time.monotonic() * 1000)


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
