import asyncio

import httpx2
import pytest
from starlette.responses import Response

from longplay.consumers.web.access import Access, AccessMiddleware


@pytest.mark.parametrize(("peer", "expected"), [("127.0.0.1", 200), ("::1", 200), ("192.0.2.7", 401)])
def test_open_routes_are_closed_to_another_machine_whatever_name_it_asks_for(peer, expected):
    guard = AccessMiddleware(
        Response(), Access("correct-horse-battery-staple", open_paths=frozenset(["/metrics"]))
    )

    async def ask():
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(guard, client=(peer, 1))) as client:
            return await client.get("http://localhost:4317/metrics")

    assert asyncio.run(ask()).status_code == expected
