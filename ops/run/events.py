"""Reading a run's events, as both the command line and the Python API do."""

import contextlib
import logging
from collections.abc import AsyncGenerator, Sequence
from fnmatch import fnmatchcase

from longplay.broker.source import Source
from longplay.ops.run.sources import Sources
from longplay.schemas.envelope import Event
from longplay.schemas.epochs import EpochFilter
from longplay.schemas.errors import unknown
from longplay.schemas.events import KINDS, Lane


async def event_batches(
    known: Sources, source: Source, kinds: Sequence[str], lane: Lane | None, follow: bool, ignored: bool
) -> AsyncGenerator[list[Event]]:
    """The run's events of the kinds that match a pattern, or of all kinds. A batch may be empty."""
    epochs, has_found = EpochFilter(), False

    def is_wanted(event: Event) -> bool:
        is_named = not kinds or any(fnmatchcase(event.kind, pattern) for pattern in kinds)
        return is_named and lane in (None, event.lane)

    async with contextlib.aclosing(known.raw_batches(source, lane, follow)) as batches:
        async for batch in batches:
            wanted = list(filter(is_wanted, batch if ignored else filter(epochs.admits, batch)))
            has_found = has_found or bool(wanted)
            yield wanted
    for pattern in kinds:  # It is no error, since a user's own producer may write any kind.
        if not has_found and not any(fnmatchcase(name, pattern) for name in KINDS):
            logging.getLogger("longplay").warning("%s", unknown("kind", pattern, KINDS))
