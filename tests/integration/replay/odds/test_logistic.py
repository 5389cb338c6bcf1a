"""The logistic regression, against references that share no code with it."""

import random

import numpy
import pytest
from scipy import optimize, special

from longplay.replay.odds import logistic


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
