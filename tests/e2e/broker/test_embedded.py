"""A home's own server."""

import json
import socket
import stat

import psutil
import pytest

from longplay.broker.server.embedded import EmbeddedServer
from longplay.schemas.errors import UsageError
from support.cli import descendants, is_gone, wait_for


def server_of(command):
    return next((child for child in descendants(command) if child.name() == "nats-server"), None)


def serving(cli):
    command = cli.start("tables", "--follow")
    wait_for(command.out.read_text)
    return command, server_of(command)


def remembered(cli):
    return json.loads((cli.home / "broker" / "server.json").read_text())


def test_it_listens_on_loopback_with_a_private_secret_that_it_remembers(cli):
    command, server = serving(cli)
    before = remembered(cli)

    assert [tuple(c.laddr) for c in server.net_connections() if c.status == psutil.CONN_LISTEN] == [
        ("127.0.0.1", before["port"])
    ]
    assert before["passwords"]["longplay"] not in " ".join(server.cmdline())
    for path in (cli.home / "broker", *(cli.home / "broker").glob("server.[cj]*")):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0
    assert "credentials" in cli("runs", "--nats", f"nats://127.0.0.1:{before['port']}", code=1).stderr
    command.terminate()
    assert command.wait() == 0
    assert is_gone(server), "the last command waits for it to go"
    cli("runs")
    assert remembered(cli)["passwords"] == before["passwords"]


def test_simultaneous_commands_share_one_server(cli):
    (cli.folder / "p.txt").write_text("Play well.")
    commands = [cli.start("prompts", "save", f"p{number}", "p.txt", "--json") for number in range(5)]

    assert [cli.finish(command)["version"] for command in commands] == [1] * 5
    assert not EmbeddedServer(cli.home / "broker").running()
    assert len(cli.json("prompts", "list")) == 6


def test_it_outlives_the_command_that_started_it_but_not_the_last_one_even_if_killed(cli):
    first, server = serving(cli)
    second, _ = serving(cli)
    first.kill()
    first.wait()

    assert cli.json("runs") == []
    assert not is_gone(server)
    second.kill()
    wait_for(lambda: is_gone(server))


def test_a_killed_server_is_started_again(cli):
    command, server = serving(cli)
    server.kill()

    wait_for(lambda: server_of(command) not in (None, server))
    assert cli.json("runs") == []


def test_a_port_that_another_program_took_is_given_up(cli):
    cli("runs")
    with socket.create_server(("127.0.0.1", old := remembered(cli)["port"])):
        assert cli.json("runs") == []
    assert remembered(cli)["port"] != old


def test_an_older_server_may_not_open_a_newer_store(cli):
    cli("runs")
    (cli.home / "broker" / "server.json").write_text(
        json.dumps(remembered(cli) | {"server_version": [99, 0]})
    )

    with pytest.raises(UsageError, match=r"opened by nats-server 99\.0"), EmbeddedServer(cli.home / "broker"):
        pass


def test_without_nats_server_every_command_and_the_doctor_say_what_to_get(cli):
    cli.env["LONGPLAY_NATS_SERVER"] = "no-such-server"

    assert "apt-get install nats-server" in cli("runs", code=2).stderr
    (check,) = (check for check in cli.json("doctor", code=1) if check["state"] == "missing")
    assert "apt-get install nats-server" in check["detail"]
