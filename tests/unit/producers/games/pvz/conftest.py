import pytest

from longplay.producers.games.pvz import data
from longplay.producers.games.pvz.reader import SnapshotReader
from stand_ins.pvz import records

BASE = 0x22000000


class StandInMemory:
    """The memory of a stand-in that is an object in this process."""

    def __init__(self, app):
        self.bytes = bytes(records.lay_out(app, BASE))

    def read(self, address, size):
        if address == records.APP_POINTER:
            return BASE.to_bytes(4, "little")
        return self.bytes[address - BASE :][:size]


@pytest.fixture
def snapshot():
    """What the reader makes of a `world.App`."""
    return lambda app: SnapshotReader(StandInMemory(app), data.shipped()).look()
