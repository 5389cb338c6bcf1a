import asyncio
import dataclasses

import pytest

from longplay.broker.log import connect, subjects
from longplay.broker.source import LoggedRun
from longplay.projections.scorecard import ScorecardFold
from longplay.replay.archive import archived
from longplay.replay.arena.importing import import_folder
from longplay.replay.verify import verify
from support.raw_log import read_raw


@dataclasses.dataclass
class Taken:
    added: int
    warnings: list
    card: object
    events: list
    proof: object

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


@pytest.fixture
def take(on_log, tmp_path):
    """Imports a folder into a real broker, and expects the result to verify."""

    async def work(log, folder):
        done = await import_folder(log, folder, tmp_path / "scratch", archived(tmp_path / "archive"))
        source = LoggedRun(log, done.run)
        proof, card = await verify(source), (await source.fold(ScorecardFold())).result()
        assert (proof.problems, proof.finished, proof.ignored) == ([], True, 0)
        return Taken(done.added, done.warnings, card, await read_raw(log, subjects(done.run)), proof)

    return lambda arena: on_log(lambda log: work(log, arena.folder))
