"""The list of runs, as the dashboard, the commands and the tables get it."""

from longplay.consumers.catalog import Catalog, scorecards
from longplay.consumers.skipped_runs import SkippedRuns
from longplay.consumers.tables.tables import Tables
from longplay.projections.scorecard import ScorecardFold
from longplay.replay.archive import archived
from longplay.replay.export import Export
from longplay.replay.importing import import_run
from longplay.schemas import events
from support.written import FINISHED, called, move_to_archive, started, write_run


def test_a_run_that_is_archived_anew_is_read_anew(on_log, tmp_path):
    @on_log
    async def _(log):
        tables = Tables(log, tmp_path / "derived", archived(tmp_path / "archive"))
        sql = "SELECT score, (SELECT count(*) FROM events WHERE kind = 'run.finished') FROM runs"
        await write_run(log, "a", started(), *called(gold=10), events.RunFinished("stopped"))
        path = await move_to_archive(log, "a", tmp_path / "archive")
        assert (await tables.query(sql))[1] == [(10, 1)]
        await import_run(log, Export(path))
        await write_run(log, "a", events.RunResumed(), *called(gold=99), FINISHED)
        await move_to_archive(log, "a", tmp_path / "archive")
        assert (await tables.query(sql))[1] == [(99, 2)]


def test_odd_and_damaged_runs_are_left_out_with_one_warning_each(on_log, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(ScorecardFold, "_take_standing", lambda *_, **__: 1 / 0)
    (tmp_path / "bad.longplay").write_bytes(b"x")
    opened, skipped = [], SkippedRuns("the list")

    class Unreadable:
        stamp = "1"

        def __call__(self):
            opened.append(1)
            return Export(tmp_path / "bad.longplay")

    archive = {"bad": Unreadable()}

    @on_log
    async def _(log):
        await write_run(log, "odd", started(), *called(), FINISHED)
        await write_run(log, "good", started(), FINISHED)
        for _ in range(3):
            assert [card.run for card in await scorecards(log, tmp_path, archive, skipped)] == ["good"]

    assert ([message.split()[1] for message in caplog.messages], opened) == (["bad", "odd"], [1])


def test_a_catalog_that_is_kept_follows_a_run_into_the_archive_and_back(on_log, tmp_path):
    @on_log
    async def _(log):
        catalog = Catalog(log, tmp_path / "derived", archived(tmp_path / "archive"), SkippedRuns("the list"))

        async def scores():
            return [card.score for card in await catalog.scorecards()], list(catalog.archived)

        await write_run(log, "a", started(), *called(gold=10), events.RunFinished("stopped"))
        assert await scores() == ([10], [])
        path = await move_to_archive(log, "a", tmp_path / "archive")
        assert await scores() == ([10], ["a"])
        await import_run(log, Export(path))
        await write_run(log, "a", events.RunResumed(), *called(gold=99), FINISHED)
        assert await scores() == ([99], [])
