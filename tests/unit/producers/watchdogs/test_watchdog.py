"""When the store counts as full."""

import asyncio
from types import SimpleNamespace

import pytest

from longplay.producers.watchdogs.watchdog import store_problem

MB = 2**20


@pytest.mark.parametrize(
    ("used", "limit", "disk", "full"),
    [
        (1744, 2000, 256, False),
        (1745, 2000, 256, True),
        (75, 100, 256, False),
        (76, 100, 256, True),
        (0, 0, 255, True),
    ],
)
def test_the_store_is_full_with_256_mb_or_a_quarter_left(used, limit, disk, full):
    async def usage():
        return used * MB, limit * MB

    assert bool(asyncio.run(store_problem(SimpleNamespace(usage=usage), lambda: disk * MB))) == full
