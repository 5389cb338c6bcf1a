"""Tells one channel what happens. Each has its own cursor, so none waits or repeats for another."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec import Struct

from longplay.broker import snapshots
from longplay.broker.connection import BrokerUnreachableError
from longplay.broker.log import Log, subjects
from longplay.broker.system import locks
from longplay.consumers.catalog import is_running, scorecards
from longplay.consumers.liveness import LivenessTracker
from longplay.consumers.notify import messages
from longplay.consumers.notify.channel import Channel
from longplay.consumers.notify.media import Media
from longplay.consumers.notify.messages import Message
from longplay.consumers.notify.scanner import PLAYING, LogScanner, Report
from longplay.consumers.run_location import Archive
from longplay.schemas.envelope import Event
from longplay.schemas.errors import UsageError
from longplay.schemas.events import RunFinished

ROUND_SECONDS = 1.0
_CLOCK_SLACK_SECONDS = 300
_MOST_SINGLE_STATUSES = 3
logger = logging.getLogger("longplay")


@dataclass(frozen=True)
class Settings:
    """`bookmarks` must outlive `derived`: the log cannot say what was sent."""

    bookmarks: Path
    derived: Path
    status_seconds: float
    clips: bool


class Bookmark(Struct):
    """How far a channel has been told. Times are Unix seconds on this machine."""

    seq: int
    id: str
    current_at: float  # When it last had nothing left to tell.
    status_at: float
    playing: set[str]
    # Each writer's epoch, counter and time. Unlike `seq`, they outlast lost events and an import.
    places: dict[str, tuple[int, int, int]] = {}

    def covers(self, event: Event) -> bool:
        """The time tells a run from an earlier one of the same name."""
        epoch, counter, at = self.places.get(_writer(event), (-1, 0, 0))
        return event.place <= (epoch, counter) and event.at <= at

    def cover(self, event: Event) -> None:
        epoch, counter, at = self.places.get(_writer(event), (-1, 0, 0))
        self.places[_writer(event)] = (*max(event.place, (epoch, counter)), max(event.at, at))


def _writer(event: Event) -> str:
    return event.id.rsplit(":", 2)[0]


class Notifier:
    def __init__(
        self, log: Log, archive: Archive, channel: Channel, media: Media, settings: Settings
    ) -> None:
        self._log, self._archive, self._channel = log, archive, channel
        self._media, self._settings = media, settings
        self._news, self._roll = LogScanner(log, archive), LivenessTracker(log)
        self._path = settings.bookmarks / f"{channel.fingerprint(settings.bookmarks.name)}.json"
        self._mark = Bookmark(0, "", 0, 0, set())

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._path.with_suffix(".lock").open("a") as lock:
            if not locks.lock(lock, wait=False):
                name = self._channel.name
                raise UsageError(f"Another `longplay notify` sends to {name}. Stop that one first.")
            yield

    async def open(self) -> None:
        """A new channel starts at the end of the log."""
        if (mark := snapshots.load(self._path, Bookmark)) is None:
            seq, now = await self._log.last_seq(), time.time()
            last = await self._log.at(seq) if seq else None
            cards = await scorecards(self._log, self._settings.derived, {})
            playing = {card.run for card in cards if card.status == "running"}
            mark = Bookmark(seq, last.id if last else "", now, now, playing)
            for run in playing:
                async for batch in self._log.raw_batches(subjects(run, "story")):
                    for event in batch:
                        if event.seq <= seq:
                            mark.cover(event)
        self._mark = mark
        self._save()

    async def run(self) -> None:
        """Until cancelled."""
        cut_off = False
        while True:
            try:
                if not await snapshots.still_at(self._log, self._mark.seq, self._mark.id):
                    logger.warning("The broker has lost events, or holds another log. Reading it all again.")
                    self._mark.seq, self._mark.id = 0, ""
                    self._news = LogScanner(self._log, self._archive)
                if cut_off:
                    cut_off = False
                    await self._tell(messages.broker(None))
                await self._make_round()
            except BrokerUnreachableError as error:
                if not cut_off:
                    cut_off = True
                    logger.warning("%s", error)
                    await self._tell(messages.broker(str(error)))
            await asyncio.sleep(ROUND_SECONDS)

    async def _make_round(self) -> None:
        await self._tell_events()
        await self._roll.call(sorted(self._mark.playing))
        for run in sorted(self._roll.gone & self._mark.playing):
            await self._tell_killed(run)
        await self._tell_status()

    async def _tell_events(self) -> None:
        mark, began = self._mark, time.time()
        found, last = await self._news.since(mark.seq)
        for event in found:
            if mark.covers(event) or not await self._is_news(event):
                mark.cover(event)
                continue
            report = await self._news.report(event)
            message = report and await self._with_clip(event.run, report)
            if isinstance(event.data, PLAYING):
                mark.playing.add(event.run)
                self._roll.heard(event.run)
            elif isinstance(event.data, RunFinished):
                mark.playing.discard(event.run)
            mark.seq, mark.id = event.seq, event.id
            mark.cover(event)
            if message:
                await self._tell(message)
        mark.current_at = began
        if last:
            mark.seq, mark.id = last.seq, last.id
            self._save()

    async def _is_news(self, event: Event) -> bool:
        """An import brings old events to the end of the log. A live run's clock may be wrong, though."""
        return (
            event.run in self._mark.playing
            or event.at / 1000 >= self._mark.current_at - _CLOCK_SLACK_SECONDS
            or await is_running(self._log, event.run)
        )

    async def _tell_killed(self, name: str) -> None:
        run = await self._news.briefing(name)
        if run and run.scorecard.finished:
            ending = await self._log.last(subjects(name, "story", kind=RunFinished.kind))
            if ending and ending.seq > self._mark.seq:
                return  # The next round tells it.
        message = (
            run and not run.scorecard.finished and await self._with_clip(name, await self._news.recap(run))
        )
        self._mark.playing.discard(name)
        await self._tell(message) if message else self._save()

    async def _tell_status(self) -> None:
        mark, period = self._mark, self._settings.status_seconds
        if not period or 0 <= time.time() - mark.status_at < period:
            return
        found = [await self._news.briefing(name) for name in sorted(mark.playing)]
        runs = [
            run
            for run in found
            if run and not run.scorecard.finished and await is_running(self._log, run.scorecard.name)
        ]
        many = len(runs) > _MOST_SINGLE_STATUSES
        mark.status_at = time.time()
        for run in runs[:1] if many else runs:
            message = messages.digest(runs) if many else messages.status(run)
            if self._channel.takes_files:
                message = await self._media.with_screenshot(message, run)
            await self._tell(message)
        mark.status_at = time.time()  # A slow channel must get to its other messages.
        self._save()

    async def _with_clip(self, run: str, report: Report) -> Message:
        if not (report.is_recap and self._settings.clips and self._channel.takes_files):
            return report.message
        return await self._media.with_clip(report.message, run, report.turn)

    async def _tell(self, message: Message) -> None:
        """The bookmark, which has moved on already, is saved only once the message is out."""
        await self._channel.deliver(message, self._save)

    def _save(self) -> None:
        snapshots.try_save(self._path, self._mark)


@contextlib.asynccontextmanager
async def opened(
    log: Log, archive: Archive, channels: Sequence[Channel], settings: Settings
) -> AsyncIterator[Callable[[], Coroutine[Any, Any, None]]]:
    """Gives what to run until cancelled. From entering on, nothing that happens is missed."""
    media = Media(log, archive)
    each = [Notifier(log, archive, channel, media, settings) for channel in channels]

    async def run() -> None:
        try:
            async with asyncio.TaskGroup() as group:
                for notifier in each:
                    group.create_task(notifier.run())
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None

    with contextlib.ExitStack() as stack:
        for notifier in each:
            stack.enter_context(notifier.locked())
        for notifier in each:
            await notifier.open()
        yield run
