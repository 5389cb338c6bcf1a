"""The follower: each event that counts reaches the view once, whatever happens to the snapshot or the log."""

import contextlib
import time

import pytest
from msgspec import Struct

from longplay.broker.follower import Follower, saved_seq
from longplay.broker.log import subjects
from longplay.schemas import events
from support.consumers import replace_log
from support.written import sampled, write, write_run


class Turns(Struct):
    numbers: list[int] = []
    samples: int = 0

    def apply(self, event):
        if isinstance(event.data, events.TurnEnded):
            self.numbers.append(event.data.turn)
        if isinstance(event.data, events.ReaderSampled):
            self.samples += 1


def turns(*numbers):
    return map(events.TurnEnded, numbers)


@pytest.fixture
def follower(tmp_path):
    """Makes a follower as a new process would. Its `read` has the turns that no snapshot gave it."""

    def make(log, run="a", **options):
        one = Follower(log, Turns, subjects(run), tmp_path, **{"save_every": 1} | options)
        read = Turns()
        one.listen, one.read = read.apply, read.numbers
        return one

    return make


def test_repeated_and_fenced_events_do_not_count(on_log, follower):
    @on_log
    async def _(log):
        old = await write_run(log, "a", *turns(1))
        one = follower(log)
        await one.catch_up()
        await log.publish((await log.last(subjects("a"))).record(), "story", {"Nats-Msg-Id": "again"})
        await write_run(log, "a", *turns(2))
        await write(old, *turns(9))
        assert (await one.catch_up()).numbers == (await one.catch_up()).numbers == [1, 2]


def test_the_next_follower_reads_only_what_is_past_the_snapshot(on_log, follower, tmp_path):
    @on_log
    async def _(log):
        writer = await write_run(log, "a", *turns(1, 2))
        await follower(log, file_name="turns.json").catch_up()
        assert saved_seq(tmp_path / "turns.json") == await log.last_seq()
        await write(writer, *turns(3))
        second = follower(log, file_name="turns.json")
        assert ((await second.catch_up()).numbers, second.read) == ([1, 2, 3], [3])
        (tmp_path / "turns.json").write_text("{damaged")
        assert saved_seq(tmp_path / "turns.json") is None
        assert (await follower(log, file_name="turns.json").catch_up()).numbers == [1, 2, 3]


def test_a_snapshot_waits_for_enough_events_and_enough_time(on_log, follower, tmp_path):
    @on_log
    async def _(log):
        one = follower(log, file_name="turns.json", save_every=3, save_seconds=3600)
        writer, saved = await write_run(log, "a"), []
        for more in ([1], [2], [3, 4, 5]):
            await write(writer, *turns(*more))
            await one.catch_up()
            saved.append(saved_seq(tmp_path / "turns.json"))
        one.save()
        assert [*saved, saved_seq(tmp_path / "turns.json")] == [None, 3, 3, 6]


def test_a_namesake_with_the_same_ids_in_another_log_is_read_from_its_start(on_log, follower):
    @on_log
    async def _(log):
        await write_run(log, "a", *turns(1, 2), at=1000)
        one = follower(log)
        await one.catch_up()
        assert not await one.has_lost_its_place()
        await replace_log(log)
        await write_run(log, "a", *turns(7, 8, 9), at=2000)
        assert await one.has_lost_its_place()
        assert (await follower(log).catch_up()).numbers == (await one.catch_up()).numbers == [7, 8, 9]


def test_only_a_follower_of_all_runs_keeps_what_it_has_of_one_that_left(on_log, follower):
    @on_log
    async def _(log):
        await write_run(log, "a", *turns(1))
        of_all, of_one = follower(log, "*", file_name="all.json"), follower(log)
        await of_all.catch_up()
        await of_one.catch_up()
        await log.remove("a")
        await write_run(log, "b", *turns(2))
        assert ((await of_all.catch_up()).numbers, (await of_one.catch_up()).numbers) == ([1, 2], [])


def test_damage_to_the_store_makes_it_read_everything_again_but_only_once(on_log, follower):
    @on_log
    async def _(log):
        await write_run(log, "a", *turns(1))
        await follower(log).catch_up()
        await write(await log.claim(events.STORE_SCOPE, events.STORE_ROLE), events.StoreDamaged(("b",)))
        for expected in ([1], []):
            one = follower(log)
            assert ((await one.catch_up()).numbers, one.read) == ([1], expected)


def test_a_view_that_failed_halfway_is_neither_saved_nor_used_again(on_log, follower, monkeypatch):
    def half_changing(self, event):
        self.numbers.append(-1)
        raise ZeroDivisionError

    @on_log
    async def _(log):
        writer = await write_run(log, "a", *turns(1))
        one = follower(log)
        await one.catch_up()
        await write(writer, *turns(2))
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(Turns, "apply", half_changing)
            await one.follow()
        one.save(changed=True)
        assert (await one.catch_up()).numbers == [1, 2]


def test_following_begins_up_to_date_and_wakes_those_who_wait(on_log, follower):
    @on_log
    async def _(log):
        writer = await write_run(log, "a", *turns(1))
        async with follower(log).following() as one:
            assert one.view.numbers == [1]
            await write(writer, *turns(2))
            await one.until(lambda: 2 in one.view.numbers)
            await write(writer, *turns(3))
            asked_at = time.monotonic()
            assert (await one.catch_up()).numbers == [1, 2, 3]
            assert one.behind_seconds <= time.monotonic() - asked_at


def test_updates_give_the_view_only_when_it_is_current(on_log, follower):
    @on_log
    async def _(log):
        writer = await write_run(log, "a", *turns(*range(600)))  # More than one batch.
        async with contextlib.aclosing(follower(log).updates()) as updates:
            assert len((await anext(updates)).numbers) == 600
            await write(writer, *turns(600))
            async for view in updates:
                if view.numbers[-1] == 600:
                    break


def test_skipping_to_the_end_keeps_the_story_and_then_reads_everything(on_log, follower):
    @on_log
    async def _(log):
        writer = await write_run(log, "a", sampled(), *turns(1), sampled(), *turns(2), sampled(), sampled())
        one = follower(log)
        await one.skip_to_end(keep=subjects("a", "story"))
        assert one.view == Turns([1, 2], samples=1)
        await write(writer, sampled(), *turns(3))
        assert await one.catch_up() == Turns([1, 2, 3], samples=2)
