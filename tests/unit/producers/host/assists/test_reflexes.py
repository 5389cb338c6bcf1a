"""When a reflex may act."""

from types import SimpleNamespace

from longplay.producers.game import Reading
from longplay.producers.host.assists.reflexes import Reflexes
from stand_ins.toy_farm import FarmGame


def test_a_reflex_whose_moment_had_passed_does_not_rest():
    hosted = SimpleNamespace(sampler=SimpleNamespace(phase="field"))
    reflexes, (pick,) = Reflexes(hosted, FarmGame.reflexes), FarmGame.reflexes
    ripe = [Reading({"fruit": 1}, clock=clock, phase="field") for clock in range(8)]

    for now in ripe[:3]:
        reflexes.note(pick, now, None)
    assert (reflexes.due(ripe[2]), reflexes.due(ripe[3])) == (None, pick)
    for now in ripe[3:6]:
        reflexes.note(pick, now, False)
    assert reflexes.due(ripe[7]) is None
