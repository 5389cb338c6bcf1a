import json
from contextlib import ExitStack, closing

import pytest

from longplay.producers.game import Launch
from longplay.producers.games.openttd.game import GAME
from longplay.producers.games.openttd.maps import SCENARIOS
from support import openttd_builds


class PlayedGame:
    """A real game, played through its tools. It keeps the gestures that were sent."""

    def __init__(self, folder, scenario, seed, save):
        self.gestures = []
        chosen = next(known for known in SCENARIOS if known.name == scenario)
        self.session = GAME.open(Launch(chosen, seed, folder, save=save, announce=self.gestures.append))
        self.world = self.session.world

    def call(self, name, **arguments):
        tool = next(tool for tool in GAME.tools if tool.name == name)
        return self.session.call_tool(tool, arguments)

    def do(self, name, **arguments):
        result = self.call(name, **arguments)
        assert result.status == "ok", (name, arguments, result)
        return result.text

    def refusal(self, name, **arguments):
        """The words of a refusal, which names a remedy and sends nothing."""
        sent = len(self.gestures)
        result = self.call(name, **arguments)
        assert (result.status, self.gestures[sent:]) == ("refused", [])
        assert result.remedy
        return f"{result.text} {result.remedy}"

    def wait(self, seconds):
        self.session.advance(self.session.read().clock + seconds, lambda: False)

    def wait_until(self, condition):
        for _ in range(200):
            if condition():
                return
            self.wait(4)
        raise AssertionError("It did not happen in 800 game seconds.")

    def look(self):
        return json.loads(self.session.observe().text)

    @property
    def stats(self):
        return self.session.read().stats

    def sites(self, rank):
        """The sites in the town that is so many places below the largest."""
        town = json.loads(self.do("list_towns"))[rank]
        return json.loads(self.do("find_sites", town=town["id"]))

    def build(self, what, tile):
        return self.do(f"build_{what}", x=tile[0], y=tile[1])

    def connect(self, a, b):
        return self.do("build_road", x1=a[0], y1=a[1], x2=b[0], y2=b[1])

    def build_line(self):
        """Stations 0 and 1 in the two largest towns, a road between them, and a depot."""
        ends = [self.sites(rank)["stops"][0]["at"] for rank in (0, 1)]
        for end in ends:
            self.build("stop", end)
        self.connect(*ends)
        self.build("depot", self.sites(0)["depots"][0])


def pytest_generate_tests(metafunc):
    """Each test here runs on every shipped build, or on those that `@pytest.mark.build(NAME)` names."""
    marker = metafunc.definition.get_closest_marker("build")
    cases = openttd_builds.cases(marker.args) if marker else openttd_builds.cases()
    metafunc.parametrize("openttd_build", cases, indirect=True, scope="module")


@pytest.fixture(scope="module", autouse=True)
def openttd_build(request):
    """The name of the build that Longplay finds, such as "debian-13"."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", openttd_builds.path_with(request.param))
        yield request.param


@pytest.fixture
def start(tmp_path_factory):
    """Starts a game, which ends with the test."""
    with ExitStack() as stack:

        def start(scenario="plains", seed=1, save=None):
            game = PlayedGame(tmp_path_factory.mktemp("openttd"), scenario, seed, save)
            stack.callback(game.session.close)
            return game

        yield start


@pytest.fixture
def game(start):
    return start()


@pytest.fixture(scope="module")
def shared_game(tmp_path_factory, openttd_build):
    """One game for the tests that leave it paused and unharmed, and that count from where they find it."""
    game = PlayedGame(tmp_path_factory.mktemp("openttd"), "plains", 1, None)
    with closing(game.session):
        yield game
