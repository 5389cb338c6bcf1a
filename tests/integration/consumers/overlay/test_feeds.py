"""Live runs' feeds, as they are followed, published and streamed."""

import asyncio
import contextlib
import math

import msgspec
import pytest

from longplay.broker.log import connect
from longplay.broker.server.config import USERS
from longplay.consumers.overlay.feed_hub import FeedHub
from longplay.consumers.overlay.run_feed import RunFeed
from longplay.schemas import events
from support.overlay import RunWriter, click, live, opened, replied, sample, started
from support.servers import Server
from support.written import eventually, meanwhile

HOUR = 3600_000


async def fresh(follower):
    return await eventually(lambda: (feed := follower.feed()) and not feed.stale and feed)


@pytest.mark.parametrize("skew", [-HOUR, HOUR])
def test_a_late_follower_reads_no_old_sample_and_shows_only_new_clicks(broker, skew):
    async def main():
        writer = RunWriter(skew)
        async with connect(broker) as log, connect(broker) as reading:
            await writer.write(log, "agent", started(), replied("Long ago."))
            await writer.write(log, "host", opened(), *[sample(gold=1)] * 50, click(), age=60_000)
            batches, seen = reading.raw_batches, []

            async def noting(*arguments, **options):
                async for batch in batches(*arguments, **options):
                    seen.extend(event.kind for event in batch)
                    yield batch

            reading.raw_batches = noting
            follower = RunFeed(reading, writer.run)
            async with log.presence.announce(writer.run, "agent"), meanwhile(follower.follow()):
                first = await eventually(follower.feed)
                assert (first.reason, first.stale, first.score, first.click) == (
                    "Long ago.",
                    True,
                    None,
                    None,
                )
                assert seen == ["run.started", "model.replied", "game.opened"]
                async with meanwhile(writer.repeat(log, sample())):
                    assert (await fresh(follower)).click is None
                    await writer.write(log, "host", click(), age=30_000)  # It was held up on its way.
                    await writer.write(log, "agent", replied("Now."))
                    await eventually(lambda: follower.feed().reason == "Now.")
                    assert follower.feed().click is None
                async with meanwhile(writer.repeat(log, sample(), click(50, 60))):
                    assert (await eventually(lambda: follower.feed().click)).box == (28, 38, 44, 44)
                    assert (await fresh(follower)).score == 7
                assert (await eventually(lambda: (feed := follower.feed()).stale and feed)).score is None

    asyncio.run(main())


@pytest.mark.heavy
def test_a_feed_outlasts_the_broker_and_ends_when_the_run_is_killed(tmp_path):
    async def main(server):
        writer = RunWriter()
        async with connect(server.address, math.inf) as log, connect(server.address, math.inf) as reading:
            follower = RunFeed(reading, writer.run)
            async with live(log, writer):
                following = asyncio.create_task(follower.follow())
                await fresh(follower)
                server.kill()
                await eventually(lambda: follower.feed().stale)
                await asyncio.to_thread(server.start)
                assert not (await fresh(follower)).ended
            await following
            assert (follower.feed().phase, follower.feed().score) == ("interrupted", None)

    with Server(tmp_path) as server:
        asyncio.run(main(server))


@pytest.fixture
def users(reused_server, on_log):
    """Each user's address, on a log that holds nothing."""
    on_log(lambda log: log.last_seq())
    return {user: reused_server.remembered.address(user) for user in USERS}


async def subscribed(log, run):
    """A queue of the feeds that this user hears, as any NATS client would subscribe to them."""
    client, queue = log._connection.client, asyncio.Queue()
    await client.subscribe(f"longplay-overlay.{run}", cb=queue.put)
    await client.flush()
    return queue


async def received(queue, matches):
    while not matches(feed := msgspec.json.decode((await queue.get()).data)):
        pass
    return feed


def test_hosts_and_viewers_hear_the_subject_up_to_the_runs_end(users):
    async def main():
        writer = RunWriter()
        async with contextlib.AsyncExitStack() as stack:
            log, host, viewer = [await stack.enter_async_context(connect(user)) for user in users.values()]
            queues = [await subscribed(one, writer.run) for one in (host, viewer)]
            await stack.enter_async_context(meanwhile(FeedHub(log, {}).broadcast()))
            await stack.enter_async_context(live(log, writer))
            for queue in queues:
                assert (await received(queue, lambda feed: not feed["stale"]))["score"] == 7
            await writer.write(log, "agent", events.RunFinished("budget_used"))
            for queue in queues:
                assert (await received(queue, lambda feed: feed["ending"]))["phase"] == "finished"

    asyncio.run(main())


@pytest.mark.parametrize("user", ["host", "viewer"])
def test_a_user_who_may_not_publish_still_has_the_feed(users, user, caplog):
    async def main():
        writer = RunWriter()
        async with connect(users["longplay"]) as log, connect(users[user]) as limited, live(log, writer):
            hub = FeedHub(limited, {})
            async with meanwhile(hub.broadcast()):
                async for feed in hub.stream(None):
                    if feed and feed.score == 7 and caplog.messages:
                        break

    asyncio.run(main())
    assert caplog.messages == ["This NATS user may not publish the overlay's feed, so it is on HTTP alone."]


def test_one_odd_run_does_not_end_the_others_feeds(users, caplog):
    async def main():
        writer, odd = RunWriter(), RunWriter()
        async with connect(users["longplay"]) as log, log.presence.announce(odd.run, "agent"):
            await odd.write(log, "agent", events.TurnEnded(0), started())
            hub = FeedHub(log, {})
            async with meanwhile(hub.broadcast()):
                await eventually(lambda: f"The overlay of run {odd.run} starts afresh" in caplog.text)
                async with live(log, writer):
                    async for feed in hub.stream(None):
                        if feed and feed.score == 7:
                            break
            assert feed.run == writer.run

    asyncio.run(main())
