"""The per-run index: the same answers as a fold of the whole log, for work that does not grow with it."""

import asyncio
import errno
import io
import shutil
import uuid

import msgspec
import pytest
from PIL import Image

from longplay.broker import snapshots
from longplay.broker.log import connect
from longplay.broker.source import LoggedRun
from longplay.consumers.video.stills import last_frame
from longplay.consumers.web import turns
from longplay.consumers.web.index import RunIndex
from longplay.consumers.web.watch import OpenRun
from longplay.ops.run.request_body import request_of_turn
from longplay.projections.scorecard import ScorecardFold
from longplay.replay.archive import archived
from longplay.replay.export import Export
from longplay.replay.importing import import_run
from longplay.schemas import events
from support.long_run import LongRun, filmed
from support.raw_log import read_raw
from support.written import eventually, move_to_archive, started, write, write_run


class IndexedRun:
    """A run of its own in the shared broker, and a count of the events that are read."""

    def __init__(self, log, folder):
        self.log, self.folder, self.run = log, folder, uuid.uuid4().hex[:8]
        self.source, self.events_read = LoggedRun(log, self.run), 0
        batches = log.raw_batches

        async def counted(*arguments, **options):
            async for batch in batches(*arguments, **options):
                self.events_read += len(batch)
                yield batch

        log.raw_batches = counted

    async def write(self, turns, **options):
        return await (await LongRun(self.log, self.run, **options).start()).play(turns)

    async def open(self):
        """As a server that has just started would."""
        index = RunIndex(self.log, self.folder / "derived", archived(self.folder / "archive"), self.run)
        await index.catch_up()
        return index

    async def watch(self):
        return OpenRun(await self.open(), controls=False, replacements=pytest.fail)


@pytest.fixture
def on_run(broker, tmp_path):
    async def main(test):
        async with connect(broker) as log:
            await test(IndexedRun(log, tmp_path))

    return lambda test: asyncio.run(main(test))


async def after(index, turn):
    return turns.after_turn(await index.page_of(turn), turn)


def test_any_turn_is_what_a_fold_from_the_start_gives(on_run):
    async def test(indexed):
        run = await indexed.write(40)
        await indexed.open()
        await (await run.play(30)).finish()
        index = await indexed.open()
        assert index.head.timeline.scorecard.result() == (await indexed.source.fold(ScorecardFold())).result()
        for turn in (1, 31, 32, 33, 61, 64, 70):
            card = (await after(index, turn)).scorecard.result()
            assert (card.turns, card.score) == (turn, 10 * turn)
            sent = turns.sent_in_turn(await index.page_of(turn), turn, 1)
            assert (sent.request, sent.model) == await request_of_turn(indexed.source, turn)
            assert sent.answer.reply.text == f"Move {turn}."

    on_run(test)


def test_the_first_opening_reads_only_the_story_and_the_second_nothing(on_run):
    async def test(indexed):
        await (await indexed.write(40, samples_a_turn=10)).finish()
        story = sum([len(batch) async for batch in indexed.source.raw_batches("story")])
        indexed.events_read = 0
        await indexed.open()
        assert indexed.events_read == story
        assert (await after(await indexed.open(), 7)).scorecard.score == 70
        assert indexed.events_read == story

    on_run(test)


def test_deleting_or_damaging_its_files_changes_no_answer(on_run):
    async def test(indexed):
        await (await indexed.write(40)).finish()
        index = await indexed.open()
        before = await after(index, 5)
        shutil.rmtree(indexed.folder / "derived")
        assert await after(index, 5) == before
        for path in index.folder.iterdir():
            path.write_bytes(b"damaged")
        assert await after(index, 5) == before == await after(await indexed.open(), 5)

    on_run(test)


def test_repeated_and_fenced_events_are_ignored(on_run):
    async def test(indexed):
        run = await indexed.write(2)
        await indexed.log.claim(indexed.run, "agent")
        await run.play(1)
        for event in await read_raw(indexed.log, f"longplay.{indexed.run}.story.agent.model.replied"):
            await indexed.log.publish(event.record(), "story", {"Nats-Msg-Id": f"again {event.id}"})
        timeline = (await indexed.open()).head.timeline
        assert (timeline.turn.number, timeline.scorecard.requests.cost) == (2, 0.02)

    on_run(test)


def test_a_run_is_read_anew_as_it_leaves_the_broker_and_comes_back(on_run):
    async def test(indexed):
        await (await indexed.write(3)).finish("stopped")
        index = await indexed.open()
        file = await move_to_archive(indexed.log, indexed.run, indexed.folder / "archive")
        await index.catch_up()
        assert index.stamp
        assert index.head.timeline.scorecard.result().turns == 3
        await import_run(indexed.log, Export(file))
        await write(await indexed.log.claim(indexed.run, "supervisor"), events.RunResumed())
        for one in (await indexed.open(), index):
            await one.catch_up()
            card = one.head.timeline.scorecard.result()
            assert (one.stamp, card.turns, card.resumes) == (None, 3, 1)

    on_run(test)


def test_another_run_of_the_same_name_is_not_shown_the_old_ones_index(on_run):
    async def test(indexed):
        await (await indexed.write(3)).finish()
        await indexed.open()
        await indexed.log.remove(indexed.run)
        publish = indexed.log.publish  # The server remembers the first run's ids for two minutes.
        indexed.log.publish = lambda record, lane, *_: publish(
            record, lane, {"Nats-Msg-Id": f"2 {record.id}"}
        )
        await indexed.write(2, gold=lambda turn: -turn, origin=1)
        assert (await indexed.open()).head.timeline.scorecard.score == -2

    on_run(test)


async def add_footage(run, colours):
    """One piece with a frame at the end of each of the last turns."""
    piece, data = filmed(colours)
    await run.log.blobs.put(run.run, data)
    times = tuple(run.now - 10_000 * back for back in reversed(range(len(colours))))
    run.add("host", msgspec.structs.replace(piece, times=times))
    await run.flush()


def test_a_turn_without_a_screenshot_shows_its_own_frame_of_the_footage(on_run):
    async def strongest_channels(indexed):
        watch, found = await indexed.watch(), []
        for turn in range(5):
            if still := await watch.still(await after(watch.index, turn)):
                data = last_frame(await watch.index.source.blob(still.blob), still.ms / 1000)
                pixel = Image.open(io.BytesIO(data)).getpixel((9, 9))
            found.append(still and "RGB"[pixel.index(max(pixel))])
        return found

    async def test(indexed):
        run = await indexed.write(4)
        await add_footage(run, ["white", "red", "lime", "blue"])
        await run.finish()
        assert await strongest_channels(indexed) == [None, None, "R", "G", "B"]
        await move_to_archive(indexed.log, indexed.run, indexed.folder / "archive")
        assert await strongest_channels(indexed) == [None, None, "R", "G", "B"]

    on_run(test)


def test_a_frame_from_before_the_screenshot_is_not_shown_in_its_place(on_run):
    async def test(indexed):
        run = await indexed.write(1)  # Its screenshot is of `run.now`.
        piece, _ = filmed(["red", "blue"])
        run.add("host", msgspec.structs.replace(piece, times=(run.now - 200, run.now + 10_040)))
        await (await run.play(1)).finish()
        watch = await indexed.watch()
        assert await watch.still(await after(watch.index, 1)) is None
        assert (await watch.still(await after(watch.index, 2))).ms == 10_240  # The host's last look.
        await write(await indexed.log.claim(indexed.run, "supervisor"), events.RunResumed())
        await run.play(1)
        await watch.index.catch_up()
        assert await watch.still(await after(watch.index, 2)) is None

    on_run(test)


def test_a_live_run_shows_new_footage_and_a_sample_only_while_it_is_fresh(on_run):
    async def test(indexed):
        run = await indexed.write(2)
        watch = await indexed.watch()

        async def live(name):
            return msgspec.json.decode((await watch.topic.parts())["live"])[name]

        async def sampled():
            await write(
                run.writers["host"], events.ReaderSampled("ok", 25, False, {"gold": 99}, {"depth": 4})
            )
            return await live("sample")

        async def expired():
            return await live("sample") is None

        async with indexed.log.presence.announce(indexed.run, "agent"):
            assert await live("still") is None
            await add_footage(run, ["red", "blue"])
            assert (await eventually(lambda: live("still")))["ms"] == 10_000
            sample = await eventually(sampled)
            assert (sample["score"], sample["state"]) == (99, {"depth": 4})
            await eventually(expired)

    on_run(test)


def test_a_full_disk_changes_no_answer(on_run, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    async def test(indexed):
        run = await indexed.write(40)
        await add_footage(run, ["red"])
        watch = await indexed.watch()
        assert (await after(watch.index, 5)).scorecard.score == 50
        assert await watch.still(await after(watch.index, 40))

    monkeypatch.setattr(snapshots, "save", full)
    on_run(test)


def test_a_live_run_is_not_interrupted_by_one_silence(on_run):
    async def test(indexed):
        await indexed.write(1)
        watch = await indexed.watch()
        watch.liveness.limit = 3600

        async def status():
            watch.topic.seconds = 0
            return msgspec.json.decode((await watch.topic.parts())["now"])["card"]["status"]

        assert await status() == "interrupted"
        async with indexed.log.presence.announce(indexed.run, "agent"):
            assert await status() == "running"
        assert await status() == "running"
        assert msgspec.json.decode((await watch.topic.parts())["now"])["phase"] == "silent"
        watch.liveness.limit = 0
        assert await status() == "interrupted"

    on_run(test)


def test_a_forks_opening_has_its_own_state(on_run):
    async def test(indexed):
        first, second = (events.ReaderSampled("ok", state={"depth": depth}) for depth in (1, 2))
        begun = started(parent=events.Parent("other", 5))
        await write_run(indexed.log, indexed.run, begun, first, events.TurnStarted(5, ""), second)
        states = (await indexed.watch()).states
        assert [await states.of_turn(turn) for turn in (4, 5)] == [b'{"depth":1}', b'{"depth":2}']

    on_run(test)


def test_a_past_turn_has_the_state_of_its_last_valid_sample(on_run):
    async def states(indexed):
        watch = await indexed.watch()
        return [msgspec.json.decode(await watch.states.of_turn(turn)) for turn in range(4)]

    async def test(indexed):
        run = await indexed.write(0)
        for depths in ([1, 2], [], [3]):
            await run.play(1)
            for depth in depths:
                run.add("host", events.ReaderSampled("ok", state={"depth": depth}))
            run.add("host", events.ReaderSampled("unavailable"))
        await run.finish()
        assert await states(indexed) == [None, {"depth": 2}, None, {"depth": 3}]
        await move_to_archive(indexed.log, indexed.run, indexed.folder / "archive")
        assert await states(indexed) == [None, {"depth": 2}, None, {"depth": 3}]

    on_run(test)
