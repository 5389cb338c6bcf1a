"""The health check's measure of a game's memory."""

import subprocess
import sys
from types import SimpleNamespace

from longplay.producers.host.sampler import Sampler


def measured(pid):
    posted = []
    session = SimpleNamespace(pid=pid, capture=lambda: None, blocked=lambda: None)
    Sampler(session, posted.append, None, lambda: None)._check()
    return posted[0].game_mb


def test_a_games_memory_includes_the_processes_that_it_started():
    child = "import sys; held = b'x' * 100 * 2**20; print(flush=True); sys.stdin.read()"
    launcher = ["sh", "-c", '"$0" -c "$1"; true', sys.executable, child]
    with subprocess.Popen(launcher, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as game:
        game.stdout.readline()

        assert 100 < measured(game.pid) < 150


def test_a_game_with_no_process_of_its_own_is_measured_by_the_hosts():
    assert measured(None) > 10
