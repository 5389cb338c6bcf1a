"""Each kind of interval against SciPy's own tests, and how often intervals cover the truth."""

import random

import pytest
from scipy import stats

from longplay.consumers.report import estimates


def ends(estimate):
    return pytest.approx((estimate.low, estimate.high), rel=1e-7, abs=1e-12)


def samples():
    chance = random.Random(1)
    for n in (2, 3, 4, 7, 30, 500):
        for size in (1e-6, 1, 1e9):
            yield [[chance.gauss(size, size * spread) for _ in range(n)] for spread in (1, 3)]


def test_means_and_differences_have_the_intervals_of_a_t_test():
    for first, second in samples():
        assert tuple(stats.ttest_1samp(first, 0).confidence_interval()) == ends(estimates.mean(first))
        by_seed = [estimates.clustered(enumerate(side)) for side in (first, second)]
        assert tuple(stats.ttest_rel(first, second).confidence_interval()) == ends(estimates.paired(*by_seed))
        longer = second + first[:1]
        welch = stats.ttest_ind(first, longer, equal_var=False).confidence_interval()
        assert tuple(welch) == ends(estimates.unpaired(first, longer))


def test_a_rate_has_wilsons_interval():
    for n in (2, 3, 10, 41):
        for wins in range(n + 1):
            rate = estimates.rate([1.0] * wins + [0.0] * (n - wins))
            assert tuple(stats.binomtest(wins, n).proportion_ci(method="wilson")) == ends(rate)
            assert 0 <= rate.low <= rate.value <= rate.high <= 1 and rate.low < rate.high


def test_percentiles_are_interpolated():
    for values, _ in samples():
        for percent in (50, 95):
            assert estimates.percentile(values, percent) == pytest.approx(
                stats.scoreatpercentile(values, percent)
            )
    assert (estimates.percentile([], 50), estimates.percentile([4], 95)) == (None, 4)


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
