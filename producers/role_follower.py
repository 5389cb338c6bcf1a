"""A role's live view of its run."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from typing import Generic

import msgspec

from longplay.broker import snapshots
from longplay.broker.log import Log, RoleTakenError, Writer, subjects
from longplay.projections.fold import Fold, P
from longplay.schemas.envelope import Event
from longplay.schemas.events import Body

MODEL_FACING = False
UNHURRIED = 0.2  # The pace, in seconds, of a follower that play does not wait for.
SNAPSHOT_EVENTS = 1000


class _Snapshot(msgspec.Struct, Generic[P]):
    fold: Fold[P]
    at: int  # Of the event at the cursor. On another broker, a run of this name may have the same ids.


class RoleFollower(Generic[P]):
    """A projection that follows a run's story lane. A role's own events reach it like any others.

    It starts from a snapshot where there is one, so a long run resumes as fast as a short one.
    """

    view: P
    _fold: Fold[P]

    def __init__(self, log: Log, run: str, projection: type[P], pace: float = 0) -> None:
        self._log, self._run, self._projection, self._pace = log, run, projection, pace
        self.listen: Callable[[Event], None] | None = None  # Gets each event once the view includes it.
        self._waiters: dict[asyncio.Future[None], Callable[[], object]] = {}
        self._caught_up = False
        self._unsaved = 0

    @contextlib.asynccontextmanager
    async def following(self) -> AsyncIterator["RoleFollower[P]"]:
        """Entered once the view is up to date."""
        await self._restore()
        self._task = asyncio.create_task(self._follow())
        self._task.add_done_callback(lambda _: self._wake())
        try:
            await self.until(lambda: self._caught_up)
            yield self
        finally:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def so_far(self) -> P:
        async with self.following():
            return self.view

    async def _restore(self) -> None:
        projection, self._fold = self._projection, Fold()
        name = f"{projection.__name__}-{snapshots.edition(projection, projection.version)}.json"
        self._path = self._log.derived and self._log.derived / "stories" / self._run / name
        if self._path and (saved := snapshots.load(self._path, _Snapshot[projection])):  # type: ignore[valid-type]
            there = await self._log.at(saved.fold.seq)
            if there and (there.id, there.at) == (saved.fold.id, saved.at):
                self._fold = saved.fold
        self.view = self._fold.views.setdefault(self._run, projection())

    async def _follow(self) -> None:
        fold, select = self._fold, subjects(self._run, "story")
        async with contextlib.aclosing(self._log.batches(select, fold.seq, True, self._pace)) as batches:
            async for batch in batches:
                for event in batch:
                    if fold.feed(event, self._projection) is not None and self.listen:
                        self.listen(event)
                self._unsaved += len(batch)
                if self._unsaved >= SNAPSHOT_EVENTS and self._path:
                    self._unsaved = 0
                    snapshots.try_save(self._path, _Snapshot(fold, batch[-1].at))
                self._caught_up |= not batch
                self._wake()

    def _wake(self) -> None:
        """Waking a task costs far more than trying its condition."""
        over = self._task.done()
        for waiter, condition in self._waiters.items():
            if not waiter.done() and (over or condition()):
                waiter.set_result(None)

    async def until(self, condition: Callable[[], object]) -> None:
        """Waits for a condition, which is tried after new events and about once a second."""
        while not condition():
            if self._task.done():
                self._task.result()
            waiter = asyncio.get_running_loop().create_future()
            self._waiters[waiter] = condition
            try:
                await waiter
            finally:
                del self._waiters[waiter]

    async def catch_up(self) -> None:
        """Waits until the view includes all that is in the log now."""
        if last := await self._log.last(subjects(self._run, "story")):
            await self.until(lambda: self._fold.seq >= last.seq)

    def fenced(self, writer: Writer) -> bool:
        return self._fold.gate.places.get(f"{writer.run}:{writer.role}", (0, 0))[0] > writer.epoch

    async def reach(self, seq: int, writer: Writer) -> None:
        """Waits until the view includes the writer's event at `seq`. Raises if the writer is fenced out."""
        if self._fold.seq < seq:
            await self.until(lambda: self._fold.seq >= seq)
        if self.fenced(writer):
            raise RoleTakenError(f"Another {writer.role} has taken over run {writer.run}.")

    async def record(self, writer: Writer, body: Body) -> str:
        """Appends an event, and returns its id once the view includes it."""
        name, seq = await writer.append(body)
        await self.reach(seq, writer)
        return name
