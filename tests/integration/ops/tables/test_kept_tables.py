"""Kept tables as their runs and their code change, with a real broker and real processes."""

import asyncio
import inspect
import os
import shutil

import duckdb
import pytest

from longplay.broker.source import LoggedRun
from longplay.ops.run import projecting
from longplay.ops.run.choosing import RunChoice
from longplay.ops.run.replaying import Replay
from longplay.ops.run.sources import Sources
from longplay.ops.tables import kept, worker_process
from longplay.ops.tables.defining import keep_table
from longplay.replay import export
from longplay.schemas import events
from longplay.schemas.errors import LongplayError, UsageError
from support import written
from support.reported import member, story, turn

GOLD = """
from longplay import Projection
from longplay.schemas.events import ToolFinished
import weights

class Gold(Projection):
    lane = "story"
    seen: list[int] = []

    def apply(self, event):
        if isinstance(event.data, ToolFinished):
            with open(weights.__file__ + ".calls", "a") as calls:
                calls.write(event.run + " ")
            self.seen.append(weights.of(event.data.standing.stats["gold"]))

    def result(self) -> list[int]:
        return self.seen
"""


class Scene:
    def __init__(self, known, log, folder):
        self.known, self.home, self.log, self.folder = known, known.home, log, folder
        self.tables, self.said = kept.KeptTables(known.home, log), []
        self.file = folder / "gold.py"
        self.file.write_text(GOLD)
        self.weigh("1 * gold")

    def weigh(self, expression):
        """Changes the module that the projection imports. Its time stays, as for a quick edit."""
        (path := self.folder / "weights.py").write_text(
            f"import os, time\ndef of(gold): return {expression}\n"
        )
        os.utime(path, (1e9, 1e9))

    async def play(self, run, gold, **more):
        return await written.write_run(self.log, run, *story(gold=gold, **more).bodies)

    async def keep(self, choice=None, name="Gold", follow=False, projection=True):
        named = f"{self.file}:Gold" if projection else None
        return await keep_table(self.known, name, named, {}, choice, follow, self.said.append)

    async def rows(self, query="SELECT run, value FROM gold JOIN runs USING (run) ORDER BY ALL"):
        return (await self.tables.query(query))[1]

    def own_rows(self):
        """What a user's own DuckDB reads."""
        db = duckdb.connect().execute(self.tables.built_in.views.read_text())
        return db.sql("FROM gold ORDER BY ALL").fetchall()

    def calls(self):
        """The run of each result that the projection has seen since this was last asked."""
        (path := self.folder / "weights.py.calls").touch()
        runs = path.read_text().split()
        path.unlink()
        return runs


def in_a_home(test):
    """Makes `test(scene, ...fixtures)` a test."""

    def run(tmp_path, **fixtures):
        async def main():
            async with Sources(None, tmp_path / "home") as known:
                await test(Scene(known, await known.log(), tmp_path), **fixtures)

        asyncio.run(main())

    _, *others = inspect.signature(test).parameters.values()
    run.__signature__ = inspect.Signature([inspect.Parameter("tmp_path", 1), *others])
    return run


@in_a_home
async def test_a_table_follows_its_runs_and_its_code_and_does_no_work_twice(scene):
    await scene.play("a", 1)
    assert (await scene.keep()).rows == 1
    async with scene.log.presence.announce("live", "agent"):
        live = await scene.play("live", 2, ending=None)
        assert await scene.rows() == [("a", 1), ("live", 2)]
        await written.write(live, *turn(3, 60), written.FINISHED)
    await written.move_to_archive(scene.log, "a", scene.home.archive)
    assert await scene.rows() == scene.own_rows() == [("a", 1), ("live", 2), ("live", 3)]
    assert scene.calls() == ["a", "live", "live"]

    scene.weigh("6//gold-2")
    await scene.play("zero", 0)
    with pytest.raises(UsageError, match=r"failed on run zero: ZeroDivisionError.*gold.py, line 14"):
        await scene.rows()
    with pytest.raises(duckdb.Error, match="failed on run zero"):
        scene.own_rows()
    assert await scene.rows("SELECT count(*) FROM runs") == [(3,)]

    await scene.keep(RunChoice(("a", "l*")), projection=False)
    assert await scene.rows() == [("a", 4), ("live", 0), ("live", 1)]
    assert sorted(scene.calls()) == ["a", "live", "live", "zero"]

    await kept.drop(scene.home, "GOLD")
    assert kept.listed(scene.home) == []
    with pytest.raises(duckdb.CatalogException):
        scene.own_rows()


@in_a_home
async def test_following_waits_for_a_run_and_takes_in_others_meanwhile(scene):
    replay = Replay(scene.known, projecting.maker("scorecard", {}), scene.said.append)
    following = asyncio.create_task(replay.perform(RunChoice(("later", "x-*")), follow=True))

    assert await written.eventually(lambda: scene.said) == ["Waiting for run later to begin. Ctrl-C stops."]
    for run, gold in {"x-1": 1, "other": 2, "later": 3}.items():
        await scene.play(run, gold)
    await following

    assert {run: card.stats["gold"] for run, card in replay.results.items()} == {"x-1": 1, "later": 3}


@pytest.mark.parametrize("name", ["Runs", "milestones", "order", "sqlite_master", "a; DROP", "../a", ""])
def test_a_name_that_sql_would_mistake_is_refused(tmp_path, name):
    with pytest.raises(UsageError, match=r"another name|cannot name a table"):
        asyncio.run(keep_table(Sources(None, tmp_path), name, "scorecard", {}, None, False, print))

    assert not list(tmp_path.iterdir())


@pytest.mark.heavy
@in_a_home
async def test_a_table_outlives_the_derived_files_and_refuses_while_its_file_is_gone(scene):
    await scene.play("a", 1, start=member("e"))
    await scene.play("outside", 9)
    await scene.keep(RunChoice(series="s"))
    writer = await scene.play("b", 2, start=member("e", 2), ending="stopped")
    shutil.rmtree(scene.home.derived)
    assert await scene.rows() == [("a", 1), ("b", 2)]

    await written.write(writer, events.RunResumed(), *turn(3, 60), written.FINISHED)
    assert await scene.rows() == [("a", 1), ("b", 2), ("b", 3)]
    scene.calls()

    for text, problem in [(None, "There is no file"), ("class (", "SyntaxError"), ("exit(3)", "SystemExit")]:
        scene.file.write_text(text) if text else scene.file.unlink()
        with pytest.raises(UsageError, match=problem):
            await scene.rows()
        with pytest.raises(UsageError, match=problem):
            await scene.keep(name="other")
    scene.file.write_text(GOLD)
    assert await scene.rows() == scene.own_rows() == [("a", 1), ("b", 2), ("b", 3)]
    assert scene.calls() == []
    assert [table.name for table in kept.listed(scene.home)] == ["gold"]

    next(kept.rows_of(scene.home, "gold").folder.glob("rows/*1.parquet")).unlink()
    assert len(await scene.rows()) == 3
    (await written.move_to_archive(scene.log, "a", scene.home.archive)).unlink()
    assert await scene.rows("SELECT DISTINCT run FROM gold") == [("b",)]


@pytest.mark.heavy
@in_a_home
async def test_a_table_follows_an_export_and_data_that_its_file_loads(scene):
    await scene.play("a", 1)
    await export.write(LoggedRun(scene.log, "a"), file := scene.folder / "a.longplay")
    (data := scene.folder / "factor.txt").write_text("2")
    scene.weigh(f"gold * FACTOR\nFACTOR = int(open({str(data)!r}).read())")
    await scene.play("b", 5)

    await scene.keep(RunChoice((str(file),)))
    assert await scene.rows() == [("a", 2)]
    data.write_text("3")
    assert await scene.rows() == [("a", 3)]
    file.unlink()
    with pytest.raises(UsageError, match=r"Cannot read .*a\.longplay"):
        await scene.rows()


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("fault", "problem"),
    [
        ("time.sleep(999)", "took over 8 seconds for one step on run a"),
        ("[b'x' * 400_000_000, time.sleep(999)]", "GB of memory"),
        ("os._exit(7)", "exited with code 7"),
    ],
)
@in_a_home
async def test_a_projection_that_hangs_or_dies_spoils_only_its_own_table(scene, monkeypatch, fault, problem):
    monkeypatch.setattr(worker_process, "MOST_SILENT_SECONDS", 8)
    monkeypatch.setattr(worker_process, "MOST_BYTES", 300_000_000)
    await scene.play("a", 1)
    scene.weigh(fault)

    with pytest.raises(LongplayError, match=problem):
        await scene.keep()
    with pytest.raises(UsageError, match=problem):
        await scene.rows()
    assert await scene.rows("SELECT run FROM runs") == [("a",)]

    scene.weigh("gold")
    assert await scene.rows() == [("a", 1)]


@pytest.mark.heavy
@in_a_home
async def test_an_update_that_is_cut_short_shows_no_rows_and_the_next_goes_on(scene):
    for gold, run in enumerate("abc"):
        await scene.play(run, gold)
    scene.weigh(f"gold if gold != 1 or os.path.exists('{scene.folder}/go') else time.sleep(999)")
    keeping = asyncio.create_task(scene.keep())
    await written.eventually(lambda: "b" in scene.calls())
    assert await scene.rows("SELECT count(*) FROM runs") == [(3,)]
    keeping.cancel()
    await asyncio.wait([keeping])

    with pytest.raises(duckdb.Error, match="not up to date"):
        scene.own_rows()
    (scene.folder / "go").touch()
    assert await asyncio.gather(scene.rows(), scene.rows()) == [[("a", 0), ("b", 1), ("c", 2)]] * 2
    assert scene.calls() == ["b", "c"]


@pytest.mark.heavy
@in_a_home
async def test_a_table_that_hangs_holds_up_no_other_and_only_one_runs_end(scene, monkeypatch):
    monkeypatch.setattr(worker_process, "MOST_SILENT_SECONDS", 999)
    scene.weigh("time.sleep(999)")
    await scene.keep(name="a_slow")
    await keep_table(scene.known, "cards", "scorecard", {}, None, False, print)
    await scene.play("a", 1)
    assert await scene.rows("SELECT run AS a_slow FROM runs") == [("a",)]

    following = asyncio.create_task(scene.tables.follow())
    await written.eventually(lambda: kept.described(scene.home, "cards").rows)
    following.cancel()
    await asyncio.wait([following])
    await scene.tables.finish_run()
    assert "not up to date" in kept.described(scene.home, "a_slow").problem

    monkeypatch.setattr(kept, "_PARTING_SECONDS", 999)
    await scene.play("b", 2)
    await asyncio.wait_for(scene.tables.finish_run(), 120)
    assert kept.described(scene.home, "cards").rows == 2


@pytest.mark.heavy
@in_a_home
async def test_a_runs_own_process_runs_no_code_that_was_changed(scene):
    await scene.keep()
    in_run = kept.KeptTables(scene.home, scene.log, in_run=True)
    await scene.play("a", 1)
    await in_run.update_all()
    assert scene.own_rows() == [("a", 1)]

    (scene.folder / "weights").mkdir()  # It hides the module, and changes no file that was loaded.
    (scene.folder / "weights" / "__init__.py").write_text(f"open('{scene.folder}/ran', 'w')")
    await scene.play("b", 2)
    await in_run.update_all()

    with pytest.raises(duckdb.Error, match="Its code has changed"):
        scene.own_rows()
    assert not (scene.folder / "ran").exists()
