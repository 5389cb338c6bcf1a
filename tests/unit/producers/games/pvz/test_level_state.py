from longplay.producers.games.pvz import data
from longplay.producers.games.pvz.level_state import LevelState
from stand_ins.pvz.world import PLAYING, App


def test_a_level_that_stands_still_is_covered_and_at_last_stops_the_clock_for_the_watchdog(snapshot):
    look, limit = snapshot(App(7, PLAYING)), data.shipped().seconds.covered_limit
    state = LevelState(look, 7, data.shipped().seconds, now=0)
    state.running = True

    def after(seconds):
        state.update(look, seconds)
        return state.phase, state.clock

    assert after(0) == ("playing", 0)
    assert after(61) == ("covered", 0)
    assert after(100) == ("covered", 39)
    assert after(limit + 1) == after(limit + 100) == ("covered", 39)
    assert not state.paused
