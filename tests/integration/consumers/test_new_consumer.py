"""The example in the docstring of `consumers`, added as it says."""

import importlib
import shutil
import sys
import textwrap

import httpx2
import pytest
from starlette.applications import Starlette

from longplay import consumers
from longplay.broker import snapshots
from longplay.consumers.web.mounts import mounted
from longplay.replay.archive import archived
from longplay.schemas import events
from support.written import FINISHED, move_to_archive, started, write, write_run

STALL = events.WatchdogTripped("stall", "alert", "Nothing moves.")


@pytest.fixture
def example(tmp_path, monkeypatch):
    """The example's source, which is now the module `trip_counts` of the package."""
    lines = [line for line in consumers.__doc__.splitlines() if line.startswith("    ") or not line]
    source = textwrap.dedent("\n".join(lines))
    (tmp_path / "trip_counts.py").write_text(source)
    monkeypatch.setattr(consumers, "__path__", [*consumers.__path__, str(tmp_path)])
    yield source
    del sys.modules["longplay.consumers.trip_counts"]


def test_raising_the_examples_version_discards_its_snapshot(example, monkeypatch):
    counts = importlib.import_module("longplay.consumers.trip_counts").TripCounts
    before = snapshots.edition(counts)

    monkeypatch.setattr(counts, "version", counts.version + 1)

    assert snapshots.edition.__wrapped__(counts) != before


def test_a_whole_consumer_is_one_file_of_twenty_lines_and_one_name(on_log, example, tmp_path):
    async def served(log):
        modules = [*consumers.SERVED, "trip_counts"]
        mounting = mounted(log, tmp_path / "derived", archived(tmp_path / "archive"), modules)
        async with mounting as (routes, open_paths):
            assert "/metrics" in open_paths
            assert open_paths.isdisjoint({"/trips", "/report"})
            async with httpx2.AsyncClient(transport=httpx2.ASGITransport(Starlette(routes=routes))) as client:
                return (await client.get("http://localhost/trips")).json()

    @on_log
    async def _(log):
        fenced = await write_run(log, "a", started(), STALL)
        await write_run(log, "a", STALL)
        await write(fenced, STALL)
        await write_run(log, "b", started(), STALL, FINISHED)
        assert await served(log) == {"a": 2, "b": 1}
        await move_to_archive(log, "b", tmp_path / "archive")
        shutil.rmtree(tmp_path / "derived", ignore_errors=True)
        assert await served(log) == {"a": 2, "b": 1}

    assert len([line for line in example.splitlines() if line]) <= 20
