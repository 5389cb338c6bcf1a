"""The positions that odds are asked about, and when a low chance calls for giving up."""

import pytest

from longplay.projections.watchdog_rules import changes
from longplay.projections.watchdog_state import WatchdogState
from longplay.projections.win_probability import Cutoff, Positions, Slump
from longplay.schemas import events
from longplay.schemas.game import Standing
from longplay.schemas.odds import Odds
from longplay.schemas.rules import Rules
from support.odds import RICH, event, start


@pytest.mark.parametrize(
    ("chances", "rule", "cut"),
    [
        ([0.1] * 9, (0.3, 0, 0), 0),
        ([0.1] * 9, (0.3, 2, 0), 2),
        ([0.1] * 9, (0.3, 2, 3), 5),
        ([0.3] * 9, (0.3, 0, 0), None),
        ([0.0] * 9, (0, 0, 0), None),
        ([0.1, 0.1, 0.5, 0.1, 0.1, 0.1], (0.3, 2, 0), 5),
        ([0.1, None, None, None, 0.1, 0.1], (0.3, 2, 0), 5),
        ([0.1, None, None, None], (0.3, 1, 0), None),
    ],
)
def test_when_a_slump_calls_for_giving_up(chances, rule, cut):
    slump = Slump()
    assert next((t for t, p in enumerate(chances) if slump.calls_for(Cutoff(*rule), t, p)), None) == cut


def test_a_rollback_ends_a_slump():
    slump = Slump()
    assert [slump.calls_for(Cutoff(0.3, 10, 0), t, 0.1) for t in (20, 29, 15, 24, 25)] == [False] * 4 + [True]


def sample(clock, **fields):
    return events.ReaderSampled("ok", clock, False, {"gold": 1}, **fields)


def test_positions_are_2_game_seconds_apart_and_stop_at_the_end():
    positions, takeover = Positions(), event(events.EpochClaimed("x"), "watchdog")
    torn = events.ReaderSampled("torn")
    seen = [*map(event, [sample(0), sample(0), sample(1.9), sample(2), torn, torn, sample(3)]), takeover]
    seen += map(event, [sample(50), sample(60, game_over=True), sample(100)])
    taken = [(one.time, bool(one.stats)) for e in seen if (one := positions.take(e, start()))]
    assert taken == [(0, True), (2, True), (2, False), (3, True), (3, False), (50, True)]


@pytest.mark.parametrize(("last", "endings"), [(sample(5), ["abandoned"]), (sample(5, game_over=True), [])])
def test_a_game_that_ends_before_the_verdict_keeps_its_result(last, endings):
    rules = Rules(abandon_below=0.9, abandon_after=0, abandon_grace=0)
    state, begun = WatchdogState(), start(rules=rules, odds=Odds(1, "toy", ("mine",), RICH, 0, 0, {}))
    for body in (begun, events.GameOpened(Standing(0, True, {"gold": 1})), last):
        state.apply(event(body))
    assert [change.ending for change in changes(state, rules)] == endings
