"""The follower, which keeps a projection up to date with the log. Every live view is built on it."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Generic, Protocol, Self, TypeVar

from msgspec import Struct

from longplay.broker import snapshots
from longplay.broker.cursor import Cursor
from longplay.broker.log import Log, subjects
from longplay.broker.source import Source
from longplay.schemas.envelope import Event
from longplay.schemas.events import STORE_ROLE, STORE_SCOPE, StoreDamaged

UNHURRIED = 0.2  # The pace, in seconds, of a follower that play does not wait for.


class View(Protocol):
    """A struct that folds events, and whose fields all have defaults."""

    def apply(self, event: Event) -> None: ...


V = TypeVar("V", bound=View)


class _Snapshot(Struct, Generic[V]):
    view: V
    cursor: Cursor


class Follower(Generic[V]):
    """A `view` of the events that match the filter `select`. Each event that counts reaches it once.

    Call `catch_up` whenever the view is needed, or keep it current with `follow` or `following`.
    With a `folder`, the view is saved there after `save_every` events, for the next follower to start from.
    One that may be `pace` seconds late costs less, and so does one that needs no `states` of samples.
    """

    def __init__(
        self,
        log: Log,
        projection: type[V],
        select: str,
        folder: Path | None = None,
        *,
        save_every: int = 1000,
        pace: float = 0,
        states: bool = True,
    ) -> None:
        self.log, self.view, self.cursor = log, projection(), Cursor()
        self.listen: Callable[[Event], None] | None = None  # Gets each event once the view includes it.
        self._projection, self._select = projection, select
        self._path = folder and folder / f"{projection.__name__}-{snapshots.edition(projection)}.json"
        self._save_every, self._pace, self._states = save_every, pace, states
        self._restored = self._caught_up = False
        self._unsaved = 0
        self._reading = asyncio.Lock()
        self._task: asyncio.Task[None] | None = None
        self._waiters: dict[asyncio.Future[None], Callable[[], object]] = {}

    async def catch_up(self) -> V:
        """The view, with all that is in the log now."""
        newest = await self.log.last(self._select)
        if self._task:
            await self.reach(newest.seq if newest else 0)
            return self.view
        async with self._reading:
            if not (newest and self._restored and self.cursor.is_at(newest)):
                await self._read(follow=False)
        return self.view

    async def follow(self) -> None:
        """Keeps the view current until it is cancelled or fails."""
        async with self.following():
            await self.until(lambda: False)

    @contextlib.asynccontextmanager
    async def following(self) -> AsyncIterator[Self]:
        """Keeps the view current in the background. It is entered once the view is up to date."""
        self._caught_up = False
        self._task = task = asyncio.create_task(self._read(follow=True))
        task.add_done_callback(lambda _: self._wake())
        try:
            await self.until(lambda: self._caught_up)
            yield self
        finally:
            task.cancel()
            await asyncio.wait([task])
            self._task = None

    async def until(self, condition: Callable[[], object]) -> None:
        """Waits, while following, for a condition. That is tried after new events and about once a second."""
        while not condition():
            assert self._task, "It is not following the log."
            if self._task.done():
                self._task.result()
            waiter = asyncio.get_running_loop().create_future()
            self._waiters[waiter] = condition
            try:
                await waiter
            finally:
                del self._waiters[waiter]

    async def reach(self, seq: int) -> None:
        """Waits, while following, until the view includes the event at `seq`."""
        await self.until(lambda: self.cursor.seq >= seq)

    async def read_archived(self, source: Source) -> None:
        """Adds the events of a run that has left the broker, except those that the view already has."""
        async for batch in source.raw_batches():
            for event in filter(self.cursor.epochs.admits, batch):
                self._apply(event)

    def save(self) -> None:
        """Saves a snapshot, if anything has changed."""
        if self._path and self._unsaved and self._restored:
            snapshots.try_save(self._path, _Snapshot(self.view, self.cursor))
            self._unsaved = 0

    async def _read(self, follow: bool) -> None:
        await self._restore()
        batches = self.log.raw_batches(self._select, self.cursor.seq, follow, self._pace, self._states)
        async with contextlib.aclosing(batches):
            async for batch in batches:
                for event in batch:
                    if self.cursor.advance(event):
                        self._apply(event)
                if not batch:
                    self._at_end()
                self._wake()
        self._at_end()

    async def _restore(self) -> None:
        """Starts from the snapshot, and from nothing if what was read so far is not true of this log."""
        if not self._restored:
            saved = self._path and snapshots.load(self._path, _Snapshot[self._projection])  # type: ignore[name-defined]
            self.view, self.cursor = (saved.view, saved.cursor) if saved else (self._projection(), Cursor())
        if not await still_holds(self.log, self.cursor, self._select):
            self.view, self.cursor = self._projection(), Cursor()
        self._restored = True

    def _apply(self, event: Event) -> None:
        try:
            self.view.apply(event)
        except BaseException:
            self._restored = False  # The view may be half changed, so the next read starts from the snapshot.
            raise
        self._unsaved += 1
        if self.listen:
            self.listen(event)

    def _at_end(self) -> None:
        self._caught_up = True
        if self._unsaved >= self._save_every:
            self.save()

    def _wake(self) -> None:
        """Wakes only the waiters whose conditions hold, since waking a task costs far more than a try."""
        ended = self._task is not None and self._task.done()
        for waiter, condition in self._waiters.items():
            if not waiter.done() and (ended or condition()):
                waiter.set_result(None)


async def still_holds(log: Log, cursor: Cursor, select: str) -> bool:
    """Whether what was read up to a cursor is still true: this is the same log, and it has lost nothing."""
    if cursor.seq == 0:
        return True
    damage = await log.last(subjects(STORE_SCOPE, "story", STORE_ROLE, StoreDamaged.kind))
    if damage and damage.seq > cursor.seq:
        return False
    if event := await log.at(cursor.seq):
        return cursor.is_at(event)
    # The event's run has been archived. What a reader of all runs has of the others still holds.
    return select.startswith("longplay.*.") and await log.last_seq() >= cursor.seq
