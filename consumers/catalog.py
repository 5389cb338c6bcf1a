"""The catalog, which has the scorecard of every run in a home's archive and its broker."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Collection, Iterator
from pathlib import Path

from msgspec import Struct

from longplay.broker.follower import Follower
from longplay.broker.log import Log, subjects
from longplay.broker.source import LoggedRun, Source
from longplay.consumers.run_location import Archive, ArchivedRun, locate
from longplay.consumers.skipped_runs import SkippedRuns
from longplay.projections.fold import ByRun
from longplay.projections.scorecard import Scorecard, ScorecardFold
from longplay.projections.series import as_placed, replacements
from longplay.schemas import events
from longplay.schemas.envelope import Event
from longplay.schemas.errors import UsageError

Absent = Callable[[list[str]], Awaitable[set[str]]]  # Which of these unfinished runs nothing plays.


async def is_running(log: Log, run: str) -> bool:
    """Whether any process is still seeing to an unfinished run."""
    return any(await asyncio.gather(*(log.presence.alive(run, role) for role in ("supervisor", "agent"))))


async def running(log: Log, runs: Collection[str]) -> list[str]:
    """Those of the runs that are running, in the same order."""
    answers = await asyncio.gather(*(is_running(log, run) for run in runs))
    return [run for run, answered in zip(runs, answers, strict=True) if answered]


class _ArchivedFile(Struct):
    """What is known of one file in the archive."""

    stamp: str
    fold: ScorecardFold | None  # None if the broker's copy of the run is the one that counts.


class Scorecards(ByRun[ScorecardFold]):
    """The fold of each run. The archive's are kept apart in `files`, since two runs may share a name."""

    projection = ScorecardFold

    files: dict[str, _ArchivedFile] = {}
    importing: set[str] = set()

    def apply(self, event: Event) -> None:
        match event.data:
            case events.RunArchived(run=run):
                self.views.pop(run, None)
                self.files.pop(run, None)
                self.failed.pop(run, None)
            case events.ImportStarted(run=run):
                self.importing.add(run)
            case events.ImportFinished(run=run):
                self.importing.discard(run)
        ByRun.apply(self, event)


class Catalog:
    """The runs of a home and its broker. A run that cannot be read is left out, and `skipped` warns of it."""

    def __init__(self, log: Log, folder: Path, archive: Archive, skipped: SkippedRuns) -> None:
        self._log, self._archive, self._skipped = log, archive, skipped
        self._follower = Follower(log, Scorecards, subjects(lane="story"), folder, save_every=math.inf)
        self._follower.listen = self._forget_archived

    @property
    def archived(self) -> dict[str, str]:
        """The runs that the last look read from the archive, each with its file's stamp."""
        return {run: file.stamp for run, file in self._follower.view.files.items() if file.fold}

    async def scorecards(self, absent: Absent | None = None) -> list[Scorecard]:
        """Every scorecard, oldest first. A caller that keeps asking passes `LivenessTracker.absent`."""
        runs = await self._follower.catch_up()
        unfinished = [run for run, fold in runs.views.items() if not fold.finished]
        if absent:
            gone = await absent(unfinished)
        else:
            gone = set(unfinished).difference(await running(self._log, unfinished))
        if gone:
            runs = await self._follower.catch_up()  # A run may have finished, and left, since the first look.
        before, runs.files = runs.files, await self._read_archive(runs)
        self._follower.save(changed=runs.files != before)
        cards = sorted(filter(None, self._results(runs, gone)), key=lambda card: (card.started_at, card.run))
        replaced = replacements(cards)
        return [as_placed(card, replaced) for card in cards]

    def _forget_archived(self, event: Event) -> None:
        """Lets a run that comes back to the broker be folded from its start."""
        if isinstance(event.data, events.RunArchived):
            self._follower.cursor.epochs.forget(event.data.run)

    def _results(self, runs: Scorecards, gone: set[str]) -> Iterator[Scorecard | None]:
        archived = {run: file.fold for run, file in runs.files.items() if file.fold}
        for run, fold in (runs.views | archived).items():
            with self._skipped.skipping(run):
                if run in archived:
                    yield fold.result(interrupted=True)
                elif run in runs.importing:
                    raise UsageError(
                        "Its import has not finished. Wait for it, or import the same file again."
                    )
                elif run in runs.failed:
                    raise UsageError(runs.failed[run])
                else:
                    yield fold.result(interrupted=run in gone)

    async def _read_archive(self, runs: Scorecards) -> dict[str, _ArchivedFile]:
        files = {}
        for run in self._skipped.due(self._archive):
            if archived := self._archive.get(run):
                with self._skipped.skipping(run, UsageError):
                    files[run] = await self._read_file(runs, run, archived)
        return files

    async def _read_file(self, runs: Scorecards, run: str, archived: ArchivedRun) -> _ArchivedFile:
        known = runs.files.get(run)
        if known and known.stamp != archived.stamp:
            known = None
        if known and not known.fold and run not in runs.importing:
            return known  # The broker's copy only grows. So once it counts, it does until the file changes.
        if run in runs.views and isinstance(await locate(self._log, self._archive, run), LoggedRun):
            return _ArchivedFile(archived.stamp, None)
        if known and known.fold:
            return known
        return _ArchivedFile(archived.stamp, await _fold_of(archived(), run))


async def scorecards(
    log: Log, folder: Path, archive: Archive, skipped: SkippedRuns | None = None, absent: Absent | None = None
) -> list[Scorecard]:
    """Every scorecard, oldest first, for a caller that keeps no `Catalog`."""
    return await Catalog(log, folder, archive, skipped or SkippedRuns("the list")).scorecards(absent)


async def _fold_of(source: Source, run: str) -> ScorecardFold | None:
    if source.run != run:
        raise UsageError(f"Its file holds the run {source.run}. Give the file that name.")
    runs = Scorecards()
    async for event in source.events("story"):
        runs.apply(event)
    if run in runs.failed:
        raise UsageError(runs.failed[run])
    return runs.views.get(run)
