from longplay.projections.metrics import RunMetrics
from support.consumers import fold, story
from support.written import sampled, started


def test_speed_follows_a_change_and_starts_again_after_a_rollback():
    view = fold(RunMetrics(), story("a", started()))
    speeds = []
    for second, clock in enumerate([*range(0, 40, 2), *[40] * 12, 10, 15]):
        speeds.append(fold(view, story("a", sampled(clock), at=second * 1000)).speed)
    assert (speeds[0], speeds[19], speeds[-3:]) == (None, 2, [0, None, 5])
