"""Estimates against known values, and where they have no interval."""

from longplay.consumers.report import estimates
from longplay.consumers.report.estimates import Estimate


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
