"""A metered run with its endpoint, for tests that are its agent."""

import asyncio
import contextlib
import dataclasses

import httpx2
import pytest
from starlette.routing import Route

from longplay.broker.system import network
from longplay.ops.outside.endpoint import serving
from longplay.ops.outside.meter_server import meter_environment, meter_routes
from longplay.schemas.events import RunFinished
from stand_ins.model_server import ModelServer
from support.outside import play_outside, session_of

KEY = "the-meters-own-key"


@dataclasses.dataclass
class Metered:
    stage: object
    session: object
    environment: dict
    http: httpx2.AsyncClient  # It has the meter's address and key.

    async def chat(self, text="Hello.", model="stand-in", **fields):
        body = {"model": model, "messages": [{"role": "user", "content": text}], **fields}
        return await self.http.post("/chat/completions", json=body)

    async def until_received(self, requests):
        await asyncio.to_thread(self.stage.server.wait_for, requests)


@contextlib.asynccontextmanager
async def meter_of(stage):
    """Leaving the block is as sudden as a kill of the meter's process."""
    with network.listen("127.0.0.1", 0) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        async with session_of(stage) as session, serving(listener, meter_routes(session, KEY)):
            environment = meter_environment(url, KEY, stage.plan.model)
            options = {"headers": {"authorization": f"Bearer {KEY}"}, "timeout": 60, "trust_env": False}
            async with httpx2.AsyncClient(base_url=environment["OPENAI_BASE_URL"], **options) as http:
                yield Metered(stage, session, environment, http)


def play_metered(address, folder, agent, script=(), provider="chat", upstream=None, **flags):
    """Plays `await agent(metered)`, and then stops the run if it has not ended.

    With `upstream`, that function of a request answers as the provider, in place of the stand-in server.
    """

    async def play(stage):
        routes = [Route("/{path:path}", upstream, methods=["GET", "POST"])] if upstream else None
        async with (
            serving(listener, routes) if routes else contextlib.nullcontext(),
            meter_of(stage) as metered,
        ):
            await agent(metered)
            await metered.session.stop(RunFinished("agent_left"))

    with network.listen() as listener, pytest.MonkeyPatch.context() as patch:
        for name, key in ModelServer.environment.items():
            patch.setenv(name, key)
        if upstream:
            path = "" if provider in ("anthropic", "ollama") else "/v1"
            flags["base_url"] = f"http://127.0.0.1:{listener.getsockname()[1]}{path}"
        return play_outside(
            address,
            folder,
            play,
            script,
            "chat" if upstream else provider,
            **{"agent_model": f"{provider}:stand-in"} | flags,
        )
