"""`longplay mcp` over stdio: one client, whose run is saved and left when it hangs up."""

import asyncio
import contextlib
import dataclasses
import hashlib
import json
import math
import re
import secrets
from collections.abc import AsyncIterator
from typing import Any

from mcp.server.stdio import stdio_server

from longplay.broker.log import Log
from longplay.broker.system import locks
from longplay.broker.system.tasks import first
from longplay.consumers.run_location import archive_notes, has_start
from longplay.ops.config import settings
from longplay.ops.config.home import Home
from longplay.ops.outside import opening
from longplay.ops.outside.connected import connected
from longplay.ops.outside.mcp_pipes import Pipes
from longplay.ops.outside.opening import Opening
from longplay.ops.process.output import write
from longplay.ops.run.playing import Caller
from longplay.ops.run.resume import obstacle
from longplay.producers.agent.outside.mcp.server import Context, game_server
from longplay.producers.agent.outside.session import AgentSession
from longplay.projections.scorecard import Scorecard
from longplay.schemas.envelope import check_run_id
from longplay.schemas.errors import LongplayError, UsageError

_HELLO_SECONDS = 3  # For a client's first request. A person at a terminal sends none.
_TELLING_SECONDS = 2  # For a client to ask for the tools, and so learn of a mistake in the set-up.
_CLOSING_SECONDS = 90  # For the last server of a run to save its game.


async def play(caller: Caller, wanted: Opening) -> Scorecard | None:
    """Serves until the input ends. There is no run, and no scorecard, unless the client asked for one."""
    with caller.interruptions() as interrupted:
        client = _Stdio()
        serving = asyncio.create_task(first(client.serve(), interrupted.wait()))
        try:
            with contextlib.suppress(TimeoutError):  # Starting a broker or loading a game blocks this loop.
                async with asyncio.timeout(_HELLO_SECONDS):
                    await first(client.pipes.has_written.wait(), asyncio.wait([serving]))
            return await _play(caller, wanted, client, serving)
        except LongplayError as error:  # Clients hide standard error, so it is an answer too.
            client.fail(error)
            await asyncio.wait([serving], timeout=_TELLING_SECONDS)
            raise
        finally:
            serving.cancel()
            await asyncio.wait([serving])
            if not serving.cancelled():
                serving.result()


async def _play(
    caller: Caller, wanted: Opening, client: "_Stdio", serving: "asyncio.Task[Any]"
) -> Scorecard | None:
    if settings.load(wanted.config, opening.flags_of(wanted)).model.metered:
        raise UsageError(
            "The meter needs an address, so add --port N. To name a model without metering it, "
            "leave out the colon."
        )
    home, name = caller.home, check_run_id(wanted.run or _name_of(wanted))
    never = asyncio.Event()  # A signal is a hang-up, which ends `serving`.
    async with home.connect(math.inf) as log:

        async def with_its_run() -> Opening:
            return dataclasses.replace(wanted, run=wanted.run or await _numbered(home, log, name))

        # A client may only probe its server, and hang up. That must show a mistake, and start no game.
        await opening.planned(home, log, await with_its_run(), never)
        await first(client.is_needed.wait(), asyncio.wait([serving]))
        if serving.done():
            return None
        # No progress is shown: a client that does not read standard error would stall the run.
        async with _alone(home, name), connected(home, log, await with_its_run(), never, None) as session:
            write(f"Serving run {session.task.run} over stdio.\n")
            client.begin(session)
            await first(asyncio.wait([serving]), session.until_done())
        await asyncio.wait([serving])  # Each further call is told how the run has ended.
        return await session.scorecard()


class _Stdio:
    """The server's `Transport`. Its run begins with the first request that needs the game."""

    def __init__(self) -> None:
        self.pipes: Any = Pipes()  # The SDK asks for AnyIO's files, and uses only what these have.
        self._name = secrets.token_hex(8)
        self._outcome: AgentSession | LongplayError | None = None
        self._is_decided = asyncio.Event()
        self.is_needed = asyncio.Event()

    async def serve(self) -> None:
        server = game_server(self)
        async with stdio_server(self.pipes, self.pipes) as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    def begin(self, session: AgentSession) -> None:
        self._outcome = session
        self._is_decided.set()

    def fail(self, error: LongplayError) -> None:
        self._outcome = error
        self._is_decided.set()

    async def session(self) -> AgentSession:
        self.is_needed.set()
        await self._is_decided.wait()
        if not isinstance(self._outcome, AgentSession):
            raise LongplayError(str(self._outcome))
        return self._outcome

    async def join(self, context: Context) -> None:
        await (await self.session()).join("stdio", "none")

    async def until_dropped(self, context: Context) -> None:
        await asyncio.Future()  # At the end of the input, the SDK cancels every call.

    def connection_of(self, context: Context) -> str:
        return self._name


@contextlib.asynccontextmanager
async def _alone(home: Home, name: str) -> AsyncIterator[None]:
    """Waits for the last server of this name to let go of its run. A client may start both at once."""
    folder = home.derived / "mcp"
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    async with contextlib.AsyncExitStack() as stack:
        try:
            async with asyncio.timeout(_CLOSING_SECONDS):
                await stack.enter_async_context(locks.holding(folder / f"{name}.lock"))
        except TimeoutError:
            raise UsageError(
                f"Another `longplay mcp` is serving {name}. Close its client, or choose another --run-id."
            ) from None
        yield


def _name_of(wanted: Opening) -> str:
    """What the ids of a command's runs begin with. Any other setting gives another name."""
    table = settings.read_table(wanted.config) if wanted.config else {}
    asked = [wanted.game, wanted.agent, wanted.flags, table, wanted.fork, wanted.turn]
    digest = hashlib.sha256(json.dumps(asked, sort_keys=True, default=str).encode()).hexdigest()
    game = re.split(r"[/\\]", wanted.game)[-1].partition(".")[0]
    words = re.findall("[A-Za-z0-9]+", f"{game[:20]} {wanted.agent[:20]} {digest[:6]}")
    return "-".join(words)


async def _numbered(home: Home, log: Log, name: str) -> str:
    """The last run of that name if it can go on, and else the next."""
    archived = {*home.archived(), *await archive_notes(log)}
    count = 0
    while f"{name}-{count + 1}" in archived or await has_start(log, f"{name}-{count + 1}"):
        count += 1
    last = f"{name}-{count}"
    if count and last not in archived and not await obstacle(log, last):
        return last
    return f"{name}-{count + 1}"
