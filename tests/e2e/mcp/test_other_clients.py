"""The MCP project's own inspector and conformance suite, and a client on another machine."""

import base64
import io
import json
import re
import subprocess
import sys

import pytest
from PIL import Image

from support import node
from support.cli import PROGRAM, ROOT
from support.mcp_clients import ToyRun, address_of

pytestmark = pytest.mark.heavy
GAME = ["atari", "--scenario", "breakout", "--agent", "inspector", "--run-id", "seen"]
# The other scenarios need the suite's own fixed tools, prompts and resources, or a capability not declared.
APPLY = {
    *("server-initialize", "ping", "tools-list", "resources-list", "prompts-list", "tools-call-error"),
    *("server-sse-multiple-streams", "dns-rebinding-protection"),
}
REMOTE_CLIENT = """
import asyncio, sys
from support.mcp_clients import http_client, text_of

async def main():
    async with http_client(*sys.argv[1:]) as client:
        print(text_of(await client.call_tool("dig")))

asyncio.run(main())
"""


@pytest.fixture(scope="module")
def inspector():
    return [node.npm_program("@modelcontextprotocol/inspector", "2.12.0", "mcp-inspector"), "--cli"]


def output_of(command, **options):
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def serve_offline(cli, *words):
    """`longplay mcp --port`, in a network namespace of its own."""
    cli.program = node.offline([PROGRAM])
    server = cli.start("mcp", *words, "--port", 8700, "--json")
    return server, *address_of(server)


def check_picture(result):
    *_, image = [part for part in result["content"] if part["type"] == "image"]
    picture = Image.open(io.BytesIO(base64.b64decode(image["data"])))
    assert Image.MIME[picture.format] == image["mimeType"]
    assert len(picture.convert("RGB").getcolors(2**24)) > 6  # The rows of bricks.


@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_the_inspector_sees_a_real_game_over_stdio(cli, inspector, era):
    server = {"command": PROGRAM, "args": ["mcp", *GAME], "env": {"LONGPLAY_HOME": str(cli.home)}}
    (settings := cli.folder / "mcp.json").write_text(json.dumps({"mcpServers": {"longplay": server}}))
    command = [*inspector, "--config", settings, "--server", "longplay", "--protocol-era", era]
    command += ["--method", "tools/call", "--tool-name", "observe"]

    printed = output_of(node.offline(command), env=node.bare_environment(cli.folder), cwd=cli.folder)

    check_picture(json.loads(printed))


def test_the_inspector_sees_a_real_game_over_http(cli, inspector):
    server, url, token = serve_offline(cli, *GAME, "--max-turns", 2)

    def inspect(*words):
        command = [*inspector, url, "--header", f"Authorization: Bearer {token}", "--method", *words]
        environment = node.bare_environment(cli.folder)
        return json.loads(output_of(node.beside(server.pid, command), env=environment, cwd=cli.folder))

    assert inspect("tools/list", "--strict")["tools"][0]["name"] == "briefing"
    for era in ("legacy", "modern"):
        check_picture(inspect("tools/call", "--tool-name", "observe", "--protocol-era", era))
    card = cli.finish(server)
    assert (card["valid"], card["turns"]) == (True, 2)


def test_it_passes_the_conformance_scenarios_that_apply(cli):
    suite = node.npm_program("@modelcontextprotocol/conformance", "0.1.16", "conformance")
    server, url, token = serve_offline(cli, *ToyRun(cli).words)
    command = node.beside(server.pid, [suite, "server", "--url", f"{url}?token={token}", "--suite", "all"])

    done = subprocess.run(
        command, env=node.bare_environment(cli.folder), cwd=cli.folder, capture_output=True, text=True
    )

    print(done.stdout)
    results = re.findall(r"^. ([\w-]+): (\d+) passed, (\d+) failed", done.stdout, re.M)
    assert len(results) == 32, done.stderr
    assert {name for name, passed, failed in results if int(passed) and not int(failed)} >= APPLY
    assert server.poll() is None and "Traceback" not in server.err.read_text()


@pytest.mark.parametrize("machines, confinement", [(("far", "far"), "remote"), (("far", "near"), "none")])
def test_only_an_agent_that_plays_from_another_machine_is_remote(cli, machines, confinement):
    server, _, token = serve_offline(cli, *ToyRun(cli).words, "--max-turns", 2, "--listen", "0.0.0.0")
    hold = node.beside(server.pid, ["unshare", "--net", "sh", "-c", "echo; exec sleep 600"])
    cli.started.append(other := subprocess.Popen(hold, stdout=subprocess.PIPE))
    with other.stdout:
        other.stdout.readline()
    pids = {"near": server.pid, "far": other.pid}

    def ip(machine, words):
        output_of(node.beside(pids[machine], ["sh", "-c", f'PATH="$PATH:/usr/sbin:/sbin" ip {words}']))

    ip("near", f"link add near type veth peer name far netns {other.pid}")
    for number, machine in enumerate(pids, 1):
        ip(machine, f"address add 192.0.2.{number}/24 dev {machine}")
        ip(machine, f"link set {machine} up")

    client = [sys.executable, "-c", REMOTE_CLIENT, "http://192.0.2.1:8700/mcp", "auto", token]
    for machine in machines:
        printed = output_of(node.beside(pids[machine], client), env={"PYTHONPATH": str(ROOT / "tests")})
        assert "Dug 10" in printed

    card = cli.finish(server)
    assert (card["valid"], card["agent"]["confinement"]) == (True, confinement)
