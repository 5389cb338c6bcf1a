"""A 13-hour run with a screenshot in each turn: memory, size beside a row for each turn, and Ctrl-C."""

import asyncio
import io
import random
import signal

import pytest
from PIL import Image

from longplay.broker.log import connect
from longplay.schemas import events
from longplay.schemas.base import Picture
from support.cli import wait_for
from support.long_run import LongRun
from support.peak_memory import json_and_megabytes

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(1800)]
TURNS = 4680


async def play(address, run, turns):
    """It is pruned as by default, from 16 pictures to 4, and evicts 40 of 60 exchanges."""
    async with connect(address) as log:
        long = await LongRun(log, run).start()
        for turn in range(turns):
            noise = Image.frombytes("L", (200, 120), random.Random(turn).randbytes(24_000))
            noise.save(file := io.BytesIO(), "JPEG")
            picture = Picture(await log.blobs.put(run, file.getvalue()), "image/jpeg", 200, 120)
            if long.context.history.pictures() > 16:
                long.add("agent", events.ContextPruned(4))
            await long.play(1, picture=picture)
        await long.finish()


def write(cli, broker, run, *words):
    """What one file holds, and the most memory that the command held, in MB."""
    made, peak = json_and_megabytes(cli, "dataset", run, "-o", f"{run}.jsonl", "--nats", broker.url, *words)
    return made["files"][0], peak


def test_thirteen_hours_stream_and_the_file_grows_in_step_with_the_turns(cli, broker):
    asyncio.run(play(broker, "thirteen-hours", TURNS))
    asyncio.run(play(broker, "a-tenth", TURNS // 10))

    (long, peak), (tenth, _) = (write(cli, broker, run) for run in ("thirteen-hours", "a-tenth"))
    per_turn, _ = write(cli, broker, "a-tenth", "--per-turn")

    print(f"\n{peak:.0f} MB\n{long}\n{tenth}\n{per_turn}")
    assert peak < 300
    assert (long["replies"], long["pictures"]) == (TURNS, TURNS - 1)
    assert long["bytes"] < 11 * tenth["bytes"]
    assert tenth["bytes"] < per_turn["bytes"] / 5

    command = cli.start("dataset", "thirteen-hours", "-o", "cut.jsonl", "--nats", broker.url)
    wait_for(lambda: any(cli.folder.glob(".cut.*/*/*")), 600)
    command.send_signal(signal.SIGINT)
    assert command.wait(60) == 1 and "Interrupted" in command.err.read_text()
    assert not list(cli.folder.glob("*cut*"))
