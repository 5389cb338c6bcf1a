"""How a resource changes while only time passes."""

import pytest

from longplay.projections.drift import Drift, Trend
from longplay.schemas.game import Standing


@pytest.mark.parametrize(
    ("stretches", "trend"),
    [
        ([(10, -10), (20, -21), (5, -5)], Trend(-36, 35, steady=True)),
        ([(8, 0), (8, -900), (8, 0)], Trend(-900, 24, steady=False)),  # A monthly bill.
        ([(10, -10), (10, 5), (10, -10)], Trend(-15, 30, steady=False)),
        ([(10, -10), (10, -10)], Trend(-20, 20, steady=False)),
        ([(10, 0), (0, -500)], None),
        ([(10, -10), (10, 10**400)], None),
    ],
)
def test_only_an_even_change_is_steady(stretches, trend):
    drift = Drift()
    for seconds, gain in stretches:
        drift.add(
            Standing(0, True, {"cash": 1000}), Standing(seconds, True, {"cash": 1000 + gain}), ("cash",)
        )

    assert drift.trend("cash") == trend
