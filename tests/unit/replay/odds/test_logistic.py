"""The logistic regression, against coefficients that were worked out without SciPy."""

import math
import random

import pytest

from longplay.replay.odds import logistic

# The intercept and the slopes for each case and weight, from Newton's method in plain Python.
EXPECTED = {
    ("plain", 5): [0.48140866, 0.66904536, -0.38151455],
    ("plain", 2000): [0.82788748, 2.0144047, -1.16226],
    ("separable", 5): [0.086810676, 1.0007055, -0.010995622],
    ("separable", 2000): [-0.12353753, 11.558613, 0.34540475],
    ("doubled", 5): [0.50292943, 0.46108609, -0.38838491, 0.46108609],
    ("doubled", 2000): [0.83009559, 1.0116255, -1.1651025, 1.0116255],
    ("constant", 5): [0.48140866, 0.66904536, -0.38151455, 0],
    ("constant", 2000): [0.82788748, 2.0144047, -1.16226, 0],
    ("far apart", 5): [-668.56395, 6.6904536e-07, -3.8151455e08],
    ("far apart", 2000): [-2013.5768, 2.0144047e-06, -1.16226e09],
    ("one loss", 5): [5.2950091, 0.075296646, -0.031200094],
    ("one loss", 2000): [10.951719, 3.5362315, -1.5943103],
}


def data(case):
    chance = random.Random(1)
    a, b = ([chance.gauss(0, 1) for _ in range(200)] for _ in "ab")
    labels = [chance.random() < 1 / (1 + math.exp(y - 2 * x - 1)) for x, y in zip(a, b, strict=True)]
    return {
        "plain": ([a, b], labels),
        "separable": ([a, b], [x > 0 for x in a]),
        "one loss": ([a, b], [x > min(a) for x in a]),
        "doubled": ([a, b, a], labels),
        "constant": ([a, b, [0.1] * 200], labels),
        "far apart": ([[1e9 + 1e6 * x for x in a], [1e-9 * y for y in b]], labels),
    }[case]


@pytest.mark.parametrize(("case", "weight"), EXPECTED)
def test_the_fit_finds_the_known_coefficients(case, weight):
    assert logistic.fit(*data(case), weight) == pytest.approx(EXPECTED[case, weight], rel=1e-6)


def test_with_hardly_any_penalty_a_yes_or_no_column_gives_each_groups_log_odds():
    labels = [True, False, False, False, True, True, False]
    intercept, slope = logistic.fit([[0] * 4 + [1] * 3], labels, 1e12)
    assert (intercept, intercept + slope) == pytest.approx((math.log(1 / 3), math.log(2)))
