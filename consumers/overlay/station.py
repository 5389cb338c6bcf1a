"""The feeds of all live runs, followed once each, for the subject and for any number of pages."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator

import msgspec

from longplay.broker.connection import BrokerUnreachableError
from longplay.broker.log import Log, subjects
from longplay.broker.source import LoggedRun
from longplay.consumers.catalog import Archive, is_running
from longplay.consumers.overlay.following import Follower, at_rest, playing
from longplay.projections.overlay import Feed
from longplay.schemas.errors import LongplayError
from longplay.schemas.events import RunStarted

logger = logging.getLogger("longplay")
_TICK_SECONDS = 0.1
_REPEAT_SECONDS = 1.0  # An unchanged feed is sent again, so that silence means a lost feed.


class _Pace:
    def __init__(self) -> None:
        self._last: Feed | None = None
        self._due = 0.0

    def sends(self, feed: Feed | None) -> bool:
        if feed == self._last and time.monotonic() < self._due:
            return False
        self._last, self._due = feed, time.monotonic() + _REPEAT_SECONDS
        return True


class Station:
    def __init__(self, log: Log, archive: Archive) -> None:
        self._log, self._archive = log, archive
        self._followers: dict[str, Follower] = {}
        self._newest_first: list[str] = []
        self._may_publish = True

    async def broadcast(self) -> None:
        """Follows and publishes each run while it is played. Runs until it is cancelled."""
        async with asyncio.TaskGroup() as tasks, contextlib.aclosing(playing(self._log)) as lists:
            async for runs in lists:
                self._newest_first = runs
                for run in set(runs) - self._followers.keys():
                    self._followers[run] = Follower(self._log, run)
                    tasks.create_task(self._relay(run))

    async def feed(self, run: str | None) -> Feed | None:
        """Of this run, or of the newest live one. None if there is no such run."""
        if (run := run or next(iter(self._newest_first), None)) is None:
            return None
        if feed := self._live(run):
            return feed
        if await self._log.last(subjects(run, "story", kind=RunStarted.kind)):
            return await at_rest(LoggedRun(self._log, run), not await is_running(self._log, run))
        return await at_rest(self._archive[run](), True) if run in self._archive else None

    async def stream(self, run: str | None) -> AsyncIterator[Feed | None]:
        """Without a run, it stays with a live run to its end, and shows that end until another is live."""
        pace, shown, feed = _Pace(), run, None
        while True:
            if run is None and shown not in self._followers:
                shown = next((name for name in self._newest_first if name in self._followers), shown)
            if shown and (live := self._live(shown)):
                feed = live
            elif shown and shown not in self._followers and not (feed and feed.run == shown and feed.ended):
                feed = await self.feed(shown)
            if pace.sends(feed):
                yield feed
            await asyncio.sleep(_TICK_SECONDS)

    def _live(self, run: str) -> Feed | None:
        return follower.feed() if (follower := self._followers.get(run)) else None

    async def _relay(self, run: str) -> None:
        follower, pace = self._followers[run], _Pace()
        following = asyncio.create_task(self._follow(run, follower))
        try:
            while True:
                last = following.done()
                if (feed := follower.feed()) and pace.sends(feed):
                    await self._publish(feed)
                if last:
                    return following.result()
                await asyncio.wait([following], timeout=_TICK_SECONDS)
        finally:
            del self._followers[run]
            following.cancel()
            await asyncio.wait([following])

    async def _follow(self, run: str, follower: Follower) -> None:
        while True:
            try:
                return await follower.follow()
            except BrokerUnreachableError:  # `playing` reports it.
                await asyncio.sleep(1)
            except LongplayError as error:
                logger.warning("The overlay of run %s starts afresh. %s", run, error)
                return await asyncio.sleep(5)

    async def _publish(self, feed: Feed) -> None:
        if self._may_publish and not await self._log.overlay.publish(feed.run, msgspec.json.encode(feed)):
            self._may_publish = False
            logger.warning("This NATS user may not publish the overlay's feed, so it is on HTTP alone.")
