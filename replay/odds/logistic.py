"""Logistic regression with a ridge penalty."""

from collections.abc import Sequence
from typing import Any

from longplay.schemas.errors import LongplayError


def fit(columns: Sequence[Sequence[float]], labels: Sequence[bool], weight: float) -> list[float]:
    """The intercept, then a coefficient for each column, in the columns' own units.

    It minimises `weight` times the mean log loss, plus half the sum of the squared coefficients of the
    standardised columns. Both labels must occur.
    """
    import numpy  # Both are slow to import, and only a fit needs them.
    from scipy import optimize, special

    data, won = numpy.array(columns, float).T, numpy.array(labels, bool)
    varies = numpy.ptp(data, axis=0) > 0
    centres = numpy.where(varies, data.mean(axis=0), data[0])  # A constant column becomes exactly 0.
    spreads = numpy.where(varies, numpy.hypot.reduce(data - centres) / len(won) ** 0.5, 1)
    design = numpy.column_stack([numpy.ones(len(won)), (data - centres) / spreads])
    penalties = numpy.array([0] + [1 / weight] * len(columns))

    def loss_and_gradient(betas: Any) -> tuple[Any, Any]:
        logits = design @ betas
        loss = -special.log_expit(numpy.where(won, logits, -logits)).mean() + penalties @ betas**2 / 2
        return loss, design.T @ (special.expit(logits) - won) / len(won) + penalties * betas

    def hessian(betas: Any) -> Any:
        chances = special.expit(design @ betas)
        return (design.T * chances * (1 - chances)) @ design / len(won) + numpy.diag(penalties)

    start = numpy.zeros(len(penalties))
    best = optimize.minimize(
        loss_and_gradient, start, method="trust-exact", jac=True, hess=hessian, tol=1e-12
    )
    if not abs(best.jac).max() < 1e-6:  # `best.success` is also false when only rounding ends the search.
        raise LongplayError(f"The odds cannot be fitted: {best.message} Name fewer stats with --stat.")
    slopes = best.x[1:] / spreads
    return [float(best.x[0] - slopes @ centres), *slopes.tolist()]
