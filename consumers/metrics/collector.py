"""Keeps the meters up with the log, and knows when they are not."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable
from pathlib import Path

from longplay.broker import snapshots
from longplay.broker.log import Log, subjects
from longplay.consumers.liveness import LivenessTracker
from longplay.consumers.run_location import Archive
from longplay.consumers.skipped_runs import SkippedRuns
from longplay.projections.metrics import Metrics, RunMetrics
from longplay.schemas.envelope import Event
from longplay.schemas.errors import LongplayError
from longplay.schemas.events import ReaderSampled, RunArchived

STALE_SECONDS = 15.0
ROUND_SECONDS = 3.0
RETRY_SECONDS = 10.0
_CHASE_SECONDS = 1.0
_FRESH_SECONDS = 3.0
_SAVE_SECONDS = 60.0
_GATHER_SECONDS = 0.1
logger = logging.getLogger("longplay")


class Snapshot(Metrics):
    archived: set[str] = set()  # Read from their exports.
    noted: set[str] = set()  # The log says that they were archived.
    odd: dict[str, str] = {}  # The runs with an event that could not be counted, and why.

    def feed(self, event: Event) -> RunMetrics | None:
        try:
            return Metrics.feed(self, event)
        except Exception as error:  # noqa: BLE001 - a scrape warns of it.
            self.odd.setdefault(event.run, f"{error!r} at event {event.id}")
            return None


class Collector:
    def __init__(self, log: Log, derived: Path, archive: Archive) -> None:
        self._path = derived / f"metrics-{snapshots.edition(Snapshot)}.json"
        self._log, self._archive = log, archive
        self._damaged: set[str] = set()
        self._current_at = time.monotonic()
        self._ready = False
        self._moved = asyncio.Event()
        self.roll, self.omissions = LivenessTracker(log), SkippedRuns("the metrics by run")
        self.state = Snapshot()
        self.sampled_at: dict[str, float] = {}  # When each run's newest valid sample arrived here.
        self.failures = 0

    @property
    def behind_seconds(self) -> float:
        """It has read all that the log held this long ago. That is found out about once a second."""
        return time.monotonic() - self._current_at

    @property
    def up(self) -> bool:
        return self._ready and self._log.connected and self.behind_seconds < STALE_SECONDS

    @property
    def missing(self) -> set[str]:
        """Archived runs whose events are not all in the counts, since their exports cannot be read here."""
        views = self.state.fold.views
        unread = (self.state.noted | self._damaged) - self.state.archived
        return {run for run in unread if not (run in views and views[run].scorecard.finished)}

    async def reach(self, seq: int) -> None:
        await self._until(lambda: self._ready and self.state.fold.seq >= seq)

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._moved.clear()
            await self._moved.wait()

    async def run(self) -> None:
        """Until cancelled. A failure is reported, and it starts again from its snapshot."""
        while True:
            try:
                await self._follow()
            except* Exception as failures:
                error = failures.exceptions[0]
                unforeseen = None if isinstance(error, LongplayError) else error
                logger.exception("The metrics stopped, and will start again: %s", error, exc_info=unforeseen)
            self._ready, self.failures = False, self.failures + 1
            await asyncio.sleep(RETRY_SECONDS)

    def save(self) -> None:
        snapshots.try_save(self._path, self.state)

    async def _follow(self) -> None:
        self.sampled_at = {}
        self.state = await snapshots.restore(self._log, self._path, Snapshot, lambda saved: saved.fold.cursor)
        try:
            await self._catch_up()
            await self.roll.call(self._unfinished(), at_once=not self.failures)
            await self._catch_up()  # A run may have finished, and left, since the first look.
            await self._read_archive()  # Last, as a run may have moved there meanwhile.
            self.save()
            async with asyncio.TaskGroup() as group:
                group.create_task(self._read_log())
                group.create_task(self._chase())
                group.create_task(self._make_rounds())
        except asyncio.CancelledError:  # Between two events. After an error, the state may be half-changed.
            self.save()
            raise

    def _unfinished(self) -> list[str]:
        return [
            run
            for run, meter in self.state.fold.views.items()
            if meter.scorecard.start and not meter.scorecard.finished
        ]

    async def _catch_up(self) -> None:
        async with contextlib.aclosing(
            self._log.raw_batches(subjects(), self.state.fold.seq, states=False)
        ) as batches:
            async for batch in batches:
                self._take(batch, fresh=False)

    async def _read_log(self) -> None:
        async with contextlib.aclosing(
            self._log.raw_batches(subjects(), self.state.fold.seq, True, _GATHER_SECONDS, states=False)
        ) as batches:
            async for batch in batches:
                self._take(batch, fresh=self._ready and self.behind_seconds < _FRESH_SECONDS)
                self._moved.set()
                if not batch:
                    self._was_current(time.monotonic())

    async def _chase(self) -> None:
        """Under steady load, a follower that keeps up may yet never find the log empty."""
        while True:
            await asyncio.sleep(_CHASE_SECONDS)
            if self._log.connected and self.behind_seconds > _CHASE_SECONDS:
                asked_at, end = time.monotonic(), await self._log.last_seq()
                await self._until(lambda: self.state.fold.seq >= end)  # noqa: B023
                self._was_current(asked_at)

    def _was_current(self, at: float) -> None:
        self._ready, self._current_at = True, max(self._current_at, at)
        self._moved.set()

    def _take(self, batch: list[Event], fresh: bool) -> None:
        """Only a `fresh` sample has a known age: the host's clock cannot be compared with this one."""
        state, now = self.state, time.monotonic()
        for event in batch:
            data, meter = event.data, state.feed(event)
            if isinstance(data, RunArchived):  # Perhaps anew, after an import and more play.
                state.noted.add(data.run)
                state.archived.discard(data.run)
                self._damaged.discard(data.run)
            elif meter is None:
                continue
            elif event.lane == "story":
                self.roll.heard(event.run)
            elif isinstance(data, ReaderSampled) and data.status == "ok":
                if fresh:
                    self.sampled_at[event.run] = now
                else:
                    self.sampled_at.pop(event.run, None)

    async def _read_archive(self) -> None:
        """The fold's gate skips what was read from the broker before the run left it."""
        state = self.state
        for run in sorted(set(self._archive) - state.archived - self._damaged):
            try:
                async for batch in self._archive[run]().raw_batches():
                    cursor = state.fold.cursor
                    for event in batch:
                        state.feed(event)
                    state.fold.seq, state.fold.id = cursor
            except LongplayError as error:
                logger.warning("The metrics may lack the run %s. %s", run, error)
                self._damaged.add(run)
            else:
                state.archived.add(run)

    async def _make_rounds(self) -> None:
        saved_at, saved_seq = time.monotonic(), self.state.fold.seq
        while True:
            await asyncio.sleep(ROUND_SECONDS)
            if not self._log.connected:
                continue
            if not await snapshots.still_at(self._log, *self.state.fold.cursor):
                raise LongplayError("The broker has lost events, or holds another log now.")
            await self.roll.call(unfinished := self._unfinished())
            self.sampled_at = {run: self.sampled_at[run] for run in unfinished if run in self.sampled_at}
            await self._read_archive()
            if time.monotonic() - saved_at >= _SAVE_SECONDS and saved_seq != self.state.fold.seq:
                saved_at, saved_seq = time.monotonic(), self.state.fold.seq
                self.save()
