"""Runs written straight into a log, for tests that need events which play cannot give on demand."""

import asyncio
import contextlib
import functools
import hashlib

from msgspec.structs import replace

from longplay.broker.log import Writer, connect
from longplay.broker.server.embedded import EmbeddedServer
from longplay.broker.source import LoggedRun
from longplay.replay import archive, export
from longplay.schemas import events
from longplay.schemas.conditions import parse_milestone
from longplay.schemas.game import Standing
from longplay.schemas.model import ModelSettings, Reply, Usage
from longplay.schemas.rules import Rules
from stand_ins.toy_game import ToyGame

MODEL = "chat:stand-in"


def started(model=MODEL, **fields):
    game = ToyGame().describe()
    prompt, rules = events.Prompt("default", None, ""), Rules(game_seconds=100)
    return events.RunStarted(
        "0", 1, game, game.scenarios[0], 1, ModelSettings(model), prompt, rules, "Get rich.", **fields
    )


def with_milestones(start, *texts):
    """Each text is `NAME: CONDITION`."""
    return replace(start, scenario=replace(start.scenario, milestones=tuple(map(parse_milestone, texts))))


def replied(text="", usage=Usage(100, 300, 0, 20), cost=0.25, latency_ms=700, model=MODEL):  # noqa: B008
    return events.ModelReplied("", 1, "play", model, Reply(text=text, usage=usage), True, cost, latency_ms)


def called(name="dig", status="ok", gold=10, **result):
    """A call and its result."""
    standing = Standing(gold / 2, True, {"gold": gold})
    return (
        events.ToolCalled("call", 1, name, "{}", "model"),
        events.ToolFinished("call", status, "", standing=standing, **result),
    )


def sampled(clock=1.0):
    return events.ReaderSampled("ok", clock, False, {"gold": 1})


FINISHED = events.RunFinished("budget_used")


async def write(writer, *bodies, at=None):
    """`at` stands for the producer's clock. An agent writes no feed, so a role beside it does."""
    for body in bodies:
        author = _beside(writer) if (writer.role, body.lane) == ("agent", "feed") else writer
        record = author.stamp(body)
        await writer.log.publish(record if at is None else replace(record, at=at), body.lane)
    return writer


@functools.cache
def _beside(writer):
    return Writer(writer.log, writer.run, "feeder", writer.epoch)


async def write_run(log, run, *bodies, at=None):
    """Returns the writer, for more."""
    return await write(await log.claim(run, "agent"), *bodies, at=at)


async def move_to_archive(log, run, folder):
    """As `longplay archive` does, without verifying, which these runs would fail."""
    folder.mkdir(parents=True, exist_ok=True)
    await export.write(LoggedRun(log, run), path := folder / f"{run}{archive.SUFFIX}")
    await log.remove(run)
    note = events.RunArchived(run, hashlib.sha256(path.read_bytes()).hexdigest())
    await (await log.claim(events.ARCHIVE_SCOPE, "operator")).append(note)
    return path


def with_own_log(folder, test, patience=30):
    """Runs `test(log)` on a broker that holds nothing else."""

    async def main():
        async with connect(server.address, patience) as log:
            await test(log)

    with EmbeddedServer(folder / "broker") as server:
        asyncio.run(main())


async def eventually(look, seconds=120):
    """The first true value of `look()`, which may be a coroutine. The limit turns a hang into a failure."""
    async with asyncio.timeout(seconds):
        while True:
            value = look()
            if value := await value if asyncio.iscoroutine(value) else value:
                return value
            await asyncio.sleep(0.02)


@contextlib.asynccontextmanager
async def meanwhile(work):
    """Runs the coroutine during the block, and raises what it raised."""
    async with asyncio.TaskGroup() as group:
        task = group.create_task(work)
        yield
        task.cancel()
