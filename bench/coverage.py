"""`python -m bench.coverage [--trials N]` simulates how often the aggregate's interval and its verdicts err.

It prints how often the plain percentile bootstrap and Longplay's interval cover the true mean, and how often
players with the same true mean get a verdict that one is better.
"""

import argparse
import itertools
import math
import random
from collections.abc import Callable, Sequence

import numpy as np

from longplay.consumers.report import bootstrap, verdicts
from longplay.consumers.report.bootstrap import Stratum
from longplay.ops.cli.output import print_table

Draw = Callable[[random.Random], float]

SHAPES: dict[str, Draw] = {  # Each has the mean 0.
    "normal": lambda chance: chance.gauss(0, 1),
    "win or lose": lambda chance: chance.choice((-1, 1)) + chance.gauss(0, 0.05),
    "rare win": lambda chance: 2.5 * (chance.random() < 0.2) - 0.5 + chance.gauss(0, 0.05),
    "log-normal": lambda chance: chance.lognormvariate(0, 1) - math.exp(0.5),
}
SPREADS = {"1 game": (1,), "3 games": (1, 1, 1), "3 games, 1 noisy": (1, 0.2, 0.2)}


def _plain_interval(strata: Sequence[Stratum]) -> Sequence[float]:
    """The percentile interval of Agarwal et al. (2021)."""
    chance = np.random.default_rng(0)
    sums = sum(one.weight * chance.choice(one.values, (2000, len(one.values))).mean(axis=1) for one in strata)
    return list(np.quantile(sums, [0.025, 0.975]))


def coverage(draw: Draw, spreads: Sequence[float], seeds: int, trials: int) -> tuple[float, float]:
    """The shares of plain and of corrected intervals that hold the true mean."""
    chance, plain, corrected = random.Random(1), 0, 0
    for _ in range(trials):
        strata = [Stratum(1 / len(spreads), [size * draw(chance) for _ in range(seeds)]) for size in spreads]
        estimate = bootstrap.infer(strata, resample=len(strata) > 1).estimate
        low, high = _plain_interval(strata)
        plain += low <= 0 <= high
        corrected += estimate.low <= 0 <= estimate.high
    return plain / trials, corrected / trials


def found_better(
    draw: Draw, spreads: Sequence[float], seeds: int, means: Sequence[float], trials: int
) -> float:
    """The share of verdicts that call any player better, among players with these true means."""
    chance, found = random.Random(2), 0
    for _ in range(trials):
        players = {
            str(at): [{seed: [mean + size * draw(chance)] for seed in range(seeds)} for size in spreads]
            for at, mean in enumerate(means)
        }
        comparisons = []
        for first, second in itertools.combinations(players, 2):
            games = zip(players[first], players[second], strict=True)
            matches = [verdicts.Match(ours, theirs, True, 1 / len(spreads)) for ours, theirs in games]
            comparisons.append(verdicts.compare(first, second, matches))
        found += bool(verdicts.judge(comparisons).better)
    return found / trials


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.coverage", description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials, rows = parser.parse_args().trials, []
    for (shape, draw), (games, spreads), seeds in itertools.product(SHAPES.items(), SPREADS.items(), (5, 10)):
        false = (found_better(draw, spreads, seeds, [0] * players, trials) for players in (2, 3))
        shares = (*coverage(draw, spreads, seeds, trials), *false)
        rows.append((shape, games, seeds, *(f"{share:.1%}" for share in shares)))
    print_table(("SCORES", "GAMES", "SEEDS", "PLAIN COVERS", "OURS COVERS", "FALSE OF 2", "FALSE OF 3"), rows)


if __name__ == "__main__":
    main()
