"""The aggregate's interval and the verdicts, against SciPy and by simulation."""

import math
import random
import statistics

import numpy as np
import pytest
from scipy import stats

from longplay.consumers.report import bootstrap, verdicts
from longplay.consumers.report.bootstrap import Stratum
from longplay.consumers.report.estimates import Estimate
from support.cli import ROOT

GAMES = [[0.1, 0.5, 0.2, 1.9, 0.4, 0.3], [0.9, 0.7, 1.1, 0.2, 1.0], [0.0, 0.05, 0.0, 0.6, 0.1, 0.0, 0.2]]
MANY = 200_000  # Resamples, after which two bootstraps differ by chance by about 0.5%.
STRATA = [Stratum(1 / 3, scores) for scores in GAMES]


@pytest.fixture
def many_resamples(monkeypatch):
    monkeypatch.setattr(bootstrap, "RESAMPLES", MANY)


def scipys_ratios(samples):
    """The 2.5% and 97.5% points of the resampled errors, each over its own standard error."""
    centre = sum(map(statistics.mean, samples))

    def ratio(*each, axis):
        variance = sum(np.var(scores, axis=axis, ddof=1) / scores.shape[axis] for scores in each)
        return (sum(np.mean(scores, axis=axis) for scores in each) - centre) / np.sqrt(variance)

    return stats.bootstrap(samples, ratio, method="percentile", n_resamples=MANY, rng=1).confidence_interval


def test_the_interval_is_scipys_bootstrap_t_and_no_narrower_than_welchs(many_resamples):
    parts = np.array([stats.sem(scores) ** 2 / 9 for scores in GAMES])
    t = stats.t.ppf(0.975, parts.sum() ** 2 / sum(parts**2 / [len(scores) - 1 for scores in GAMES]))
    low, high = scipys_ratios(GAMES)

    found = bootstrap.infer(STRATA).estimate

    assert found.value == pytest.approx(np.mean([np.mean(scores) for scores in GAMES]))
    assert high < t < -low  # The scores are skewed, so each end has its own rule.
    assert found.value - found.low == pytest.approx(t * math.sqrt(parts.sum()))
    assert found.high - found.value == pytest.approx(-low * math.sqrt(parts.sum()), rel=0.02)


def test_resamples_without_spread_make_an_end_twice_as_far_as_students():
    once = [1, 0, 0, 0, 0]
    reach = stats.t.ppf(0.975, 4) * stats.sem(once)

    found = bootstrap.infer([Stratum(1, once), Stratum(1, [0] * 5)]).estimate

    assert (found.low, found.high) == pytest.approx((0.2 - reach, 0.2 + 2 * reach))


def test_scenarios_of_one_game_that_share_no_seed_keep_their_variances():
    first, second = GAMES[:2]
    strata = [Stratum(1, first, "x", range(6)), Stratum(1, second, "x", range(10, 15))]

    found = bootstrap.infer(strata, resample=False).estimate

    error = math.hypot(stats.sem(first), stats.sem(second))
    assert found.high - found.value == pytest.approx(stats.t.ppf(0.975, 10) * error)


def test_the_interval_is_the_same_whatever_the_order_of_the_seeds():
    assert bootstrap.infer(STRATA) == bootstrap.infer([Stratum(1 / 3, scores[::-1]) for scores in GAMES])


@pytest.mark.parametrize("paired", [True, False])
def test_one_scenario_is_tested_as_scipy_tests_it(paired):
    first, second = GAMES[0][:5], GAMES[1]
    match = verdicts.Match(*({n: [score] for n, score in enumerate(s)} for s in (first, second)), paired)
    expected = stats.ttest_rel(first, second) if paired else stats.ttest_ind(first, second, equal_var=False)

    found = verdicts.compare("a", "b", [match])

    assert found.p_value == pytest.approx(expected.pvalue)
    assert (found.estimate.low, found.estimate.high) == pytest.approx(expected.confidence_interval())


def test_a_difference_is_significant_just_when_its_interval_leaves_out_zero():
    chance, seen = random.Random(1), set()
    for _ in range(20):
        found = bootstrap.infer([Stratum(0.5, [chance.gauss(0.8, 1) for _ in range(5)]) for _ in range(2)])
        seen.add(found.p_value < 0.05)
        assert (found.p_value < 0.05) == (not found.estimate.low <= 0 <= found.estimate.high)
    assert seen == {True, False}


@pytest.mark.parametrize(
    ("p_values", "count"), [((0.01, 0.02, 0.04), 3), ((0.01, 0.03, 0.04), 1), ((0.02, 0.02, 0.02), 0)]
)
def test_several_comparisons_must_pass_holms_thresholds_in_turn(p_values, count):
    gap = Estimate(1, 0.1, 1.9, 5, None)
    comparisons = [
        verdicts.Comparison(*pair, gap, p, [5], "seed")
        for pair, p in zip(("ab", "ac", "bc"), p_values, strict=True)
    ]

    assert len(verdicts.judge(comparisons).better) == count


@pytest.mark.heavy
def test_the_fewest_seeds_keep_the_coverage_and_the_rate_of_false_verdicts(monkeypatch):
    seeds = bootstrap.LEAST_SEEDS
    monkeypatch.syspath_prepend(ROOT)
    from bench.coverage import SHAPES, coverage, found_better

    plain, corrected = coverage(SHAPES["normal"], (1, 1, 1), seeds, 600)

    assert plain < 0.92 and corrected > 0.94
    for draw in SHAPES.values():
        assert found_better(draw, (1, 1, 1), seeds, [0, 0, 0], 300) < 0.06
    assert found_better(SHAPES["normal"], (1, 1, 1), seeds, [0, 2.5], 100) > 0.85
