"""One pass over a run's log."""

import asyncio
from collections.abc import AsyncGenerator

from longplay.broker.source import Source
from longplay.schemas.envelope import Event


async def read(source: Source) -> AsyncGenerator[list[Event]]:
    """Can be cancelled between batches, even on a file, and frees the broker's consumer when closed."""
    batches = source.batches()
    try:
        async for batch in batches:
            yield batch
            await asyncio.sleep(0)
    finally:
        if isinstance(batches, AsyncGenerator):
            await batches.aclose()
