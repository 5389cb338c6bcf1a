"""The follower, which keeps a projection up to date with the log. Every live view is built on it."""

import asyncio
import contextlib
import math
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable
from pathlib import Path
from typing import Generic, Protocol, Self, TypeVar

from msgspec import Raw, Struct

from longplay.broker import snapshots
from longplay.broker.cursor import Cursor
from longplay.broker.log import Log, RoleTakenError, Writer, subjects
from longplay.schemas.envelope import Event
from longplay.schemas.events import STORE_ROLE, STORE_SCOPE, StoreDamaged

UNHURRIED = 0.2  # The pace, in seconds, of a follower that play does not wait for.


class View(Protocol):
    """A struct that folds events, and whose fields all have defaults."""

    def apply(self, event: Event) -> None: ...


T = TypeVar("T")
V = TypeVar("V", bound=View)


class _Snapshot(Struct, Generic[T]):
    view: T
    cursor: Cursor


class Follower(Generic[V]):
    """A `view` of the events that match the filter `select`. Each event that counts reaches it once.

    Call `catch_up` whenever the view is needed, or keep it current with `updates`, `follow` or `following`.
    With a `folder`, a snapshot is saved there for the next follower to start from: after `save_every` events,
    and at most once in `save_seconds`. Its name changes with the view's fields, unless `file_name` fixes it.
    One that may be `pace` seconds late costs less, and so does one that needs no `states` of samples.
    """

    def __init__(
        self,
        log: Log,
        projection: type[V],
        select: str,
        folder: Path | None = None,
        *,
        file_name: str | None = None,
        save_every: float = 1000,
        save_seconds: float = 0,
        pace: float = 0,
        states: bool = True,
    ) -> None:
        self.log, self.view, self.cursor = log, projection(), Cursor()
        self.listen: Callable[[Event], None] | None = None  # Gets each event once the view includes it.
        self.after_batch: Callable[[], None] | None = None  # Cheaper, for an output that can wait so long.
        self._projection, self._select = projection, select
        self._pace, self._states = pace, states
        self._path: Path | None = None
        if folder:
            self._path = folder / (file_name or f"{projection.__name__}-{snapshots.edition(projection)}.json")
        self._save_every, self._save_seconds = save_every, save_seconds
        self._unsaved, self._saved_at = 0, -math.inf
        self._loaded = self._caught_up = False
        self._current_at = time.monotonic()
        self._reading = asyncio.Lock()
        self._task: asyncio.Task[None] | None = None
        self._waiters: dict[asyncio.Future[None], Callable[[], object]] = {}

    async def catch_up(self) -> V:
        """The view, with all that is in the log now."""
        if self._task:
            await self.reach_end()
            return self.view
        asked_at, newest = time.monotonic(), await self.log.last(self._select)
        async with self._reading:
            if not (self._loaded and self.cursor.is_at(newest)):
                await self.restore()
            if not self.cursor.is_at(newest):
                await self.read_new()
        self._note_current(asked_at)
        return self.view

    async def updates(self) -> AsyncGenerator[V]:
        """Follows the log, and gives the current view after new events, and about once a second."""
        await self.restore()
        batches = self.log.raw_batches(self._select, self.cursor.seq, True, self._pace, self._states)
        async with contextlib.aclosing(batches):
            async for batch in batches:
                self._take(batch)
                if not batch:
                    self._note_current(time.monotonic())
                    yield self.view

    async def follow(self) -> None:
        """Keeps the view current until it is cancelled or fails."""
        async with self.following():
            await self.until(lambda: False)

    @contextlib.asynccontextmanager
    async def following(self) -> AsyncIterator[Self]:
        """Keeps the view current in the background. It is entered once the view is up to date."""
        self._caught_up = False
        self._task = task = asyncio.create_task(self._keep_current())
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

    async def reach_end(self) -> None:
        """Waits, while following, until the view includes all that is in the log now."""
        asked_at, newest = time.monotonic(), await self.log.last(self._select)
        await self.reach(newest.seq if newest else 0)
        self._note_current(asked_at)

    def fenced(self, writer: Writer) -> bool:
        """Whether a newer process has taken the writer's role."""
        epoch, _ = self.cursor.epochs.place_of(writer.run, writer.role)
        return epoch > writer.epoch

    async def confirm(self, seq: int, writer: Writer) -> None:
        """Waits until the view includes the writer's event at `seq`. Raises if the writer is fenced out."""
        await self.reach(seq)
        if self.fenced(writer):
            raise RoleTakenError(f"Another {writer.role} has taken over run {writer.run}.")

    @property
    def behind_seconds(self) -> float:
        """The view has all that the log held this long ago. Under steady load, only `reach_end` finds out."""
        return time.monotonic() - self._current_at

    async def has_lost_its_place(self) -> bool:
        """Whether the broker has lost the cursor's event, or holds another log. Following cannot see that."""
        return not await is_in_log(self.log, self.cursor, self._select)

    async def restore(self, reload: bool = False) -> None:
        """Starts from the snapshot, and from nothing if what was read so far is not true of this log.

        The snapshot is read once. Use `reload` where processes take turns at one output.
        """
        if reload:
            self._loaded = False
        self._load()
        if self.cursor.seq == 0:
            return
        damage = await self.log.last(subjects(STORE_SCOPE, "story", STORE_ROLE, StoreDamaged.kind))
        damage_seq = damage.seq if damage else 0
        if damage_seq > max(self.cursor.seq, self.cursor.damage_seq) or await self.has_lost_its_place():
            self.reset()
            self.cursor.damage_seq = damage_seq

    def reset(self) -> None:
        """Starts from nothing."""
        self.view, self.cursor = self._projection(), Cursor()

    async def read_new(self, select: str | None = None) -> None:
        """Adds the events past a restored cursor. With `select`, it skips all that do not match that too."""
        batches = self.log.raw_batches(select or self._select, self.cursor.seq, states=self._states)
        async with contextlib.aclosing(batches):
            async for batch in batches:
                self._take(batch)

    async def skip_to_end(self, keep: str) -> None:
        """Moves to the newest event. Of those before it, only the ones that match `keep` are read."""
        await self.restore()
        await self.read_new(keep)  # This may take long, so the end is looked up after it.
        newest = await self.log.last(self._select)
        await self.read_new(keep)
        if newest and newest.seq > self.cursor.seq:
            self._take([newest])

    def save(self, changed: bool = False) -> None:
        """Saves a snapshot, if there have been new events or the caller has `changed` the view."""
        if self._path and self._loaded and (self._unsaved or changed):
            snapshots.try_save(self._path, _Snapshot(self.view, self.cursor))
            self._unsaved, self._saved_at = 0, time.monotonic()

    def _load(self) -> None:
        if self._loaded:
            return
        self.reset()
        if self._path and (saved := snapshots.load(self._path, _Snapshot[self._projection])):  # type: ignore[name-defined]
            self.view, self.cursor = saved.view, saved.cursor
        self._loaded = True

    async def _keep_current(self) -> None:
        async with contextlib.aclosing(self.updates()) as updates:
            async for _ in updates:
                if not self._caught_up:
                    self._caught_up = True
                    self._wake()

    def _take(self, batch: list[Event]) -> None:
        self._apply(filter(self.cursor.advance, batch))
        self._wake()

    def _apply(self, events: Iterable[Event]) -> None:
        for event in events:
            try:
                self.view.apply(event)
            except BaseException:
                self._loaded = False  # The view may be half changed, so the next read begins at the snapshot.
                raise
            self._unsaved += 1
            if self.listen:
                self.listen(event)
        if self.after_batch:
            self.after_batch()

    def _note_current(self, at: float) -> None:
        """Notes that the view has all that the log held at that time, and saves it if that is due."""
        self._current_at = max(self._current_at, at)
        if self._unsaved >= self._save_every and time.monotonic() >= self._saved_at + self._save_seconds:
            self.save()

    def _wake(self) -> None:
        """Wakes only the waiters whose conditions hold, since waking a task costs far more than a try."""
        ended = self._task is not None and self._task.done()
        for waiter, condition in self._waiters.items():
            if not waiter.done() and (ended or condition()):
                waiter.set_result(None)


def saved_seq(snapshot: Path) -> int | None:
    """How far the follower that saved this file had read, or None if there is no such snapshot."""
    saved = snapshots.load(snapshot, _Snapshot[Raw])  # The view is not decoded.
    return saved.cursor.seq if saved else None


async def is_in_log(log: Log, cursor: Cursor, select: str) -> bool:
    """Whether the cursor of a reader of `select` still points into this log."""
    seq, event_id, at = cursor.seq, cursor.id, cursor.at  # Its reader may move it meanwhile.
    if seq == 0:
        return True
    if event := await log.at(seq):
        return Cursor(seq, event_id, at).is_at(event)
    # The event's run has been archived. What a reader of all runs has of the others still holds.
    return select.startswith("longplay.*.") and await log.last_seq() >= seq
