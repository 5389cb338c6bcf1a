"""The keeper's repair of a damaged store: nothing intact is lost, and the hurt runs are marked."""

import asyncio
import os
import random

import pytest

from longplay.broker.log import connect, subjects
from longplay.broker.server.embedded import EmbeddedServer
from longplay.broker.source import LoggedRun
from longplay.broker.store import blocks, losses
from longplay.broker.store.checker import StoreChecker
from longplay.broker.store.inventory import Inventory
from longplay.broker.system import disk
from longplay.consumers.catalog import scorecards
from longplay.consumers.tables.tables import Tables
from longplay.ops.config.home import Home
from longplay.replay import export
from longplay.replay.archive import archive_run, archived
from longplay.replay.export import Export
from longplay.replay.importing import import_run
from longplay.schemas import events
from support.cli import wait_for
from support.raw_log import read_raw
from support.servers import current_server
from support.store import block_of, lose_index, overwrite, records_of
from support.written import FINISHED, called, started, write_run


@pytest.fixture(params=["2.9", pytest.param("current", marks=pytest.mark.heavy)])
def in_home(request, tmp_path, monkeypatch):
    """Runs `work(log, home)` as one command would: the home's server starts before it, and stops after."""
    monkeypatch.setenv("LONGPLAY_HOME", str(tmp_path))
    monkeypatch.delenv("LONGPLAY_NATS_URL", raising=False)
    if request.param == "current":
        monkeypatch.setenv("LONGPLAY_NATS_SERVER", current_server())

    async def command(work):
        async with (home := Home()).connect() as log:
            return await work(log, home)

    return lambda work: asyncio.run(command(work))


async def three_runs(log, home):
    for run in ("a", "b", "c"):
        save = await log.blobs.put(run, run.encode() * 20_000)
        saved = events.GameSaved(save, called()[1].standing)
        await write_run(log, run, started(), saved, *called(), *[events.GameNoted("x" * 500)] * 20, FINISHED)


async def look(log, home):
    """Each run's damage, and the ids of the events that the players wrote."""
    found = await scorecards(log, home.derived, archived(home.archive))
    ids = [event.id for event in await read_raw(log, subjects(role="agent"))]
    return {card.run: card.damage for card in found}, ids


@pytest.mark.parametrize("seed", range(4))
def test_whatever_bytes_are_hit_the_other_events_stay_and_the_hurt_runs_are_marked(in_home, tmp_path, seed):
    in_home(three_runs)
    _, ids = in_home(look)
    block, chance = block_of(tmp_path), random.Random(seed)
    data, stamp = block.read(), block.path.stat()
    start, size = chance.randrange(len(data) - 5000), (1, 1, 700, 5000)[seed]
    overwrite(block, start, bytes(byte ^ 0x10 for byte in data[start : start + size]))
    if seed % 2:
        lose_index(block)
    else:  # As when the disk itself decays, and nothing about the file shows it.
        os.utime(block.path, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    hit = [record for record in blocks.records(data) if record.end > start and record.start < start + size]

    damage, left = in_home(look)

    assert left == [name for seq, name in enumerate(ids, 1) if seq not in {record.seq for record in hit}]
    assert {run for run in "abc" if damage.get(run, "its start is gone")} == {record.run for record in hit}
    assert in_home(look) == (damage, left)
    assert len(losses.notices(tmp_path / "broker")) == 1


def test_a_run_that_is_gone_altogether_is_named_and_its_sequences_are_not_given_again(in_home, tmp_path):
    in_home(three_runs)
    _, ids = in_home(look)
    block = block_of(tmp_path)
    os.truncate(block.path, records_of(block, "c")[0].start + 7)

    assert in_home(look)[0] == {"a": None, "b": None}
    assert "Run c lost all of its events" in losses.notices(tmp_path / "broker")[0]
    assert min(event.seq for event in in_home(lambda log, _: read_raw(log, subjects(role="store")))) > len(
        ids
    )


def test_a_deleted_block_is_told(in_home, tmp_path):
    in_home(three_runs)
    block_of(tmp_path).path.unlink()

    assert in_home(look) == ({}, [])
    assert losses.notices(tmp_path / "broker")[0].count("lost all of its events") == 3


def test_a_damaged_blob_marks_its_run_and_spares_the_later_ones(in_home, tmp_path):
    in_home(three_runs)
    block = block_of(tmp_path, "LONGPLAY_BLOBS")
    overwrite(block, 4096, bytes(4096))
    lose_index(block)

    async def save_of_c(log, home):
        saved = await log.last(subjects("c", kind="game.saved"))
        return await LoggedRun(log, "c").blob(saved.data.save)

    damage, _ = in_home(look)
    assert "1 of its pictures, saves" in damage.pop("a") and damage == {"b": None, "c": None}
    assert in_home(save_of_c) == b"c" * 20_000


def test_half_a_write_after_a_crash_hurts_no_run(in_home, tmp_path):
    async def unfinished(log, home):
        await write_run(log, "a", started(), *called())

    in_home(unfinished)
    before, block = in_home(look), block_of(tmp_path)
    overwrite(block, len(block.read()), block.read()[:100])

    assert in_home(look) == before
    assert "was cut short" in losses.notices(tmp_path / "broker")[0]


def test_blocks_that_the_server_drops_with_an_archived_run_are_no_damage(in_home, tmp_path):
    async def archive_a_large_run(log, home):
        writer = await write_run(log, "large", started())
        for _ in range(50):
            await writer.append(events.GameNoted("x" * 400_000))
        await writer.append(FINISHED)
        await three_runs(log, home)
        first = block_of(tmp_path)
        await asyncio.to_thread(wait_for, lambda: Inventory(tmp_path / "broker/store").load(first).size)
        await archive_run(log, "large", home.archive)
        assert not first.path.exists()

    in_home(archive_a_large_run)
    for number in range(1, 9):
        lose_index(block_of(tmp_path, number=number))

    damage, ids = in_home(look)
    assert damage == dict.fromkeys(["large", "a", "b", "c"])
    assert not [name for name in ids if name.startswith("large")]
    assert list((tmp_path / "broker" / "damaged").iterdir()) == []


def test_damage_to_the_deleted_copy_of_a_run_that_was_imported_again_hurts_nothing(in_home, tmp_path):
    async def archive_and_import(log, home):
        await write_run(log, "first", started(), FINISHED)
        await three_runs(log, home)
        await import_run(log, Export(await archive_run(log, "b", home.archive)))

    in_home(archive_and_import)
    before, block = in_home(look), block_of(tmp_path)
    overwrite(block, records_of(block, "b")[5].start + 100, b"\0")

    assert in_home(look) == before
    assert set(before[0].values()) == {None}


def test_the_tables_follow_a_run_that_lost_its_beginning_and_was_restored(in_home, tmp_path):
    async def rows(log, home):
        tables = Tables(log, home.derived, archived(home.archive))
        return (await tables.query("SELECT id FROM events WHERE run = 'b' ORDER BY seq"))[1]

    in_home(three_runs)
    in_home(lambda log, _: export.write(LoggedRun(log, "b"), tmp_path / "b.longplay"))
    whole, block = in_home(rows), block_of(tmp_path)
    overwrite(block, records_of(block, "b")[1].start, bytes(4096))

    assert whole[1] not in in_home(rows)
    in_home(lambda log, _: import_run(log, Export(tmp_path / "b.longplay")))
    assert in_home(rows) == whole


def test_what_changes_is_synced_before_the_inventory_names_it(tmp_path, monkeypatch):
    async def write(run):
        async with connect(server.address) as log:
            await write_run(log, run, started())

    block, inventory = block_of(tmp_path), Inventory(tmp_path / "broker" / "store")
    with EmbeddedServer(tmp_path / "broker") as server:
        asyncio.run(write("a"))
        wait_for(lambda: inventory.load(block).runs.get("a"))  # By the keeper, while the server runs.
    known = inventory.load(block).size
    (checker := StoreChecker(tmp_path / "broker")).check()
    synced = {}
    monkeypatch.setattr(disk, "sync", lambda path: synced.setdefault(path, inventory.load(block).size))

    checker.sync()
    assert synced == {}
    overwrite(block, known, block.read())
    checker.sync()
    assert synced[block.path] == known
    assert inventory.load(block).size == 2 * known
