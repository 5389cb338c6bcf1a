"""Fitting odds to past runs, and judging them on runs that they have not seen."""

import hashlib
import math
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from longplay.consumers.report import estimates
from longplay.projections.win_probability import Position
from longplay.replay.odds import logistic
from longplay.replay.odds.histories import RunHistory, families
from longplay.schemas.errors import UsageError, unknown
from longplay.schemas.odds import FORMAT, Odds

_FOLDS = 5
_MOST_ROWS = 20_000
_USUALLY_KNOWN = 0.9
_BINS = 5
_FAMILY_WEIGHT = 10  # Against the ridge penalty. A run's positions are far from independent.


class Forecast(NamedTuple):
    """A run, as seen by odds that were fitted without its family."""

    history: RunHistory
    family: int
    chances: list[float | None]  # One for each of its steps.
    base_rate: float


class Bin(Struct, frozen=True):
    """The positions whose chance lay from `low` to `high`."""

    low: float
    high: float
    positions: int
    runs: int
    chance: float
    won: float


class Validation(Struct, frozen=True):
    """How well odds did on runs that they had not seen, beside the base rate."""

    positions: int
    unknown_positions: int
    brier: float
    base_brier: float
    log_loss: float
    base_log_loss: float
    skill: estimates.Estimate  # The share of the base rate's Brier score that the odds take away.
    calibration: list[Bin]


def choose_stats(histories: Sequence[RunHistory], named: Sequence[str]) -> list[str]:
    """The stats to fit to: those named, or else those that vary and are nearly always known.

    The runs' results play no part in the choice.
    """
    seen = [step.position.stats for history in histories for step in history.steps if step.position.stats]
    counts = Counter(name for stats in seen for name in stats)
    for name in named:
        if name not in counts:
            raise unknown("stat", name, sorted(counts))
    if named:
        return sorted(set(named))
    return [
        name
        for name, count in sorted(counts.items())
        if count >= _USUALLY_KNOWN * len(seen) and len({stats[name] for stats in seen if name in stats}) > 1
    ]


def fit(histories: Sequence[RunHistory], stats: Sequence[str]) -> Odds:
    """Odds for these runs. All positions weigh alike, and together like a few observations a family."""
    rows = [(position, history.won) for history in histories for position in _known(history, stats)]
    # One stride for all: a number of rows for each run would depend on its length, which is hindsight.
    stride = max(1, math.ceil(len(rows) / _MOST_ROWS))
    rows = rows[::stride]
    if len({won for _, won in rows}) < 2:
        raise UsageError(
            f"Too few wins and losses have all of {', '.join(stats)} known at once. Name fewer with --stat."
        )
    columns = [[position.time for position, _ in rows]]
    columns += [[position.stats[name] for position, _ in rows] for name in stats]
    evidence = _FAMILY_WEIGHT * len(families(histories))
    intercept, time, *weights = logistic.fit(columns, [won for _, won in rows], evidence)
    start, scenarios = histories[0].start, sorted({history.card.scenario for history in histories})
    assert start.scenario.win, "A history has a result."
    named = dict(zip(stats, weights, strict=True))
    return Odds(FORMAT, start.game.name, tuple(scenarios), start.scenario.win, intercept, time, named)


def _known(history: RunHistory, stats: Sequence[str]) -> Iterator[Position]:
    """A run's positions in which all of the stats are known."""
    for position, *_ in history.steps:
        if all(abs(position.stats.get(name, math.inf)) < estimates.VAST for name in stats):
            yield position


def hold_out(histories: Sequence[RunHistory], stats: Sequence[str]) -> list[Forecast]:
    """Cross-validation by family. Families are dealt out by their share of wins, so each fold has both."""
    dealt = sorted(families(histories), key=_deal_order)
    wins = sum(any(history.won for history in family) for family in dealt)
    losses = sum(not all(history.won for history in family) for family in dealt)
    if min(wins, losses) < _FOLDS:
        raise UsageError(
            f"Odds need at least {_FOLDS} independent wins and {_FOLDS} losses, and these runs have {wins} "
            f"and {losses}. Play more seeds: the runs of one seed count once, as do a fork and its parent."
        )
    forecasts = []
    for fold in range(_FOLDS):
        seen = [history for at, family in enumerate(dealt) if at % _FOLDS != fold for history in family]
        odds, rates = fit(seen, stats), _base_rates(seen, stats)
        for at in range(fold, len(dealt), _FOLDS):
            for history in dealt[at]:
                chances = [odds.of(position.time, position.stats) for position, *_ in history.steps]
                base_rate = rates.get(history.card.scenario, rates[None])
                forecasts.append(Forecast(history, at, chances, base_rate))
    return forecasts


def _deal_order(family: list[RunHistory]) -> tuple[float, bytes]:
    """A family's place in the deal. It depends on no order of play, nor on the ids of runs with a seed."""
    name = min(str(h.card.run if h.card.seed is None or not h.card.seeded else h.card.seed) for h in family)
    return statistics.mean(history.won for history in family), hashlib.sha256(name.encode()).digest()


def _base_rates(histories: Sequence[RunHistory], stats: Sequence[str]) -> dict[str | None, float]:
    """The share of positions that led to a win: in each scenario, and under None in all of them."""
    positions, wins = Counter[str | None](), Counter[str | None]()
    for history in histories:
        count = sum(1 for _ in _known(history, stats))
        for scenario in (history.card.scenario, None):
            positions[scenario] += count
            wins[scenario] += count if history.won else 0
    return {scenario: (wins[scenario] + 0.5) / (count + 1) for scenario, count in positions.items() if count}


def validate(forecasts: Sequence[Forecast]) -> Validation:
    """Scores the forecasts of `hold_out`."""
    rows = [(one, chance) for one in forecasts for chance in one.chances if chance is not None]
    ours, base = [0.0] * len(forecasts), [0.0] * len(forecasts)  # Squared errors, by family.
    for one, chance in rows:
        ours[one.family] += (chance - one.history.won) ** 2
        base[one.family] += (one.base_rate - one.history.won) ** 2
    # A ratio of two sums over families, with the delta method's interval.
    ratio = sum(ours) / sum(base)
    residuals = [error - ratio * reference for error, reference in zip(ours, base, strict=True) if reference]
    skills = [1 - ratio - residual * len(residuals) / sum(base) for residual in residuals]
    return Validation(
        positions=len(rows),
        unknown_positions=sum(len(one.chances) for one in forecasts) - len(rows),
        brier=sum(ours) / len(rows),
        base_brier=sum(base) / len(rows),
        log_loss=statistics.fmean(_log_loss(chance, one.history.won) for one, chance in rows),
        base_log_loss=statistics.fmean(_log_loss(one.base_rate, one.history.won) for one, _ in rows),
        skill=estimates.mean(skills),
        calibration=list(_calibration(rows)),
    )


def _log_loss(chance: float, won: bool) -> float:
    return -math.log(max(chance if won else 1 - chance, 1e-15))


def _calibration(rows: Sequence[tuple[Forecast, float]]) -> Iterator[Bin]:
    for at in range(_BINS):
        within = [(one.history, chance) for one, chance in rows if min(int(chance * _BINS), _BINS - 1) == at]
        if within:
            yield Bin(
                low=at / _BINS,
                high=(at + 1) / _BINS,
                positions=len(within),
                runs=len({history.card.run for history, _ in within}),
                chance=statistics.fmean(chance for _, chance in within),
                won=statistics.fmean(history.won for history, _ in within),
            )
