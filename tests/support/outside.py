"""An outside agent's run with every role in one event loop, as `support.runs` has it for a model."""

import asyncio
import contextlib
import json

from longplay.broker.log import connect
from longplay.producers.agent.outside.session import refereed
from longplay.producers.agent.state import agent_role
from stand_ins.model_server import ModelServer
from support.runs import Stage


def turn(*calls):
    """A turn's calls, for `session.play`. A bare name is a call without arguments."""
    pairs = [(call, {}) if isinstance(call, str) else call for call in calls]
    return [(name, json.dumps(arguments)) for name, arguments in pairs]


@contextlib.asynccontextmanager
async def session_of(stage):
    """A session of the stage's run. Leaving the block is as sudden as a kill of its process."""
    async with agent_role(stage.log, stage.run) as agent, refereed(agent) as session:
        yield session


def play_outside(address, folder, agent, script=(), metered=None, **flags):
    """Plays `await agent(stage)` on the toy game, which must end the run. It opens `session_of(stage)`.

    With a provider as `metered`, the agent's model is a stand-in server that plays `script`.
    """

    async def main():
        with ModelServer(script) as server:
            model = {"model": "agent:", "agent": "tester"}
            if metered:
                model |= {"agent_model": f"{metered}:stand-in", "base_url": server.base_url(metered)}
            async with connect(address) as log:
                stage = Stage(log, folder, server, **model | flags)
                await stage.start("host", "watchdog")
                await agent(stage)
                return await stage.end()

    return asyncio.run(main())
