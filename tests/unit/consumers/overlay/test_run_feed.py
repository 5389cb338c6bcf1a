import pytest

from longplay.consumers.overlay.run_feed import HostClock


def ticking(clock, begin, end, ahead, epoch=1, delay=0):
    for now in range(begin, end, 100):
        clock.observe(epoch, now + ahead, now + delay)


def test_the_hosts_clock_is_read_from_its_quickest_samples():
    clock = HostClock()
    assert clock.time(0) is None
    ticking(clock, 0, 1000, ahead=7_000_000)
    ticking(clock, 1000, 2000, ahead=7_000_000, delay=4000)
    assert clock.time(6000) == pytest.approx(7_006_000, abs=10)


def test_the_time_is_unknown_while_a_host_empties_its_buffer():
    clock = HostClock()
    for arrived in range(0, 6000, 10):  # A minute's samples, ten times as fast as they were taken.
        clock.observe(1, arrived * 10, arrived)
        assert clock.time(arrived) is None
    ticking(clock, 6000, 7000, ahead=54_000)
    assert clock.time(7000) == 61_000


@pytest.mark.parametrize(("ahead", "epoch"), [(10**6 - 50_000, 1), (10**6 + 50_000, 1), (10**6 - 5000, 2)])
def test_a_clock_that_is_set_or_another_hosts_is_read_anew(ahead, epoch):
    clock = HostClock()
    ticking(clock, 0, 1000, ahead=10**6)
    ticking(clock, 10_000, 11_000, ahead, epoch)
    assert clock.time(11_000) == 11_000 + ahead


@pytest.mark.parametrize("rate", [0.9998, 1.0002])
def test_thirteen_hours_of_drift_never_make_a_sample_stale(rate):
    clock = HostClock()
    clock.observe(1, 0, 0)
    for now in range(1000, 13 * 3600_000, 1000):
        clock.observe(1, round(now * rate), now)
        assert abs(clock.time(now) - now * rate) < 5
