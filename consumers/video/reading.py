"""One pass over a run's log."""

from collections.abc import AsyncGenerator

from longplay.broker.source import Source
from longplay.schemas.envelope import Event


async def read(source: Source) -> AsyncGenerator[list[Event]]:
    """Frees the broker's consumer when closed."""
    batches = source.raw_batches()
    try:
        async for batch in batches:
            yield batch
    finally:
        if isinstance(batches, AsyncGenerator):
            await batches.aclose()
