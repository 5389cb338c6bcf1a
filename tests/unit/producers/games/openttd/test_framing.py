import pytest

from longplay.producers.games.openttd.framing import WHOLE, Box, Tour, clear_frame


@pytest.mark.parametrize(
    ("covers", "frame"),
    [
        ([], WHOLE),
        ([Box(0, 22, 320, 400)], Box(320, 0, 1280, 540)),
        ([Box(-50, -10, 1300, 90), Box(1200, 300, 1400, 800)], Box(0, 90, 1120, 720)),
        ([Box(300, 100, 1000, 600)], None),
    ],
)
def test_the_frame_is_the_largest_that_no_window_covers(covers, frame):
    assert clear_frame(covers) == frame


def test_the_tour_begins_with_the_busiest_station_and_visits_each_that_has_traffic():
    stations = {0: (0, 0), 1: (5000, 0), 2: (9000, 0), 3: (5050, 0)}
    traffic, tour = [(10, 10)] * 2 + [(4500, 0)] * 5, Tour()
    assert [tour.next_station(stations, traffic, WHOLE) for _ in range(4)] == [1, 0, 1, 1]
    assert tour.next_station(stations, [(2500, 0)], WHOLE) is None
