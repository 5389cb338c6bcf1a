from longplay.projections.fold import ByRun, Projection
from longplay.schemas import events
from support.consumers import fold, story
from support.written import sampled


class Inverses(Projection):
    lane = "story"

    values: list[float] = []

    def apply(self, event):
        self.values.append(1 / event.data.turn)


class InversesByRun(ByRun[Inverses]):
    projection = Inverses


def test_each_run_gets_its_own_lane_and_one_that_fails_hides_no_other():
    runs = fold(
        InversesByRun(),
        story("odd", events.TurnEnded(0)),
        story("good", events.TurnEnded(2), sampled()),
        story("_queue", events.TurnEnded(1)),
    )
    assert runs.views == {"odd": Inverses(), "good": Inverses([0.5])}
    assert list(runs.failed) == ["odd"]
    assert runs.failed["odd"].startswith("ZeroDivisionError('division by zero') at event odd:agent:1:")
