"""Moving finished runs out of the broker, into exports that the commands still read."""

import contextlib
import hashlib
import logging
from collections.abc import AsyncGenerator, Iterator
from dataclasses import dataclass
from pathlib import Path

from longplay.broker.blobs import MissingBlobError
from longplay.broker.log import Log
from longplay.broker.source import LoggedRun, Source
from longplay.broker.system import disk, locks
from longplay.consumers.catalog import is_running
from longplay.consumers.run_location import IMPORTER, Archive, ArchivedRun, has_start, unfinished_import
from longplay.replay import export
from longplay.replay.comparison import relation
from longplay.replay.verify import verify
from longplay.schemas import events
from longplay.schemas.base import Blob
from longplay.schemas.envelope import Event
from longplay.schemas.errors import LongplayError, UsageError

SUFFIX = ".longplay"
ARCHIVER = "archive"  # The role that answers for a run while it is being archived.
_ROUNDS = 3  # Of taking in the events that came meanwhile.


@dataclass(frozen=True)
class _File:
    """An export in the archive, which is opened by calling it."""

    path: Path
    stamp: str

    def __call__(self) -> Source:
        return export.Export(self.path)


class _Folder(Archive):
    """The exports in a folder, by run."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def __getitem__(self, run: str) -> ArchivedRun:
        if not (path := self._folder / f"{run}{SUFFIX}").is_file():
            raise KeyError(run)
        found = path.stat()
        return _File(path, f"{found.st_size}@{found.st_mtime_ns}")

    def __iter__(self) -> Iterator[str]:
        return (path.stem for path in self._folder.glob(f"*{SUFFIX}") if path.is_file())

    def __len__(self) -> int:
        return sum(1 for _ in self)


def archived(folder: Path) -> Archive:
    """The archive as it is at each look: runs move there while a consumer is up."""
    return _Folder(folder)


async def archive_run(log: Log, run: str, folder: Path) -> Path:
    """Frees the run's space. The broker drops only what a verified file holds, and no file loses an event."""
    path = folder / f"{run}{SUFFIX}"
    lock = folder.with_suffix(".lock")  # It is the home's, since several brokers' runs may go there.
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    # A resume or an import also announces itself before it looks, so one of the two sees the other.
    async with locks.holding(lock), log.presence.announce(run, ARCHIVER):
        if await is_running(log, run):
            raise UsageError(f"Run {run} is still running. End it with `longplay stop {run}`.")
        if await log.presence.alive(events.import_scope(run), IMPORTER) or await unfinished_import(log, run):
            raise UsageError(f"The import of run {run} has not finished. Finish it first.")
        note = None
        for _ in range(_ROUNDS):
            if not await log.holds(run):
                break
            through = await log.last_seq()
            await _update_file(log, run, path)
            note = removal_note(run, path, through)
            await log.remove_events(run, through)
        if await log.holds(run):
            logging.getLogger("longplay").warning(
                "Something still writes to run %s. Its newest events stay in the broker.", run
            )
        else:
            await log.remove_blobs(run)
        if note:
            await announce_removal(log, note)  # Last, as a full store has no room for it.
    return path


def removal_note(run: str, path: Path, through: int) -> events.RunArchived:
    """The event that says a run has left the broker. Make it first, so that it can follow at once."""
    with path.open("rb") as file:
        return events.RunArchived(run, hashlib.file_digest(file, "sha256").hexdigest(), through)


async def announce_removal(log: Log, note: events.RunArchived) -> None:
    """Tells every consumer that a run has left the broker."""
    async with log.holding(events.ARCHIVE_SCOPE, "operator") as writer:
        await writer.append(note)


async def _update_file(log: Log, run: str, path: Path) -> None:
    """Writes the file, so that it holds all that it held and all that the broker has of the run."""
    source: Source = LoggedRun(log, run)
    if path.exists():
        try:
            with contextlib.closing(export.Export(path)) as old:
                await old.check()
                found = await relation(source, old) if await has_start(log, run) else "a sequel"
        except UsageError:
            found = "different"
        if found == "different":
            raise UsageError(
                f"Run {run} stays in the broker: {path} holds a different run, or cannot be read. "
                "Move that file out of the archive, or use another LONGPLAY_HOME for this broker."
            )
        if found in ("same", "shorter"):
            return
        if found == "a sequel":
            source = _WithLateEvents(path, LoggedRun(log, run))
    with disk.writing(path) as file:
        await export.write_into(file, source, path)
        report = await verify(export.Export(path, file))
        if not report.ok:
            raise LongplayError(
                f"Run {run} stays in the broker: its export does not verify. {report.problems[0]}"
            )
        if not report.finished:
            raise UsageError(f"Run {run} has not finished. End it with `longplay stop {run}`.")


class _WithLateEvents(Source):
    """An archived run, and after it the events that reached the broker once it had left."""

    def __init__(self, path: Path, late: LoggedRun) -> None:
        self.run, self._path, self._late = late.run, path, late

    async def raw_batches(
        self, lane: events.Lane | None = None, follow: bool = False
    ) -> AsyncGenerator[list[Event]]:
        late = {event.seq: event async for batch in self._late.raw_batches(lane) for event in batch}
        with contextlib.closing(export.Export(self._path)) as file:
            async for batch in file.raw_batches(lane):
                for event in batch:
                    if event.seq in late and late[event.seq].record() == event.record():
                        del late[event.seq]
                yield batch
        yield list(late.values())

    async def blob(self, blob: Blob) -> bytes:
        try:
            return await self._late.blob(blob)
        except MissingBlobError:
            with contextlib.closing(export.Export(self._path)) as file:
                return await file.blob(blob)
