"""The web server on a real socket."""

import asyncio
import socket

import httpx2
import pytest
from starlette.responses import PlainTextResponse

from longplay.consumers.background import in_background
from longplay.consumers.web.server import serve_app


@pytest.mark.heavy
def test_an_idle_connection_stays_open_for_longer_than_a_client_would_reuse_it():
    async def run(listener):
        async with in_background(serve_app(listener, PlainTextResponse("done"), asyncio.Event())):
            reader, writer = await asyncio.open_connection(*listener.getsockname())
            writer.write(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
            await reader.readuntil(b"done")
            try:
                await asyncio.wait_for(reader.read(), 2 * httpx2.Limits().keepalive_expiry)
            finally:
                writer.close()

    with socket.create_server(("127.0.0.1", 0)) as listener, pytest.raises(TimeoutError):
        asyncio.run(run(listener))
