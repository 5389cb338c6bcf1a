"""The hub, which follows each live run once, for the overlay's subject and for any number of pages."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass

import msgspec

from longplay.broker.connection import BrokerUnreachableError
from longplay.broker.log import Log
from longplay.broker.source import LoggedRun, Source
from longplay.consumers.background import Retry, in_background
from longplay.consumers.catalog import is_running
from longplay.consumers.overlay.run_feed import RunFeed, playing
from longplay.consumers.run_location import Archive, has_start
from longplay.projections.overlay import Feed, Overlay

_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 5, 600
_TICK_SECONDS = 0.1
_REPEAT_SECONDS = 1.0


@dataclass
class _Throttle:
    """A filter that passes each new feed, and an unchanged one now and then, so that silence means a loss."""

    _last: Feed | None = None
    _due: float = 0

    def passes(self, feed: Feed | None) -> bool:
        if feed == self._last and time.monotonic() < self._due:
            return False
        self._last, self._due = feed, time.monotonic() + _REPEAT_SECONDS
        return True


class FeedHub:
    """The feeds of all runs. Those of live runs are current only while `broadcast` runs."""

    def __init__(self, log: Log, archive: Archive) -> None:
        self._log, self._archive = log, archive
        self._live: dict[str, RunFeed] = {}
        self._newest_first: list[str] = []
        self._may_publish = True

    async def broadcast(self) -> None:
        """Follows and publishes each run while it is played, until it is cancelled."""
        relays: dict[str, asyncio.Task[None]] = {}
        retries: dict[str, Retry] = {}
        async with asyncio.TaskGroup() as tasks, contextlib.aclosing(playing(self._log)) as lists:
            async for runs in lists:
                self._newest_first = runs
                relays = {run: relay for run, relay in relays.items() if not relay.done()}
                for run in set(runs) - relays.keys():
                    what = f"The overlay of run {run} starts afresh"
                    retries.setdefault(run, Retry(what, Exception, _RETRY_SECONDS, _LONGEST_RETRY_SECONDS))
                    relays[run] = tasks.create_task(self._relay(run, retries[run]))

    async def feed(self, run: str | None) -> Feed | None:
        """The feed of this run, or of the newest live one. None if there is no such run."""
        if (run := run or self._newest_live()) is None:
            return None
        if run in self._live and (feed := self._live[run].feed()):
            return feed
        if await has_start(self._log, run):
            return await _at_rest(LoggedRun(self._log, run), not await is_running(self._log, run))
        return await _at_rest(self._archive[run](), interrupted=True) if run in self._archive else None

    async def stream(self, run: str | None) -> AsyncIterator[Feed | None]:
        """A run's feeds. With no run, it stays with a live one, and shows its end until another is live."""
        throttle, shown = _Throttle(), run
        feed: Feed | None = None
        while True:
            if run is None and shown not in self._live:
                shown = self._newest_live() or shown
            if shown in self._live:
                feed = self._live[shown].feed() or feed
            elif shown and not (feed and feed.run == shown and feed.ended):
                feed = await self.feed(shown)
            if throttle.passes(feed):
                yield feed
            await asyncio.sleep(_TICK_SECONDS)

    def _newest_live(self) -> str | None:
        return next((run for run in self._newest_first if run in self._live), None)

    async def _relay(self, run: str, retry: Retry) -> None:
        """Publishes one run to its end. A failure must not end the others' feeds."""
        async with retry.attempt():
            self._live[run] = RunFeed(self._log, run)
            try:
                await self._publish_until_end(self._live[run])
            finally:
                del self._live[run]

    async def _publish_until_end(self, source: RunFeed) -> None:
        throttle, ended = _Throttle(), False
        through_outages = Retry(on=BrokerUnreachableError)  # `playing` reports them.
        async with in_background(through_outages.run(source.follow)) as following:
            while not ended:
                await asyncio.wait([following], timeout=_TICK_SECONDS)
                ended = following.done()
                feed = source.feed()
                if feed and throttle.passes(feed):
                    await self._publish(feed)
            following.result()

    async def _publish(self, feed: Feed) -> None:
        if self._may_publish and not await self._log.overlay.publish(feed.run, msgspec.json.encode(feed)):
            self._may_publish = False
            logging.getLogger("longplay").warning(
                "This NATS user may not publish the overlay's feed, so it is on HTTP alone."
            )


async def _at_rest(source: Source, interrupted: bool) -> Feed | None:
    """The feed of a run that nobody follows, from its story alone."""
    view = Overlay()
    async for event in source.events("story"):
        view.apply(event)
    return view.feed(None, interrupted)
