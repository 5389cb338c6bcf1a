"""Means, rates and differences, with 95% intervals. docs/guide/compare.md gives each method.

Values come in clusters. Those of one cluster, such as the repeats of one seed, are not independent:
they are averaged, and count as one observation. Equal values get no interval, since one of zero width would
claim a certainty that a few runs cannot support.
"""

import math
import statistics
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Literal

from msgspec import Struct

CONFIDENCE = 0.95
VAST = 1e100  # A value beyond this is unknown: sums and squares must fit a float.

Clusters = Mapping[Hashable, Sequence[float]]
NoInterval = Literal["no_data", "one_observation", "too_few", "no_spread"]

Z = statistics.NormalDist().inv_cdf((1 + CONFIDENCE) / 2)


class Estimate(Struct, frozen=True):
    """A value and its interval, over `n` independent observations. `no_interval` says why it has none."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0
    no_interval: NoInterval | None = "no_data"


def clustered(values: Iterable[tuple[Hashable, float | None]]) -> Clusters:
    """The values by cluster. Unknown ones are left out."""
    clusters: dict[Hashable, list[float]] = {}
    for cluster, value in values:
        if value is not None and abs(value) < VAST:
            clusters.setdefault(cluster, []).append(float(value))
    return clusters


def means(clusters: Clusters) -> list[float]:
    return [statistics.mean(values) for values in clusters.values()]


def mean(values: Sequence[float], at_least: float = -math.inf, size: float = 0) -> Estimate:
    """The mean, with Student's t interval.

    `size` is that of the numbers that the values came from, to tell spread from rounding.
    """
    if not values:
        return Estimate()
    centre, n = statistics.mean(values), len(values)
    if n == 1:
        return Estimate(centre, n=n, no_interval="one_observation")
    if not variance(values, size):
        return Estimate(centre, n=n, no_interval="no_spread")
    reach = t_quantile(n - 1) * math.sqrt(variance(values) / n)
    return Estimate(centre, max(centre - reach, at_least), centre + reach, n, None)


def rate(shares: Sequence[float]) -> Estimate:
    """A rate, with Wilson's score interval. That errs wide for shares between 0 and 1, which vary less."""
    if not shares:
        return Estimate()
    share, n = statistics.mean(shares), len(shares)
    if n == 1:
        return Estimate(share, n=n, no_interval="one_observation")
    centre = (n * share + Z**2 / 2) / (n + Z**2)
    reach = Z * math.sqrt(n * share * (1 - share) + Z**2 / 4) / (n + Z**2)
    low = 0.0 if share == 0 else centre - reach
    high = 1.0 if share == 1 else centre + reach
    return Estimate(share, low, high, n, None)


def gaps(first: Clusters, second: Clusters) -> list[float]:
    """The first less the second, on each cluster that both have."""
    return [statistics.mean(first[key]) - statistics.mean(second[key]) for key in first if key in second]


def paired(first: Clusters, second: Clusters) -> Estimate:
    """The mean difference over the clusters that both sides have."""
    return mean(gaps(first, second), size=max(map(abs, means(first) + means(second)), default=0))


def unpaired(first: Sequence[float], second: Sequence[float]) -> Estimate:
    """The difference of two means, with Welch's t interval. Its `n` is that of the smaller side."""
    n = min(len(first), len(second))
    if not n:
        return Estimate()
    centre = statistics.mean(first) - statistics.mean(second)
    if n == 1:
        return Estimate(centre, n=n, no_interval="one_observation")
    sides = [(variance(side) / len(side), len(side) - 1) for side in (first, second)]
    total = sum(part for part, _ in sides)
    if not total:
        return Estimate(centre, n=n, no_interval="no_spread")
    freedom = 1 / sum((part / total) ** 2 / degrees for part, degrees in sides)
    reach = t_quantile(freedom) * math.sqrt(total)
    return Estimate(centre, centre - reach, centre + reach, n, None)


def negated(estimate: Estimate) -> Estimate:
    value, low, high = (
        None if end is None else -end for end in (estimate.value, estimate.high, estimate.low)
    )
    return Estimate(value, low, high, estimate.n, estimate.no_interval)


def percentile(values: Sequence[float], percent: int) -> float | None:
    if len(values) < 2:
        return values[0] if values else None
    return statistics.quantiles(values, n=100, method="inclusive")[percent - 1]


def variance(values: Sequence[float], size: float = 0) -> float:
    """The sample variance, or 0 if the values differ by no more than rounding."""
    spread = max(values) - min(values)
    return statistics.variance(values) if spread > 1e-12 * max(size, *map(abs, values)) else 0


def t_quantile(freedom: float) -> float:
    """The value of Student's t that bounds an interval, for these degrees of freedom."""
    from scipy.special import stdtrit  # It is slow to import, and most commands need no interval.

    return float(stdtrit(freedom, (1 + CONFIDENCE) / 2))
