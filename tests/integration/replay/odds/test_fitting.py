"""Fitting odds to runs, and judging them on runs that they have not seen."""

import numpy
import pytest
from scipy import stats

from longplay.replay.odds import fitting
from longplay.schemas.errors import UsageError
from support.odds import history, walks


def test_a_missing_stat_is_not_a_zero():
    runs = walks(20)
    gaps = [history(h.card.run, h.won, [s.position.stats for s in h.steps] + [{"luck": 1}] * 5) for h in runs]
    odds = fitting.fit(gaps, ["gold", "luck"])
    assert odds == fitting.fit(runs, ["gold", "luck"])
    assert odds.of(0, {"luck": 1}) is None
    assert odds.of(0, {"gold": 10**400, "luck": 1}) is None
    assert odds.of(0, {"gold": -1e9, "luck": 1}) < 1e-300
    assert fitting.validate(fitting.hold_out(gaps, ["gold"])).unknown_positions == 100


def test_the_default_stats_vary_and_are_nearly_always_known():
    runs = [
        *walks(5),
        history("odd", True, [{"gold": 1, "luck": 1, "rare": n} for n in range(3)] + [{}] * 50),
    ]
    assert fitting.choose_stats(runs, []) == ["gold", "luck"]
    assert fitting.choose_stats(runs, ["rare"]) == ["rare"]
    with pytest.raises(UsageError, match="Did you mean 'gold'"):
        fitting.choose_stats(runs, ["gld"])
    with pytest.raises(UsageError, match="Name fewer"):
        fitting.fit(runs, ["rare"])


@pytest.mark.parametrize("tie", [{"seed": "run0"}, {"parent": "run0"}])
def test_no_run_is_predicted_by_odds_that_saw_its_family(tie):
    def chances(gold):
        relative = history("z", True, [{"gold": gold}] * 30, **tie)
        return {
            one.history.card.run: one.chances for one in fitting.hold_out([*walks(20), relative], ["gold"])
        }

    before, after = chances(50), chances(150)
    assert before["run0"] == after["run0"]
    assert sum(before[run] != after[run] for run in before.keys() - {"z"}) == 16  # The other four folds.


def test_repeats_of_a_seed_are_not_enough_runs():
    repeats = [history(f"r{n}", n % 2 == 0, [{"gold": n}], seed=n % 4) for n in range(40)]
    with pytest.raises(
        UsageError, match="at least 5 independent wins and 5 losses, and these runs have 2 and 2"
    ):
        fitting.hold_out(repeats, ["gold"])


def test_a_telling_stat_beats_the_base_rate_and_noise_does_not():
    runs = walks(150)
    telling, noise = (fitting.validate(fitting.hold_out(runs, [name])) for name in ("gold", "luck"))
    assert telling.skill.low > 0.1
    assert noise.skill.low < 0
    assert [one.won for one in telling.calibration] == pytest.approx(
        [one.chance for one in telling.calibration], abs=0.1
    )


def test_knowing_the_scenario_is_no_skill():
    runs = [
        history(f"r{n}", n % 2 == 0, [{"gold": n % 2 + n / 1000}] * 3, scenario=f"level{n % 2}")
        for n in range(40)
    ]
    judged = fitting.validate(fitting.hold_out(runs, ["gold"]))
    assert judged.brier < 0.001  # Nearly perfect, and still no better than the base rate.
    assert judged.skill.value < 0


def test_the_figures_agree_with_scipy():
    forecasts = fitting.hold_out(walks(40), ["gold"])
    judged = fitting.validate(forecasts)
    p = numpy.array([one.chances for one in forecasts])
    won, base = numpy.array([[(one.history.won, one.base_rate)] for one in forecasts]).transpose(2, 0, 1)
    ours, theirs = ((p - won) ** 2).mean(1), ((base - won) ** 2).mean(1)
    assert (judged.brier, judged.base_brier) == pytest.approx((ours.mean(), theirs.mean()))
    assert judged.log_loss == pytest.approx(-stats.bernoulli.logpmf(won, p).mean())
    assert judged.base_log_loss == pytest.approx(-stats.bernoulli.logpmf(won, base).mean())
    assert [one.positions for one in judged.calibration] == list(numpy.histogram(p, 5, (0, 1))[0])
    resampled = stats.bootstrap(
        (ours, theirs),
        lambda a, b, axis: 1 - a.sum(axis) / b.sum(axis),
        paired=True,
        method="percentile",
        rng=1,
    )
    assert (judged.skill.low, judged.skill.high) == pytest.approx(resampled.confidence_interval, abs=0.03)
