"""Where a run is forked for its credit, when the forks end, and what is told of each stretch."""

import msgspec
import pytest
from msgspec.structs import replace

from longplay.replay.credit import points
from longplay.replay.credit.outline import Outline
from longplay.replay.credit.plays import Plays
from longplay.schemas import events
from longplay.schemas.envelope import Event
from longplay.schemas.game import Standing
from longplay.schemas.rules import Rules
from support.written import started


def standing(clock):
    return Standing(clock, True, {"gold": 1})


def turn(number, clock, tool="dig", status="ok"):
    call = f"{number}.1"
    return [
        events.TurnStarted(number, ""),
        events.ToolCalled(call, number, tool, "{}", "model"),
        events.ToolFinished(call, status, "", standing=standing(clock)),
        events.TurnEnded(number),
    ]


def turns(*clocks):
    return [body for number, clock in enumerate(clocks, 1) for body in turn(number, clock)]


def story(bodies, ending="budget_used", clock=True, **rules):
    start = started()
    start = replace(start, game=replace(start.game, clock=clock), rules=Rules(**rules))
    end = [events.RunFinished(ending)] if ending else []
    for seq, body in enumerate([start, events.GameOpened(standing(0 if clock else None)), *bodies, *end], 1):
        raw = msgspec.Raw(msgspec.json.encode(body))
        yield Event(seq, f"r:agent:1:{seq}", "r", "agent", body.kind, 1, seq, body, raw, "story")


def folded(view, told):
    for event in told:
        view.apply(event)
    return view


def outline_of(*arguments, **rules):
    return folded(Outline(), story(*arguments, **rules))


def numbers(starts):
    return [start.turn for start in starts]


@pytest.mark.parametrize(
    ("ending", "clock", "rules", "end"),
    [
        ("game_over", True, {"game_seconds": 100, "max_turns": 50}, (100, None)),
        ("no_tool_calls", True, {"game_seconds": 100}, (100, None)),
        ("turn_cap", True, {"game_seconds": 100, "max_turns": 3}, (30, None)),
        ("cost_cap", True, {"game_seconds": 100}, (30, None)),
        (None, True, {"game_seconds": 100}, (30, None)),
        ("game_over", True, {}, (30, None)),
        ("game_over", False, {"max_turns": 50}, (None, 50)),
        ("stopped", False, {"max_turns": 50}, (None, 3)),
        ("game_over", False, {}, (None, 1000)),
    ],
)
def test_the_forks_end_where_the_run_was_to_end_or_where_it_was_cut_short(ending, clock, rules, end):
    outline = outline_of(turns(*([10, 20, 30] if clock else [None] * 3)), ending, clock, **rules)
    horizon = points.horizon_of(outline, outline.scorecard.result())
    assert (horizon.game_seconds, horizon.max_turns) == end
    assert bool(horizon.note) == (end[0] != 100 and end[1] != 50)


def test_points_are_spread_by_game_time_or_else_by_turns():
    timed = outline_of(turns(1, 2, 3, 4, 25, 50, 75, 100))
    assert numbers(points.spread(timed.starts, 4, timed)) == [1, 6, 7, 8]
    untimed = outline_of(turns(*[None] * 8), clock=False)
    assert numbers(points.spread(untimed.starts, 4, untimed)) == [1, 3, 5, 7]


def test_points_that_a_long_wait_leaves_over_go_where_the_turns_are():
    outline = outline_of(turns(0, 0, 1, 2, 3, 4, 100))
    assert numbers(points.spread(outline.starts, 3, outline)) == [1, 5, 7]
    assert numbers(points.spread(outline.starts, 50, outline)) == [
        1,
        4,
        5,
        6,
        7,
    ]  # Turns 2 and 3 add nothing.


def test_no_point_lies_in_undone_play_or_at_an_inexact_fork_and_no_undone_call_is_told():
    saved = events.GameSaved(None, standing(10))
    restored = events.GameOpened(standing(10), restored=True, rolled_back=True)
    after = [*turn(4, 20, "click", "refused"), *turn(5, 30), *turn(6, 40)]
    told = list(
        story([*turn(1, 10), saved, *turn(2, 20, "survey"), *turn(3, 30, "survey"), restored, *after])
    )
    outline = folded(Outline(), told)

    starts = points.forkable(outline, [1, 2, 3, 4, 6], points.Horizon(100))
    assert [(start.turn, start.clock) for start in starts] == [(1, 0), (2, 10), (4, 10), (6, 30)]
    chosen, notes = points.at_turns(starts, [5])
    assert (numbers(chosen), notes) == (
        [1, 4],
        ["No point can lie at turn 5, so it is at turn 4."],
    )
    first, second = folded(Plays(outline, [1, 4]), told).result()
    assert (first.calls, second.did) == ({"dig": 1}, "dig \N{MULTIPLICATION SIGN}2, click; 1 failed")


def test_play_that_a_live_run_adds_meanwhile_is_left_out():
    told = list(story(turns(10, 20, 30), ending=None))
    outline = folded(Outline(), told[:-6])  # The second turn's call has no result yet.
    assert (outline.last_turn, outline.clock, numbers(outline.kept_starts())) == (1, 10, [1])
    assert folded(Plays(outline, [1]), told).result()[0].calls == {"dig": 1}
