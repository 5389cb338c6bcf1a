"""A report's figures in words."""

import pytest

from longplay.consumers.report import tables
from longplay.consumers.report.estimates import Estimate
from longplay.projections.formatting import clock


@pytest.mark.parametrize(
    ("low", "high", "form", "shown"),
    [
        (0, 0.16076825209792162, clock, "0 to 0.2"),
        (-0.01, 0.3, clock, "0 to 0.3"),
        (1499.9012, 1500.1234, tables.figure, "1,499.9 to 1,500.1"),
        (0.14991234, 0.15012345, tables.figure, "0.1499 to 0.1501"),
        (1.00012345e20, 1.00034567e20, tables.figure, "1.0001e+20 to 1.0003e+20"),
        (1.2345, 2.3456, tables.figure, "1.23 to 2.35"),
    ],
)
def test_the_ends_of_an_interval_have_just_enough_digits_to_differ(low, high, form, shown):
    assert tables.interval(Estimate((low + high) / 2, low, high, 2, None), form) == shown
