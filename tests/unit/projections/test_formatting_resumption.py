"""What a run's end advises."""

import pytest
from msgspec.structs import replace

from longplay.projections.formatting import resumption
from longplay.projections.scorecard import ScorecardFold
from longplay.schemas import events
from longplay.schemas.envelope import Event
from longplay.schemas.game import Standing
from support.written import replied, started

NEVER = replace(started().game, restores="never")
OPENED = events.GameOpened(Standing(0, True, {"gold": 0}))
STOPPED, DIED = events.RunFinished("stopped"), events.RunFinished("game_died")
PLACE = events.Membership("duel", "entry")
CAPPED = replace(started(), rules=replace(started().rules, max_cost=0.2))


def call(name):
    return [
        events.ToolCalled("1.1", 1, name, "{}", "model"),
        events.ToolStarted("1.1"),
        events.ToolFinished("1.1", "ok", ""),
    ]


def card_of(*bodies):
    fold = ScorecardFold()
    for seq, body in enumerate(bodies, 1):
        fold.apply(Event(seq, f"r:host:1:{seq}", "r", "host", body.kind, 1, 0, body, None, "story"))
    return fold.result(interrupted=True)


@pytest.mark.parametrize(
    ("bodies", "command"),
    [
        ([started(), OPENED, *call("dig"), STOPPED], "longplay resume r"),
        ([started(), events.RunFinished("cost_cap")], "longplay resume r --max-cost USD"),
        ([CAPPED, replied(cost=0.25), STOPPED], "longplay resume r --max-cost USD"),
        ([replace(started(), game=NEVER), OPENED, *call("survey"), STOPPED], "longplay resume r"),
        ([replace(started(host="attic"), game=NEVER), OPENED, *call("dig")], "longplay resume r"),
    ],
    ids=["stopped", "cost cap", "stopped past its cap", "only looked at", "kept by its host"],
)
def test_a_run_that_can_go_on_is_told_how(bodies, command):
    told = resumption(card_of(*bodies))

    assert (told.obstacle, told.command, told.advice) == (None, command, f"To go on: {command}")


@pytest.mark.parametrize(
    ("bodies", "why"),
    [
        ([replace(started(), game=NEVER), OPENED, *call("dig"), STOPPED], "cannot be restored"),
        ([replace(started(), game=NEVER), OPENED, *call("dig")[:2]], "cannot be restored"),
        ([replace(started(host="attic"), game=NEVER), OPENED, *call("dig"), DIED], "cannot be restored"),
        ([started(imported="CrusaderArena"), DIED], "imported from CrusaderArena"),
        ([started(), events.RunFinished("turn_cap")], "is complete"),
    ],
    ids=["stopped", "killed in a call", "closed by its host", "imported", "complete"],
)
def test_a_run_that_cannot_go_on_is_told_why(bodies, why):
    told = resumption(card_of(*bodies))

    assert (why in told.obstacle, told.command, told.advice) == (True, None, told.obstacle)


@pytest.mark.parametrize(
    ("end", "plan"), [(STOPPED, "goes on with it"), (DIED, "plays a new run in its place")]
)
def test_a_series_run_is_left_to_its_series(end, plan):
    told = resumption(card_of(started(series=PLACE), end))

    assert (told.command, told.advice) == (None, f"Its series, duel, {plan} when `longplay series` runs.")
