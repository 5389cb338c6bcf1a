"""MCP clients for tests: the SDK's own, and bare ones that can do what it will not."""

import contextlib
import itertools
import json
import re
import subprocess

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from longplay.broker.system.network import listen, url_of
from longplay.ops.outside.endpoint import serving
from longplay.ops.outside.game_server import game_routes
from support.cli import TOY, wait_for

TOKEN = "a-token-for-the-tests"
MODERN = "2026-07-28"
MODES = ["legacy", MODERN]  # With a handshake and sessions, and without.
_HELLO = {"capabilities": {}, "clientInfo": {"name": "bare", "version": "1"}}


@contextlib.asynccontextmanager
async def served(session):
    """Yields the address of a session's MCP server."""
    with listen() as listener:
        async with game_routes(session, TOKEN) as routes, serving(listener, routes):
            yield f"{url_of(listener)}/mcp"


def _http(token):
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
    return httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False, verify=False)  # No TLS is used.


@contextlib.asynccontextmanager
async def http_client(url, mode="auto", token=TOKEN):
    """The SDK's client."""
    async with (
        _http(token) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode) as client,
    ):
        yield client


def text_of(result):
    """The text of a result, from either kind of client."""
    parts = result["content"] if isinstance(result, dict) else result.model_dump()["content"]
    return "\n\n".join(part["text"] for part in parts if part["type"] == "text")


class BareHttp:
    """A client that sends only what it is told to. To cancel a call is to drop its connection."""

    def __init__(self, http, url, version):
        self.http, self.url, self._version, self._ids = http, url, version, itertools.count(1)

    async def open(self):
        if self._version != MODERN:
            response = await self._post("initialize", _HELLO | {"protocolVersion": self._version}, id=0)
            self.http.headers["Mcp-Session-Id"] = response.headers["Mcp-Session-Id"]
            await self._post("notifications/initialized", {})
        if self._version >= "2025-06-18":
            self.http.headers["MCP-Protocol-Version"] = self._version

    async def call(self, name, arguments=None, meta=None, request_id=None):
        meta, headers = dict(meta or {}), {}
        if self._version == MODERN:
            meta["io.modelcontextprotocol/protocolVersion"] = MODERN
            meta["io.modelcontextprotocol/clientCapabilities"] = {}
            headers = {"Mcp-Method": "tools/call", "Mcp-Name": name}
        params = {"name": name, "arguments": arguments, "_meta": meta}
        if arguments is None:
            del params["arguments"]
        response = await self._post("tools/call", params, headers, id=request_id or next(self._ids))
        return json.loads([response.text, *re.findall("^data: (.+)", response.text, re.M)][-1])["result"]

    async def _post(self, method, params, headers=None, **more):
        message = {"jsonrpc": "2.0", "method": method, "params": params, **more}
        return (await self.http.post(self.url, json=message, headers=headers)).raise_for_status()


@contextlib.asynccontextmanager
async def bare_http(url, version="2025-11-25", token=TOKEN):
    async with _http(token) as http:
        client = BareHttp(http, url, version)
        await client.open()
        yield client


class BareStdio:
    """A client that starts `longplay mcp` and reads its output strictly: every line must be a message."""

    def __init__(self, cli, *words):
        self.err, self._ids = cli.folder / f"{len(cli.started)}.err", itertools.count(1)
        with self.err.open("w") as stderr:
            self.process = subprocess.Popen(
                [*cli.program, "mcp", *map(str, words)],
                env=cli.env,
                cwd=cli.folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                start_new_session=True,
            )
        cli.started.append(self.process)
        self.hello = self.answer(self.send("initialize", _HELLO | {"protocolVersion": "2025-06-18"}))
        self.notify("notifications/initialized", {})

    def notify(self, method, params, **more):
        message = {"jsonrpc": "2.0", "method": method, "params": params, **more}
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    def send(self, method, params):
        """Returns the request's id."""
        self.notify(method, params, id=(request_id := next(self._ids)))
        return request_id

    def begin(self, name, **arguments):
        return self.send("tools/call", {"name": name, "arguments": arguments})

    def answer(self, request_id):
        """The result of a request, or else its error."""
        for line in self.process.stdout:
            if (message := json.loads(line)).get("id") == request_id:
                return message.get("result") or message["error"]
        raise AssertionError(f"The server has ended.\n{self.err.read_text()}")

    def call(self, name, **arguments):
        return self.answer(self.begin(name, **arguments))

    def hang_up(self):
        """Returns the exit code, once the server has gone too."""
        self.process.stdin.close()
        with self.process.stdout as rest:
            assert all(json.loads(line)["jsonrpc"] for line in rest)
        assert "Traceback" not in self.err.read_text(), self.err.read_text()
        return self.process.wait()


def address_of(process):
    """The address and the token that `longplay mcp --port` prints, once it serves."""

    def printed():
        assert process.poll() is None, process.err.read_text()
        return re.search(r" at (http\S+/mcp)\n.*Bearer (\S+)`", process.err.read_text())

    return wait_for(printed).groups()


class ToyRun:
    """The arguments for a run of the toy game, and that game's switches and journal."""

    def __init__(self, cli, *more):
        self._switches = cli.folder / "switches"
        self._switches.mkdir()
        self.words = [TOY, "--agent", "tester", "--game-option", f"switches={self._switches}", *more]

    def switch(self, name, on=True):
        (self._switches / name).touch() if on else (self._switches / name).unlink()

    @property
    def journal(self):
        path = self._switches / "journal"
        return path.read_text().splitlines() if path.exists() else []
