"""A series that began before Longplay changed."""

import asyncio
import uuid
from pathlib import Path

import pytest
from msgspec.structs import replace

from longplay.broker.log import connect
from longplay.ops.series import file
from longplay.ops.series.definition import plan_series
from longplay.ops.series.runner import opening
from longplay.ops.series.series_log import SeriesLog
from longplay.schemas import events
from longplay.schemas.errors import UsageError
from support.cli import TOY


@pytest.fixture
def plans(broker, tmp_path):
    """A toy's series, lined up before and after it is stored as begun with these hashes (None: without)."""
    source = Path(TOY).read_text().replace("pictures=", 'rules={"max_turns": 7}, pictures=', 1)
    (tmp_path / "mine.py").write_text(source)
    name = f"s{uuid.uuid4().hex}"
    (tmp_path / "s.toml").write_text(f'name = "{name}"\ngame = "mine.py"\nmodel = "baseline:script"')

    async def main(hashes):
        async with connect(broker) as log:
            before = await plan_series(log, chosen := file.load(tmp_path / "s.toml", {}))
            then = {part: digest for part, digest in (before.definition.benchmark | hashes).items() if digest}
            began = events.SeriesStarted(replace(before.definition, benchmark=then), events.SeriesLimits())
            async with (series_log := SeriesLog(log, name)).owning():
                await series_log.record(began)
            return before, series_log.series, await plan_series(log, chosen)

    return lambda **hashes: asyncio.run(main(hashes))


def test_an_upgrade_is_logged_once(plans):
    _, series, plan = plans(wording="#old", tools="#old", rules="#old")

    changed, resumed = opening(series, plan, None, None)
    series.apply(changed)

    assert "the benchmark with it: tools, rules, wording" in series.changes[0]
    assert opening(series, plan, None, None) == [resumed]


def test_a_series_goes_on_that_began_before_a_games_files_were_recorded(plans):
    _, series, plan = plans(wording="#old", files=None)

    series.apply(opening(series, plan, None, None)[0])

    assert "the benchmark with it: wording, files" in series.changes[0]


@pytest.mark.parametrize(
    "hashes",
    [{"tools": "#old"}, {"wording": "#old", "scoring": "#old"}, {"wording": "#old", "files": "#old"}],
    ids=str,
)
def test_any_other_change_of_the_benchmark_is_refused(plans, hashes):
    _, series, plan = plans(**hashes)

    with pytest.raises(UsageError, match=f"differs in its {list(hashes)[-1]}\\."):
        opening(series, plan, None, None)


def test_a_series_that_began_without_its_games_own_budget_goes_on_without_it(plans):
    before, _, after = plans(wording=None)

    assert [{start.rules.max_turns for _, start in one.cells.values()} for one in (before, after)] == [
        {7},
        {None},
    ]
