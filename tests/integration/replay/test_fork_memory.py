import asyncio
import subprocess
import sys
import uuid

import pytest

from longplay.broker.log import connect
from support.long_run import TURN_SECONDS, LongRun

TURNS = 13 * 3600 // TURN_SECONDS
FORKING = """
import asyncio, re, sys
from pathlib import Path
from longplay.broker.connection import Address
from longplay.broker.log import connect
from longplay.broker.source import LoggedRun
from longplay.replay import fork

async def main(url, run):
    async with connect(Address(url)) as log:
        source = LoggedRun(log, run)
        turns = await fork.exact_turns(source, repeats=True)
        point = await fork.checkpoint_for(source, turns[-1], repeats=True)
        (forked,) = await fork.inheritance(source, point, await fork.parent_in(source))
    kilobytes = re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]
    print(len(turns), len(forked.catch_up), int(kilobytes) // 1000)

asyncio.run(main(*sys.argv[1:]))
"""


@pytest.mark.heavy
@pytest.mark.timeout(900)
def test_the_last_turn_of_thirteen_hours_is_found_and_handed_on_in_little_memory(broker):
    async def write():
        async with connect(broker) as log:
            return (await (await LongRun(log, uuid.uuid4().hex).start()).play(TURNS)).run

    printed = subprocess.check_output(
        [sys.executable, "-c", FORKING, broker.url, asyncio.run(write())], text=True
    )

    print(printed)
    turns, steps, megabytes = map(int, printed.split())
    assert (turns, steps) == (TURNS, TURNS - 1)
    assert megabytes < 300
