"""What a rule for abandoning games would have cut and saved."""

import pytest

from longplay.projections.win_probability import Cutoff
from longplay.replay.odds.backtest import backtest
from longplay.replay.odds.fitting import Forecast
from support.odds import history


def test_a_back_test_counts_cuts_and_savings():
    def forecast(run, won, chances, **card):
        return Forecast(history(run, won, [{}] * len(chances), **card), run, chances, 0.5)

    forecasts = [
        forecast("comeback", True, [0.1, 0.1, 0.1, 0.9, 0.9]),
        forecast("easy", True, [0.9] * 5),
        forecast("doomed", False, [0.5, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1]),
        forecast("sudden", False, [0.9, 0.1]),
    ]
    hasty, patient = (backtest(forecasts, Cutoff(0.3, 10, grace)) for grace in (0, 20))
    assert (hasty.wins_cut, hasty.losses_cut, hasty.time_saved) == (["comeback"], 1, 40 + 60)
    assert (hasty.time_saved_share, hasty.real_seconds_saved, hasty.usd_saved) == (0.5, 10, 0.1)
    wilson = (0.0945312057, 0.905468794)  # Of 1 in 2.
    assert (hasty.wins_cut_rate.low, hasty.wins_cut_rate.high) == pytest.approx(wilson)
    assert (patient.wins_cut, patient.losses_cut, patient.time_saved) == ([], 1, 50)
    unpriced = forecast("unpriced", False, [0.1] * 3, cost_usd=None)
    assert backtest([*forecasts, unpriced], Cutoff(0.3, 10, 0)).usd_saved is None
    partly_priced = forecast("partly", False, [0.1] * 3, unpriced_requests=1)
    assert backtest([*forecasts, partly_priced], Cutoff(0.3, 10, 0)).usd_saved is None


def test_a_back_test_counts_only_the_time_that_a_fork_played():
    whole = history("fork", False, [{}] * 10, parent="other")
    late = whole._replace(steps=whole.steps[6:])
    result = backtest([Forecast(late, 0, [0.1] * 4, 0.5)], Cutoff(0.3, 10, 0))
    assert (result.time_saved, result.time_saved_share) == (30, 0.75)
