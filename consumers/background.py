"""A consumer's work in the background, and the retry loop by which it outlasts an outage or an odd run."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar

from longplay.schemas.errors import LongplayError

T = TypeVar("T")


@contextlib.asynccontextmanager
async def in_background(work: Coroutine[Any, Any, T]) -> AsyncIterator[asyncio.Task[T]]:
    """Runs the work as a task, which is cancelled and awaited as the block ends."""
    task = asyncio.create_task(work)
    try:
        yield task
    finally:
        task.cancel()
        await asyncio.wait([task])


@dataclass
class Retry:
    """Work that starts again `seconds` after an error of the type `on`.

    The wait doubles up to `longest_seconds`. The warning begins with `what`, and goes on with "in 5 s".
    Leave `what` out only where the error is reported in another way.
    """

    what: str | None = None
    on: type[Exception] = Exception
    seconds: float = 1
    longest_seconds: float = 0
    failures: int = 0

    async def run(self, work: Callable[[], Awaitable[T]]) -> T:
        """The result of the first try that does not fail."""
        while True:
            async with self.attempt():
                return await work()

    @contextlib.asynccontextmanager
    async def attempt(self) -> AsyncIterator[None]:
        """One try, for a caller with a loop of its own. A failure ends the block after the wait."""
        try:
            yield
        except self.on as error:
            self.failures += 1
            if self.what:
                unforeseen = None if isinstance(error, LongplayError) else error
                logger = logging.getLogger("longplay")
                logger.warning("%s in %g s. %s", self.what, self.seconds, error, exc_info=unforeseen)
            await asyncio.sleep(self.seconds)
            if self.longest_seconds:
                self.seconds = min(2 * self.seconds, self.longest_seconds)
