"""One suite, on the games of every back end. Those that need Wine or a stand-in run it in their own tests."""

import sys

import pytest
from msgspec.structs import replace

from longplay.ops.config import plugins
from stand_ins.toy_game import ToyGame
from support.contract import WARSIM_STAND_IN, keeps_the_contract

NO_CLOCK = {"advances to the mark", "stops when told", "runs when unpaused", "waits on what it shows"}
NO_MESSAGES = {"tells each message once"}
NO_SEED, NO_SAVES = {"repeats from its seed"}, {"restores its save"}
NO_RESTORE = NO_SAVES | {"baseline survives a restore"}
TERMINAL = NO_CLOCK | NO_MESSAGES | NO_SAVES | {"shows its window"}
EXAMPLES = {"tool build", "tool lay", "tool bulldoze", "tool set_tax"}


def heavy(*values):
    return pytest.param(*values, marks=pytest.mark.heavy)


@pytest.mark.parametrize(
    ("name", "scenario", "not_tried"),
    [
        ("trek", None, TERMINAL),
        ("adventure", None, TERMINAL),
        ("atari", None, NO_MESSAGES | {"notices a crash"}),
        heavy("micropolis", None, NO_SEED | NO_RESTORE),
        heavy("micropolis", "new-city", NO_SEED | NO_RESTORE | EXAMPLES),
        heavy("ltris", None, NO_MESSAGES | NO_SEED | NO_RESTORE),
        heavy("ltris", "level-5", NO_MESSAGES | NO_SEED | NO_RESTORE | {"tool place"}),
        heavy("openttd", None, set()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_real_game_keeps_the_contract(name, scenario, not_tried):
    assert keeps_the_contract(plugins.find_game(name), scenario) == not_tried


def test_the_toy_that_the_hosts_tests_lean_on_keeps_it_too():
    assert keeps_the_contract(ToyGame(speed=20)) == NO_MESSAGES


def test_the_warsim_profile_keeps_it_against_a_stand_in(tmp_path):
    (tmp_path / "stand_in.py").write_text(WARSIM_STAND_IN)
    command = [sys.executable, "-IS", "stand_in.py"]
    game = plugins.find_game("warsim").configured({"command": command, "files": str(tmp_path)})
    game.profile = replace(game.profile, terminal=replace(game.profile.terminal, quiet_seconds=None))

    assert keeps_the_contract(game) == TERMINAL | NO_SEED | NO_RESTORE
