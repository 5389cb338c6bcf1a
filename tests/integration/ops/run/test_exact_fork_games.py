"""Every turn of a short run of each kind of real game is forked, and must go on as its parent did."""

import subprocess
import sys

import pytest

from longplay.ops.config.launch import LaunchConfig
from support.cartridges import CARTRIDGES
from support.forks import in_family, play_from

pytestmark = pytest.mark.heavy

RANDOM, SCRIPT = {"model": "baseline:random", "max_turns": 5}, {"model": "baseline:script", "max_turns": 5}
RUNS = {
    "openttd": SCRIPT | {"seed": 1, "checkpoint_seconds": 4},
    "atari": SCRIPT | {"seed": 1, "checkpoint_seconds": 0.2},
    "gb": RANDOM,
    "nes": RANDOM | {"checkpoint_seconds": 1e-9},
    "gym:CartPole-v1": RANDOM | {"seed": 1},
    "crafter": SCRIPT | {"seed": 1},
    "nethack": SCRIPT | {"seed": 1},
    "trek": SCRIPT | {"seed": 3},
    "adventure": SCRIPT,
}


@pytest.fixture
def busy_machine():
    """A process that never rests, so that checkpoints and samples fall elsewhere than on a quiet one."""
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        yield
        process.kill()


@pytest.fixture
def family(broker, tmp_path, monkeypatch):
    monkeypatch.setenv("LONGPLAY_HOME", str(tmp_path / "home"))

    def run(name, work):
        launch = LaunchConfig(str(CARTRIDGES[name].write(tmp_path)) if name in CARTRIDGES else name)
        return in_family(broker, tmp_path, launch, lambda switches: launch.find(), [], work)

    return run


@pytest.mark.timeout(900)
@pytest.mark.parametrize("name", RUNS)
def test_a_fork_at_any_turn_is_told_all_that_its_parent_was(family, busy_machine, name):
    async def work(runs):
        parent = await runs.play(**RUNS[name])
        assert await runs.exact_turns(parent) == [1, 2, 3, 4, 5]
        for turn in range(1, 6):
            child = await runs.fork(parent, turn)
            assert child.card.parent.place == f"turn {turn}"
            assert child.card.invalid_reasons == parent.card.invalid_reasons  # A bare ROM has no score.
            assert play_from(child, turn) == play_from(parent, turn)
        await runs.check(child)

    family(name, work)


@pytest.mark.parametrize("checkpoint_seconds", [0, 1e-9])
def test_an_emulator_in_real_time_is_forked_at_the_frame_that_its_player_last_saw(family, checkpoint_seconds):
    async def work(runs):
        parent = await runs.play(
            **RUNS["atari"] | {"real_time": True, "checkpoint_seconds": checkpoint_seconds}
        )
        for turn, clock in enumerate(parent.clocks[:-1], 2):
            child = await runs.fork(parent, turn)
            assert child.of("game.opened")[0].standing.clock == child.card.parent.clock == clock
        await runs.check(child)

    family("atari", work)
