"""Every run's scorecard, from a snapshot and the events since."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct, field

from longplay.broker import snapshots
from longplay.broker.log import Log, subjects
from longplay.broker.source import LoggedRun, Source
from longplay.consumers.run_location import Archive, locate
from longplay.consumers.skipped_runs import SkippedRuns
from longplay.projections.fold import Fold
from longplay.projections.scorecard import Scorecard, ScorecardFold
from longplay.projections.series import as_placed, replacements
from longplay.schemas import events
from longplay.schemas.envelope import Event
from longplay.schemas.errors import UsageError

Absent = Callable[[list[str]], Awaitable[set[str]]]


@dataclass(frozen=True)
class Catalog:
    """The runs of a home and its broker."""

    cards: list[Scorecard]  # Oldest first.
    archived: dict[str, str]  # The runs that are read from the archive, each with its file's stamp.


class _File(Struct):
    """What is known of one file in the archive."""

    stamp: str
    tally: ScorecardFold | None  # None if the broker's copy of the run is the one that counts.


class _Snapshot(Struct):
    fold: Fold[ScorecardFold] = field(
        default_factory=Fold
    )  # Of the broker alone: a namesake must not mix in.
    files: dict[str, _File] = {}
    importing: set[str] = set()
    odd: dict[str, str] = {}  # The runs that could not be folded, and why.

    def take(self, event: Event) -> None:
        match event.data:
            case events.RunArchived(run=run):
                self.fold.forget(run)
                self.files.pop(run, None)
                self.odd.pop(run, None)
            case events.ImportStarted(run=run):
                self.importing.add(run)
            case events.ImportFinished(run=run):
                self.importing.discard(run)
        try:
            self.fold.feed(event, ScorecardFold)
        except Exception as error:  # noqa: BLE001 - `catalog` warns of it.
            self.odd.setdefault(event.run, f"{error!r} at event {event.id}")


async def is_running(log: Log, run: str) -> bool:
    """Whether any process is still seeing to an unfinished run."""
    return any(await asyncio.gather(*(log.presence.alive(run, role) for role in ("supervisor", "agent"))))


async def scorecards(
    log: Log,
    folder: Path,
    archive: Archive,
    omissions: SkippedRuns | None = None,
    absent: Absent | None = None,
) -> list[Scorecard]:
    """Oldest first. A caller that keeps asking passes its own `omissions`, and `RollCall.absent`."""
    return (await catalog(log, folder, archive, omissions or SkippedRuns("the list"), absent)).cards


async def catalog(
    log: Log, folder: Path, archive: Archive, omissions: SkippedRuns, absent: Absent | None = None
) -> Catalog:
    path = folder / f"scorecards-{snapshots.edition(_Snapshot)}.json"
    snapshot = await snapshots.restore(log, path, _Snapshot, lambda saved: saved.fold.cursor)
    fold, before = snapshot.fold, (snapshot.fold.seq, dict(snapshot.files))
    await _read_log(snapshot, log)
    unfinished = [run for run, tally in fold.views.items() if not tally.finished]
    gone = await absent(unfinished) if absent else {r for r in unfinished if not await is_running(log, r)}
    if gone:
        await _read_log(snapshot, log)  # A run may have finished, and left, since the first look.
    await _read_archive(snapshot, log, archive, omissions)
    if before != (fold.seq, snapshot.files):
        snapshots.try_save(path, snapshot)
    archived = {run: file.tally for run, file in snapshot.files.items() if file.tally}
    cards = []
    for run, tally in (fold.views | archived).items():
        with omissions.skipping(run):
            if run in archived:
                cards.append(tally.result(interrupted=True))
            elif run in snapshot.importing:
                omissions.note(
                    run, "Its import has not finished. Wait for it, or import the same file again."
                )
            elif run in snapshot.odd:
                omissions.note(run, snapshot.odd[run])
            else:
                cards.append(tally.result(run in gone))
    listed = sorted(filter(None, cards), key=lambda card: (card.started_at, card.run))
    replaced = replacements(listed)
    stamps = {run: snapshot.files[run].stamp for run in archived}
    return Catalog([as_placed(card, replaced) for card in listed], stamps)


async def _read_log(snapshot: _Snapshot, log: Log) -> None:
    async for batch in log.raw_batches(subjects(lane="story"), snapshot.fold.seq):
        for event in batch:
            snapshot.take(event)


async def _read_archive(snapshot: _Snapshot, log: Log, archive: Archive, omissions: SkippedRuns) -> None:
    known, snapshot.files = snapshot.files, {}
    for run in omissions.due(archive):
        if (archived := archive.get(run)) is None:
            continue
        file = known[run] if run in known and known[run].stamp == archived.stamp else None
        with omissions.skipping(run, UsageError):
            # The broker's copy only grows. So once it counts, it does until the file changes.
            settled = file and file.tally is None and run not in snapshot.importing
            in_both = run in snapshot.fold.views
            if settled or (in_both and isinstance(await locate(log, archive, run), LoggedRun)):
                snapshot.files[run] = _File(archived.stamp, None)
            elif file and file.tally:
                snapshot.files[run] = file
            else:
                snapshot.files[run] = _File(archived.stamp, await _tally_of(archived(), run))


async def _tally_of(source: Source, run: str) -> ScorecardFold | None:
    if source.run != run:
        raise UsageError(f"Its file holds the run {source.run}. Give the file that name.")
    fold: Fold[ScorecardFold] = Fold()
    async for batch in source.raw_batches("story"):
        for event in batch:
            try:
                fold.feed(event, ScorecardFold)
            except Exception as error:
                raise UsageError(f"{error!r} at event {event.id}") from error
    return fold.views.get(run)
