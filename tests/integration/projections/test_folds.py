"""Properties of the folds, over a real log with a crash, a handoff and a retry in it."""

import functools
import itertools

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from longplay.broker.cursor import Cursor
from longplay.projections.agent_state import AgentState
from longplay.projections.context import Context
from longplay.projections.host_state import HostState
from longplay.projections.scorecard import ScorecardFold
from longplay.projections.watchdog_rules import WatchdogReplay
from longplay.replay.export import Export
from longplay.schemas import events
from longplay.schemas.request import AssistantMessage, ResultMessage, UserMessage
from support.cli import ROOT

every_projection = pytest.mark.parametrize(
    "projection", [Context, AgentState, HostState, ScorecardFold, WatchdogReplay]
)
quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)


@functools.cache
def real_log():
    return list(Export(ROOT / "tests" / "stored" / "exports" / "format-1.longplay").stored())


def places():
    return st.integers(0, len(real_log()))


def folded(projection, log, snapshot=None):
    """The view of the run `first`, and the cursor, as a follower of all runs would have them."""
    view, cursor = snapshot or (projection(), Cursor())
    for event in log:
        if cursor.advance(event) and event.run == "first" and projection.lane in (None, event.lane):
            view.apply(event)
    return view, cursor


@every_projection
@quick
@given(data=st.data())
def test_a_snapshot_at_any_point_changes_no_result(projection, data):
    log, cut = real_log(), data.draw(places())
    snapshot = msgspec.json.decode(
        msgspec.json.encode(folded(projection, log[:cut])), type=tuple[projection, Cursor]
    )

    assert folded(projection, log[cut:], snapshot)[0] == folded(projection, log)[0]


@every_projection
@quick
@given(data=st.data())
def test_repeats_and_other_runs_change_no_result(projection, data):
    log = real_log()
    noisy = list(log)
    for at in sorted(data.draw(st.lists(st.integers(1, len(log)), max_size=20)), reverse=True):
        noisy.insert(at, log[data.draw(st.integers(0, at - 1))])
    other = [replace(event, run="other", id=event.id.replace("first", "other")) for event in log]
    noisy = [event for pair in itertools.zip_longest(noisy, other) for event in pair if event]

    assert folded(projection, noisy)[0] == folded(projection, log)[0]


@every_projection
@quick
@given(data=st.data())
def test_what_a_fenced_out_process_writes_changes_no_result(projection, data):
    log = real_log()
    takeover = next(n for n, event in enumerate(log) if event.id == "first:host:2:0")
    old = data.draw(st.sampled_from([event for event in log[:takeover] if event.role == "host"]))
    at = data.draw(st.integers(takeover + 1, len(log)))

    with_zombie = [*log[:at], replace(old, id="first:host:1:1000000"), *log[at:]]

    assert folded(projection, with_zombie)[0] == folded(projection, log)[0]


@quick
@given(data=st.data())
def test_no_count_or_cost_falls_and_no_unfinished_run_is_valid(data):
    log = real_log()
    early, late = sorted(data.draw(st.integers(2, len(log) - 1)) for _ in range(2))
    before, after = (folded(ScorecardFold, log[:cut])[0].result() for cut in (early, late))

    for name in ("turns", "tool_calls", "requests", "cost_usd"):
        assert getattr(before, name) <= getattr(after, name)
    assert not after.valid or after.status == "finished"


@quick
@given(data=st.data())
def test_a_silence_of_the_host_at_any_point_restarts_no_game(data):
    log = real_log()
    cut = data.draw(st.sampled_from([n for n, event in enumerate(log) if event.role == "host"]))
    delayed = [*log[:cut], *(replace(event, at=event.at + 600_000) for event in log[cut:])]

    assert {trip["rule"] for trip in folded(WatchdogReplay, delayed)[0].result()} <= {"host_silent"}


cuts = st.one_of(
    st.builds(events.ContextEvicted, st.just("Gone."), st.integers(0, 9)),
    st.builds(events.ContextCompacted, st.just("A handoff.")),
    st.builds(events.ContextPruned, st.integers(0, 3)),
    st.builds(events.ContextClipped, st.integers(1, 5000)),
)


@settings(quick, max_examples=100)
@given(data=st.data())
def test_after_any_cuts_each_call_is_followed_by_its_result(data):
    context = Context()
    for event in real_log():
        if isinstance(event.data, events.ModelRequested):
            for cut in data.draw(st.lists(cuts, max_size=2)):
                context.apply(replace(event, data=cut))
            messages, owed = context.request().messages, []
            for message in messages:
                assert (message.call_id == owed.pop(0)) if isinstance(message, ResultMessage) else not owed
                if isinstance(message, AssistantMessage):
                    owed = [call.id for call in message.calls]
            assert not owed
            assert isinstance(messages[0], UserMessage)
        context.apply(event)
