"""`longplay mcp --port`: a run that any client with the token may play, leave and come back to."""

import asyncio
import contextlib
import math
import shlex

from longplay.broker.system import network
from longplay.ops.config import tokens
from longplay.ops.outside.connected import connected
from longplay.ops.outside.endpoint import serving
from longplay.ops.outside.game_server import game_routes
from longplay.ops.outside.meter_server import meter_environment, meter_routes
from longplay.ops.outside.opening import Opening
from longplay.ops.process.output import write
from longplay.ops.run.playing import Caller
from longplay.projections.scorecard import Scorecard

PARTING_SECONDS = 10  # How long the server goes on after the run's end, for a client to hear of it.
_LAST_ANSWER_SECONDS = 0.5  # And after Ctrl-C, for the call that was under way.


async def play(caller: Caller, wanted: Opening, address: str, port: int) -> Scorecard:
    """Serves one run to its end."""
    home, is_chosen = caller.home, bool(tokens.from_environment(tokens.AGENT_VARIABLE))
    async with contextlib.AsyncExitStack() as stack:
        enter = stack.enter_async_context
        listener = stack.enter_context(network.listen(address, port))
        log = await enter(home.connect(math.inf))
        token = tokens.agent_token(home.folder)  # Connecting drops a copied home's.
        interrupted = stack.enter_context(caller.interruptions())
        session = await enter(connected(home, log, wanted, interrupted, caller.show_progress))
        url, key = network.url_of(listener), tokens.meter_key(token)
        routes = await enter(game_routes(session, token))
        await enter(serving(listener, [*routes, *meter_routes(session, key)]))
        write(_directions(session.task.run, url, f"${tokens.AGENT_VARIABLE}" if is_chosen else token))
        write(_meter_directions(meter_environment(url, key, session.log.state.run.model)))
        await session.until_done()
        await session.scorecard()
        if not interrupted.is_set():
            write(
                f"The run has ended. Its client is told so for {PARTING_SECONDS} s more, or until Ctrl-C.\n"
            )
        await asyncio.sleep(_LAST_ANSWER_SECONDS)
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(interrupted.wait(), PARTING_SECONDS - _LAST_ANSWER_SECONDS)
    return await session.scorecard()


def _directions(run: str, url: str, token: str) -> str:
    return (
        f"Serving run {run} at {url}/mcp\n"
        f"Send the header `Authorization: Bearer {token}`, or add ?token={token} to the address.\n"
    )


def _meter_directions(variables: dict[str, str]) -> str:
    lines = "".join(f"  export {name}={shlex.quote(value)}\n" for name, value in variables.items())
    return f"To send the agent's requests through the meter, start it with:\n{lines}" if lines else ""
