"""Exporting an emulated run, and verifying it with some of its events changed."""

import asyncio
import dataclasses

from msgspec.structs import replace

from longplay.broker.log import connect
from longplay.broker.source import LoggedRun
from longplay.ops.config import plugins
from longplay.replay import export
from longplay.replay.verify import verify


def exported(broker, played, folder):
    async def write():
        async with connect(broker) as log:
            await export.write(LoggedRun(log, played.run), folder / "run.longplay")

    asyncio.run(write())
    return folder / "run.longplay"


@dataclasses.dataclass
class Edited:
    """A log in which `edit` gives each event's data."""

    source: object
    edit: object

    def __getattr__(self, name):
        return getattr(self.source, name)

    async def raw_batches(self):
        async for batch in self.source.raw_batches():
            yield [replace(event, data=self.edit(event.data)) for event in batch]


def verification_of(path, edit=lambda data: data, find_game=plugins.find_game):
    return asyncio.run(verify(Edited(export.Export(path), edit), find_game))


def at(kind, frame, /, **changes):
    return lambda data: replace(data, **changes) if isinstance(data, kind) and data.frame == frame else data
