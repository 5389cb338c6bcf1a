"""A series that began before Longplay changed.

`ladder.tar.xz` is a real home of format 1, without `derived/`, and cleaned as `test_stored_homes.py` says.
Its series was paused by its cap, with the model's second seed yet to start.
"""

import os
import shutil

from support.cli import ROOT

HOMES = ROOT / "tests" / "stored" / "homes"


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
