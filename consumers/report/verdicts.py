"""Who is better, in a sentence, or that the runs cannot tell.

A verdict has about a 5% chance to call any player better than its equal: see `python -m bench.coverage`.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from longplay.consumers.report import bootstrap, estimates
from longplay.consumers.report.bootstrap import LEAST_SEEDS, Stratum
from longplay.consumers.report.estimates import CONFIDENCE, Clusters, Estimate
from longplay.consumers.report.schema import Verdict
from longplay.consumers.report.tables import figure, interval, signed
from longplay.projections.formatting import counted
from longplay.schemas.model import is_rerun

_MOST_NAMED = 3  # Pairs that the runs cannot tell apart.


class _Row(Protocol):
    @property
    def model(self) -> str: ...
    @property
    def is_model(self) -> bool: ...


R = TypeVar("R", bound=_Row)


@dataclass(frozen=True)
class Match:
    """Two players' scores in one scenario, and the weight of one point there."""

    first: Clusters
    second: Clusters
    paired: bool
    weight: float = 1
    game: str = ""

    @property
    def gaps(self) -> list[float]:
        """The first less the second: on each shared seed, or without seeds, run by run."""
        ours, theirs = estimates.means(self.first), estimates.means(self.second)
        if not self.paired:
            return [one - other for one, other in zip(ours, theirs, strict=False)]
        rounding = 1e-12 * max(map(abs, ours + theirs), default=0)
        return [gap if abs(gap) > rounding else 0 for gap in estimates.gaps(self.first, self.second)]

    @property
    def strata(self) -> list[Stratum]:
        if self.paired:
            shared = [seed for seed in self.first if seed in self.second]
            return [Stratum(self.weight, self.gaps, self.game, shared)]
        ours, theirs = estimates.means(self.first), estimates.means(self.second)
        return [Stratum(self.weight, ours), Stratum(-self.weight, theirs)]


@dataclass(frozen=True)
class Comparison:
    """The first player less the second. `p_value` is None if the runs are too few to test."""

    first: str
    second: str
    estimate: Estimate
    p_value: float | None
    counts: Sequence[int]  # Of the observations in each scenario.
    unit: str
    leaves_out_seeds: bool = False


def compare(first: str, second: str, matches: Sequence[Match]) -> Comparison:
    """In one scenario it has the t interval of the table of differences, and in several a bootstrap's."""
    strata = [stratum for match in matches for stratum in match.strata]
    estimate, p_value = bootstrap.infer(strata, resample=len(matches) > 1)
    counts = [len(match.gaps) for match in matches]
    if estimate.no_interval == "no_spread":
        p_value = _sign_test(matches)
    unit = "shared seed" if all(match.paired for match in matches) else "run"
    is_uneven = any(match.paired and match.first.keys() != match.second.keys() for match in matches)
    return Comparison(first, second, estimate, p_value, counts, unit, is_uneven)


def _sign_test(matches: Sequence[Match]) -> float:
    """The p-value of differences with no spread: the chance that all fall on one side, if they do.

    A game's scenarios may share their seeds, so only the one with the most differences counts.
    """
    if len({gap > 0 for match in matches for gap in match.gaps if gap}) > 1:
        return 1.0
    differing: dict[str, int] = {}
    for match in matches:
        differing[match.game] = max(differing.get(match.game, 0), sum(map(bool, match.gaps)))
    return min(1.0, math.ldexp(2, -sum(differing.values())))


def contenders(rows: Iterable[R]) -> list[R]:
    """Those that a verdict is about: the models, or everybody but reruns if there are not two."""
    given = [row for row in rows if not is_rerun(row.model)]
    models = [row for row in given if row.is_model]
    return models if len(models) > 1 else given


def judge(comparisons: Sequence[Comparison], remarks: Iterable[str] = ()) -> Verdict | None:
    """The verdict on every pair of the contenders, with further sentences after it."""
    if not comparisons:
        return None
    clear, tested = list(_significant(comparisons)), sum(one.p_value is not None for one in comparisons)
    better = [_ranked(one) for one in comparisons if one in clear]
    if len(comparisons) == 1:
        text = _of_two(comparisons[0], bool(clear))
    else:
        text = _of_several(better, [one for one in comparisons if one not in clear], tested)
    if any(one.leaves_out_seeds and one.p_value is not None for one in comparisons):
        text += " Seeds on which only one of a pair has a valid run are left out."
    return Verdict(" ".join([text, *remarks]), better, tested)


def _significant(comparisons: Sequence[Comparison]) -> Iterator[Comparison]:
    """Holm's method, which keeps the chance of any false finding at that of a single test."""
    tested = [(one.p_value, one) for one in comparisons if one.p_value is not None]
    for passed, (p_value, comparison) in enumerate(sorted(tested, key=lambda pair: pair[0])):
        if p_value >= (1 - CONFIDENCE) / (len(tested) - passed):
            return
        yield comparison


def _ranked(comparison: Comparison) -> tuple[str, str]:
    pair = comparison.first, comparison.second
    return pair if (comparison.estimate.value or 0) >= 0 else pair[::-1]


def _of_two(comparison: Comparison, is_clear: bool) -> str:
    (ahead, behind), gap = _ranked(comparison), comparison.estimate
    undecided = f"These runs cannot tell whether {ahead} or {behind} is better"
    if comparison.p_value is None:
        return f"{undecided}: {_too_few(comparison)}."
    if gap.value and gap.value < 0:
        gap = estimates.negated(gap)
    basis = counted(sum(comparison.counts), comparison.unit)
    basis = f"no spread in {basis}" if gap.no_interval else f"95% interval {interval(gap, signed)}, {basis}"
    if is_clear:
        return f"{ahead} is better than {behind}, by {figure(gap.value)} ({basis})."
    return f"{undecided}: they differ by {figure(gap.value)} ({basis})."


def _too_few(comparison: Comparison) -> str:
    counts, unit = comparison.counts, comparison.unit
    if len(counts) > 1:
        return f"a verdict needs {LEAST_SEEDS} {unit}s in each scenario, and one has {min(counts)}"
    return f"a verdict needs {LEAST_SEEDS} {unit}s, and they have {counts[0]}"


def _of_several(better: Sequence[tuple[str, str]], undecided: Sequence[Comparison], tested: int) -> str:
    if not tested:
        most = max(undecided, key=lambda one: min(one.counts))
        return f"These runs cannot tell who is better: {_too_few(most)}."
    allowing = f", allowing for {tested} comparisons" if tested > 1 else ""
    if not better:
        return f"These runs cannot tell who is better{allowing}."
    beaten: dict[str, list[str]] = {}
    for winner, loser in better:
        beaten.setdefault(winner, []).append(loser)
    text = "; ".join(f"{winner} is better than {_joined(losers)}" for winner, losers in beaten.items())
    if not undecided:
        return f"{text}{allowing}."
    apart = ", or ".join(f"{one.first} from {one.second}" for one in undecided)
    if len(undecided) > _MOST_NAMED:
        apart = f"the other {len(undecided)} pairs apart"
    return f"{text}{allowing}. These runs cannot tell {apart}."


def _joined(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
