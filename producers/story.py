"""A role's live view of its run."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from typing import Generic

from longplay.broker.log import Log, RoleTakenError, Writer, subjects
from longplay.projections.fold import Fold, P
from longplay.schemas.events import Body


class Story(Generic[P]):
    """A projection that follows a run's story lane. A role's own events reach it like any others."""

    def __init__(self, log: Log, run: str, projection: type[P]) -> None:
        self._log, self._run, self._projection = log, run, projection
        self.view = projection()
        self._fold: Fold[P] = Fold({run: self.view})
        self._waiters: set[asyncio.Future[None]] = set()
        self._caught_up = False

    @contextlib.asynccontextmanager
    async def following(self) -> AsyncIterator["Story[P]"]:
        """Entered once the view is up to date."""
        self._task = asyncio.create_task(self._follow())
        self._task.add_done_callback(lambda _: self._wake())
        try:
            await self.until(lambda: self._caught_up)
            yield self
        finally:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def _follow(self) -> None:
        async with contextlib.aclosing(
            self._log.batches(subjects(self._run, "story"), follow=True)
        ) as batches:
            async for batch in batches:
                for event in batch:
                    self._fold.feed(event, self._projection)
                self._caught_up |= not batch
                self._wake()

    def _wake(self) -> None:
        for waiter in self._waiters:
            if not waiter.done():
                waiter.set_result(None)

    async def until(self, condition: Callable[[], object]) -> None:
        """Waits for a condition, which is tried after new events and about once a second."""
        while not condition():
            if self._task.done():
                self._task.result()
            waiter = asyncio.get_running_loop().create_future()
            self._waiters.add(waiter)
            try:
                await waiter
            finally:
                self._waiters.remove(waiter)

    async def catch_up(self) -> None:
        """Waits until the view includes all that is in the log now."""
        if last := await self._log.last(subjects(self._run, "story")):
            await self.until(lambda: self._fold.seq >= last.seq)

    def fenced(self, writer: Writer) -> bool:
        return self._fold.gate.places.get(f"{writer.run}:{writer.role}", (0, 0))[0] > writer.epoch

    async def reach(self, seq: int, writer: Writer) -> None:
        """Waits until the view includes the writer's event at `seq`. Raises if the writer is fenced out."""
        await self.until(lambda: self._fold.seq >= seq)
        if self.fenced(writer):
            raise RoleTakenError(f"Another {writer.role} has taken over run {writer.run}.")

    async def record(self, writer: Writer, body: Body) -> str:
        """Appends an event, and returns its id once the view includes it."""
        name, seq = await writer.append(body)
        await self.reach(seq, writer)
        return name
