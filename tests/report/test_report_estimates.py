"""Every interval against SciPy's."""

import random

import pytest
from scipy import stats

from longplay.consumers.report import estimates
from longplay.consumers.report.estimates import Estimate


def ends(estimate):
    return pytest.approx((estimate.low, estimate.high), rel=1e-7, abs=1e-12)


def samples():
    chance = random.Random(1)
    for n in (2, 3, 4, 7, 30, 500):
        for size in (1e-6, 1, 1e9):
            yield [[chance.gauss(size, size * spread) for _ in range(n)] for spread in (1, 3)]


@pytest.mark.parametrize("freedom", [1, 1.01, 1.5, 2, 2.7, 3, 9, 29, 100, 5000, 10**6])
def test_t_quantile(freedom):
    assert estimates.t_quantile(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-7)


def test_means_and_differences():
    for first, second in samples():
        assert tuple(stats.ttest_1samp(first, 0).confidence_interval()) == ends(estimates.mean(first))
        by_seed = [estimates.clustered(enumerate(side)) for side in (first, second)]
        assert tuple(stats.ttest_rel(first, second).confidence_interval()) == ends(estimates.paired(*by_seed))
        longer = second + first[:1]
        welch = stats.ttest_ind(first, longer, equal_var=False).confidence_interval()
        assert tuple(welch) == ends(estimates.unpaired(first, longer))


def test_wilson():
    for n in (2, 3, 10, 41):
        for wins in range(n + 1):
            rate = estimates.rate([1.0] * wins + [0.0] * (n - wins))
            assert tuple(stats.binomtest(wins, n).proportion_ci(method="wilson")) == ends(rate)
            assert 0 <= rate.low <= rate.value <= rate.high <= 1 and rate.low < rate.high


def test_percentiles():
    for values, _ in samples():
        for percent in (50, 95):
            assert estimates.percentile(values, percent) == pytest.approx(
                stats.scoreatpercentile(values, percent)
            )
    assert (estimates.percentile([], 50), estimates.percentile([4], 95)) == (None, 4)


def test_one_observation_has_no_interval():
    for made in (estimates.mean([1.0]), estimates.rate([1.0]), estimates.unpaired([3], [1, 2, 3])):
        assert made == Estimate(1, None, None, 1, "one_observation")
    for made in (
        estimates.mean([]),
        estimates.rate([]),
        estimates.unpaired([], [1]),
        estimates.paired({1: [1]}, {2: [1]}),
    ):
        assert made == Estimate(None, None, None, 0, "no_data")


def test_equal_values_give_no_interval_even_after_rounding():
    large = estimates.clustered(enumerate([1e9 + 0.1, 2e9 + 0.1, 7e9 + 0.1]))
    round_ = estimates.clustered(enumerate([1e9, 2e9, 7e9]))
    assert len(set(estimates.gaps(large, round_))) > 1
    for made in (
        estimates.mean([0, 0, 0]),
        estimates.mean([0.1 + 0.2, 0.3]),
        estimates.paired(large, round_),
        estimates.unpaired([1, 1], [2, 2, 2]),
    ):
        assert (made.low, made.high, made.no_interval) == (None, None, "no_spread")


def test_intervals_cover_the_truth_when_seeds_repeat():
    """Five seeds, each played four times with little noise. Counting 20 runs would cover it far less."""
    chance, trials = random.Random(2), 500
    by_seed = by_run = won = 0
    for _ in range(trials):
        luck = [chance.gauss(0, 1) for _ in range(5)]
        runs = [(seed, luck[seed] + chance.gauss(0, 0.3)) for seed in range(5) for _ in range(4)]
        right = estimates.mean(estimates.means(estimates.clustered(runs)))
        wrong = estimates.mean([score for _, score in runs])
        rate = estimates.rate(estimates.means(estimates.clustered((seed, score > 0) for seed, score in runs)))
        by_seed += right.low < 0 < right.high
        by_run += wrong.low < 0 < wrong.high
        won += rate.low < 0.5 < rate.high
    assert 0.92 < by_seed / trials < 0.98 and won / trials > 0.92
    assert by_run / trials < 0.75
