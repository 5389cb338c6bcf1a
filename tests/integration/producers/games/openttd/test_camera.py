"""Clips of a real game, and that the player cannot tell that they were made."""

import itertools
from contextlib import contextmanager

import pytest

from longplay.producers.games.openttd import roads, structs, windows
from longplay.producers.games.openttd.camera import Camera
from longplay.producers.games.openttd.windows import WindowKind

pytestmark = pytest.mark.heavy


class Clips(list):
    """A recorder that notes, with each frame, what the game has on its screen."""

    is_wanted = True

    def __init__(self, game, game_seconds=1, may_move=True):
        self.game, session = game, game.session
        session.camera = Camera(session.screen, session.clock, self, game_seconds, may_move)

    def wants_clip(self):
        return self.is_wanted

    @contextmanager
    def clip(self):
        self.append(frames := [])
        self.middle = self.game.session.view.middle(self.game.world.terrain())
        yield lambda picture, clock: frames.append((picture.size, hash(picture.tobytes()), clock))


def seen(game):
    """The game, and all on its screen that decides what a plain click does."""
    screen = game.session.screen
    port = game.world.record(screen.window(WindowKind.MAP).viewport, windows.VIEWPORT)
    boxes = [(one.kind, one.number, one.left, one.top) for one in screen.windows()]
    state = game.session.read(), game.world.get("_random", "Q"), game.world.terrain().tiles
    return *state, port.left, port.top, port.zoom, boxes, game.world.get("_cursor", "ii")


@pytest.fixture
def company(start):
    game = start()
    game.build_line()
    game.do("buy_bus", stops=[0, 1], count=4)
    game.wait(30)
    return game


def station_tiles(game):
    return [game.world.tile(station.tile) for station in game.world.stations()]


def is_on_a_station(clips):
    x, y = clips.middle
    return any(abs(x - sx) + abs(y - sy) <= 4 for sx, sy in station_tiles(clips.game))


def is_on_the_line(clips):
    x, y = clips.middle
    line = roads.reachable(clips.game.world.terrain(), station_tiles(clips.game)[0])
    return any(abs(x - sx) + abs(y - sy) <= 4 for sx, sy in line)


def test_a_clip_shows_a_station_and_movement_in_small_steps(company):
    company.do("move_view", x=10, y=120)
    clips = Clips(company)
    company.wait(20)
    (frames,) = clips
    sizes, pictures, clocks = zip(*frames, strict=True)
    assert is_on_a_station(clips) and set(sizes) == {(1280, 720)}
    steps = sorted(round((later - earlier) * 37) for earlier, later in itertools.pairwise(clocks))
    assert len(frames) > 40 and 10 <= steps[len(steps) // 2] <= 12
    assert len(set(pictures)) > len(frames) / 2


def test_a_filmed_game_is_the_unfilmed_one_to_the_tick_and_the_pixel(start, company, openttd_build):
    # On the second map the line is so long that at times no bus is near a station.
    is_aimed = {"debian-12": is_on_a_station, "debian-13": is_on_the_line}[openttd_build]
    save = company.session.save()
    plain, filmed = start(save=save), start(save=save)
    clips = Clips(filmed)
    steps = [
        ("move_view", {"x": 10, "y": 120}),
        ("move_view", {"x": 1, "y": 1}),
        *[("drag", {"x1": 100, "y1": 100, "x2": 1111, "y2": 677, "button": "right"})] * 2,  # Past the edge.
        ("move_view", {"x": 126, "y": 60, "zoom_out": 2}),
        ("move_view", {"x": 100, "y": 100}),
        ("key", {"key": "="}),
        ("key", {"key": "-"}),
        ("key", {"key": "shift+f8"}),
        ("key", {"key": "3"}),  # A tool in hand.
        ("click", {"x": 640, "y": 400}),
    ]
    for name, arguments in steps:
        for game in (plain, filmed):
            game.do(name, **arguments)
            mark = game.session.read().clock
            game.session.advance(mark + 300, lambda g=game, m=mark: g.session.read().clock > m + 1)
        assert seen(filmed) == seen(plain), (name, arguments)
        assert clips[-1] and (is_aimed(clips) or filmed.session.screen.find(WindowKind.BUILD_TOOLBAR))
    assert len(clips) == len(steps)


def test_a_window_stays_open_and_out_of_the_clip(company):
    company.do("move_view", x=10, y=120)
    company.do("key", key="f8")
    before, clips = seen(company)[3:], Clips(company)
    company.wait(20)
    ((width, height),) = {size for size, _, _ in clips[0]}
    window = company.session.screen.window(WindowKind.FINANCES)
    assert width <= 1280 - window.width or height <= 720 - window.height
    assert seen(company)[3:] == before


def test_a_view_that_follows_a_vehicle_goes_on_following_it(company):
    screen = company.session.screen
    company.do("key", key="shift+f2")
    screen.pick(windows.VEHICLE_LISTS[structs.ROAD_VEHICLE], 0)
    window = screen.window(WindowKind.VEHICLE)
    for _ in range(4):  # A double click on its button for the main view.
        screen.controls.click(window.left + window.width - 46, window.top + 6)
    clips, places = Clips(company), []
    for _ in range(3):
        company.wait(20)
        screen.frames(2)
        places.append(seen(company)[3:5])
    assert len(clips) == len(set(places)) == 3


def test_nothing_is_sent_without_traffic_or_footage_or_on_a_persons_display(start, company):
    company.do("move_view", x=10, y=120)
    empty = start()
    for game, is_wanted, may_move, count in ((empty, 1, 1, 0), (company, 0, 1, 0), (company, 1, 0, 0)):
        sent, clips = len(game.gestures), Clips(game, may_move=may_move)
        clips.is_wanted = is_wanted
        game.wait(20)
        assert (len(clips), game.gestures[sent:]) == (count, [])


def test_a_view_that_may_not_move_is_filmed_when_it_has_traffic(company):
    x, y = company.world.tile(company.world.vehicles()[0].tile)
    company.do("move_view", x=x + 3, y=y)
    sent, clips = len(company.gestures), Clips(company, may_move=False)
    company.wait(20)
    assert (len(clips), company.gestures[sent:]) == (1, [])


def test_a_clip_waits_a_while_for_a_window_to_close(company):
    clips = Clips(company, game_seconds=7300)
    company.do("key", key="f8")
    company.wait(20)
    assert clips == []
    company.do("key", key="delete")
    company.wait(20)
    assert clips[0][0][0] == (1280, 720)


def test_clips_are_spread_over_the_game_time_however_it_is_cut_into_waits(company):
    clips = Clips(company, game_seconds=400)
    for seconds in (8, 8, 184, *[20] * 15):
        company.wait(seconds)
    starts = [frames[0][2] for frames in clips]
    assert all(60 <= later - earlier <= 120 for earlier, later in itertools.pairwise(starts[1:]))
    assert len(starts) == 6
