"""Archiving and importing never lose an event, store one twice or mix two runs."""

import asyncio
import json
import threading

import pytest

from longplay.broker.log import Log, connect, subjects
from longplay.broker.server.embedded import EmbeddedServer
from longplay.broker.source import LoggedRun
from longplay.consumers.catalog import scorecards
from longplay.consumers.run_location import locate, why_absent
from longplay.consumers.tables.tables import Tables
from longplay.ops.process import roles
from longplay.replay import archive, export
from longplay.replay.export import Export
from longplay.replay.importing import import_run
from longplay.schemas import events
from longplay.schemas.errors import UsageError
from stand_ins.model_server import ModelServer, Say
from support.cli import TOY, wait_for
from support.homes import cards
from support.raw_log import read_raw
from support.servers import Server
from support.written import FINISHED, called, started, with_own_log, write, write_run


class Beginning:
    """An export's first three events, as a `Source`."""

    def __init__(self, file):
        self.run, self.file = file.run, file

    async def raw_batches(self):
        yield list(self.file.stored())[:3]


def ids_in(path):
    return [event.id for event in Export(path).stored()]


async def exported(log, folder, name, *bodies):
    """A file with a run called `a`, which the broker then forgets."""
    writer = await log.claim("scratch", "agent")
    path = folder / name

    class Renamed:
        run = "a"

        async def raw_batches(self):
            lines = (
                event.line().replace(b"scratch", b"a") for event in await read_raw(log, subjects("scratch"))
            )
            yield [export.envelope.decode_line(line, "story") for line in lines]

    await write(writer, *bodies)
    await export.write(Renamed(), path)
    await log.remove("scratch")
    return Export(path)


def test_an_old_export_neither_hides_nor_replaces_the_archived_run(stored):
    stored("export", "capped", "-o", "old.longplay")
    card = stored.json("resume", "capped", "--max-cost", 10)
    stored("archive", "capped")
    whole = (file := stored.home / "archive" / "capped.longplay").read_bytes()

    assert stored.json("import", "old.longplay")["added"] == 0
    assert stored.json("score", "capped") == cards(stored)["capped"] == card
    assert "in a file already" in stored("archive", "capped", code=2).stderr
    assert file.read_bytes() == whole
    assert f"longplay import {file}" in stored("resume", "capped", code=2).stderr


def test_space_is_freed_while_a_live_run_keeps_the_server_up_and_that_run_plays_on(stored):
    may_answer = threading.Event()

    def model(received):
        may_answer.wait()
        return Say("Digging.", [("dig", {})])

    async def used_after_adding(address, data):
        async with connect(address) as log:
            await log.blobs.put("capped", data)
            return (await log.usage())[0]

    with EmbeddedServer(stored.home / "broker", 32 * 2**20) as broker, ModelServer(model) as server:
        flags = ("--model", "chat:stand-in", "--base-url", server.base_url("chat"), "--max-turns", 2)
        live = stored.start("run", TOY, "--run-id", "live", *flags, "--rule", "prepare_tries=0", "--json")
        server.wait_for(1)
        before = asyncio.run(used_after_adding(broker.address, bytes(2 * 2**20)))

        stored("archive", "capped")

        after = asyncio.run(used_after_adding(broker.address, b"."))
        may_answer.set()
        card = stored.finish(live)
        assert after < before - 2**20
        assert (card["valid"], card["turns"], card["rollbacks"]) == (True, 2, 0)
        assert stored.json("verify", "live")["ok"]
    assert not (stored.home / "broker" / "damaged").exists()


def test_where_the_broker_holds_less_than_the_archive_the_archive_counts_and_stays(tmp_path):
    folder = tmp_path / "archive"

    async def test(log):
        await write_run(log, "a", started(), *called(gold=1), events.RunFinished("stopped"))
        await export.write(LoggedRun(log, "a"), tmp_path / "old.longplay")
        await write(await log.claim("a", "supervisor"), events.RunResumed(), FINISHED)
        whole = ids_in(path := await archive.archive_run(log, "a", folder))
        await import_run(log, Export(tmp_path / "old.longplay"))  # As the first release let it be.

        assert isinstance(await locate(log, archive.archived(folder), "a"), Export)
        assert [card.valid for card in await scorecards(log, tmp_path, archive.archived(folder))] == [True]
        await archive.archive_run(log, "a", folder)
        assert ids_in(path) == whole and not await log.holds("a")

    with_own_log(tmp_path, test)


def test_a_namesake_on_another_broker_neither_replaces_the_archived_run_nor_mixes_with_it(tmp_path):
    folder = tmp_path / "archive"

    async def test(log):
        await write_run(log, "a", started(), *called(gold=1), *[events.GameNoted("")] * 9, FINISHED)
        first = (path := await archive.archive_run(log, "a", folder)).read_bytes()
        async with connect(other.address) as second:
            tables = Tables(second, tmp_path / "derived", archive.archived(folder))
            sql = "SELECT score, ending, (SELECT count(*) FROM events WHERE run = 'a') FROM runs"
            assert (await tables.query(sql))[1] == [(1, "budget_used", 14)]
            await write_run(second, "a", started(), *called(gold=2), events.RunFinished("stopped"))

            with pytest.raises(UsageError, match="holds a different run"):
                await archive.archive_run(second, "a", folder)
            assert path.read_bytes() == first
            assert (await tables.query(sql))[1] == [(2, "stopped", 5)]

    with Server(tmp_path / "other") as other:
        with_own_log(tmp_path, test)


def test_events_that_come_during_or_after_an_archiving_end_up_in_the_file(tmp_path, monkeypatch):
    remove, late = Log.remove_events, []

    async def remove_after_a_late_event(log, run, through):
        if not late:
            late.append(await write(await log.claim(run, "operator"), events.PersonIntervened("Late.")))
        await remove(log, run, through)

    async def test(log):
        await write_run(log, "a", started(), *called(), FINISHED)
        monkeypatch.setattr(Log, "remove_events", remove_after_a_late_event)
        path = await archive.archive_run(log, "a", tmp_path / "archive")
        assert ids_in(path)[5:] == ["a:operator:1:0", "a:operator:1:1"]
        await write(late[0], events.PersonIntervened("Later."))
        await archive.archive_run(log, "a", tmp_path / "archive")

        (card,) = await scorecards(log, tmp_path, archive.archived(tmp_path / "archive"))
        assert card.interventions == ["Late.", "Later."] and not await log.holds("a")

    with_own_log(tmp_path, test)


def test_imports_at_once_store_each_event_once(stored):
    file = stored.home / "archive" / "archived.longplay"
    wait_for(stored.start("tables", "--follow").out.read_text)
    commands = [stored.start("import", file, "--json") for _ in range(3)]

    assert sorted(stored.finish(command)["added"] for command in commands) == [0, 0, len(ids_in(file))]
    assert [event["id"] for event in stored.events("archived", "--ignored")] == ids_in(file)


def test_a_run_that_was_stored_twice_is_still_the_run_of_its_file(tmp_path):
    async def test(log):
        file = await exported(log, tmp_path, "a.longplay", started(), *called(), FINISHED)
        for copy, event in enumerate(twice for once in file.stored() for twice in (once, once)):
            await log.publish(event.record(), event.lane, {"Nats-Msg-Id": str(copy)})

        assert await import_run(log, file) == 0

    with_own_log(tmp_path, test)


@pytest.mark.parametrize("then", ["the same file", "another run of that name"])
def test_an_import_that_was_cut_short_shows_nothing_until_one_is_whole(tmp_path, monkeypatch, then):
    publish = Log.publish

    async def dying(log, record, *rest):
        if record.kind == "run.resumed":
            raise asyncio.CancelledError
        return await publish(log, record, *rest)

    async def test(log):
        story = started(), *called(), events.RunFinished("stopped"), events.RunResumed(), FINISHED
        file = await exported(log, tmp_path, "a.longplay", *story)
        with monkeypatch.context() as patched, pytest.raises(asyncio.CancelledError):
            patched.setattr(Log, "publish", dying)
            await import_run(log, file)

        assert await scorecards(log, tmp_path, {}) == [] and await locate(log, {}, "a") is None
        assert "import the same file again" in await why_absent(log, "a")
        for refused in (roles.definition(log, "a"), archive.archive_run(log, "a", tmp_path / "archive")):
            with pytest.raises(UsageError, match="import of run a has not finished"):
                await refused
        await export.write(Beginning(file), tmp_path / "older.longplay")
        with pytest.raises(UsageError, match="import of a longer log"):
            await import_run(log, Export(tmp_path / "older.longplay"))
        if then != "the same file":
            await log.claim("scratch", "agent")  # Its next epoch, since the server remembers ids.
            file = await exported(log, tmp_path, "b.longplay", started(), *called(gold=7), FINISHED)
        await import_run(log, file)
        assert [event.id for event in await read_raw(log, subjects("a"))] == ids_in(file.path)
        (card,) = await scorecards(log, tmp_path, {})
        assert (card.valid, card.score) == (True, 10 if then == "the same file" else 7)

    with_own_log(tmp_path, test)


def test_a_file_that_leaves_the_archive_leaves_the_list_and_the_tables(stored):
    (stored.home / "archive" / "archived.longplay").rename(stored.folder / "away.longplay")

    assert "archived" not in cards(stored)
    assert json.loads(stored("sql", "FROM turns WHERE run = 'archived'", "--json").stdout) == []
    assert "Copy archived.longplay into" in stored("score", "archived", code=2).stderr
