"""Commands on a real pseudo-terminal that is closed under them."""

import os
import pty
import select
import subprocess

import pytest

from stand_ins.model_server import Hang, ModelServer
from support.cli import TOY, descendants, is_gone, wait_for
from support.runs import calls

DIG = calls("dig")


def close_terminal_of(cli, words, ready, hangs_up=True):
    """Starts a command, and closes its terminal once `ready()`. A disowned job is sent no SIGHUP."""
    master, terminal = pty.openpty()
    command = subprocess.Popen(
        ["setsid", *(["--ctty"] if hangs_up else []), *cli.program, *map(str, words)],
        env=cli.env | {"TERM": "xterm"},
        cwd=cli.folder,
        stdin=terminal,
        stdout=terminal,
        stderr=terminal,
    )
    cli.started.append(command)
    os.close(terminal)
    shown = bytearray()

    def watch():
        while select.select([master], [], [], 0)[0]:
            shown.extend(os.read(master, 1 << 16))
        return ready(shown.decode(errors="replace"))

    wait_for(watch)
    command.family = descendants(command)
    command.shown = shown.decode(errors="replace")
    os.close(master)
    return command


def settings(cli, server):
    text = f'model = "chat:a"\nbase_url = "{server.base_url("chat")}"\nprepare_tries = 0\nmax_turns = 2\n'
    (cli.folder / "run.toml").write_text(text)
    (cli.folder / "s.toml").write_text(f'{text}game = "{TOY}"\nidle = false')


def endings(cli, command):
    """Of all runs, once the command has left with all that it started."""
    command.wait(60)
    wait_for(lambda: all(map(is_gone, command.family)))
    return [card["ending"] for card in cli.json("runs")]


def test_a_series_stops_its_run_and_leaves(cli):
    with ModelServer([DIG, Hang()]) as server:
        settings(cli, server)
        command = close_terminal_of(cli, ["series", "s.toml"], lambda _: len(server.requests) == 2)

        assert endings(cli, command) == ["stopped"]
    assert "0 of 1 runs" in command.shown
    assert "0 of 0 runs" not in command.shown, "The status began before the series did."


@pytest.mark.heavy
@pytest.mark.parametrize(
    "words", [("series", "s.toml"), ("run", TOY, "--config", "run.toml")], ids=["series", "run"]
)
def test_a_disowned_command_plays_to_its_end_and_leaves(cli, words):
    with ModelServer([held := Hang(then=DIG), DIG]) as server:
        settings(cli, server)
        command = close_terminal_of(cli, words, lambda _: server.requests, hangs_up=False)
        held.event.set()

        assert endings(cli, command) == ["turn_cap"]


@pytest.mark.heavy
def test_run_resume_and_fork_stop_their_runs_and_leave(cli):
    with ModelServer([DIG, Hang(), Hang(), Hang()]) as server:
        settings(cli, server)
        for words, requests, runs in (
            (["run", TOY, "--config", "run.toml", "--run-id", "r"], 2, 1),
            (["resume", "r"], 3, 1),
            (["fork", "r", "--turn", 1], 4, 2),
        ):
            command = close_terminal_of(cli, words, lambda _, n=requests: len(server.requests) == n)

            assert endings(cli, command) == ["stopped"] * runs


@pytest.mark.heavy
def test_a_persons_run_is_stopped(cli):
    words = ["run", "trek", "--model", "person:me"]
    command = close_terminal_of(cli, words, lambda shown: "Command" in shown)

    assert endings(cli, command) == ["stopped"]


@pytest.mark.heavy
def test_a_worker_hands_its_run_back_and_leaves(cli):
    with ModelServer([Hang()]) as server:
        (cli.folder / "queue.toml").write_text(
            f'[caps]\nmax_cost = 1\n[games.toy]\nsource = "{TOY}"\n'
            f'[models.a]\nname = "chat:a"\nbase_url = "{server.base_url("chat")}"\nprice = "1,1"'
        )
        cli("queue", "offer", "queue.toml")
        cli("queue", "submit", "toy", "--model", "a")
        command = close_terminal_of(cli, ["worker", "queue.toml"], lambda _: server.requests)

        assert endings(cli, command) == ["stopped"]
    assert "handed it back" in cli("queue").stdout


@pytest.mark.heavy
def test_a_host_closes_its_game_and_leaves(cli):
    runs = []

    def ready(shown):
        if "is waiting" in shown and not runs:
            runs.append(cli.start("run", "toy", "--config", "run.toml"))
        return server.requests

    with ModelServer([Hang()]) as server:
        settings(cli, server)
        command = close_terminal_of(cli, ["host", TOY], ready)
        game = [one for one in command.family if "server.conf" not in one.cmdline()[-1]]
        command.wait(60)

        assert game
        wait_for(lambda: all(map(is_gone, game)))
