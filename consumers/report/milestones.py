"""The share of a player's runs that reached each milestone, by turn and by cost.

A run that never got there stays in every denominator, so no figure is one of survivors alone.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from fractions import Fraction

from longplay.consumers.report import estimates
from longplay.consumers.report.run_summary import Point, RunSummary
from longplay.consumers.report.schema import MilestoneShare, Reach, ReportRow
from longplay.schemas.milestones import MilestoneResult

Key = tuple[str, str]  # A name and a condition. A name that releases have defined differently is two.
_Judged = list[tuple[RunSummary, MilestoneResult]]


def shares(results: Sequence[RunSummary]) -> list[MilestoneShare]:
    """An entry for each milestone that any of a player's results was judged by."""
    judged: dict[Key, _Judged] = {}
    for run in results:
        for one in run.card.milestones:
            judged.setdefault((one.name, one.when), []).append((run, one))
    return [_share(*key, runs) for key, runs in judged.items()]


def _share(name: str, when: str, runs: _Judged) -> MilestoneShare:
    by_cluster = estimates.clustered((run.cluster, bool(one.reached)) for run, one in runs)

    def reach(field: str, ends: Iterable[float | None]) -> Reach | None:
        reached = [(run.cluster, getattr(one, field)) for run, one in runs if one.reached]
        repeats = Counter(run.cluster for run, _ in runs)
        return _reach(reached, repeats, max((end for end in ends if end is not None), default=0))

    cards = [run.card for run, _ in runs]
    has_clock = runs[0][0].has_clock
    return MilestoneShare(
        name=name,
        when=when,
        n=len(runs),
        reached=sum(bool(one.reached) for _, one in runs),
        unknown=sum(one.reached is None for _, one in runs),
        rate=estimates.rate(estimates.means(by_cluster)),
        turn=reach("turn", (run.turns for run, _ in runs)),
        game_seconds=reach("game_seconds", (card.game_seconds for card in cards)) if has_clock else None,
        cost_usd=reach("cost_usd", (card.cost_usd for card in cards)),
        unpriced_runs=sum(bool(one.unpriced_requests) for _, one in runs),
    )


def _reach(
    reached: Sequence[tuple[Hashable, float | None]], repeats: Counter[Hashable], end: float
) -> Reach | None:
    """The share against one measure, or None if a run got there at an unknown point of it.

    Each cluster weighs the same. The curve goes on to `end`, where the longest run ended.
    """
    gains: dict[float, Fraction] = {0: Fraction()}
    for cluster, point in reached:
        if point is None or not 0 <= point < estimates.VAST:
            return None
        gains[point] = gains.get(point, Fraction()) + Fraction(1, repeats[cluster] * len(repeats))
    curve, share, median = list[Point](), Fraction(), None
    for point in sorted(gains):
        share += gains[point]
        curve.append((point, float(share)))
        if median is None and 2 * share >= 1:
            median = point
    if curve[-1][0] < end < estimates.VAST:
        curve.append((end, float(share)))
    return Reach(median, curve)


def by_milestone(rows: Sequence[ReportRow]) -> dict[Key, list[tuple[ReportRow, MilestoneShare]]]:
    """A group's shares, without the milestones whose condition none of its results could tell."""
    found = _all_of(rows)
    return {key: each for key, each in found.items() if any(one.unknown < one.n for _, one in each)}


def _all_of(rows: Sequence[ReportRow]) -> dict[Key, list[tuple[ReportRow, MilestoneShare]]]:
    found: dict[Key, list[tuple[ReportRow, MilestoneShare]]] = {}
    for row in rows:
        for one in row.milestones:
            found.setdefault((one.name, one.when), []).append((row, one))
    return found


def notes(rows: Sequence[ReportRow]) -> Iterator[str]:
    """What to know before reading a group's milestones."""
    shown, results = by_milestone(rows), sum(row.n for row in rows)
    if hidden := [name for name, when in _all_of(rows) if (name, when) not in shown]:
        yield f"Left out, since no result here shows their stats: the milestones {', '.join(hidden)}."
    if partial := [key for key, each in shown.items() if sum(one.n for _, one in each) < results]:
        yield (
            f"Not every result was played with these milestones: {', '.join(name for name, _ in partial)}. "
            f"To judge them all, add each as in --milestone {': '.join(partial[0])!r}."
        )
    if doubted := [name for (name, _), each in shown.items() if any(one.unknown for _, one in each)]:
        yield f"Results that never showed a milestone's stats count as not reaching it: {', '.join(doubted)}."
