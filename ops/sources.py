"""What a command's RUN argument names: a run in the broker, an archived run, or an export file."""

import contextlib
import zipfile
from collections.abc import AsyncIterator
from pathlib import Path

from longplay.broker.log import Log, subjects
from longplay.broker.source import LoggedRun, Source
from longplay.consumers.catalog import is_running
from longplay.ops.home import Home
from longplay.replay import archive
from longplay.replay.export import Export
from longplay.schemas.envelope import check_run_id
from longplay.schemas.errors import UsageError
from longplay.schemas.events import RunArchived, RunStarted


class Sources:
    """Connects to the broker only if a run is not a file."""

    def __init__(self, home: Home, stack: contextlib.AsyncExitStack) -> None:
        self.home, self._stack = home, stack
        self._log: Log | None = None

    async def log(self) -> Log:
        self._log = self._log or await self._stack.enter_async_context(self.home.connect())
        return self._log

    async def find(self, reference: str) -> Source:
        path = Path(reference)
        if path.is_file() and zipfile.is_zipfile(path):
            return Export(path)
        try:
            run = check_run_id(reference)
        except UsageError as error:
            if path.is_file():
                return Export(path)
            raise UsageError(f"{error} Nor is there an export file of that name.") from None
        log = await self.log()
        if await log.last(subjects(run, "story", kind=RunStarted.kind)):
            return LoggedRun(log, run)
        if opener := archive.archived(self.home.archive).get(run):
            return opener()
        for note in await log.read(subjects(archive.SCOPE, kind=RunArchived.kind)):
            if isinstance(note.data, RunArchived) and note.data.run == run:
                raise UsageError(
                    f"Run {run} was archived. Copy {run}{archive.SUFFIX} into {self.home.archive}."
                )
        raise UsageError(f"There is no run {run!r}. `longplay runs` lists the runs.")

    async def abandoned(self, source: Source) -> bool:
        """Whether no process plays the run."""
        return not (isinstance(source, LoggedRun) and await is_running(source.log, source.run))


@contextlib.asynccontextmanager
async def sources(url: str | None) -> AsyncIterator[Sources]:
    async with contextlib.AsyncExitStack() as stack:
        yield Sources(Home(url), stack)
