"""The small folds of trips and real time."""

from msgspec import Raw

from longplay.projections.lifecycle import Lifecycle, RealTime
from longplay.schemas import events
from longplay.schemas.envelope import Event


def apply(view, body, at=0, role="agent"):
    view.apply(Event(0, f"run:{role}:1:0", "run", role, body.kind, 1, at, body, Raw(b"{}"), "story"))


def test_a_hold_lasts_until_it_is_cleared_and_an_alert_holds_nothing():
    lifecycle = Lifecycle(game_open=True)
    apply(lifecycle, events.WatchdogTripped("stall", "alert", "Slow."))
    assert not lifecycle.held

    apply(lifecycle, events.WatchdogTripped("bad_frame", "hold", "Black."))
    assert lifecycle.held

    apply(lifecycle, events.WatchdogCleared("bad_frame"))
    assert not lifecycle.held
    assert (lifecycle.trips.action("stall"), lifecycle.trips.action("bad_frame")) == ("alert", None)


def test_a_resume_clears_every_trip():
    lifecycle = Lifecycle()
    apply(lifecycle, events.WatchdogTripped("bad_frame", "hold", "Black."))
    apply(lifecycle, events.RunResumed())

    assert lifecycle.trips.by_rule == {}


def test_real_time_leaves_out_the_time_with_no_agent_and_its_cap_leaves_out_outages():
    time = RealTime()
    apply(time, events.EpochClaimed("first"), at=1000)
    apply(time, events.OutageBegan("Down."), at=1010)
    apply(time, events.OutageEnded(), at=1110)
    apply(time, events.EpochClaimed("second"), at=9000)
    apply(time, events.TurnEnded(1), at=9001)

    assert (time.total_ms, time.outage_ms, time.capped_ms) == (111, 100, 11)


def test_a_run_that_reached_its_time_limit_gets_as_much_again():
    time = RealTime(total_ms=50, capped_ms=50)
    apply(time, events.RunFinished("time_limit"), role="supervisor")

    assert (time.total_ms, time.capped_ms) == (50, 0)
