"""Every run's scorecard, from a snapshot and the events since."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

from msgspec import Struct, field

from longplay.broker import files
from longplay.broker.log import Log, subjects
from longplay.broker.source import Source
from longplay.consumers.omissions import Omissions
from longplay.projections.fold import Fold
from longplay.projections.scorecard import Scorecard, Tally
from longplay.schemas.envelope import Event
from longplay.schemas.errors import UsageError
from longplay.schemas.events import RunArchived

Archive = Mapping[str, Callable[[], Source]]  # Runs that have left the broker, opened only when needed.


class _Snapshot(Struct):
    fold: Fold[Tally] = field(default_factory=Fold)
    archived: set[str] = set()
    odd: dict[str, str] = {}  # The runs that could not be folded, and why.

    def take(self, batch: list[Event]) -> None:
        for event in batch:
            if isinstance(event.data, RunArchived):  # Perhaps anew, after an import and more play.
                self.archived.discard(event.data.run)
            try:
                self.fold.feed(event, Tally)
            except Exception as error:  # noqa: BLE001 - `scorecards` warns of it.
                self.odd.setdefault(event.run, f"{error!r} at event {event.id}")


async def is_running(log: Log, run: str) -> bool:
    """Whether any process is still seeing to an unfinished run."""
    return any(await asyncio.gather(*(log.presence.alive(run, role) for role in ("supervisor", "agent"))))


async def scorecards(
    log: Log,
    folder: Path,
    archive: Archive,
    omissions: Omissions | None = None,
    absent: Callable[[list[str]], Awaitable[set[str]]] | None = None,
) -> list[Scorecard]:
    """Oldest first. A caller that keeps asking passes its own `omissions`, and `RollCall.absent`."""
    omissions = omissions or Omissions("the list")
    path = folder / f"scorecards-{files.edition(_Snapshot, Tally.version)}.json"
    snapshot = await files.restore(log, path, _Snapshot, lambda saved: saved.fold.cursor)
    fold, before = snapshot.fold, (snapshot.fold.seq, len(snapshot.archived))
    await _read_log(snapshot, log)
    await _read_archive(snapshot, archive, omissions)
    unfinished = [run for run, tally in fold.views.items() if not tally.finished]
    gone = await absent(unfinished) if absent else {r for r in unfinished if not await is_running(log, r)}
    if gone:
        await _read_log(snapshot, log)  # A run may have finished, and left, since the first look.
    if before != (fold.seq, len(snapshot.archived)):
        files.try_save(path, snapshot)
    cards = []
    for run, tally in fold.views.items():
        with omissions.skipping(run):
            if run in snapshot.odd:
                omissions.note(run, snapshot.odd[run])
            elif card := tally.result(run in gone):
                cards.append(card)
    return sorted(cards, key=lambda card: (card.started_at, card.run))


async def _read_log(snapshot: _Snapshot, log: Log) -> None:
    async for batch in log.batches(subjects(lane="story"), snapshot.fold.seq):
        snapshot.take(batch)


async def _read_archive(snapshot: _Snapshot, archive: Archive, omissions: Omissions) -> None:
    cursor = snapshot.fold.cursor
    for run in omissions.due(archive.keys() - snapshot.archived):
        with omissions.skipping(run, UsageError):
            async for batch in archive[run]().batches("story"):
                snapshot.take(batch)
            snapshot.archived.add(run)
    snapshot.fold.seq, snapshot.fold.id = cursor
