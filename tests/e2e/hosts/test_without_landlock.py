"""On a kernel that cannot keep a terminal game to its folder, the user is told before play."""

import contextlib
import sys

import pytest

from support.cli import PROGRAM, Cli, wait_for
from support.faults import start_broker, url_of

CAUTION = "adventure: This kernel offers no Landlock"
# Runs a command for which Landlock's first call does not exist, as in an older kernel.
OLD_KERNEL = """
import ctypes, os, sys
from longplay.producers.backends.terminal import confine
ctypes.CDLL(None).prctl(38, *map(ctypes.c_ulong, (1, 0, 0, 0)))
confine.install_filter([(0x20, 0, 0, 0), (0x15, 0, 1, 444), (0x06, 0, 0, 0x50026), (0x06, 0, 0, 0x7FFF0000)])
os.execv(sys.argv[1], sys.argv[1:])
"""


def on_an_old_kernel(cli):
    cli.program = [sys.executable, "-c", OLD_KERNEL, PROGRAM]
    return cli


def test_games_says_so_only_there(cli):
    assert CAUTION not in cli("games").stderr
    assert CAUTION in on_an_old_kernel(cli)("games").stderr


@pytest.mark.heavy
def test_run_and_doctor_say_so_and_the_game_still_plays(cli):
    done = on_an_old_kernel(cli)("run", "adventure", "--model", "baseline:script", "--max-turns", 1)

    assert done.stderr.count(CAUTION) == 1
    assert cli.json("runs")[0]["valid"]
    assert any("no Landlock" in check["detail"] for check in cli.json("doctor"))


@pytest.mark.heavy
def test_a_remote_host_says_so_on_both_machines(cli, tmp_path):
    start_broker(cli)
    with contextlib.closing(Cli(tmp_path / "machine", LONGPLAY_NATS_URL=url_of(cli, "host"))) as machine:
        host = on_an_old_kernel(machine).start("host", "adventure")
        wait_for(lambda: "is waiting" in host.err.read_text() or host.poll())

        done = cli("run", "adventure", "--host", "adventure", "--model", "baseline:idle", "--max-turns", 1)

    assert CAUTION in host.err.read_text() and CAUTION in done.stderr
