"""Games that someone else starts: the user, or a launcher."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from longplay.producers.backends.desktop import running
from longplay.producers.backends.desktop.binary import Executable
from longplay.producers.backends.desktop.controls import KeyPolicy
from longplay.producers.backends.desktop.process import AttachedProcess, DesktopProcess
from longplay.producers.game import GameExitedError, Launch
from longplay.schemas.errors import LongplayError, UsageError
from support.cli import ROOT, is_gone, wait_for

PYTHON = Executable(sys.executable)
WINDOW = """
import signal, Xlib.display
x = Xlib.display.Display()
x.screen().root.create_window(0, 0, 90, 60, 0, 0).map()
x.sync()
signal.pause()
"""
HOST = """
import sys
from pathlib import Path
import test_attaching as t
game = t.attach(int(sys.argv[1]), Path.cwd()) if sys.argv[1:] else t.launched(Path.cwd(), '"$0" -c "$1" &')
game.freezer.suspend()
print(game.pid, flush=True)
input()
"""


def attach(pid, folder):
    return AttachedProcess(running.Running(pid, PYTHON), Launch(None, None, folder), None, KeyPolicy())


def launched(folder, script, **options):
    arguments, launch = ["-c", script, sys.executable, WINDOW], Launch(None, None, folder)
    options |= {"launcher": Path("/bin/sh"), "screen": (320, 200)}
    return DesktopProcess(PYTHON, arguments, launch, None, KeyPolicy(), **options)


def is_stopped(process):
    return process.status() == psutil.STATUS_STOPPED


def host(folder, *arguments):
    paths = os.pathsep.join(map(str, (Path(__file__).parent, ROOT / "tests")))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = [sys.executable, "-c", HOST, *map(str, arguments)]
    return subprocess.Popen(command, cwd=folder, env=os.environ | {"PYTHONPATH": paths}, **pipes)


def test_a_game_is_found_by_name_or_the_candidates_are_listed(tmp_path):
    name = f"Castle{os.getpid()}"
    program = shutil.copy("/bin/cat", tmp_path / name)
    with subprocess.Popen([program], stdin=subprocess.PIPE) as first:
        wait_for(lambda: psutil.Process(first.pid).name() == name)
        found = running.find(f"{name.upper()}.exe")
        assert (found.pid, found.executable.path) == (first.pid, program)
        with pytest.raises(UsageError, match=rf"not running.* likeliest are: .*{name} \({first.pid}\)"):
            running.find(f"{name}-launcher")
        with subprocess.Popen([program], stdin=subprocess.PIPE) as second:
            wait_for(lambda: psutil.Process(second.pid).name() == name)
            with pytest.raises(UsageError, match="running 2 times"):
                running.find(name)


def test_an_attached_game_is_found_on_its_own_display_and_left_running(screen, tmp_path):
    client = screen.client()
    process = psutil.Process(client.pid)
    with closing(attach(client.pid, tmp_path)) as game:
        assert (game.display.name, game.window.size) == (screen.private.name, (200, 150))
        game.freezer.suspend()
        assert game.freezer.suspended and is_stopped(process)
    assert client.events() == []

    with closing(attach(client.pid, tmp_path)) as game:
        client.close()
        for use in (game.check_running, game.freezer.suspend):
            with pytest.raises(GameExitedError):
                use()


def test_a_killed_host_leaves_no_game_frozen(screen, tmp_path):
    process = psutil.Process(screen.client().pid)
    with host(tmp_path, process.pid) as attached:
        attached.stdout.readline()
        assert is_stopped(process)
        attached.send_signal(signal.SIGKILL)
    wait_for(lambda: not is_stopped(process))
    assert not is_gone(process)


def test_a_killed_host_takes_a_launchers_child_with_it(tmp_path):
    with host(tmp_path) as started:
        process = psutil.Process(int(started.stdout.readline()))
        started.send_signal(signal.SIGKILL)
    wait_for(lambda: is_gone(process))


@pytest.mark.parametrize("script", ['exec "$0" -c "$1"', 'setsid "$0" -c "$1"; true'])
def test_a_launcher_may_become_the_game_or_set_it_apart(tmp_path, script):
    with closing(launched(tmp_path, script)) as game:
        process = psutil.Process(game.pid)
        assert (process.exe(), game.window.size) == (str(PYTHON.path), (90, 60))
    wait_for(lambda: is_gone(process))


def test_a_launcher_that_starts_no_game_is_explained(tmp_path):
    with pytest.raises(LongplayError, match=r"launcher exited with code 4.* output: No licence"):
        launched(tmp_path, "echo No licence; exit 4")
    with pytest.raises(LongplayError, match=r"did not start within .* The launcher runs \w+ \(\d+\)"):
        launched(tmp_path, "exec sleep 600", timeout=0.2)
