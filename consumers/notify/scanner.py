"""Finds what has happened past a cursor, in the broker and in runs that have left it since."""

import contextlib
import logging
from collections.abc import AsyncGenerator
from dataclasses import dataclass

from longplay.broker.log import Log, subjects
from longplay.consumers.notify import messages
from longplay.consumers.notify.messages import Message
from longplay.consumers.run_location import Archive
from longplay.projections.fold import Fold
from longplay.projections.notification_state import NotificationState
from longplay.schemas import events
from longplay.schemas.envelope import Event
from longplay.schemas.epochs import EpochFilter
from longplay.schemas.errors import UsageError

PLAYING = (events.RunStarted, events.RunResumed, events.TurnStarted)
_NOTABLE = (
    events.RunResumed,
    events.RunFinished,
    events.WatchdogTripped,
    events.WatchdogCleared,
    events.OutageBegan,
    events.OutageEnded,
)
logger = logging.getLogger("longplay")


async def in_broker(log: Log, run: str) -> bool:
    return await log.last(subjects(run, "story", kind=events.RunStarted.kind)) is not None


@dataclass(frozen=True)
class Report:
    message: Message
    turn: int
    is_recap: bool


class LogScanner:
    """Only the runs that something is asked about are folded, so a long history costs nothing."""

    def __init__(self, log: Log, archive: Archive) -> None:
        self._log, self._archive = log, archive
        self._folds: dict[str, Fold[NotificationState]] = {}

    async def since(self, seq: int) -> tuple[list[Event], Event | None]:
        """The events that may matter, in order and without their like in between, and the last one read."""
        found: dict[int, Event] = {}
        turns: dict[str, Event] = {}
        last = None

        def take(event: Event) -> None:
            if isinstance(event.data, events.TurnStarted):
                turns[event.run] = event
            elif isinstance(event.data, (*PLAYING, *_NOTABLE)):
                found[event.seq] = event

        async for batch in self._log.raw_batches(subjects(lane="story"), seq):
            for last in batch:
                take(last)
                if isinstance(last.data, events.RunArchived):
                    async for event in self._archived(last.data.run):
                        if seq < event.seq < last.seq:  # An export keeps the sequences of this log.
                            take(event)
        return sorted([*found.values(), *turns.values()], key=lambda event: event.seq), last

    async def report(self, event: Event) -> Report | None:
        """What to say of an event. Ask in the log's order."""
        if not isinstance(event.data, _NOTABLE):
            return None
        fold = self._folds.pop(event.run, None) or Fold()
        if fold.seq >= event.seq:  # It is asked again, after a failure.
            fold = Fold()
        run = None
        async with contextlib.aclosing(self._story(event.run, fold.seq)) as story:
            async for earlier in story:
                if earlier.seq > event.seq:
                    break
                run = fold.feed(earlier, NotificationState)
        if not isinstance(event.data, events.RunFinished):
            self._folds[event.run] = fold
        if run is None or fold.id != event.id or run.worth == "nothing":
            return None
        if isinstance(event.data, events.RunFinished):
            return await self.recap(run)
        return Report(messages.about(event, run), run.turn, is_recap=False)

    async def recap(self, run: NotificationState) -> Report:
        self._folds.pop(run.scorecard.name, None)
        return Report(messages.recap(run, await self._odds(run)), run.turn, is_recap=True)

    async def briefing(self, run: str) -> NotificationState | None:
        """The run as it stands now."""
        fold: Fold[NotificationState] = Fold()
        async for event in self._story(run, 0):
            fold.feed(event, NotificationState)
        return view if (view := fold.views.get(run)) and view.scorecard.start else None

    async def _story(self, run: str, after: int) -> AsyncGenerator[Event]:
        async with contextlib.aclosing(self._log.raw_batches(subjects(run, "story"), after)) as batches:
            async for batch in batches:
                for event in batch:
                    after = event.seq
                    yield event
        if not await in_broker(self._log, run):
            async for event in self._archived(run):
                if event.seq > after:
                    yield event

    async def _archived(self, run: str, lane: events.Lane = "story") -> AsyncGenerator[Event]:
        try:
            if run not in self._archive:
                raise UsageError("Its export is not in this home.")
            async for batch in self._archive[run]().raw_batches(lane):
                for event in batch:
                    yield event
        except UsageError as error:
            logger.warning("Nothing more can be told of the archived run %s. %s", run, error)

    async def _odds(self, run: NotificationState) -> tuple[float, ...]:
        kind = events.OddsEstimated.kind
        found = await self._log.read(subjects(run.scorecard.name, "feed", kind=kind))
        if run.scorecard.run.odds and not await in_broker(self._log, run.scorecard.name):
            found = [
                event async for event in self._archived(run.scorecard.name, "feed") if event.kind == kind
            ]
        told = (event.data for event in filter(EpochFilter().admits, found))
        odds = [data.probability for data in told if isinstance(data, events.OddsEstimated)]
        return (odds[0], min(odds), odds[-1]) if odds else ()
