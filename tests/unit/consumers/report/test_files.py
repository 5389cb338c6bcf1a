"""A report as CSV, JSON and a page."""

import asyncio
import csv
import io

import pytest

from longplay.consumers.report import files, page
from support.reported import report_of, story


@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-1+2", "@A1", "\t=1", "\r\n=1", " =1", "\uff1d1", "a;=1", 'a;"=1']
)
def test_no_cell_is_a_formula(text):
    made = files.as_csv(report_of(story(gold=-5, scenario={"name": text}))).decode()
    (row,) = csv.DictReader(io.StringIO(made))
    assert row["scenario"].rpartition(";")[2].startswith("'")
    assert (row["score"], row["score_low"], row["score_no_interval"]) == ("-5.0", "", "one_observation")


def test_every_csv_has_the_same_columns():
    reports = report_of(), report_of(story()), report_of(story(scenario={"win": None}))
    assert len({files.as_csv(report).splitlines()[0] for report in reports}) == 1


def test_the_same_runs_give_the_same_files():
    runs = [story("chat:a", 1), story("chat:b", 1), story("chat:b", 2, 50)]
    assert asyncio.run(files.report_files(runs)) == asyncio.run(files.report_files(runs[::-1]))


@pytest.mark.parametrize(
    "golds", [[0], [0, 0], [-3, -3], [1e-300, 2e-300], [1e15, 1e15 + 1], [1e308, -1e308], [10**400]]
)
def test_any_scores_can_be_plotted(golds):
    runs = [
        story(model, seed, gold, cost=0)
        for seed, gold in enumerate(golds)
        for model in ("chat:a", "baseline:idle")
    ]
    html = page.render(report_of(*runs)).decode()
    assert "chat:a" in html and '"nan' not in html and '"inf' not in html
