"""Followers that also read the runs which have left the broker for the home's archive."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from longplay.broker.follower import Follower, V
from longplay.broker.log import Log, subjects
from longplay.broker.source import Source
from longplay.consumers.run_location import Archive
from longplay.consumers.skipped_runs import SkippedRuns
from longplay.schemas.envelope import Event
from longplay.schemas.errors import LongplayError
from longplay.schemas.events import Lane, RunArchived


class _FileFollower(Follower[V]):
    async def _read_file(self, source: Source, lane: Lane | None) -> None:
        """Adds a file's events, except those that the view already has from the broker."""
        async for batch in source.raw_batches(lane):
            self._apply(filter(self.cursor.epochs.admits, batch))


class HomeFollower(_FileFollower[V]):
    """A follower of every run of a home: those in the broker, and those in the archive.

    An event counts once, however often its run is archived and imported. `name` is the view's, for the
    warning about a file that cannot be read. The `options` are those of a `Follower`.
    """

    def __init__(
        self,
        log: Log,
        projection: type[V],
        folder: Path,
        archive: Archive,
        name: str,
        lane: Lane | None = None,
        **options: Any,
    ) -> None:
        super().__init__(log, projection, subjects(lane=lane), folder, **options)
        self._archive, self._lane, self._skipped = archive, lane, SkippedRuns(name)

    async def catch_up(self) -> V:
        await super().catch_up()
        await self.read_archive()  # Last, as a run may have moved there meanwhile.
        return self.view

    async def read_archive(self, only: Iterable[str] | None = None) -> None:
        """Adds the files that it has not read: all, or `only` those of some runs."""
        runs = self._archive if only is None else only
        async with self._reading:
            files = self.cursor.files
            for run in self._skipped.due(run for run in runs if not files.get(run)):
                files[run] = None
                with self._skipped.skipping(run, LongplayError):
                    if file := self._archive.get(run):
                        await self._read_file(file(), self._lane)
                        files[run] = file.stamp

    def _take(self, batch: list[Event]) -> None:
        """Makes a file due again if it has changed, as it does when its run is archived anew."""
        if files := self.cursor.files:
            for run in (event.data.run for event in batch if isinstance(event.data, RunArchived)):
                file = self._archive.get(run)
                if file and run in files and files[run] != file.stamp:
                    files[run] = None
        super()._take(batch)


class RunFollower(_FileFollower[V]):
    """A follower of one run, which may move between the broker and the archive. The two never mix."""

    async def catch_up_with(self, source: Source, stamp: str | None, lane: Lane) -> V:
        """The view of the broker's copy; or, given the `stamp` of an archived `source`, of its `lane`."""
        async with self._reading:
            self._load()
            if self.cursor.files != ({source.run: stamp} if stamp else {}):
                self.reset()
            if stamp and not self.cursor.files:
                self.cursor.files[source.run] = None
                await self._read_file(source, lane)
                self.cursor.files[source.run] = stamp
                self.save()
        return self.view if stamp else await self.catch_up()
