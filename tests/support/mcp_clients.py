"""MCP clients for tests: the SDK's own, and the server that they reach in this process."""

import contextlib

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from longplay.broker.system.network import listen, url_of
from longplay.ops.outside.endpoint import serving
from longplay.ops.outside.game_server import game_routes

TOKEN = "a-token-for-the-tests"
MODES = ["legacy", "2026-07-28"]  # With a handshake and sessions, and without.


@contextlib.asynccontextmanager
async def served(session):
    """Yields the address of a session's MCP server."""
    with listen() as listener:
        async with game_routes(session, TOKEN) as routes, serving(listener, routes):
            yield f"{url_of(listener)}/mcp"


@contextlib.asynccontextmanager
async def http_client(url, mode="auto", token=TOKEN):
    headers = {"Authorization": f"Bearer {token}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode) as client,
    ):
        yield client


def text_of(result):
    return "\n\n".join(part.text for part in result.content if part.type == "text")
