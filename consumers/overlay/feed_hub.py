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
from longplay.consumers.catalog import is_running
from longplay.consumers.overlay.run_feed import RunFeed, at_rest, playing
from longplay.consumers.run_location import Archive
from longplay.projections.overlay import Feed
from longplay.schemas.errors import LongplayError
from longplay.schemas.events import RunStarted

logger = logging.getLogger("longplay")
RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 5.0, 600.0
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


class FeedHub:
    def __init__(self, log: Log, archive: Archive) -> None:
        self._log, self._archive = log, archive
        self._followers: dict[str, RunFeed] = {}
        self._newest_first: list[str] = []
        self._may_publish = True
        self._failed: dict[str, tuple[float, float]] = {}  # When to try a run again, and the wait before.

    async def broadcast(self) -> None:
        """Follows and publishes each run while it is played. Runs until it is cancelled."""
        async with asyncio.TaskGroup() as tasks, contextlib.aclosing(playing(self._log)) as lists:
            async for runs in lists:
                resting = {run for run, (due, _) in self._failed.items() if due > time.monotonic()}
                self._newest_first = [run for run in runs if run not in resting]
                for run in set(self._newest_first) - self._followers.keys():
                    self._followers[run] = RunFeed(self._log, run)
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
        following = asyncio.create_task(self._follow(follower))
        try:
            while True:
                last = following.done()
                if (feed := follower.feed()) and pace.sends(feed):
                    await self._publish(feed)
                if last:
                    return following.result()
                await asyncio.wait([following], timeout=_TICK_SECONDS)
        except Exception as error:  # noqa: BLE001 - one run must not end the others' feeds.
            self._back_off(run, error)
        finally:
            del self._followers[run]
            following.cancel()
            await asyncio.wait([following])

    def _back_off(self, run: str, error: Exception) -> None:
        wait = min(2 * self._failed[run][1], _LONGEST_RETRY_SECONDS) if run in self._failed else RETRY_SECONDS
        self._failed[run] = time.monotonic() + wait, wait
        unforeseen = None if isinstance(error, LongplayError) else error
        logger.warning(
            "The overlay of run %s starts afresh in %g s. %s", run, wait, error, exc_info=unforeseen
        )

    async def _follow(self, follower: RunFeed) -> None:
        while True:
            try:
                return await follower.follow()
            except BrokerUnreachableError:  # `playing` reports it.
                await asyncio.sleep(1)

    async def _publish(self, feed: Feed) -> None:
        if self._may_publish and not await self._log.overlay.publish(feed.run, msgspec.json.encode(feed)):
            self._may_publish = False
            logger.warning("This NATS user may not publish the overlay's feed, so it is on HTTP alone.")
