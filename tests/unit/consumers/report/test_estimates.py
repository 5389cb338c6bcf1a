"""Estimates against known values, and where they have no interval."""

import pytest

from longplay.consumers.report import estimates
from longplay.consumers.report.estimates import Estimate

# The whole degrees of freedom are as in any table of t. The others come from integrating its density.
T_QUANTILES = {1: 12.7062047, 2: 4.3026527, 3: 3.1824463, 9: 2.2621572, 29: 2.0452296, 100: 1.9839715}
T_QUANTILES |= {1.01: 12.4127385, 1.5: 6.0166631, 2.7: 3.3921484, 5000: 1.9604386, 10**6: 1.9599664}


@pytest.mark.parametrize(("freedom", "expected"), T_QUANTILES.items())
def test_the_t_quantile_has_its_known_values(freedom, expected):
    assert estimates.t_quantile(freedom) == pytest.approx(expected, rel=1e-7)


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
