"""A series that began before Longplay changed.

`ladder.tar.xz` is a real home of format 1, without `derived/`, and cleaned as `test_stored_homes.py` says.
Its series was paused by its cap, with the model's second seed yet to start.
"""

import asyncio
import os
import shutil
import uuid
from pathlib import Path

import pytest
from msgspec.structs import replace

from longplay.broker.log import connect
from longplay.ops.series import file
from longplay.ops.series.definition import line_up
from longplay.ops.series.runner import opening
from longplay.ops.series.series_log import SeriesLog
from longplay.schemas import events
from longplay.schemas.errors import UsageError
from support.cli import ROOT, TOY
from support.reported import member, report_of, story

HOMES = ROOT / "tests" / "project" / "homes"
OLD, NEW = {"wording": None}, {"wording": "abc"}


def test_a_stored_series_starts_its_other_runs_and_its_report_keeps_them_apart(cli):
    shutil.unpack_archive(HOMES / "ladder.tar.xz", cli.folder)
    cli.env["PATH"] = f"{HOMES}{os.pathsep}{cli.env['PATH']}"

    done = cli("series", HOMES / "ladder.toml", "--max-cost", 4)

    assert "Longplay has changed since the series began" in done.stderr
    assert "Changed: Longplay has changed" in done.stdout
    assert "is finished. Runs that count: 4" in done.stdout
    report = cli.json("report", "--series", "ladder")
    results = [
        [result["run"] for row in group["rows"] if row["is_model"] for result in row["results"]]
        for group in report["groups"]
    ]
    assert results == [["ladder-001"], ["ladder-004"]]
    assert list(report["groups"][0]["fingerprints"]) == ["13964b3f0099"]
    assert "wording" in report["groups"][0]["differs_from"]["2"]
    assert "wording changed during the series ladder (runs under each: 3, then 1)" in report["notes"][0]


@pytest.fixture
def plans(broker, tmp_path):
    """A toy's series, lined up before and after it is stored as begun with these hashes (None: without)."""
    source = Path(TOY).read_text().replace("pictures=", 'rules={"max_turns": 7}, pictures=', 1)
    (tmp_path / "mine.py").write_text(source)
    name = f"s{uuid.uuid4().hex}"
    (tmp_path / "s.toml").write_text(f'name = "{name}"\ngame = "mine.py"\nmodel = "baseline:script"')

    async def main(hashes):
        async with connect(broker) as log:
            before = await line_up(log, chosen := file.load(tmp_path / "s.toml", {}))
            then = {part: digest for part, digest in (before.definition.benchmark | hashes).items() if digest}
            began = events.SeriesStarted(replace(before.definition, benchmark=then), events.SeriesLimits())
            async with (series_log := SeriesLog(log, name)).owning():
                await series_log.record(began)
            return before, series_log.series, await line_up(log, chosen)

    return lambda **hashes: asyncio.run(main(hashes))


def test_an_upgrade_is_logged_once(plans):
    _, series, plan = plans(wording="#old", tools="#old", rules="#old")

    changed, resumed = opening(series, plan, None, None)
    series.apply(changed)

    assert "the benchmark with it: tools, rules, wording" in series.changes[0]
    assert opening(series, plan, None, None) == [resumed]


@pytest.mark.parametrize("hashes", [{"tools": "#old"}, {"wording": "#old", "scoring": "#old"}], ids=str)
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


def test_wording_that_was_not_recorded_differs_from_any_that_was():
    runs = story(gold=5, start=OLD), story(gold=9, start=NEW), story("baseline:idle", gold=1, start=OLD)

    apart, (joined,) = report_of(*runs).groups, report_of(*runs, across=["wording"]).groups

    assert [group.differs_from for group in apart] == [{2: ["wording"]}, {1: ["wording"]}]
    assert [group.rows[0].growth.value for group in apart] == [4, 8]
    assert joined.rows[1].label == "chat:a (wording not recorded)"
    assert [row.differs_in for row in joined.rows[:2]] == [["wording"]] * 2


def test_a_line_of_episodes_stays_whole_through_an_upgrade():
    first, last = story(gold=5, start=member("a", **OLD)), story(gold=9, start=member("a", 2, **NEW))

    (group,) = report_of(first, last, series="s").groups

    assert [(row.n, row.score.value) for row in group.rows] == [(1, 9)]
    assert f"Under other wording than their lines began with: {last.run}." in group.notes
