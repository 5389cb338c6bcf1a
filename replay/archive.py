"""Moving finished runs out of the broker, into exports that the commands still read."""

import functools
import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from longplay.broker.log import Log
from longplay.broker.source import LoggedRun, Source
from longplay.consumers.catalog import Archive
from longplay.replay import export
from longplay.replay.verify import verify
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.events import RunArchived

SCOPE = "_archive"
SUFFIX = ".longplay"


class _Folder(Archive):
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def __getitem__(self, run: str) -> Callable[[], Source]:
        if not (path := self._folder / f"{run}{SUFFIX}").is_file():
            raise KeyError(run)
        return functools.partial(export.Export, path)

    def __iter__(self) -> Iterator[str]:
        return (path.stem for path in self._folder.glob(f"*{SUFFIX}") if path.is_file())

    def __len__(self) -> int:
        return sum(1 for _ in self)


def archived(folder: Path) -> Archive:
    """The archive as it is at each look: runs move there while a consumer is up."""
    return _Folder(folder)


async def archive_run(log: Log, run: str, folder: Path) -> Path:
    """Frees the run's space, but only once its export has verified."""
    folder.mkdir(parents=True, exist_ok=True)
    trial, path = folder / f".{run}.unverified", folder / f"{run}{SUFFIX}"
    try:
        await export.write(LoggedRun(log, run), trial)
        proof = await verify(export.Export(trial))
        if not proof.ok:
            raise LongplayError(
                f"Run {run} stays in the broker: its export does not verify. {proof.problems[0]}"
            )
        if not proof.finished:
            raise UsageError(f"Run {run} has not finished. End it with `longplay stop {run}`.")
        if sum([len(batch) async for batch in LoggedRun(log, run).batches()]) != proof.events:
            raise LongplayError(f"Run {run} got new events while it was exported. Try again.")
        trial.replace(path)
        if sys.platform != "win32":  # Where a folder cannot be opened.
            os.fsync(handle := os.open(folder, os.O_RDONLY))  # Or a power cut could lose the only copy.
            os.close(handle)
    finally:
        trial.unlink(missing_ok=True)
    with path.open("rb") as file:
        note = RunArchived(run, hashlib.file_digest(file, "sha256").hexdigest())
    await log.remove(run)  # First, as a full store has no room for the note.
    await (await log.claim(SCOPE, "operator")).append(note)
    return path


def check_not_another(file: export.Export, folder: Path) -> None:
    """An archived run may be imported again, but no other run may take its name."""
    path = folder / f"{file.run}{SUFFIX}"
    if path.exists() and any(
        ours.record() != theirs.record()
        for ours, theirs in zip(export.Export(path).events(), file.events(), strict=False)
    ):
        raise UsageError(
            f"{path} holds a different run called {file.run}. Import into another LONGPLAY_HOME."
        )
