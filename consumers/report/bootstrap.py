"""A weighted sum of means, with a stratified bootstrap interval that holds for a few seeds.

Seeds are drawn again within each game, as in Agarwal et al. (2021). Their percentile interval is much too
narrow for a few seeds, so this one is studentized (the bootstrap-t). A few values have few resamples, some
with no spread, so each end is kept between once and twice as far out as Welch's t would put it.

`python -m bench.coverage` measures both intervals by simulation.
"""

import math
import statistics
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from longplay.consumers.report import estimates
from longplay.consumers.report.estimates import CONFIDENCE, Estimate

RESAMPLES = 10_000
LEAST_SEEDS = 5  # In each scenario. With 3, a game that is won half the time looks steady once in four.
_MOST_WIDENING = 2
_SEED = 0


class Stratum(NamedTuple):
    """One scenario's independent observations, whose mean counts with this weight.

    A seed may play alike in two scenarios of a game, so strata that name their `game` and `seeds` are
    resampled together with the others of that game.
    """

    weight: float
    values: Sequence[float]
    game: str = ""
    seeds: Sequence[Hashable] = ()


class Inference(NamedTuple):
    """An estimate, and the two-sided p-value for its being 0. An estimate without an interval has none."""

    estimate: Estimate
    p_value: float | None = None


def infer(strata: Sequence[Stratum], resample: bool = True) -> Inference:
    """The sum of the strata's weighted means. Its `n` is that of the smallest stratum.

    Without `resample`, the interval is Student's t for one stratum, and Welch's for several.
    """
    n = min((len(one.values) for one in strata), default=0)
    if not n:
        return Inference(Estimate())
    centre = math.fsum(one.weight * statistics.mean(one.values) for one in strata)
    if n < LEAST_SEEDS:
        return Inference(Estimate(centre, n=n, no_interval="too_few"))
    games = list(_independent(strata))
    parts = [(estimates.variance(values) / len(values), len(values) - 1) for values in games]
    if not (variance := math.fsum(part for part, _ in parts)):
        return Inference(Estimate(centre, n=n, no_interval="no_spread"))
    freedom = 1 / math.fsum((part / variance) ** 2 / degrees for part, degrees in parts)
    t = estimates.t_quantile(freedom)
    reaches = _studentized(games) if resample else (t, t)
    below, above = (math.sqrt(variance) * min(max(reach / t, 1), _MOST_WIDENING) for reach in reaches)
    estimate = Estimate(centre, centre - t * below, centre + t * above, n, None)
    return Inference(estimate, _t_tails(freedom, abs(centre) / (below if centre > 0 else above)))


def _independent(strata: Sequence[Stratum]) -> Iterator[list[float]]:
    """Independent sets of weighted values, whose means add up to the estimate."""
    games: dict[Hashable, list[Stratum]] = {}
    for at, one in enumerate(strata):
        games.setdefault(one.game if one.seeds else at, []).append(one)
    for first, *rest in games.values():
        yield _by_seed([first, *rest]) if rest else [first.weight * value for value in first.values]


def _by_seed(scenarios: Sequence[Stratum]) -> list[float]:
    """A game's weighted score on each seed.

    Where a scenario lacks a seed, its mean stands in, and its other values are spread to keep its variance.
    """
    totals = {seed: 0.0 for one in scenarios for seed in one.seeds}
    for one in scenarios:
        mean, own = statistics.mean(one.values), dict(zip(one.seeds, one.values, strict=True))
        spread = math.sqrt(math.comb(len(totals), 2) / math.comb(len(own), 2))
        for seed in totals:
            totals[seed] += one.weight * (mean + spread * (own.get(seed, mean) - mean))
    return list(totals.values())


def _studentized(games: Sequence[Sequence[float]]) -> tuple[float, float]:
    """How many standard errors the interval reaches below and above. The values' order plays no part."""
    import numpy as np  # It is slow to import, and most commands need no interval.

    chance = np.random.RandomState(_SEED)  # NumPy never changes this generator.
    errors, variances = np.zeros((2, RESAMPLES))
    for values in games:
        n, deviations = len(values), np.sort(values) - statistics.fmean(values)
        mean, mean_square = np.zeros((2, RESAMPLES))
        for _ in range(n):
            drawn = deviations[chance.randint(n, size=RESAMPLES, dtype=np.int32)]
            mean += drawn / n
            mean_square += drawn**2 / n
        errors += mean
        variances += (mean_square - mean**2) / (n - 1)
    ratios = errors / np.sqrt(np.maximum(variances, 1e-12 * variances.max()))
    low, high = np.quantile(ratios, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return float(high), -float(low)


def _t_tails(freedom: float, t: float) -> float:
    from scipy.special import stdtr

    return 2 * float(stdtr(freedom, -t))
