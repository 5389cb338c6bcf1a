"""A progress bar for work whose single steps may take long."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable

from longplay.ops.display.console import progress_bar

_SECONDS_BETWEEN_UPDATES = 0.1


@contextlib.asynccontextmanager
async def steady_progress(description: str, quiet: bool) -> AsyncIterator[Callable[[float, float], None]]:
    """Gives `note(done, total)`. Unlike `progress_bar` alone, it also appears during the first step."""
    latest = 0.0, 1.0

    def note(done: float, total: float) -> None:
        nonlocal latest
        latest = done, total

    async def keep_showing() -> None:
        while True:
            show(*latest)
            await asyncio.sleep(_SECONDS_BETWEEN_UPDATES)

    with progress_bar(description, quiet) as show:
        showing = asyncio.create_task(keep_showing())
        try:
            yield note
        finally:
            showing.cancel()
