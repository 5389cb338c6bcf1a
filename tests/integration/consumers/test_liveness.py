"""When a run that does not answer counts as gone, for a page that asks only while it is open."""

import types

import pytest

from longplay.broker.system import silence
from longplay.consumers import liveness
from support.written import eventually


@pytest.fixture
def clock(monkeypatch):
    """The tracker's time, which a test moves by hand."""
    clock = types.SimpleNamespace(now=10.0**9, monotonic=lambda: clock.now)
    for module in (liveness, silence):
        monkeypatch.setattr(module, "time", clock)
    return clock


def test_a_run_that_died_while_nobody_looked_gets_no_grace(on_log, clock):
    @on_log
    async def _(log):
        tracker = liveness.LivenessTracker(log)
        async with log.presence.announce("unwatched", "agent"):
            assert await tracker.absent(["unwatched"]) == set()
        clock.now += 1
        assert await tracker.absent(["unwatched", "never-heard"]) == {"never-heard"}
        async with log.presence.announce("unwatched", "agent"):
            assert await tracker.absent(["unwatched"]) == set()
        clock.now += 3600
        assert await tracker.absent(["unwatched"]) == {"unwatched"}


def test_runs_get_their_grace_after_the_brokers_own_absence(on_log, clock):
    clock.now = -3600

    @on_log
    async def _(log):
        tracker = liveness.LivenessTracker(log)
        async with log.presence.announce("returning", "agent"):
            assert await tracker.absent(["returning", "dead"]) == {"dead"}
        assert log.reconnected_at < 0
        await log._connection.client.force_reconnect()
        await eventually(lambda: log.connected and log.reconnected_at > 0)
        clock.now = log.reconnected_at + 1
        assert await tracker.absent(["returning", "dead"]) == {"dead"}
        clock.now += liveness.GRACE_SECONDS
        assert await tracker.absent(["returning", "dead"]) == {"returning", "dead"}


def test_a_run_that_is_no_longer_asked_about_is_not_gone_again_while_the_broker_is_away(on_log, monkeypatch):
    @on_log
    async def _(log):
        tracker = liveness.LivenessTracker(log, grace_seconds=0)
        assert await tracker.poll(["told", "untold"]) == {"told", "untold"}
        with monkeypatch.context() as patch:
            patch.setattr(type(log), "connected", False)
            assert await tracker.poll(["untold", "new"]) == {"untold"}
