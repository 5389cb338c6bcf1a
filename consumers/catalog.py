"""Every run's scorecard, from a snapshot and the events since."""

import asyncio
import contextlib
import logging
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from msgspec import Struct, field

from longplay.broker.log import Log, subjects
from longplay.broker.source import Source
from longplay.consumers import files
from longplay.projections.fold import Fold
from longplay.projections.scorecard import Scorecard, Tally
from longplay.schemas.errors import UsageError

Archive = Mapping[str, Callable[[], Source]]  # Runs that have left the broker, opened only when needed.


class _Snapshot(Struct):
    fold: Fold[Tally] = field(default_factory=Fold)
    archived: set[str] = set()


async def is_running(log: Log, run: str) -> bool:
    """Whether any process is still seeing to an unfinished run."""
    return any(await asyncio.gather(*(log.presence.alive(run, role) for role in ("supervisor", "agent"))))


@contextlib.contextmanager
def skipping_damage() -> Iterator[None]:
    """One damaged file in the archive must not hide every other run."""
    try:
        yield
    except UsageError as error:
        logging.getLogger("longplay").warning("An archived run is left out: %s", error)


async def scorecards(log: Log, folder: Path, archive: Archive) -> list[Scorecard]:
    """Oldest first."""
    shape = zlib.crc32(repr(Tally.__struct_fields__).encode())
    path = folder / f"scorecards-{Tally.version}-{shape:08x}.json"
    snapshot = files.load(path, _Snapshot)
    if snapshot is None or not await files.still_at(log, snapshot.fold.seq, snapshot.fold.id):
        snapshot = _Snapshot()
    fold, before = snapshot.fold, (snapshot.fold.seq, len(snapshot.archived))

    async def catch_up() -> None:
        async for batch in log.batches(subjects(lane="story"), fold.seq):
            for event in batch:
                fold.feed(event, Tally)

    await catch_up()
    cursor = fold.seq, fold.id
    for run in sorted(archive.keys() - snapshot.archived):
        with skipping_damage():
            async for batch in archive[run]().batches("story"):
                for event in batch:
                    fold.feed(event, Tally)
            snapshot.archived.add(run)
    fold.seq, fold.id = cursor
    gone = {run for run, tally in fold.views.items() if not (tally.finished or await is_running(log, run))}
    if gone:
        await catch_up()  # A run may have finished, and left, since the first look.
    if before != (fold.seq, len(snapshot.archived)):
        files.save(path, snapshot)
    cards = (tally.result(run in gone) for run, tally in fold.views.items())
    return sorted((card for card in cards if card), key=lambda card: (card.started_at, card.run))
