"""The log against a real nats-server."""

import asyncio
import contextlib
import json
import os
import uuid

import nats
import pytest

from longplay.broker import reader
from longplay.broker.blobs import MissingBlobError, name_of
from longplay.broker.connection import Address, BrokerUnreachableError, StoreFullError
from longplay.broker.log import RoleTakenError, connect, subjects
from longplay.schemas.epochs import EpochFilter
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.events import GamePaused, OutageEnded, ReaderSampled, TurnEnded, Unknown
from support.raw_log import read_raw
from support.servers import Server, current_server, free_port


@pytest.fixture(params=["system", pytest.param("current", marks=pytest.mark.heavy)])
def server(request, tmp_path):
    with Server(tmp_path, current_server() if request.param == "current" else None) as running:
        yield running


def with_log(server, test, patience=60):
    async def main():
        async with connect(server.address, patience) as log:
            return await test(log)

    return asyncio.run(main())


def clocks(events):
    return [event.data.clock for event in events if event.kind == "reader.sampled"]


def test_a_filter_reads_one_run_or_lane_in_order_from_any_cursor(server):
    async def test(log):
        one, other = await log.claim("one", "host"), await log.claim("other", "host")
        for number in range(1200):
            await (one if number % 2 else other).append(ReaderSampled("ok", clock=number))
        await one.append(GamePaused("why"))
        events = await read_raw(log, subjects("one"))
        assert clocks(events) == list(range(1, 1200, 2))
        assert [event.id for event in events] == [f"one:host:1:{counter}" for counter in range(602)]
        assert clocks(await read_raw(log, subjects(), events[300].seq)) == list(range(600, 1200))
        assert [event.kind for event in await read_raw(log, subjects("one", "story"))] == [
            "epoch.claimed",
            "game.paused",
        ]
        assert await read_raw(log, subjects("nobody")) == []

    with_log(server, test)


def test_a_slow_reader_gets_every_large_event(server):
    async def test(log):
        writer = await log.claim("run", "host")
        for number in range(60):  # Three times what one pull may carry.
            await writer.append(ReaderSampled("ok", clock=number, reason="x" * 400_000))
        seen = []
        async for batch in log.raw_batches(subjects("run")):
            seen += clocks(batch)
            await log.usage()  # Meanwhile the rest of the pull arrives.
        assert seen == list(range(60))

    with_log(server, test)


def test_writer_and_follower_lose_and_double_nothing_when_the_server_is_killed(server):
    async def test(log):
        writer, seen = await log.claim("run", "host"), []

        async def write():
            for number in range(900):
                await writer.append(ReaderSampled("ok", clock=number))

        async def follow():
            async with contextlib.aclosing(log.raw_batches(subjects("run"), follow=True)) as batches:
                async for batch in batches:
                    seen.extend(clocks(batch))
                    if seen and seen[-1] == 899:
                        return

        async def sabotage():
            for count in (1, 300, 600):
                while len(seen) < count:
                    await asyncio.sleep(0.001)
                server.kill()
                await asyncio.to_thread(server.start)

        await asyncio.gather(write(), follow(), sabotage())
        assert seen == clocks(await read_raw(log, subjects("run"))) == list(range(900))

    with_log(server, test)


def test_a_follower_that_has_received_nothing_keeps_its_cursor_over_a_restart(server):
    async def test(log):
        writer = await log.claim("run", "host")
        _, seq = await writer.append(ReaderSampled("ok", clock=1))
        async with contextlib.aclosing(log.raw_batches(subjects("run"), seq, follow=True)) as batches:
            assert await anext(batches) == []
            server.kill()
            await asyncio.to_thread(server.start)
            await writer.append(ReaderSampled("ok", clock=2))
            while not (batch := await anext(batches)):
                pass
        assert clocks(batch) == [2]

    with_log(server, test)


def test_an_append_sent_again_is_stored_once_and_a_late_repeat_is_ignored(server):
    async def test(log):
        record = (await log.claim("run", "host")).stamp(GamePaused("once"))
        assert await log.publish(record, "story") == await log.publish(record, "story")
        await log.publish(record, "story", {"Nats-Msg-Id": "as after the server's window"})
        events = await read_raw(log, subjects("run", kind="game.paused"))
        assert list(map(EpochFilter().admits, events)) == [True, False]

    with_log(server, test)


def test_a_cancelled_append_leaves_no_gap(server):
    async def test(log):
        writer = await log.claim("run", "host")
        for steps in range(12):
            task = asyncio.create_task(writer.append(GamePaused("cancelled")))
            for _ in range(steps):
                await asyncio.sleep(0)
            if task.cancel():
                with pytest.raises(asyncio.CancelledError):
                    await task
            await writer.append(GamePaused("kept"))
        events = await read_raw(log, subjects("run"))
        assert [event.place[1] for event in events] == list(range(len(events)))

    with_log(server, test)


def test_of_rivals_for_a_role_one_wins_and_the_old_epoch_is_fenced_out(server):
    async def test(log):
        for _ in range(20):
            run = uuid.uuid4().hex
            claims = await asyncio.gather(
                *(log.claim(run, "agent", after=0) for _ in range(5)), return_exceptions=True
            )
            assert sorted(type(claim).__name__ for claim in claims) == [RoleTakenError.__name__] * 4 + [
                "Writer"
            ]
        old, new = await log.claim("run", "agent"), await log.claim("run", "agent")
        await old.append(GamePaused("late"))
        await new.append(GamePaused("current"))
        admitted = filter(EpochFilter().admits, await read_raw(log, subjects("run")))
        assert [event.data.reason for event in admitted if event.kind == "game.paused"] == ["current"]

    with_log(server, test)


def test_blobs_are_chunked_stored_once_and_kept_per_run(server):
    async def test(log):
        data = os.urandom(2_500_000)
        blob = await log.blobs.put("one", data)
        used = (await log.usage())[0]
        assert await log.blobs.put("one", data) == blob
        assert (await log.usage())[0] == used
        await log.blobs.put("other", data)
        await log.remove("one")
        assert await log.blobs.get("other", blob) == data
        assert await log.blobs.get("other", name_of(b"")) == b""
        with pytest.raises(MissingBlobError, match=blob.sha256):
            await log.blobs.get("one", blob)

    with_log(server, test)


@pytest.mark.parametrize("size", [2**19 - 40, 2**20 - 60, 5 * 2**20])
def test_an_event_near_or_over_the_message_limit_arrives_whole(server, size):
    async def test(log):
        await (await log.claim("run", "host")).append(GamePaused("x" * size))
        assert len((await log.last(subjects("run"))).data.reason) == size

    with_log(server, test)


def test_events_past_the_limits_are_refused_and_leave_no_gap(server):
    async def test(log):
        writer, deep = await log.claim("run", "host"), {}
        for depth in range(5000):
            deep = {"in": deep}
            if depth in (70, 4999):
                with pytest.raises(LongplayError, match="nests deeper than 64"):
                    await writer.append(ReaderSampled("ok", state=deep))
        with pytest.raises(LongplayError, match="over the limit"):
            await writer.append(GamePaused("x" * 17 * 2**20))
        assert (await writer.append(GamePaused("[{" * 1000)))[0] == "run:host:1:1"

    with_log(server, test)


def test_a_foreign_producers_junk_is_reported_and_skipped_and_its_unknown_kinds_are_kept(server, caplog):
    def envelope(counter, kind, data, **changes):
        fields = {
            "id": f"run:camera:1:{counter}",
            "run": "run",
            "role": "camera",
            "kind": kind,
            "v": 1,
            "at": 5,
        }
        return json.dumps(fields | {"data": data} | changes, indent=1).encode()

    junk = [
        b"",
        b"\xff\xfe",
        b"[" * 100_000,
        envelope(0, "game.paused", {"reason": 5}),
        envelope(0, "game.paused", {"reason": "x"}, run="other"),
        envelope(0, "run.finished", {"ending": "stopped"}),  # Not the kind that its subject names.
        envelope(0, "game.paused", {"reason": "\ud800"}),
        envelope(0, "game.paused", {}, spill={"sha256": "0" * 64, "size": 9}),
    ]

    async def test(log):
        client = await nats.connect(server.url)
        for payload in [*junk, envelope(0, "game.paused", {"reason": "fine", "new": 1})]:
            await client.jetstream().publish("longplay.run.story.camera.game.paused", payload)
        await client.jetstream().publish(
            "longplay.run.story.camera.game.paused", envelope(1, "game.paused", {}, v=9)
        )
        await client.jetstream().publish(
            "longplay.run.feed.camera.cat.seen", envelope(2, "cat.seen", {"cats": 2})
        )
        await client.close()
        return await read_raw(log, subjects("run"))

    known, newer, unknown = with_log(server, test)

    assert (known.data, newer.data, unknown.data) == (GamePaused("fine"), Unknown(), Unknown())
    assert unknown.line().count(b"\n") == 1
    assert json.loads(unknown.line())["data"] == {"cats": 2}
    assert caplog.text.count("Skipped message") == len(junk)


def test_a_full_store_refuses_loudly_and_keeps_its_oldest_events(tmp_path):
    async def test(log):
        writer, stored = await log.claim("run", "host"), 0
        with pytest.raises(StoreFullError, match="longplay archive"):
            while stored < 1000:
                await writer.append(ReaderSampled("ok", clock=stored, reason="x" * 50_000))
                stored += 1
        assert clocks(await read_raw(log, subjects("run")))[:stored] == list(range(stored))

    with Server(tmp_path, jetstream={"store_dir": str(tmp_path), "max_file_store": 2**21}) as server:
        with_log(server, test)


def test_presence_ends_with_the_connection(server):
    async def test(log):
        async with connect(server.address) as other, other.presence.announce("run", "agent"):
            await other.last_seq()
            assert await log.presence.alive("run", "agent", 60)
            assert not await log.presence.alive("run", "host", 60)
        assert not await log.presence.alive("run", "agent", 1)

    with_log(server, test)


def test_a_server_that_cannot_serve_is_named_with_the_fix_and_no_password(tmp_path):
    async def attempt(url):
        async with connect(Address(url)):
            pass

    with pytest.raises(BrokerUnreachableError, match="Check the address") as error:
        asyncio.run(attempt(f"nats://me:hunter2@127.0.0.1:{free_port()}"))
    assert "hunter2" not in str(error.value)
    with pytest.raises(UsageError, match="nats://HOST:PORT"):
        asyncio.run(attempt("http://127.0.0.1:x"))
    with Server(tmp_path, jetstream=False) as server, pytest.raises(UsageError, match="JetStream off"):
        asyncio.run(attempt(server.url))
    with Server(tmp_path, authorization={"token": "right"}) as server:
        with pytest.raises(BrokerUnreachableError, match="credentials"):
            asyncio.run(attempt(server.url.replace("//", "//wrong@")))
        asyncio.run(attempt(server.url.replace("//", "//right@")))


def test_a_stream_that_would_drop_events_is_refused(server):
    async def test(log):
        client = await nats.connect(server.url)
        config = (await client.jetstream().stream_info("LONGPLAY")).config
        await client.jetstream().update_stream(config, discard="old")
        await client.close()

    with_log(server, test)
    with pytest.raises(UsageError, match="discard=new"):
        with_log(server, test)


def test_a_read_from_a_cursor_finds_an_event_behind_many_of_other_runs(server):
    """NATS 2.9 miscounts what a filtered consumer has left, if it starts amid the filter's subjects."""

    async def check(log):
        ours, others = await log.claim("ours", "agent"), await log.claim("others", "agent")
        bodies = OutageEnded(), TurnEnded(1), OutageEnded()
        for body in bodies * 2:
            _, cursor = await ours.append(body)
        for _ in range(150):
            await others.append(TurnEnded(1))
        _, seq = await ours.append(OutageEnded())

        for after in range(2, cursor + 40):
            assert [event.seq for event in await read_raw(log, subjects("ours"), after)][-1:] == [seq], after

    with_log(server, check)


@pytest.mark.parametrize("overcount", [0, 5])
def test_a_follower_catches_up_under_a_steady_flow(server, monkeypatch, overcount):
    """NATS 2.9 now and then counts too many messages as pending, for as long as the consumer lives."""
    receive = reader._Pull._receive

    def miscounting(pull, subject, reply, headers, payload):
        if reply:
            numbers, _, pending = reply.rpartition(b".")
            reply = b"%s.%d" % (numbers, int(pending) + overcount)
        receive(pull, subject, reply, headers, payload)

    async def test(log):
        writer = await log.claim("run", "host")
        async with contextlib.aclosing(log.raw_batches(subjects("run"), follow=True, pace=0.01)) as batches:
            sizes = [len(await anext(batches))]
            for _ in range(8):
                await writer.append(ReaderSampled("ok"))  # So the server never answers that it has none.
                sizes.append(len(await anext(batches)))
        assert 0 in sizes

    monkeypatch.setattr(reader._Pull, "_receive", miscounting)
    with_log(server, test)
