"""Which runs a command's ids, files, patterns, series and filters stand for."""

import asyncio

import pytest

from longplay.broker.source import LoggedRun
from longplay.ops.run.choosing import RunChoice, choose_runs, opened
from longplay.ops.run.sources import Sources
from longplay.replay import export
from longplay.schemas.errors import UsageError
from support import written
from support.reported import member, story


def test_runs_are_chosen_by_id_file_pattern_series_and_filter(tmp_path):
    async def chosen(known, *runs, **more):
        return [one.run for one in await choose_runs(known, RunChoice(tuple(map(str, runs)), **more))]

    async def main():
        async with Sources(None, tmp_path / "home") as known:
            log, file = await known.log(), tmp_path / "b.longplay"
            await written.write_run(log, "a-1", *story("chat:a").bodies, at=1)
            await written.write_run(log, "a-2", *story("chat:b", start=member("e", 1)).bodies, at=2)
            writer = await written.write_run(log, "b", *story("chat:b").bodies[:-1], at=3)
            await export.write(LoggedRun(log, "b"), file)
            await written.write(writer, written.FINISHED)
            await written.move_to_archive(log, "a-1", known.home.archive)
            series = (await known.scorecards())[1].series.series

            assert await chosen(known) == ["a-1", "a-2", "b"]
            assert await chosen(known, "b", "a-*", "a-1") == ["b", "a-1", "a-2"]
            assert await chosen(known, tmp_path / "*.longplay", series=series) == ["b", "a-2"]
            assert await chosen(known, filters={"model": ("*:b",)}) == ["a-2", "b"]
            assert await chosen(known, "a-1", file, filters={"model": ("chat:a",)}) == ["a-1"]
            (longer,) = await choose_runs(known, RunChoice((str(file), "b")))
            async with opened(known, longer) as source:
                assert isinstance(source, LoggedRun)
            for runs, more, problem in [
                (["c*"], {}, "No run's id matches"),
                (["none/*.longplay"], {}, "No file matches"),
                ([], {"series": "other"}, "Unknown series"),
                ([], {"filters": {"game": ("chess",)}}, "Unknown game"),
            ]:
                with pytest.raises(UsageError, match=problem):
                    await chosen(known, *runs, **more)

    asyncio.run(main())
