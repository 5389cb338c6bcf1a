"""A weighted sum of means, with a stratified bootstrap interval that holds for a few seeds.

The resampling is that of Agarwal et al. (2021): seeds are drawn again within each scenario. Their percentile
interval is much too narrow for 3 to 5 seeds, so each end is moved out from the estimate:

- A resampled mean varies less than the real one, by the root of (n - 1) / n. Each scenario's is scaled back.
- The spread is itself an estimate. So the reach grows from the normal quantile to Student's t, with
  Satterthwaite's degrees of freedom.
- A few values have few resamples, whose percentiles stop short. So no end is nearer than t standard errors.

`python -m bench.coverage` measures both intervals by simulation.
"""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from longplay.consumers.report import estimates
from longplay.consumers.report.estimates import CONFIDENCE, Estimate

RESAMPLES = 10_000
_SEED = 0


class Stratum(NamedTuple):
    """Independent observations, whose mean counts with this weight."""

    weight: float
    values: Sequence[float]


class Inference(NamedTuple):
    """An estimate, and the two-sided p-value for its being 0. An estimate without an interval has none."""

    estimate: Estimate
    p_value: float | None = None


def percentiles(strata: Sequence[Stratum], rescaled: bool = True) -> tuple[float, float]:
    """How far the resampled sums reach below and above the estimate. The values' order plays no part."""
    import numpy as np  # It is slow to import, and most commands need no interval.

    chance, errors = np.random.RandomState(_SEED), np.zeros(RESAMPLES)  # NumPy never changes this generator.
    for weight, values in strata:
        n = len(values)
        deviations = np.sort(values) - statistics.fmean(values)
        means = sum(deviations[chance.randint(n, size=RESAMPLES, dtype=np.int32)] for _ in range(n)) / n
        errors += weight * means * (math.sqrt(n / (n - 1)) if rescaled else 1)
    low, high = np.quantile(errors, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return -float(low), float(high)


def infer(strata: Sequence[Stratum], resample: bool = True) -> Inference:
    """The sum of the strata's weighted means. Its `n` is that of the smallest stratum.

    Without `resample`, the interval is Student's t for one stratum, and Welch's for several.
    """
    n = min((len(values) for _, values in strata), default=0)
    if not n:
        return Inference(Estimate())
    centre = math.fsum(weight * statistics.mean(values) for weight, values in strata)
    if n == 1:
        return Inference(Estimate(centre, n=n, no_interval="one_observation"))
    parts = [
        (weight**2 * estimates.variance(values) / len(values), len(values) - 1) for weight, values in strata
    ]
    if not (variance := math.fsum(part for part, _ in parts)):
        return Inference(Estimate(centre, n=n, no_interval="no_spread"))
    freedom = 1 / math.fsum((part / variance) ** 2 / degrees for part, degrees in parts)
    reaches = percentiles(strata) if resample else (0, 0)
    below, above = (max(math.sqrt(variance), reach / estimates.Z) for reach in reaches)
    t = estimates.t_quantile(freedom)
    estimate = Estimate(centre, centre - t * below, centre + t * above, n, None)
    return Inference(estimate, _t_tails(freedom, abs(centre) / (below if centre > 0 else above)))


def _t_tails(freedom: float, t: float) -> float:
    from scipy.special import stdtr

    return 2 * float(stdtr(freedom, -t))
