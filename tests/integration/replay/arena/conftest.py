import asyncio
import contextlib
import dataclasses

import pytest

from longplay.broker.log import connect
from longplay.broker.source import LoggedRun
from longplay.projections.scorecard import ScorecardFold
from longplay.replay import export
from longplay.replay.archive import archived
from longplay.replay.arena.folder import RunFolder
from longplay.replay.arena.importing import TranslatedRun, import_folder
from longplay.replay.verify import verify


@dataclasses.dataclass
class ImportedRun:
    added: int | None
    warnings: list
    card: object
    events: list
    verified: object

    def of(self, kind):
        return [event.data for event in self.events if event.kind == kind]


@pytest.fixture
def on_log(broker):
    def run(work):
        async def main():
            async with connect(broker) as log:
                return await work(log)

        return asyncio.run(main())

    return run


async def _examine(source, warnings, added=None):
    verified, card = await verify(source), (await source.fold(ScorecardFold())).result()
    assert (verified.problems, verified.finished, verified.ignored) == ([], True, 0)
    return ImportedRun(added, warnings, card, [event async for event in source.events()], verified)


@pytest.fixture
def imported(on_log, tmp_path):
    """Imports a folder into a real broker, and expects the result to verify."""

    async def work(log, folder):
        done = await import_folder(log, folder, tmp_path / "scratch", archived(tmp_path / "archive"))
        return await _examine(LoggedRun(log, done.run), done.warnings, done.added)

    return lambda arena: on_log(lambda log: work(log, arena.folder))


@pytest.fixture
def translated(tmp_path):
    """The same with no broker: a folder as the export that would be imported."""

    async def work(arena):
        source = TranslatedRun(RunFolder(arena.folder), tmp_path, arena.run)
        await export.write(source, tmp_path / "run.longplay")
        with contextlib.closing(export.Export(tmp_path / "run.longplay")) as written:
            return await _examine(written, source.warnings)

    return lambda arena: asyncio.run(work(arena))
