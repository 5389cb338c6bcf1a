"""What the dashboard shows of a run that died: at once, on its timeline, and what can be done about it."""

import types

import pytest

from longplay.consumers import liveness
from support.written import eventually


@pytest.fixture
def clock(monkeypatch):
    """The roll call's time, which a test moves by hand."""
    clock = types.SimpleNamespace(now=10.0**9, monotonic=lambda: clock.now)
    monkeypatch.setattr(liveness, "time", clock)
    return clock


def test_a_run_that_died_while_nobody_looked_gets_no_grace(site, clock):
    async def work(log):
        roll = liveness.LivenessTracker(log)
        async with log.presence.announce("unwatched", "agent"):
            assert await roll.absent(["unwatched"]) == set()
        clock.now += 1
        assert await roll.absent(["unwatched", "never-heard"]) == {"never-heard"}
        async with log.presence.announce("unwatched", "agent"):
            assert await roll.absent(["unwatched"]) == set()
        clock.now += 3600
        assert await roll.absent(["unwatched"]) == {"unwatched"}

    site.write(work)


def test_runs_get_their_grace_after_the_brokers_own_absence(site, clock):
    async def work(log):
        roll = liveness.LivenessTracker(log)
        async with log.presence.announce("returning", "agent"):
            assert await roll.absent(["returning", "dead"]) == {"dead"}
        assert log.reconnected_at < 0
        await log._connection.client.force_reconnect()
        await eventually(lambda: log.connected and log.reconnected_at > 0)
        clock.now = log.reconnected_at + 1
        assert await roll.absent(["returning", "dead"]) == {"dead"}
        clock.now += liveness.GRACE_SECONDS
        assert await roll.absent(["returning", "dead"]) == {"returning", "dead"}

    clock.now = -3600
    site.write(work)
