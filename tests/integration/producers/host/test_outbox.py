"""The host's queue: its order, its bounds, and what a crash or a denial leaves."""

import asyncio

from longplay.broker.log import connect, subjects
from longplay.producers.host.outbox import Outbox
from longplay.schemas import events
from longplay.schemas.errors import LongplayError
from support.own_server import OwnServer
from support.raw_log import read_raw


def test_a_flood_of_feed_events_is_dropped_and_counted(broker, tmp_path):
    async def main():
        async with connect(broker) as log:
            box = Outbox(log, "flood", tmp_path / "db", max_rate=5)
            await box.claim()
            for _ in range(1000):
                box.post(events.ReaderSampled("ok"))
            box.post(events.GamePaused("kept"))
            await box.flush()
            box.close()
            return [event.data for event in await read_raw(log, subjects("flood"))]

    stored = asyncio.run(main())

    dropped = sum(data.count for data in stored if isinstance(data, events.FeedDropped))
    assert 0 < dropped == 1000 - stored.count(events.ReaderSampled("ok"))


def test_the_outbox_keeps_order_and_the_story_within_its_bound_and_across_a_crash(broker, tmp_path):
    async def main():
        async with connect(broker) as log:
            first = Outbox(log, "outbox", tmp_path / "db", max_bytes=2000)
            await first.claim()
            for number in range(50):
                first.post(events.ReaderSampled("ok", clock=number))
            first.post(events.GamePaused("kept"))
            first.close()  # With nothing delivered.
            second = Outbox(log, "outbox", tmp_path / "db")
            await second.claim()
            await second.confirm(events.ToolStarted("1.1"))
            second.close()
            return [
                event for event in await read_raw(log, subjects("outbox")) if event.kind != "epoch.claimed"
            ]

    *samples, dropped, story, started = stored = asyncio.run(main())

    assert [sample.data.clock for sample in samples] == list(range(len(samples)))
    assert 0 < len(samples) == 50 - dropped.data.count < 50
    assert (story.data.reason, started.kind) == ("kept", "tool.started")
    # The first had its id already, and keeps it.
    assert [event.place for event in stored] == [(1, 1), *((2, n) for n in range(1, len(stored)))]
    assert not (tmp_path / "db").exists()


def test_a_queue_that_is_denied_twice_keeps_its_order_and_leaves_no_gap(tmp_path):
    queued = [events.GamePaused("before"), events.GameNoted("denied"), events.GamePaused("after")]
    closed = events.GameClosed("Denied.")

    async def host(server, *bodies):
        async with connect(server.user("host")) as log:
            box = Outbox(log, "run", tmp_path / "db")
            await box.claim()
            for body in bodies:
                box.post(body)
            try:
                await box.flush()
            except LongplayError:
                await box.skip_queue(closed)
            box.close()
            return await read_raw(log, subjects("run"))

    with OwnServer(tmp_path / "own", "game.noted") as server:
        asyncio.run(host(server, *queued))
        asyncio.run(host(server))
        server.mend()
        stored = asyncio.run(host(server))

    told = [event.data for event in stored if event.kind != "epoch.claimed"]
    assert told == [queued[0], closed, closed, *queued[1:]]
    assert [event.place for event in stored] == [
        (1, 0),
        (1, 1),
        (1, 2),
        (2, 0),
        (2, 1),
        (3, 0),
        (3, 1),
        (3, 2),
    ]
