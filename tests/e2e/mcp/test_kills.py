"""A kill of each real process in mid-call. The game's journal shows that no input reached it twice."""

import asyncio
import signal
import subprocess
import sys

import httpx2
import psutil
import pytest

from support.cli import ROOT, is_gone, role_process, wait_for
from support.mcp_clients import MODERN, BareStdio, ToyRun, address_of, bare_http, text_of

pytestmark = pytest.mark.heavy
SLOW = {"mark": "b", "hold": "slow"}
HTTP_CLIENT = f"""
import asyncio, sys
from support.mcp_clients import http_client

async def main():
    async with http_client(*sys.argv[1:]) as client:
        await client.call_tool("dig", {SLOW})

asyncio.run(main())
"""
STDIO_CLIENT = f"""
import asyncio, os, sys
from mcp import Client, StdioServerParameters

async def main():
    server = StdioServerParameters(command=sys.argv[1], args=sys.argv[2:], env=os.environ)
    async with Client(server) as client:
        await client.call_tool("dig", {{"mark": "a"}})
        await client.call_tool("dig", {SLOW})

asyncio.run(main())
"""


@pytest.fixture
def toy(cli):
    made = ToyRun(cli, "--run-id", "hit", "--max-turns", "3")
    made.switch("slow")
    return made


def start_client(cli, program, *arguments):
    command = [sys.executable, "-c", program, *arguments]
    env = cli.env | {"PYTHONPATH": str(ROOT / "tests")}
    cli.started.append(process := subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL))
    return process


def call(address, arguments, version=MODERN):
    async def main():
        async with bare_http(address[0], version, address[1]) as client:
            return await client.call("dig", arguments)

    return asyncio.run(main())


def until_logged(cli, kind):
    wait_for(lambda: cli.events("hit", "--kind", kind))


def check_the_end(cli, toy, last_result, rollbacks):
    assert "The run has ended: turn_cap." in text_of(last_result)
    assert toy.journal == [*"abc"]
    card = cli.json("score", "hit")
    assert (card["valid"], card["turns"], card["rollbacks"]) == (True, 3, rollbacks)
    assert rollbacks or card["score"] == 30
    cli("verify", "hit")


def finish_over_stdio(cli, toy, client, rollbacks):
    """Sends the call again, and plays to the end."""
    assert client.call("dig", **SLOW)["_meta"]["longplay/repeated"]
    last = client.call("dig", mark="c")
    assert client.hang_up() == 0
    check_the_end(cli, toy, last, rollbacks)


def in_mid_call(cli, toy):
    client = BareStdio(cli, *toy.words)
    client.call("dig", mark="a")
    request = client.begin("dig", **SLOW)
    wait_for(lambda: "b" in toy.journal)
    return client, request


def test_a_stdio_client_is_killed(cli, toy):
    client = start_client(cli, STDIO_CLIENT, *cli.program, "mcp", *toy.words)
    wait_for(lambda: "b" in toy.journal)
    client.kill()
    again = BareStdio(cli, *toy.words)
    until_logged(cli, "stop.requested")
    toy.switch("slow", False)

    finish_over_stdio(cli, toy, again, rollbacks=0)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_a_stdio_client_ends_its_server(cli, toy, number):
    client, _ = in_mid_call(cli, toy)
    client.process.send_signal(number)
    until_logged(cli, "stop.requested")
    toy.switch("slow", False)

    finish_over_stdio(cli, toy, BareStdio(cli, *toy.words), rollbacks=0)
    client.hang_up()


def test_a_stdio_client_cancels_a_call(cli, toy):
    client, request = in_mid_call(cli, toy)
    client.notify("notifications/cancelled", {"requestId": request})
    client.call("note", text="It has seen the cancellation.")
    toy.switch("slow", False)
    wait_for(lambda: len(cli.events("hit", "--kind", "turn.started")) == 3)

    finish_over_stdio(cli, toy, client, rollbacks=0)


def test_the_stdio_server_behind_the_relay_is_killed(cli, toy):
    client, _ = in_mid_call(cli, toy)
    [server] = psutil.Process(client.process.pid).children()
    host = role_process(client.process, "host")
    server.kill()
    assert client.hang_up() == 1
    wait_for(lambda: is_gone(host))
    toy.switch("slow", False)

    finish_over_stdio(cli, toy, BareStdio(cli, *toy.words), rollbacks=1)


def test_the_host_is_killed(cli, toy):
    client, request = in_mid_call(cli, toy)
    role_process(client.process, "host").kill()
    toy.switch("slow", False)

    result = client.answer(request)
    assert result["isError"] and result["_meta"]["longplay/status"] == "interrupted"
    client.notify("tools/call", {"name": "dig", "arguments": SLOW}, id=request)
    assert client.answer(request)["_meta"]["longplay/repeated"]
    last = client.call("dig", mark="c")
    assert client.hang_up() == 0
    check_the_end(cli, toy, last, rollbacks=1)


@pytest.mark.parametrize("mode", ["legacy", MODERN])
def test_an_http_client_is_killed(cli, toy, mode):
    address = url, token = address_of(server := cli.start("mcp", *toy.words, "--port", 0, "--json"))
    call(address, {"mark": "a"})
    client = start_client(cli, HTTP_CLIENT, url, mode, token)
    wait_for(lambda: "b" in toy.journal)
    client.kill()
    until_logged(cli, "agent.left")
    toy.switch("slow", False)
    wait_for(lambda: len(cli.events("hit", "--kind", "turn.started")) == 3)

    assert call(address, SLOW)["_meta"]["longplay/repeated"]
    last = call(address, {"mark": "c"})
    cli.finish(server)
    check_the_end(cli, toy, last, rollbacks=0)


def test_the_http_server_is_killed(cli, toy):
    address = url, token = address_of(server := cli.start("mcp", *toy.words, "--port", 0))
    call(address, {"mark": "a"})
    client = start_client(cli, HTTP_CLIENT, url, "legacy", token)
    wait_for(lambda: "b" in toy.journal)
    host = role_process(server, "host")
    server.kill()
    assert client.wait(120) != 0
    wait_for(lambda: is_gone(host))
    toy.switch("slow", False)

    again = cli.start("mcp", *toy.words, "--port", httpx2.URL(url).port, "--json")
    assert address_of(again) == address
    assert call(address, SLOW, "2025-11-25")["_meta"]["longplay/repeated"]
    last = call(address, {"mark": "c"})
    cli.finish(again)
    check_the_end(cli, toy, last, rollbacks=1)
