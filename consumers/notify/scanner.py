"""The scanner, which finds what has happened past a cursor, also in runs that have left the broker since."""

import contextlib
import logging
from collections.abc import AsyncGenerator

from longplay.broker.cursor import Cursor
from longplay.broker.log import Log, subjects
from longplay.consumers.run_location import Archive, has_start
from longplay.projections.milestones import ACHIEVING
from longplay.projections.notification_state import NotificationState
from longplay.projections.scorecard import Scorecard, ScorecardFold
from longplay.schemas import events
from longplay.schemas.envelope import Event
from longplay.schemas.errors import UsageError

PLAYING = (events.RunStarted, events.RunResumed, events.TurnStarted)  # They show that a run is in play.
_TOLD = (
    events.RunResumed,
    events.RunFinished,
    events.WatchdogTripped,
    events.WatchdogCleared,
    events.OutageBegan,
    events.OutageEnded,
)


class LogScanner:
    """A reader that folds only the runs that it is asked about, so that a long history costs nothing."""

    def __init__(self, log: Log, archive: Archive) -> None:
        self._log, self._archive = log, archive
        self._runs: dict[str, tuple[NotificationState, Cursor]] = {}
        self._scorecards: dict[str, tuple[ScorecardFold, Cursor]] = {}
        self.unchanged: set[str] = set()  # Runs leave it when their milestones may have changed.

    async def notable_events(self, cursor: Cursor) -> list[Event]:
        """The events that may matter, in order, with only each run's last turn. It moves the cursor."""
        found: dict[int, Event] = {}
        last_turns: dict[str, Event] = {}
        start = cursor.seq

        def take(event: Event) -> None:
            if isinstance(event.data, events.TurnStarted):
                last_turns[event.run] = event
            elif isinstance(event.data, (*PLAYING, *_TOLD)):
                found[event.seq] = event

        async for event in self._log.events(subjects(lane="story"), cursor):
            take(event)
            if isinstance(event.data, ACHIEVING):
                self.unchanged.discard(event.run)
            if isinstance(event.data, events.RunArchived):
                cursor.epochs.forget(event.data.run)  # Another run may come under its name.
                async for archived in self._archived(event.data.run, "story"):
                    if start < archived.seq < event.seq:  # An export keeps the sequences of this log.
                        take(archived)
        return sorted([*found.values(), *last_turns.values()], key=lambda event: event.seq)

    async def state_if_worth_telling(self, event: Event) -> NotificationState | None:
        """The run as it stood after an event, if that deserves a message. Ask in the log's order."""
        if not isinstance(event.data, _TOLD):
            return None
        run, cursor = self._runs.pop(event.run, (NotificationState(), Cursor()))
        if cursor.seq >= event.seq:  # It is asked again, after a failure.
            run, cursor = NotificationState(), Cursor()
        last_id = None
        async with contextlib.aclosing(self._story(event.run, cursor)) as story:
            async for earlier in story:
                run.apply(earlier)
                last_id = earlier.id
                if earlier.seq >= event.seq:
                    break
        if not isinstance(event.data, events.RunFinished):
            self._runs[event.run] = run, cursor
        counts = last_id == event.id and cursor.seq == event.seq
        return run if counts and run.worth != "nothing" else None

    async def state_now(self, name: str) -> NotificationState | None:
        """The run as it stands now, or None if it has no start."""
        run = NotificationState()
        async for event in self._story(name, Cursor()):
            run.apply(event)
        return run if run.scorecard.start else None

    async def card_up_to(self, name: str, seq: int) -> Scorecard | None:
        """A run's scorecard at about that place in the log. Each call reads on from the last."""
        fold, cursor = self._scorecards.pop(name, (ScorecardFold(), Cursor()))
        if cursor.seq < seq:
            async with contextlib.aclosing(self._story(name, cursor)) as story:
                async for event in story:
                    fold.apply(event)
                    if event.seq >= seq:
                        break
        self._scorecards[name] = fold, cursor
        return fold.result()

    def forget(self, run: str) -> None:
        """Frees what is kept of a run that has ended."""
        self._runs.pop(run, None)
        self._scorecards.pop(run, None)
        self.unchanged.discard(run)

    async def odds(self, run: NotificationState) -> tuple[float, ...]:
        """The first, the lowest and the last estimate of a win, if there was any."""
        name = run.scorecard.name
        feed = self._log.events(subjects(name, "feed", kind=events.OddsEstimated.kind))
        if run.scorecard.run.odds and not await has_start(self._log, name):
            feed = self._archived(name, "feed")
        odds = [
            event.data.probability async for event in feed if isinstance(event.data, events.OddsEstimated)
        ]
        return (odds[0], min(odds), odds[-1]) if odds else ()

    async def _story(self, run: str, cursor: Cursor) -> AsyncGenerator[Event]:
        """A run's story past the cursor: from the broker, and then from the archive if it has gone there."""
        async with contextlib.aclosing(self._log.events(subjects(run, "story"), cursor)) as story:
            async for event in story:
                yield event
        if not await has_start(self._log, run):
            async for event in self._archived(run, "story"):
                if event.seq > cursor.seq and cursor.advance(event):
                    yield event

    async def _archived(self, run: str, lane: events.Lane) -> AsyncGenerator[Event]:
        try:
            if run not in self._archive:
                raise UsageError("Its export is not in this home.")
            async for event in self._archive[run]().events(lane):
                yield event
        except UsageError as error:
            logging.getLogger("longplay").warning(
                "Nothing more can be told of the archived run %s. %s", run, error
            )
