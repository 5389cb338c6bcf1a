"""A report's row: one player's runs, summed up."""

import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from longplay.consumers.report import agents, estimates, milestones
from longplay.consumers.report.estimates import Clusters, Estimate
from longplay.consumers.report.run_summary import RunSummary
from longplay.consumers.report.schema import Cost, Delay, Episode, Line, ReportRow, RunResult, Wins
from longplay.projections.scorecard import Scorecard
from longplay.projections.series import as_placed, replacements
from longplay.schemas.milestones import Moment
from longplay.schemas.model import IDLE


@dataclass
class Player:
    """The runs of one model, under one set of settings and one fingerprint, oldest first."""

    series: str | None  # Set if that series' runs build on each other.
    runs: list[RunSummary] = field(default_factory=list)

    @property
    def card(self) -> Scorecard:
        return self.runs[0].card

    @property
    def lines(self) -> list[list[RunSummary]]:
        """Each line's episodes in order. Of an episode's attempts, the last valid one stands for it."""
        lines: dict[str, dict[int, RunSummary]] = {}
        for run in sorted(self.runs, key=lambda run: run.card.valid):
            place = run.card.series
            if self.series and place:
                lines.setdefault(place.entry, {})[place.episode] = run
        return [[line[episode] for episode in sorted(line)] for _, line in sorted(lines.items())]

    @property
    def results(self) -> list[RunSummary]:
        """The runs that count: the valid ones, and of a line only its last."""
        runs = [line[-1] for line in self.lines] or self.runs
        return [run for run in runs if run.card.valid]


def with_replacements(runs: Iterable[RunSummary]) -> list[RunSummary]:
    """The runs, with those that their series replaced marked as not valid."""
    given = list(runs)
    replaced = replacements(run.card for run in given)
    return [replace(run, card=as_placed(run.card, replaced)) for run in given]


def scores(results: Iterable[RunSummary]) -> Clusters:
    """The results' scores, by cluster."""
    return _by_cluster(results, lambda run: run.card.score)


def difference(first: Clusters, second: Clusters, pair: bool) -> Estimate:
    if pair:
        return estimates.paired(first, second)
    return estimates.unpaired(estimates.means(first), estimates.means(second))


def cost(cards: Sequence[Scorecard], results: int = 0, wins: int = 0) -> Cost:
    """What some runs cost. With `results` and `wins`, also what each of those cost."""
    priced = {card.run: None if card.unpriced_requests else card.cost_usd for card in cards}
    total = _sum(priced.values())
    return Cost(
        total_usd=total,
        at_least_usd=round(sum(card.cost_usd or 0 for card in cards), 10),
        unpriced_runs=sum(usd is None for usd in priced.values()),
        invalid_usd=_sum(priced[card.run] for card in cards if not card.valid),
        debrief_usd=_sum(card.debrief_cost_usd for card in cards),
        per_result_usd=total / results if total is not None and results else None,
        per_win_usd=total / wins if total is not None and wins else None,
    )


def summarise(player: Player, label: str, differs_in: list[str], idle: Clusters) -> ReportRow:
    """A player's row. `idle` has the idle baseline's scores on the same task."""
    cards, results, first = [run.card for run in player.runs], player.results, player.card
    valid = [run for run in player.runs if run.card.valid]
    best = max((run.card for run in results), key=lambda card: card.score or 0, default=None)
    wins = _wins(results) if player.runs[0].can_be_won else None
    return ReportRow(
        label=label,
        model=first.model,
        is_model=first.is_model,
        settings=player.runs[0].settings,
        prompt=first.prompt,
        level=player.runs[0].level,
        fingerprint=first.fingerprint,
        differs_in=differs_in,
        runs=len(cards),
        invalid=len(cards) - len(valid),
        n=len(results),
        model_failures=sum(run.card.outcome == "model_failure" for run in results),
        score=estimates.mean(estimates.means(scores(results))),
        best=best.score if best else None,
        best_run=best.run if best else None,
        growth=difference(scores(results), idle, pair=first.seeded or first.model == IDLE),
        wins=wins,
        cost=cost(cards, len(results), wins.count if wins else 0),
        latency=_delay([ms for run in valid for ms in run.latencies_ms]),
        observation_age=_delay([ms for run in valid for ms in run.ages_ms]),
        cache_share=_cache_share(cards),
        assists=sorted({assist for card in cards for assist in card.assists}),
        assisted_calls=dict(sum((Counter(run.card.assisted_calls) for run in valid), Counter[str]())),
        fallback_turns=sum(run.card.turns - run.card.decisions.get(first.model, 0) for run in valid),
        rollbacks=sum(run.card.rollbacks for run in valid),
        interventions={card.run: card.interventions for card in cards if card.interventions},
        results=[_result(run) for run in results],
        lines=[_line([run.card for run in line]) for line in player.lines],
        agent=agents.summarise(cards),
        milestones=milestones.shares(results),
    )


def _by_cluster(results: Iterable[RunSummary], value: Callable[[RunSummary], float | None]) -> Clusters:
    return estimates.clustered((run.cluster, value(run)) for run in results)


def _sum(amounts: Iterable[float | None]) -> float | None:
    """The sum, or None if any part is unknown."""
    given = list(amounts)
    known = [amount for amount in given if amount is not None]
    return round(sum(known), 10) if len(known) == len(given) else None


def _wins(results: list[RunSummary]) -> Wins:
    won = [(run, run.card.won_at) for run in results if run.card.won_at]

    def over_wins(value: Callable[[Moment], float | None]) -> Estimate:
        values = [(run.cluster, value(moment)) for run, moment in won]
        if any(amount is None for _, amount in values):
            return Estimate()
        return estimates.mean(estimates.means(estimates.clustered(values)), at_least=0)

    lengths = {run.card.run: moment.game_seconds if run.has_clock else moment.turn for run, moment in won}
    durations = {run: length for run, length in lengths.items() if length is not None}
    # The two in the middle of an even number are equally near, whatever the rounding: take the shorter.
    middle = statistics.median_low(durations.values()) if durations else None
    return Wins(
        count=len(won),
        unknown=sum(run.card.won is None for run in results),
        rate=estimates.rate(estimates.means(_by_cluster(results, lambda run: run.card.won))),
        game_seconds=over_wins(lambda moment: moment.game_seconds),
        real_seconds=over_wins(lambda moment: moment.real_seconds),
        turns=over_wins(lambda moment: moment.turn),
        cost_usd=over_wins(lambda moment: moment.cost_usd),
        unpriced_runs=sum(bool(moment.unpriced_requests) for _, moment in won),
        median_run=next((run for run, duration in durations.items() if duration == middle), None),
    )


def _delay(times_ms: list[int]) -> Delay:
    return Delay(estimates.percentile(times_ms, 50), estimates.percentile(times_ms, 95))


def _cache_share(cards: list[Scorecard]) -> float | None:
    read = _sum(card.tokens.cache_read for card in cards)
    rest = _sum(count for card in cards for count in (card.tokens.input, card.tokens.cache_write))
    return read / (read + rest) if read is not None and rest is not None and read + rest else None


def _result(run: RunSummary) -> RunResult:
    card = run.card
    return RunResult(
        card.run, card.seed, card.score, card.score_basis, card.won, card.ending, run.curve, card.milestones
    )


def _line(cards: list[Scorecard]) -> Line:
    episodes = [Episode(c.series.episode, c.run, c.score, c.won) for c in cards if c.series and c.valid]
    return Line(cards[-1].seed, episodes, cards[-1].run if cards[-1].valid else None)
