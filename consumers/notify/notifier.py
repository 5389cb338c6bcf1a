"""The notifier, which tells one channel what happens. No channel waits or repeats for another."""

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
from longplay.broker.cursor import Cursor
from longplay.broker.follower import is_in_log
from longplay.broker.log import Log, subjects
from longplay.broker.system import locks
from longplay.broker.system.tasks import first
from longplay.consumers.catalog import is_running, running, scorecards
from longplay.consumers.liveness import GRACE_SECONDS, LivenessTracker
from longplay.consumers.notify import messages, milestones
from longplay.consumers.notify.channel import Channel
from longplay.consumers.notify.media import Media
from longplay.consumers.notify.messages import Message
from longplay.consumers.notify.scanner import PLAYING, LogScanner
from longplay.consumers.run_location import Archive
from longplay.projections import milestone_news
from longplay.projections.notification_state import NotificationState
from longplay.schemas.endings import counts
from longplay.schemas.envelope import Event
from longplay.schemas.errors import UsageError
from longplay.schemas.events import RunFinished, RunStarted

_NOTHING = (-1, 0, 0)
_CLOCK_SLACK_SECONDS = 300
_MOST_SINGLE_STATUSES = 3
_ROUNDS_BETWEEN_LOOKS = 5  # At milestones, since a look reads each live run apart.
logger = logging.getLogger("longplay")


@dataclass(frozen=True)
class NotifierSettings:
    """What every notifier is given. `bookmarks` must outlive `derived`: the log cannot say what was sent."""

    bookmarks: Path
    derived: Path
    status_seconds: float
    clips: bool
    round_seconds: float = 1
    grace_seconds: float = GRACE_SECONDS
    milestone_seconds: float = 0  # The least time between two messages about milestones. 0 sends none.


class Bookmark(Struct):
    """How far a channel has been told, and the runs that it knows to be playing. It is stored data."""

    seq: int
    id: str
    current_at: float  # When it last had nothing left to tell, in Unix seconds on this machine.
    status_at: float
    playing: set[str]
    # The epoch, counter and time of each RUN:ROLE. Unlike `seq`, they outlast lost events and an import.
    places: dict[str, tuple[int, int, int]] = {}
    at: int | None = None  # The time of the event at `seq`. Older files lack it.
    milestones: dict[str, milestone_news.Turns] = {}  # Those that it has been told of, by run.
    milestones_at: float = 0

    @property
    def cursor(self) -> Cursor:
        return Cursor(self.seq, self.id, self.at or 0)

    def move_to(self, place: Event | Cursor) -> None:
        self.seq, self.id, self.at = place.seq, place.id, place.at

    def covers(self, event: Event) -> bool:
        """Whether the event has been dealt with. Its time tells a run from an earlier one of that name."""
        epoch, counter, at = self.places.get(f"{event.run}:{event.role}", _NOTHING)
        return event.place <= (epoch, counter) and event.at <= at

    def cover(self, event: Event) -> None:
        """Notes that the event, and all that its writer wrote before it, has been dealt with."""
        writer = f"{event.run}:{event.role}"
        epoch, counter, at = self.places.get(writer, _NOTHING)
        self.places[writer] = (*max(event.place, (epoch, counter)), max(event.at, at))


class Notifier:
    """The sender of one channel's alerts, recaps and statuses, each once and in the log's order."""

    def __init__(
        self, log: Log, archive: Archive, channel: Channel, media: Media, settings: NotifierSettings
    ) -> None:
        self._log, self._archive, self._channel = log, archive, channel
        self._media, self._settings = media, settings
        self._scanner = LogScanner(log, archive)
        self._liveness = LivenessTracker(log, settings.grace_seconds)
        self._path = settings.bookmarks / f"{channel.fingerprint(settings.bookmarks.name)}.json"
        self._mark = Bookmark(0, "", 0, 0, set())
        self._cut_off = False
        self._next_look = 0.0

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other processes from sending to the channel."""
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._path.with_suffix(".lock").open("a") as lock:
            if not locks.lock(lock, wait=False):
                name = self._channel.name
                raise UsageError(f"Another `longplay notify` sends to {name}. Stop that one first.")
            yield

    async def open(self) -> None:
        """Reads the channel's bookmark. A new channel starts at the end of the log."""
        mark = self._mark = snapshots.load(self._path, Bookmark) or await self._mark_at_end()
        if mark.at is None and mark.seq and (event := await self._log.at(mark.seq)):
            mark.id, mark.at = mark.id or event.id, event.at
        self._save()

    async def _mark_at_end(self) -> Bookmark:
        end, now = await self._log.last_seq(), time.time()
        cards = await scorecards(self._log, self._settings.derived, {})
        mark = Bookmark(end, "", now, now, {card.run for card in cards if card.status == "running"})
        playing = (card for card in cards if card.run in mark.playing)
        mark.milestones = {card.run: milestone_news.turns_of(card.milestones) for card in playing}
        for run in mark.playing:
            async for event in self._log.events(subjects(run, "story")):
                if event.seq <= end:
                    mark.cover(event)
        return mark

    async def run(self) -> None:
        """Tells what happens until it is cancelled, and also when the broker goes and comes back."""
        while True:
            try:
                await self._make_round()
            except BrokerUnreachableError as error:
                if not self._cut_off:
                    self._cut_off = True
                    logger.warning("%s", error)
                    await self._tell(messages.broker_gone(str(error)))
            await asyncio.sleep(self._settings.round_seconds)

    async def _make_round(self) -> None:
        if not await is_in_log(self._log, self._mark.cursor, subjects()):
            logger.warning("The broker has lost events, or holds another log. Reading it all again.")
            self._mark.move_to(Cursor())
            self._scanner = LogScanner(self._log, self._archive)
        if self._cut_off:
            self._cut_off = False
            await self._tell(messages.BROKER_BACK)
        await self._tell_events()
        for run in sorted(await self._liveness.poll(self._mark.playing)):
            await self._tell_killed(run)
        await self._tell_milestones()
        await self._tell_status()

    async def _tell_events(self) -> None:
        mark, began = self._mark, time.time()
        cursor = mark.cursor
        start = cursor.seq
        for event in await self._scanner.notable_events(cursor):
            if mark.covers(event) or not await self._is_news(event):
                mark.cover(event)
            else:
                await self._tell_event(event)
        mark.current_at = began
        if cursor.seq > start:
            mark.move_to(cursor)
            self._save()

    async def _is_news(self, event: Event) -> bool:
        """Whether it has just happened. An import brings old events, but a live run's clock may be wrong."""
        return (
            event.run in self._mark.playing
            or event.at / 1000 >= self._mark.current_at - _CLOCK_SLACK_SECONDS
            or await is_running(self._log, event.run)
        )

    async def _tell_event(self, event: Event) -> None:
        message = None
        if run := await self._scanner.state_if_worth_telling(event):
            is_ending = isinstance(event.data, RunFinished)
            message = await self._recap(run) if is_ending else messages.about(event, run)
        if isinstance(event.data, RunStarted):  # An earlier run may have had its name.
            self._mark.milestones.pop(event.run, None)
            self._scanner.forget(event.run)
        if isinstance(event.data, PLAYING):
            self._mark.playing.add(event.run)
            self._liveness.heard(event.run)
        elif isinstance(event.data, RunFinished):
            self._mark.playing.discard(event.run)
        self._mark.move_to(event)
        self._mark.cover(event)
        if message:
            await self._tell(message)

    async def _tell_killed(self, name: str) -> None:
        run = await self._scanner.state_now(name)
        if run and not run.scorecard.finished:
            recap = await self._recap(run)
            self._mark.playing.discard(name)
            await self._tell(recap)
            return
        ending = await self._log.last(subjects(name, "story", kind=RunFinished.kind))
        if run and ending and ending.seq > self._mark.seq:
            return  # The next round tells it.
        self._mark.playing.discard(name)
        self._save()

    async def _tell_milestones(self) -> None:
        """Tells in one message what the live runs have reached or lost. A recap tells the rest."""
        mark, period = self._mark, self._settings.milestone_seconds
        if not period or 0 <= time.time() - mark.milestones_at < period:
            return
        if time.monotonic() < self._next_look:
            return
        self._next_look = time.monotonic() + _ROUNDS_BETWEEN_LOOKS * self._settings.round_seconds
        changed = sorted(mark.playing - self._scanner.unchanged)
        found = [await self._scanner.card_up_to(run, mark.seq) for run in changed]
        cards = [card for card in found if card and card.status == "running"]
        message, left = milestones.message(cards, mark.milestones)
        self._scanner.unchanged.update(set(changed) - {card.run for card in left})
        if message:
            told = (card for card in cards if card not in left)
            mark.milestones |= {card.run: milestone_news.turns_of(card.milestones) for card in told}
            mark.milestones_at = time.time()
            await self._tell(message)

    async def _tell_status(self) -> None:
        mark, period = self._mark, self._settings.status_seconds
        if not period or 0 <= time.time() - mark.status_at < period:
            return
        found = [await self._scanner.state_now(run) for run in await running(self._log, sorted(mark.playing))]
        runs = [run for run in found if run and not run.scorecard.finished]
        if len(runs) > _MOST_SINGLE_STATUSES:
            statuses = [(messages.digest(runs), runs[0])]
        else:
            statuses = [(messages.status(run), run) for run in runs]
        mark.status_at = time.time()
        for message, pictured in statuses:
            if self._channel.takes_files:
                message = await self._media.with_screenshot(message, pictured)
            await self._tell(message)
        mark.status_at = time.time()  # A slow channel must get to its other messages.
        self._save()

    async def _recap(self, run: NotificationState) -> Message:
        self._scanner.forget(run.scorecard.name)
        card, told = run.scorecard.result(interrupted=True), self._mark.milestones
        assert card
        assert card.ending
        news = milestone_news.News([], [])
        if self._settings.milestone_seconds:
            news = milestone_news.news(card.milestones, told.get(card.run, {}))
        message = messages.recap(run, await self._scanner.odds(run), milestones.lines(card, news))
        if self._settings.clips and self._channel.takes_files:
            message = await self._media.with_clip(message, card.run, run.turn)
        told.pop(card.run, None)
        if not counts(card.ending):  # It may be resumed.
            told[card.run] = milestone_news.turns_of(card.milestones)
        return message

    async def _tell(self, message: Message) -> None:
        """Sends a message. The bookmark, which has moved on already, is saved only once that is out."""
        await self._channel.deliver(message, self._save)

    def _save(self) -> None:
        snapshots.try_save(self._path, self._mark)


@contextlib.asynccontextmanager
async def opened(
    log: Log, archive: Archive, channels: Sequence[Channel], settings: NotifierSettings
) -> AsyncIterator[Callable[[], Coroutine[Any, Any, None]]]:
    """The work of notifying every channel, to run until cancelled. From entering on, nothing is missed."""
    media = Media(log, archive)
    notifiers = [Notifier(log, archive, channel, media, settings) for channel in channels]

    async def run() -> None:
        await first(*(notifier.run() for notifier in notifiers))

    with contextlib.ExitStack() as stack:
        for notifier in notifiers:
            stack.enter_context(notifier.locked())
        for notifier in notifiers:
            await notifier.open()
        yield run
