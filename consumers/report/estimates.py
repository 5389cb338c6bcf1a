"""Means, rates and differences, with 95% intervals. docs/reports.md gives each method.

Values come in clusters. Those of one cluster, such as the repeats of one seed, are not independent:
they are averaged, and count as one observation.
"""

import functools
import math
import statistics
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Literal

from msgspec import Struct

CONFIDENCE = 0.95
VAST = 1e100  # A value beyond this is unknown: sums and squares must fit a float.

Clusters = Mapping[Hashable, Sequence[float]]
NoInterval = Literal["no_data", "one_observation", "no_spread"]

_Z = statistics.NormalDist().inv_cdf((1 + CONFIDENCE) / 2)


class Estimate(Struct, frozen=True):
    """`n` counts independent observations. `no_interval` says why `low` and `high` are null."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0
    no_interval: NoInterval | None = "no_data"


def clustered(values: Iterable[tuple[Hashable, float | None]]) -> Clusters:
    """Unknown values are left out."""
    clusters: dict[Hashable, list[float]] = {}
    for cluster, value in values:
        if value is not None and abs(value) < VAST:
            clusters.setdefault(cluster, []).append(float(value))
    return clusters


def means(clusters: Clusters) -> list[float]:
    return [statistics.mean(values) for values in clusters.values()]


def mean(values: Sequence[float], at_least: float = -math.inf, size: float = 0) -> Estimate:
    """Student's t. `size` is that of the numbers that the values came from, to tell spread from rounding."""
    if not values:
        return Estimate()
    centre, n = statistics.mean(values), len(values)
    if n == 1 or not _variance(values, size):
        return Estimate(centre, n=n, no_interval="one_observation" if n == 1 else "no_spread")
    reach = t_quantile(n - 1) * math.sqrt(_variance(values) / n)
    return Estimate(centre, max(centre - reach, at_least), centre + reach, n, None)


def rate(shares: Sequence[float]) -> Estimate:
    """Wilson's score interval. A share between 0 and 1 varies less than a coin does, so it errs wide."""
    if not shares:
        return Estimate()
    share, n = statistics.mean(shares), len(shares)
    if n == 1:
        return Estimate(share, n=n, no_interval="one_observation")
    centre = (n * share + _Z**2 / 2) / (n + _Z**2)
    reach = _Z * math.sqrt(n * share * (1 - share) + _Z**2 / 4) / (n + _Z**2)
    return Estimate(
        share, 0.0 if share == 0 else centre - reach, 1.0 if share == 1 else centre + reach, n, None
    )


def gaps(first: Clusters, second: Clusters) -> list[float]:
    """The first less the second, on each cluster that both have."""
    return [statistics.mean(first[key]) - statistics.mean(second[key]) for key in first if key in second]


def paired(first: Clusters, second: Clusters) -> Estimate:
    return mean(gaps(first, second), size=max(map(abs, means(first) + means(second)), default=0))


def unpaired(first: Sequence[float], second: Sequence[float]) -> Estimate:
    """Welch's t. `n` is that of the smaller side."""
    if not (n := min(len(first), len(second))):
        return Estimate()
    centre = statistics.mean(first) - statistics.mean(second)
    if n == 1:
        return Estimate(centre, n=n, no_interval="one_observation")
    sides = [(_variance(side) / len(side), len(side) - 1) for side in (first, second)]
    if not (variance := sum(part for part, _ in sides)):
        return Estimate(centre, n=n, no_interval="no_spread")
    freedom = 1 / sum((part / variance) ** 2 / degrees for part, degrees in sides)
    reach = t_quantile(freedom) * math.sqrt(variance)
    return Estimate(centre, centre - reach, centre + reach, n, None)


def percentile(values: Sequence[float], percent: int) -> float | None:
    if len(values) < 2:
        return values[0] if values else None
    return statistics.quantiles(values, n=100, method="inclusive")[percent - 1]


def _variance(values: Sequence[float], size: float = 0) -> float:
    """0 if the values differ by no more than rounding."""
    spread = max(values) - min(values)
    return statistics.variance(values) if spread > 1e-12 * max(size, *map(abs, values)) else 0


@functools.lru_cache(1024)
def t_quantile(freedom: float) -> float:
    """The t that bounds the interval.

    With t = sqrt(freedom) * tan(angle), the density is a power of the angle's cosine. Simpson's rule
    integrates it, and Newton's method, which starts too low on a concave curve, cannot overshoot.
    """
    scale = 2 * math.exp(math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2)) / math.sqrt(math.pi)
    weights = [1, *[4, 2] * 199, 4, 1]
    angle = math.atan(_Z / math.sqrt(freedom))
    for _ in range(8):
        step = angle / (len(weights) - 1)
        heights = [scale * math.cos(step * at) ** (freedom - 1) for at in range(len(weights))]
        area = step / 3 * sum(weight * height for weight, height in zip(weights, heights, strict=True))
        angle += (CONFIDENCE - area) / heights[-1]
    return math.sqrt(freedom) * math.tan(angle)
