import random

import numpy
import pytest
from scipy import optimize, special, stats

from longplay.projections.win_probability import Cutoff
from longplay.replay.odds import fitting, logistic
from longplay.replay.odds.backtest import backtest
from longplay.replay.odds.fitting import Forecast
from longplay.replay.odds.histories import families
from longplay.schemas.errors import UsageError
from support.odds import history, walks


def by_scipy(columns, labels, weight):
    """Each row's chance."""
    x, y = numpy.array(columns, float).T, numpy.array(labels)
    x = (x - x.mean(0)) / numpy.where(numpy.ptp(x, axis=0), x.std(0), 1)

    def loss(betas):
        logits = betas[0] + x @ betas[1:]
        return -weight * special.log_expit(numpy.where(y, logits, -logits)).mean() + betas[1:] @ betas[1:] / 2

    betas = optimize.minimize(loss, numpy.zeros(len(columns) + 1), jac="3-point", tol=1e-10).x
    return special.expit(betas[0] + x @ betas[1:])


@pytest.mark.parametrize("case", ["plain", "separable", "doubled", "constant", "far apart", "one loss"])
@pytest.mark.parametrize("weight", [5, 2000])
def test_the_fit_agrees_with_scipy(case, weight):
    chance = random.Random(1)
    a, b = ([chance.gauss(0, 1) for _ in range(200)] for _ in "ab")
    labels = {
        "separable": [x > 0 for x in a],
        "one loss": [x > min(a) for x in a],
    }.get(case) or [chance.random() < special.expit(1 + 2 * x - y) for x, y in zip(a, b, strict=True)]
    columns = {
        "doubled": [a, b, a],
        "constant": [a, b, [0.1] * 200],
        "far apart": [[1e9 + 1e6 * x for x in a], [1e-9 * y for y in b]],
    }.get(case, [a, b])
    intercept, *slopes = logistic.fit(columns, labels, weight)
    ours = special.expit(intercept + numpy.array(columns).T @ slopes)
    assert ours == pytest.approx(by_scipy(columns, labels, weight), abs=1e-5)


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


def test_runs_that_are_not_independent_are_one_family():
    def run(name, gold=None, **ties):
        return history(name, True, [{"gold": gold or ord(name)}], **ties)

    runs = [
        *(run("a", seed=1), run("b", seed="1"), run("c", parent="b"), run("d", parent="c")),
        *(run("e", parent="absent"), run("f", parent="absent")),
        *(run("g", gold=7), run("h", gold=7)),
        *(run("i", seed=2, seeded=False), run("j", seed=2, seeded=False)),
    ]
    for order in (runs, runs[::-1]):
        names = ["".join(one.card.run for one in family) for family in families(order)]
        assert names == ["abcd", "ef", "gh", "i", "j"]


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


def test_a_back_test_counts_cuts_and_savings():
    def forecast(run, won, chances, **card):
        return Forecast(history(run, won, [{}] * len(chances), **card), run, chances, 0.5)

    forecasts = [
        forecast("comeback", True, [0.1, 0.1, 0.1, 0.9, 0.9]),
        forecast("easy", True, [0.9] * 5),
        forecast("doomed", False, [0.5, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1]),
        forecast("sudden", False, [0.9, 0.1]),
    ]
    hasty, patient = (backtest(forecasts, Cutoff(0.3, 10, grace)) for grace in (0, 20))
    assert (hasty.wins_cut, hasty.losses_cut, hasty.time_saved) == (["comeback"], 1, 40 + 60)
    assert (hasty.time_saved_share, hasty.real_seconds_saved, hasty.usd_saved) == (0.5, 10, 0.1)
    wilson = stats.binomtest(1, 2).proportion_ci(method="wilson")
    assert (hasty.wins_cut_rate.low, hasty.wins_cut_rate.high) == pytest.approx(wilson)
    assert (patient.wins_cut, patient.losses_cut, patient.time_saved) == ([], 1, 50)
    unpriced = forecast("unpriced", False, [0.1] * 3, cost_usd=None)
    assert backtest([*forecasts, unpriced], Cutoff(0.3, 10, 0)).usd_saved is None


def test_a_back_test_counts_only_the_time_that_a_fork_played():
    whole = history("fork", False, [{}] * 10, parent="other")
    late = whole._replace(steps=whole.steps[6:])
    result = backtest([Forecast(late, 0, [0.1] * 4, 0.5)], Cutoff(0.3, 10, 0))
    assert (result.time_saved, result.time_saved_share) == (30, 0.75)
