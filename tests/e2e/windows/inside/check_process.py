"""Memory and processes, on Wine's Minesweeper. These run on Windows: see ../test_under_wine.py."""

import ctypes
import importlib
import os
import pkgutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import duckdb
import psutil
import pytest
from stage import wait_for

import longplay
from longplay.broker import snapshots
from longplay.broker.system import children
from longplay.consumers.tables import parts
from longplay.producers.backends.desktop import running
from longplay.producers.backends.desktop.binary import Executable
from longplay.producers.backends.desktop.controls import KeyPolicy
from longplay.producers.backends.desktop.memory import ProcessMemory
from longplay.producers.backends.desktop.process import AttachedProcess, DesktopProcess
from longplay.producers.game import GameExitedError, Launch, UnreadableError
from longplay.schemas.errors import LongplayError, UsageError

WINDOWS = Path(os.environ["SYSTEMROOT"])
MINES = {8: WINDOWS / "system32" / "winemine.exe", 4: WINDOWS / "syswow64" / "winemine.exe"}
SIZE = "09 00 00 00 ?? 00 00 00 0A 00 00 00"  # Rows, columns and mines: globals, on a copy-on-write page.
TIMER, FLAGS = -16, -12
LAUNCHER = ["-c", "import subprocess, sys; subprocess.Popen(sys.argv[1])"]
HOST = """
import sys
from pathlib import Path
import check_process as c
game = c.attach(Path.cwd()) if sys.argv[1] == "attach" else c.launched(Path.cwd())
game.freezer.suspend()
print(game.pid, flush=True)
input()
"""


def start(folder, width=8):
    return DesktopProcess(Executable(MINES[width]), [], Launch(None, None, folder), None, KeyPolicy())


def launched(folder, game=MINES[4], **options):
    arguments, launch = [*LAUNCHER, str(game)], Launch(None, None, folder)
    return DesktopProcess(
        Executable(MINES[4]), arguments, launch, None, KeyPolicy(), launcher=Path(sys.executable), **options
    )


def attach(folder):
    return AttachedProcess(running.find("WineMine"), Launch(None, None, folder), (154, 182), KeyPolicy())


def field(game, offset):
    return game.memory.value(game.memory.scan(SIZE) + offset, "i")


def start_timer(game):
    game.controls.click(77, 105)
    wait_for(lambda: field(game, TIMER))


@pytest.fixture
def users_game():
    process = children.start([str(MINES[8])])
    yield process
    children.end(process)


def test_every_module_imports_but_those_for_linux():
    failed = set()
    for layer in ("broker", "consumers", "ops", "producers", "projections", "replay", "schemas"):
        for module in pkgutil.walk_packages([str(Path(longplay.__path__[0], layer))], f"longplay.{layer}."):
            try:
                importlib.import_module(module.name)
            except (ImportError, AttributeError, AssertionError):
                failed.add(module.name.removeprefix("longplay."))
    linux = ("terminal.confine", "terminal.pseudoterminal", "desktop.linux.surface")
    backends = {f"producers.backends.{name}" for name in linux}
    others = {"consumers.overlay.x11", "ops.outside.program.keeper"}
    assert failed == backends | others | {"ops.monitoring.dashboards"}  # That is a dev tool.


@pytest.mark.parametrize("width", [8, 4])
def test_a_game_of_either_width_is_read_seen_and_played(tmp_path, width):
    with closing(start(tmp_path, width)) as game:
        memory = game.memory
        assert (memory.pointer_size, memory.read(memory.base, 2)) == (width, b"MZ")
        assert game.window.capture().size == game.window.size == (154, 182)
        game.controls.click(13, 41, "right")
        wait_for(lambda: field(game, FLAGS) == 1)

        # The board holds its module's handle, which is a pointer to the program's first byte.
        board = memory.scan(SIZE) - 96 - 6 * width
        assert memory.read(memory.follow(board + width, 0), 2) == b"MZ"
        kernel = memory.module("KERNEL32.dll")
        assert memory.read(kernel.base, 2) == b"MZ" and kernel.base != memory.base
        with pytest.raises(UnreadableError):
            memory.read(8, 4)
        with pytest.raises(UsageError, match="matches"):
            memory.scan("00 00 00 00")

        psutil.Process(game.pid).kill()
        with pytest.raises(GameExitedError, match="exited with code"):
            game.wait_for(lambda: False, "end")
        with pytest.raises(GameExitedError):
            memory.read(memory.base, 2)


def test_an_export_is_found_where_windows_put_it():
    kernel = Executable(WINDOWS / "system32" / "kernel32.dll")
    with closing(ProcessMemory(os.getpid(), kernel)) as memory:
        assert memory.address("WinExec") == ctypes.cast(ctypes.windll.kernel32.WinExec, ctypes.c_void_p).value


def test_suspending_stops_the_games_timer_and_counts_once(tmp_path):
    with closing(start(tmp_path)) as game:
        start_timer(game)
        game.freezer.suspend()
        game.freezer.suspend()
        time.sleep(0.5)  # That nothing happens can only be seen over time.
        frozen = field(game, TIMER)
        time.sleep(2.5)
        assert field(game, TIMER) == frozen
        assert game.window.capture().size == (154, 182)
        game.freezer.resume()
        wait_for(lambda: field(game, TIMER) > frozen)


def test_a_launchers_child_is_followed_and_ended(tmp_path):
    with closing(launched(tmp_path)) as game:
        assert running.find("winemine.exe").pid == game.pid
        assert field(game, FLAGS) == 0
    wait_for(lambda: not psutil.pid_exists(game.pid))
    with pytest.raises(LongplayError, match=r"launcher runs .*notepad.exe \(\d+\)"):
        launched(tmp_path, WINDOWS / "notepad.exe", timeout=10)


def test_a_game_that_was_attached_to_is_left_running(tmp_path, users_game):
    with pytest.raises(UsageError, match=r"likeliest are: winemine.exe"):
        running.find("winemines")
    with closing(attach(tmp_path)) as game:
        start_timer(game)
        game.freezer.suspend()
    with closing(attach(tmp_path)) as game:
        before = field(game, TIMER)
        wait_for(lambda: field(game, TIMER) > before + 1)


def kill_a_host(folder, how):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen([sys.executable, "-c", HOST, how], cwd=folder, env=variables, **pipes) as host:
        pid = int(host.stdout.readline())
        host.kill()
    return pid


def test_a_killed_host_takes_its_own_game_with_it(tmp_path):
    pid = kill_a_host(tmp_path, "launch")
    wait_for(lambda: not psutil.pid_exists(pid))


def test_a_killed_host_does_not_leave_the_users_game_frozen(tmp_path, users_game):
    with closing(attach(tmp_path)) as game:
        start_timer(game)
        kill_a_host(tmp_path, "attach")
        before = field(game, TIMER)
        wait_for(lambda: field(game, TIMER) > before + 1)


def test_a_file_that_is_being_read_is_replaced_once_it_is_closed(tmp_path):
    snapshots.save(path := tmp_path / "cursor.json", 1)
    with ThreadPoolExecutor() as threads:
        with path.open():
            saving = threads.submit(snapshots.save, path, 2)
            wait_for(lambda: list(tmp_path.glob("*.partial")))
        saving.result()
    assert snapshots.load(path, int) == 2


def test_tables_are_merged_without_a_link(tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "_MOST_SMALL_PARTS", 2)
    table = parts.Parts(tmp_path / "story")
    for _ in range(2):
        table.create()
        for number in (1, 2, 3):
            table.add(number, [(number, "", "", "", "", 1, 0, "{}")])
    assert table.merge_small() and table.count() == 1
    rows = duckdb.sql(f"SELECT seq FROM '{parts.quoted(tmp_path)}/story/*.parquet' ORDER BY 1").fetchall()
    assert (rows, [path.name for path in tmp_path.iterdir()]) == ([(1,), (2,), (3,)], ["story"])


def test_a_process_that_is_listed_while_it_starts_is_still_known_afterwards():
    with ThreadPoolExecutor() as threads:
        for _ in range(10):
            before, seen = set(psutil.pids()), []
            starting = threads.submit(children.start, [str(MINES[4])])
            while not (starting.done() and seen):
                listed = running.among(set(psutil.pids()) - before)
                seen += [running.require(one.pid) for one in listed if "winemine" in str(one)]
            try:
                assert all(process.is_running() for process in seen), {p.create_time() for p in seen}
            finally:
                children.end(starting.result())
