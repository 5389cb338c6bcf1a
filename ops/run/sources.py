"""What a command's RUN argument names: a run in the broker, an archived run, or an export file."""

import contextlib
import logging
import os
import zipfile
from collections.abc import AsyncGenerator
from pathlib import Path

from msgspec.structs import replace

from longplay.broker.log import Log
from longplay.broker.source import LoggedRun, Source
from longplay.consumers.catalog import is_running, scorecards
from longplay.consumers.report import run_summary
from longplay.consumers.report.scoring import Scoring
from longplay.consumers.run_location import locate, why_absent
from longplay.ops.config.home import Home
from longplay.projections.scorecard import Scorecard
from longplay.projections.series import as_placed, replacements
from longplay.replay.export import Export
from longplay.replay.parents_play import with_parents_play
from longplay.replay.rerun.findings import UncheckedError
from longplay.replay.rerun.lineage import parts_of
from longplay.schemas.envelope import Event, check_run_id
from longplay.schemas.errors import UsageError
from longplay.schemas.events import Lane, RunFinished, RunResumed

logger = logging.getLogger("longplay")


class Sources(contextlib.AsyncExitStack):
    """Finds runs by id or by file, within `async with`. It connects only for a run that is not a file."""

    def __init__(self, url: str | None, folder: str | os.PathLike[str] | None = None) -> None:
        super().__init__()
        self.home = Home(url, folder)
        self._log: Log | None = None
        self._of_home: list[Source] = []

    async def log(self) -> Log:
        """The broker's log, which is connected on first use."""
        self._log = self._log or await self.enter_async_context(self.home.connect())
        return self._log

    async def scorecards(self) -> list[Scorecard]:
        """The scorecards of all the runs of the home, oldest first."""
        return await scorecards(await self.log(), self.home.derived, self.home.archived())

    async def find(self, reference: str) -> Source:
        """The run of that id, or the export at that path. Another file does not hide a run of its name."""
        path = Path(reference)
        if path.is_file() and zipfile.is_zipfile(path):
            return Export(path)
        try:
            run = check_run_id(reference)
        except UsageError as error:
            if path.is_file():
                return Export(path)
            raise UsageError(f"{error} Nor is there an export file of that name.") from None
        return await self.find_run(run)

    async def find_run(self, run: str) -> Source:
        """The home's run of that id. It opens no other file, so a log may give the id."""
        check_run_id(run)
        log = await self.log()
        if source := await locate(log, self.home.archived(), run):
            self._of_home.append(source)
            return source
        raise UsageError(await why_absent(log, run))

    async def result(self, source: Source, scoring: Scoring | None) -> run_summary.RunSummary:
        """The run's result. In a home, a later attempt of its series may have taken its place."""
        abandoned = await self.abandoned(source)
        run = await run_summary.read(source, abandoned, scoring)
        if run.card.parent and scoring and scoring.needs_past:
            run = await run_summary.read(await self._with_past(source, scoring), abandoned, scoring)
        if not (run.card.series and source in self._of_home):
            return run
        return replace(run, card=as_placed(run.card, replacements(await self.scorecards())))

    async def _with_past(self, fork: Source, scoring: Scoring) -> Source:
        """A fork with what its parents had achieved under this scoring, if they are in the home."""
        try:
            parts = await parts_of(fork, self.find_run)
        except UncheckedError as error:
            logger.warning(
                "%s Without that, new milestones and wins are judged from where the fork begins.", error
            )
            return fork
        return await with_parents_play(parts, scoring.applied_to(parts[-1].start))

    async def raw_batches(
        self, source: Source, lane: Lane | None, follow: bool
    ) -> AsyncGenerator[list[Event]]:
        """What a run has stored, which may hold more than `lane`. `follow` goes on until nobody plays it."""
        finished = abandoned = False
        # The end of a run is in its story, so a follower of the feed reads both lanes.
        batches = source.raw_batches(None if follow and lane == "feed" else lane, follow)
        async with contextlib.aclosing(batches):
            async for batch in batches:
                for event in batch:
                    if isinstance(event.data, RunFinished | RunResumed):
                        finished = isinstance(event.data, RunFinished)
                if batch:
                    yield batch
                elif finished or abandoned:
                    return
                else:  # One more round brings what it wrote as it left.
                    abandoned = await self.abandoned(source)

    async def abandoned(self, source: Source) -> bool:
        """Whether no process plays the run."""
        return not (isinstance(source, LoggedRun) and await is_running(source.log, source.run))
