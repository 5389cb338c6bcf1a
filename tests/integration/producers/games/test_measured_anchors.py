"""The floors and references that come with Longplay are still what its baselines score."""

import importlib
import statistics
import tomllib

import pytest

from longplay.ops.config import plugins
from longplay.ops.series import starter
from longplay.producers import anchors
from support.cli import ROOT

pytestmark = pytest.mark.heavy


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    return importlib.import_module("bench.anchors")


@pytest.mark.parametrize("name", list(filter(anchors.measured, plugins.built_in_games())))
def test_each_was_measured_under_todays_budget_and_score(name, bench):
    spec = plugins.configured_game(name, {}).describe()
    scenarios = {scenario.name: scenario for scenario in spec.scenarios}

    for scenario, entry in anchors.measured(name).items():
        assert entry.conditions == anchors.conditions_of(spec, scenarios[scenario]), (
            "Run bench.anchors again."
        )
        assert (entry.floor, entry.reference) == bench.anchors_from(entry.scores, spec.seeded)


@pytest.mark.parametrize(
    ("name", "scenario"), [("trek", "novice"), ("adventure", "cave"), ("efp", "first-five")]
)
@pytest.mark.timeout(900)
def test_the_baselines_score_the_same_again(name, scenario, bench):
    recorded = anchors.measured(name)[scenario].scores

    assert bench.Task(name, scenario).scores(1) == {player: scores[:1] for player, scores in recorded.items()}


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("at", [1, 2])
def test_the_starter_suites_scale_is_what_its_baselines_score(at, bench):
    table = tomllib.loads(starter.FILE.read_text(encoding="utf-8"))["games"][at]

    scores = bench.starter_tasks()[at].scores(10)

    for anchor in (table["floor"], table["reference"]):
        player = anchor["source"].removesuffix(", mean of seeds 1 to 10")
        assert statistics.fmean(scores[player]) == pytest.approx(anchor["value"], abs=0.001)
