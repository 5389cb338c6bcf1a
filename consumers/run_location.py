"""The one rule for where a run's log is: in the broker, or in the home's archive.

The two copies are never folded together, since two runs may share a name and their events' ids.
"""

from collections.abc import Mapping
from typing import Protocol

from longplay.broker.log import Log, subjects
from longplay.broker.source import LoggedRun, Source
from longplay.schemas import events
from longplay.schemas.envelope import Event
from longplay.schemas.errors import UsageError

IMPORTER = "import"  # The role that writes in a run's import scope.


class ArchivedRun(Protocol):
    """A run's file in the archive. Calling it opens the file."""

    @property
    def stamp(self) -> str:
        """A text that changes whenever the file does."""

    def __call__(self) -> Source: ...


Archive = Mapping[str, ArchivedRun]


async def locate(log: Log, archive: Archive, run: str) -> Source | None:
    """The broker's copy, unless the archived one goes further or the broker has no whole copy."""
    archived = archive.get(run)
    if await is_in_broker(log, run) and not (archived and await _goes_further(archived, log, run)):
        return LoggedRun(log, run)
    return archived() if archived else None


async def is_in_broker(log: Log, run: str) -> bool:
    """Whether the broker has a whole copy of the run."""
    return await has_start(log, run) and not await unfinished_import(log, run)


async def has_start(log: Log, run: str) -> bool:
    """Whether the broker has the run's `run.started`."""
    return await log.last(subjects(run, "story", kind=events.RunStarted.kind)) is not None


async def unfinished_import(log: Log, run: str) -> Event | None:
    """The `import.started` of an import that is under way or was cut short."""
    scope = events.import_scope(run)
    if (started := await log.last(subjects(scope, "story", IMPORTER, events.ImportStarted.kind))) is None:
        return None
    finished = await log.last(subjects(scope, "story", IMPORTER, events.ImportFinished.kind))
    return None if finished and finished.seq > started.seq else started


async def _goes_further(archived: ArchivedRun, log: Log, run: str) -> bool:
    """Whether the file has the broker's newest event of the run, and more after it."""
    newest = await log.last(subjects(run, "story"))
    passed = False
    try:
        async for batch in archived().raw_batches("story"):  # Raw, since the newest may be a fenced one.
            for event in batch:
                if passed:
                    return True
                passed = newest is not None and event.record() == newest.record()
    except UsageError:
        return False  # A damaged file must not hide the broker's copy. `archive` and `import` report it.
    return False


async def why_absent(log: Log, run: str) -> str:
    """The cause and the remedy, for a run that `locate` does not find."""
    if await unfinished_import(log, run):
        return f"The import of run {run} has not finished. Wait for it, or import the same file again."
    damage = await log.last(subjects(run, "story", kind=events.RunDamaged.kind))
    if damage and isinstance(damage.data, events.RunDamaged):
        return f"Run {run} cannot be read. {damage.data.reason} If you have an export of it, import that."
    if run in await archive_notes(log):
        return f"Run {run} was archived. Copy {run}.longplay into the folder `archive` of this home."
    return f"There is no run {run!r}. `longplay runs` lists the runs."


async def archive_notes(log: Log) -> dict[str, int]:
    """Each run that was ever archived, with the last sequence up to which its events left the broker."""
    notes = await log.read(subjects(events.ARCHIVE_SCOPE, kind=events.RunArchived.kind))
    return {
        note.data.run: note.data.through or note.seq
        for note in notes
        if isinstance(note.data, events.RunArchived)
    }
