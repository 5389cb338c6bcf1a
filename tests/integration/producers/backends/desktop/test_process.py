import os
import signal
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from longplay.broker.system import children
from longplay.producers.backends.desktop.binary import Executable
from longplay.producers.backends.desktop.controls import KeyPolicy
from longplay.producers.backends.desktop.process import DesktopProcess
from longplay.producers.game import GameExitedError, Launch
from longplay.schemas.errors import LongplayError
from longplay.schemas.game import Input, Scenario, Score
from support.cli import is_gone, wait_for

SCENARIO = Scenario("any", "", Score("", {}))
CONFIG = "[misc]\nlanguage=english.lng\n[gui]\npause_on_newgame=true\n[game_creation]\nmap_x=6\nmap_y=6\n"
PAUSED = 1  # By `pause_on_newgame`. Earlier, while the title screen loads, the mode is briefly 2.


@pytest.fixture(autouse=True)
def nothing_is_left():
    before = set(psutil.Process().children())
    yield
    assert set(psutil.Process().children()) <= before


def shell(script, folder, **options):
    launch = Launch(SCENARIO, None, folder)
    return DesktopProcess(Executable("/bin/sh"), ["-c", script], launch, (320, 200), KeyPolicy(), **options)


def test_a_real_game_is_read_seen_and_played(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not for games")
    (tmp_path / "game.cfg").write_text(CONFIG)
    arguments = ["-c", str(tmp_path / "game.cfg"), "-x", "-v", "sdl", "-s", "null", "-m", "null"]
    arguments += ["-r", "800x600", "-g", "-G", "42"]
    openttd, log = Executable(children.find_program("openttd")), []
    launch = Launch(SCENARIO, None, tmp_path, announce=log.append)
    with closing(DesktopProcess(openttd, arguments, launch, (800, 600), KeyPolicy(["f1"]))) as game:

        def byte(symbol):
            return game.memory.value(game.memory.address(symbol), "B")

        game.wait_for(lambda: byte("_pause_mode") == PAUSED and not byte("_generating_world"), "start")
        game.wait_for(lambda: len(game.window.capture().getcolors(1 << 20)) > 100, "draw its map")
        game.controls.key("F1")
        game.wait_for(lambda: not byte("_pause_mode"), "go on")
        assert log == [Input("key", detail="f1")]
        environment = psutil.Process(game.pid).environ()
        assert (environment["HOME"], "OPENAI_API_KEY" in environment) == (str(tmp_path), False)

        os.kill(game.pid, signal.SIGKILL)
        with pytest.raises(GameExitedError, match="killed by signal 9"):
            game.wait_for(lambda: False, "end")
        with pytest.raises(GameExitedError):
            byte("_pause_mode")
    game.close()
    assert not Path(game.display.environment["XAUTHORITY"]).exists()
    for use in (game.window.capture, game.check_running, lambda: game.controls.key("f1")):
        with pytest.raises(GameExitedError, match="closed"):
            use()


def test_an_early_exit_is_explained_and_its_helpers_are_ended(tmp_path):
    with pytest.raises(GameExitedError, match=r"exited with code 3\. Its last output: No graphics found"):
        shell("sleep 600 & echo $! > helper; echo No graphics found >&2; exit 3", tmp_path)
    with suppress(psutil.NoSuchProcess):
        helper = psutil.Process(int((tmp_path / "helper").read_text()))
        wait_for(lambda: is_gone(helper))


def test_a_program_that_shows_no_window_is_given_up_on(tmp_path):
    with pytest.raises(LongplayError, match=r"showed no 320x200 window|did not load"):
        shell("sleep 600; true", tmp_path, timeout=0.3)
