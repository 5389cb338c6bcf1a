"""Logistic regression with a ridge penalty, by Newton's method. It is too little code to need NumPy."""

import math
from collections.abc import Sequence
from operator import mul

from longplay.schemas.odds import logistic

Column = Sequence[float]

_MOST_STEPS = 100
_TOLERANCE = 1e-10


def fit(columns: Sequence[Column], labels: Sequence[bool], weight: float) -> list[float]:
    """The intercept, then a coefficient for each column, in the columns' own units.

    It minimises `weight` times the mean log loss, plus half the sum of the squared coefficients of the
    standardised columns. Both labels must occur.
    """
    scales = [_scale(column) for column in columns]
    design = [[1.0] * len(labels)] + [
        [(value - centre) / spread for value in column]
        for column, (centre, spread) in zip(columns, scales, strict=True)
    ]
    intercept, *slopes = _minimise(design, labels, len(labels) / weight)
    slopes = [slope / spread for slope, (_, spread) in zip(slopes, scales, strict=True)]
    return [intercept - _dot(slopes, [centre for centre, _ in scales]), *slopes]


def _scale(column: Column) -> tuple[float, float]:
    """The mean and the standard deviation. A constant column becomes all 0."""
    if min(column) == max(column):
        return column[0], 1
    centre = math.fsum(column) / len(column)
    return centre, math.hypot(*(value - centre for value in column)) / math.sqrt(len(column))


def _minimise(design: list[list[float]], labels: Sequence[bool], ridge: float) -> list[float]:
    rows = list(zip(*design, strict=True))
    penalties = [0.0] + [ridge] * (len(design) - 1)

    def loss(betas: list[float]) -> float:
        wrongs = (_dot(row, betas) * (-1 if won else 1) for row, won in zip(rows, labels, strict=True))
        misfit = math.fsum(max(wrong, 0) + math.log1p(math.exp(-abs(wrong))) for wrong in wrongs)
        return misfit + _dot(penalties, [beta**2 for beta in betas]) / 2

    betas = [0.0] * len(design)
    least = loss(betas)
    for _ in range(_MOST_STEPS):
        chances = [logistic(_dot(row, betas)) for row in rows]
        errors = [chance - won for chance, won in zip(chances, labels, strict=True)]
        variances = [chance * (1 - chance) for chance in chances]
        system = []
        for at, column in enumerate(design):
            weighted = list(map(mul, column, variances))
            system.append([_dot(weighted, other) for other in design])
            system[at][at] += penalties[at]
            system[at].append(_dot(column, errors) + penalties[at] * betas[at])
        step = _solve(system)
        while (lower := loss(tried := [b - s for b, s in zip(betas, step, strict=True)])) > least:
            step = [part / 2 for part in step]  # A full step can overshoot.
        betas, gain, least = tried, least - lower, lower
        if gain <= _TOLERANCE * least:
            break
    return betas


def _solve(system: list[list[float]]) -> list[float]:
    """Gauss-Jordan, with the right side as the last column. A positive definite matrix needs no pivoting."""
    for at in range(len(system)):
        pivot = system[at] = [value / system[at][at] for value in system[at]]
        for other, row in enumerate(system):
            if other != at:
                system[other] = [value - row[at] * unit for value, unit in zip(row, pivot, strict=True)]
    return [row[-1] for row in system]


def _dot(left: Column, right: Column) -> float:
    return float(sum(map(mul, left, right)))
