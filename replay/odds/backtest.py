"""What a rule for abandoning games would have done to runs that were played to the end."""

from collections.abc import Sequence

from msgspec import Struct

from longplay.consumers.report import estimates
from longplay.projections.win_probability import Cutoff, Slump
from longplay.replay.odds.fitting import Forecast
from longplay.replay.odds.histories import HistoryStep


class Backtest(Struct, frozen=True):
    """What a rule would have cut and saved. The savings include the rest of each win that was cut."""

    rule: Cutoff
    wins_cut: list[str]
    wins_cut_rate: estimates.Estimate
    losses_cut: int
    time_saved: float  # In game seconds, or turns.
    time_saved_share: float | None
    real_seconds_saved: float
    usd_saved: float | None


def cut_at(forecast: Forecast, rule: Cutoff) -> HistoryStep | None:
    """The step at which the rule would have abandoned the run, if any."""
    slump = Slump()
    for step, chance in zip(forecast.history.steps, forecast.chances, strict=True):
        if slump.calls_for(rule, step.position.time, chance):
            return step
    return None


def backtest(forecasts: Sequence[Forecast], rule: Cutoff) -> Backtest:
    steps = [(one.history, cut_at(one, rule)) for one in forecasts]
    cuts = [(history, step) for history, step in steps if step]
    wins_cut = sorted(history.card.run for history, _ in cuts if history.won)
    wins = estimates.clustered(
        (one.family, one.history.card.run in wins_cut) for one in forecasts if one.history.won
    )
    saved = sum(history.span[1] - step.position.time for history, step in cuts)
    played = sum(end - start for start, end in (one.history.span for one in forecasts))
    priced = [(history.card, step) for history, step in cuts if not history.card.unpriced_requests]
    costs = [card.cost_usd - step.cost_usd for card, step in priced if card.cost_usd is not None]
    return Backtest(
        rule=rule,
        wins_cut=wins_cut,
        wins_cut_rate=estimates.rate(estimates.means(wins)),
        losses_cut=len(cuts) - len(wins_cut),
        time_saved=saved,
        time_saved_share=saved / played if played else None,
        real_seconds_saved=sum(history.card.real_seconds - step.real_seconds for history, step in cuts),
        usd_saved=round(sum(costs), 8) if len(costs) == len(cuts) else None,
    )
