"""From a sample's publication to its arrival at a consumer. Both ends are in one process, for one clock."""

import asyncio
import contextlib
import json
import statistics
import time
import uuid
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
import nats
from nats.aio.msg import Msg

from bench import logs
from bench.rig import Home, Rig, Row
from longplay.broker.connection import EVENTS
from longplay.broker.log import subjects
from longplay.broker.system.tasks import first
from longplay.producers.host.outbox import Outbox

_SAMPLES, _GAP_SECONDS = 400, 0.005


async def _median(
    send: Callable[[Any], Awaitable[object]], things: list[Any], seen: asyncio.Queue[float]
) -> float:
    took = []
    for thing in things:
        await asyncio.sleep(_GAP_SECONDS)
        began = time.perf_counter()
        await send(thing)
        took.append(await seen.get() - began)
    return statistics.median(took) * 1000


async def _ours(home: Home) -> float:
    """Encoded, through the host's outbox on disk, and decoded at the other end."""
    run, seen = uuid.uuid4().hex, asyncio.Queue[float]()
    async with home.connect() as sending, home.connect() as reading:
        with contextlib.closing(Outbox(sending, run, home.folder / f"{run}.db")) as outbox:
            await outbox.claim()

            async def send(sample: Any) -> None:
                outbox.post(sample)

            async def follow() -> None:
                async for batch in reading.raw_batches(subjects(run, "feed"), follow=True):
                    for _ in batch:
                        seen.put_nowait(time.perf_counter())

            samples = [logs.sample(number) for number in range(_SAMPLES)]
            return await first(_median(send, samples, seen), follow(), outbox.deliver())


async def _bare(home: Home) -> float:
    """Bytes, from nats-py's acknowledged publish to a callback behind one standing pull."""
    run, seen = uuid.uuid4().hex, asyncio.Queue[float]()
    sending, reading = [await nats.connect(home.address.url, **home.address.options()) for _ in range(2)]
    subject, stream = f"longplay.{run}.feed.host.reader.sampled", sending.jetstream()

    async def receive(_: Msg) -> None:
        seen.put_nowait(time.perf_counter())

    async def send(payload: bytes) -> None:
        await stream.publish(subject, payload, headers={"Nats-Msg-Id": f"{run}:{time.time_ns()}"})

    await stream.add_consumer(EVENTS, name=run, filter_subject=subject, ack_policy="none", mem_storage=True)
    await reading.subscribe(inbox := reading.new_inbox(), cb=receive)
    pull = json.dumps({"batch": _SAMPLES}).encode()
    await reading.publish(f"$JS.API.CONSUMER.MSG.NEXT.{EVENTS}.{run}", pull, reply=inbox)
    payloads = [msgspec.json.encode(logs.sample(number)) for number in range(_SAMPLES)]
    median = await _median(send, payloads, seen)
    await stream.delete_consumer(EVENTS, run)
    await asyncio.gather(sending.close(), reading.close())
    return median


def measure(rig: Rig) -> list[Row]:
    with rig.home() as home:
        ours, bare = rig.medians(lambda: asyncio.run(_ours(home)), lambda: asyncio.run(_bare(home)))
    return [Row("Sample published to seen, median", "ms", ours, "bare publish and delivery", bare, 2)]
