"""When the game's clock runs and when it stands still, against a game that answers at once."""

import pytest
from msgspec.structs import replace

from longplay.producers.game import ClockSession, GameExitedError, InputBlockedError, Reading
from longplay.producers.host.clock import TIME_IS_UP, GameClock, Hold
from longplay.producers.host.inputs import InputGuard
from longplay.producers.host.sampler import Sampler
from longplay.schemas.events import GamePaused, InputSent, ToolCalled
from longplay.schemas.game import Input
from longplay.schemas.rules import BudgetRules, PaceRules
from stand_ins.toy_game import ToyGame

BUDGET = 100
DIG = ToolCalled("1.1", 1, "dig", "{}", "model")


class InstantGame(ClockSession):
    """A game with its host's clock. It pauses by a key, and reaches any mark at once."""

    def __init__(self, stop_file, paused, real_time=False, seconds=0):
        self.paused, self.seconds, self.posted = paused, seconds, []
        self.inputs = InputGuard(stop_file, self.posted.append, recorder=self)
        self.sampler = Sampler(self, lambda sample: None, None, self.inputs.local_stop)
        spec = replace(ToyGame().describe(), acts_paused=False)
        self.clock = self.inputs.clock = GameClock(
            self, self.sampler, self.posted.append, spec, BudgetRules(BUDGET), PaceRules(real_time)
        )

    def tend(self):
        self.sampler.sample()
        self.clock.tend()

    def read(self):
        return Reading({}, clock=self.seconds, paused=self.paused)

    def set_paused(self, paused):
        if paused != self.paused:
            self.inputs.announce(Input("key", detail="pause"))
            self.paused = paused

    def advance(self, to, stop):
        self.set_paused(False)
        if not stop():
            self.seconds = to
        self.set_paused(True)

    def expect_change(self, by_input):
        """It is its own recorder."""

    observe = close = None


@pytest.fixture
def stop_file(tmp_path):
    return tmp_path / "input-blocked"


@pytest.mark.parametrize(
    ("real_time", "paused", "holds", "ends_paused"),
    [
        (False, True, [], True),
        (False, False, [], False),
        (False, False, [Hold.AGENT_AWAY], True),
        (True, True, [], False),
        (True, True, [Hold.AGENT_AWAY], True),
        (True, True, [Hold.NOT_LIVE], True),
        (True, True, [Hold.TIME_UP], True),
        (True, False, [Hold.AGENT_AWAY], True),
        (True, False, [Hold.NOT_LIVE], True),
        (True, True, [Hold.CLOSED], True),
        (True, False, [Hold.CLOSED, Hold.NOT_LIVE], False),
    ],
)
def test_between_calls_the_game_follows_its_holds(stop_file, real_time, paused, holds, ends_paused):
    game = InstantGame(stop_file, paused, real_time)
    for reason in holds:
        game.clock.hold(reason)

    game.tend()

    assert game.paused == ends_paused


def test_the_game_runs_again_only_when_its_last_hold_is_released(stop_file):
    game, paused = InstantGame(stop_file, True, real_time=True), []
    game.clock.hold(Hold.AGENT_AWAY)
    game.clock.hold(Hold.NOT_LIVE)

    for reason in (Hold.AGENT_AWAY, Hold.NOT_LIVE):
        game.clock.release(reason)
        game.tend()
        paused.append(game.paused)

    assert paused == [True, False]


@pytest.mark.parametrize("paused", [False, True])
def test_the_game_is_neither_paused_nor_started_under_a_call(stop_file, paused):
    game = InstantGame(stop_file, paused, real_time=True)
    game.clock.hold_if(Hold.AGENT_AWAY, not paused)

    with game.clock.controls():
        game.tend()
        assert game.paused == paused
    game.tend()

    assert game.paused != paused


def test_a_pause_for_an_absent_agent_is_logged_once_a_sample_confirms_it(stop_file):
    game, logged = InstantGame(stop_file, False), []
    game.clock.hold(Hold.AGENT_AWAY)

    for _ in range(3):
        game.tend()
        logged.append(game.posted.count(GamePaused("The agent or the broker does not answer.")))

    assert logged == [0, 1, 1]


def test_under_the_local_stop_only_the_pause_key_passes(stop_file):
    game = InstantGame(stop_file, False)
    stop_file.touch()

    game.tend()

    assert game.paused
    with pytest.raises(InputBlockedError, match="stopped on the game's machine"):
        game.inputs.announce(Input("key", detail="dig"))
    assert [body.input.detail for body in game.posted if isinstance(body, InputSent)] == ["pause"]


def test_near_the_end_of_the_budget_the_game_is_taken_from_a_tool_and_never_runs_again(stop_file):
    game = InstantGame(stop_file, False, seconds=BUDGET - 0.5)

    with game.clock.controls(), game.inputs.sending_for(DIG):
        game.tend()
        with pytest.raises(InputBlockedError, match=TIME_IS_UP):
            game.inputs.announce(Input("key", detail="dig"))
        game.clock.run()

    assert (game.seconds, game.paused) == (BUDGET, True)


@pytest.mark.parametrize(("holds", "seconds"), [([], BUDGET), ([Hold.STOPPING], 0), ([Hold.CLOSED], 0)])
def test_a_wait_ends_paused_at_the_budget_or_at_a_stop(stop_file, holds, seconds):
    game = InstantGame(stop_file, False)
    for reason in holds:
        game.clock.hold(reason)

    game.clock.advance(2 * BUDGET, lambda now: False)

    assert (game.seconds, game.paused) == (seconds, True)


def test_no_call_gets_the_controls_of_a_closed_game(stop_file):
    clock = InstantGame(stop_file, True).clock
    clock.hold(Hold.CLOSED)

    with pytest.raises(GameExitedError), clock.controls():
        pass
