"""A slim export is the whole run but for its footage, and never takes the place of a copy that has that."""

import asyncio
import itertools

import pytest

from longplay.broker.blobs import name_of
from longplay.broker.source import LoggedRun, Source
from longplay.replay import archive, export
from longplay.replay.export import Export
from longplay.replay.importing import import_run
from longplay.replay.slim import Slim
from longplay.replay.verify import verify
from longplay.schemas import envelope, events
from longplay.schemas.errors import UsageError
from support.written import FINISHED, called, started, with_own_log

FILMS = {name_of(data): data for data in (b"first film" * 9000, b"second film" * 9000)}
PIECES = [events.FootageRecorded(blob, 64, 36, (1,)) for blob in FILMS]
BODIES = (started(), PIECES[0], *called(), PIECES[1], FINISHED)


class Filmed(Source):
    """The first events of a run with two pieces of footage."""

    run = "filmed"

    def __init__(self, length=None):
        self.length = length

    async def raw_batches(self, lane=None, follow=False):
        counters, batch = {"host": itertools.count(), "agent": itertools.count()}, []
        for seq, body in enumerate(BODIES[: self.length], 1):
            role = "host" if body.lane == "feed" else "agent"
            name = f"filmed:{role}:1:{next(counters[role])}"
            record = envelope.Record(name, "filmed", role, body.kind, 1, seq, envelope.encode_data(body))
            batch.append(envelope.decode(record, seq, body.lane))
        yield batch

    async def blob(self, blob):
        return FILMS[blob]


async def saved(source, path):
    await export.write(source, path)
    return Export(path)


async def pieces_in(source):
    return [event.kind.removeprefix("footage.") async for event in source.events("feed")]


def test_a_slim_file_holds_no_footage_and_lacks_no_event(tmp_path):
    async def test():
        full, slim = await saved(Filmed(), tmp_path / "a"), await saved(Slim(Filmed()), tmp_path / "b")
        report = await verify(slim)
        assert (report.ok, report.events, report.blobs, report.warnings) == (True, len(BODIES), 0, [])
        assert slim.manifest.sha256["story"] == full.manifest.sha256["story"]
        assert full.path.stat().st_size - slim.path.stat().st_size > sum(map(len, FILMS.values()))

    asyncio.run(test())


def test_a_full_file_may_replace_a_slim_one_but_not_the_other_way(tmp_path):
    async def test():
        full, slim = await saved(Filmed(2), tmp_path / "a"), await saved(Slim(Filmed()), tmp_path / "b")
        await export.check_replaceable(slim.path, Filmed())
        await export.check_replaceable(slim.path, Slim(Filmed()))
        with pytest.raises(UsageError, match="holds footage of run filmed that would be left out"):
            await export.check_replaceable(full.path, slim)

    asyncio.run(test())


def test_importing_and_archiving_add_footage_and_never_lose_it(tmp_path):
    async def test(log):
        folder, here = tmp_path / "archive", LoggedRun(log, "filmed")
        archived = archive.archived(folder)
        full, slim = await saved(Filmed(), tmp_path / "a"), await saved(Slim(Filmed()), tmp_path / "b")

        await import_run(log, await saved(Filmed(2), tmp_path / "c"), archived)
        assert await import_run(log, slim, archived) == len(BODIES) - 2
        assert await pieces_in(here) == ["recorded", "omitted"]
        await archive.archive_run(log, "filmed", folder)
        with pytest.raises(UsageError, match="archive holds other footage"):
            await import_run(log, await saved(Filmed(5), tmp_path / "d"), archived)

        await import_run(log, archived["filmed"](), archived)
        assert await import_run(log, full, archived) == len(BODIES)
        assert await import_run(log, slim, archived) == 0
        assert await pieces_in(here) == ["recorded", "recorded"]
        assert (await verify(here)).ok

        await archive.archive_run(log, "filmed", folder)
        assert await import_run(log, slim, archived) == 0
        assert await pieces_in(archived["filmed"]()) == ["recorded", "recorded"]

    with_own_log(tmp_path, test)
