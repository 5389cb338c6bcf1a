"""One role of one run, as a process: `python -m longplay.ops.process.roles ROLE RUN`, or `longplay role`."""

import asyncio
import contextlib
import logging
import math
import os
import signal
import sys
import threading
from pathlib import Path
from typing import Literal

from longplay.broker.connection import BrokerUnreachableError, DeniedError, StoreFullError
from longplay.broker.log import Log, RoleTakenError, subjects
from longplay.broker.system.tasks import first
from longplay.consumers.run_location import unfinished_import, why_absent
from longplay.ops.config.home import Home
from longplay.ops.process.startup import spare_the_collector
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.events import RunStarted

Role = Literal["agent", "host", "watchdog", "tables"]

# Exit codes that tell the supervisor more than "it failed".
REFUSED, GAME_LOST, STORE_FULL, ROLE_TAKEN = 2, 3, 4, 5


async def definition(log: Log, run: str) -> RunStarted:
    if await unfinished_import(log, run):
        raise UsageError(await why_absent(log, run))
    for event in await log.read(subjects(run, "story", kind=RunStarted.kind)):
        if isinstance(event.data, RunStarted):
            return event.data
    raise UsageError(f"There is no run {run!r} in the broker. `longplay runs` lists the runs.")


async def perform(role: Role, home: Home, log: Log, run: str) -> int:
    """Returns the exit code. Each role imports only what it needs."""
    start = await definition(log, run)
    if start.parent:
        await _await_inheritance(log, run)
    if role == "watchdog":
        from longplay.producers.watchdogs.watchdog import run_watchdog

        await run_watchdog(log, run, home.server.free_disk if home.server else None)
    elif role == "tables":
        await _tables(home, log, run)
    elif role == "agent":
        await _agent(home, log, run, start)
    else:
        return await _host(home, log, run, start)
    return 0


async def _await_inheritance(log: Log, run: str) -> None:
    """A fork opens with several events, and a waiting host hears of the run at the first."""
    from longplay.replay.fork import has_inherited

    while True:
        supervised = await log.presence.alive(run, "supervisor")
        if await has_inherited(log, run):
            return
        if not supervised:
            raise UsageError(f"The fork {run} was cut short as it opened. Use `longplay resume {run}`.")
        await asyncio.sleep(0.1)


async def _tables(home: Home, log: Log, run: str) -> None:
    """It also keeps the dashboard's index of the run, so that a night's play opens at once."""
    from longplay.consumers.tables.tables import Tables
    from longplay.consumers.web.index import RunIndex
    from longplay.replay.archive import archived

    archive = archived(home.archive)
    tables, index = Tables(log, home.derived, archive), RunIndex(log, home.derived, archive, run)
    try:
        await first(tables.follow(), index.follow())
    except asyncio.CancelledError:
        await tables.catch_up()  # So that the run's end is there for the user's own DuckDB.
        raise


async def _agent(home: Home, log: Log, run: str, start: RunStarted) -> None:
    from longplay.ops.config import launch
    from longplay.ops.run import define
    from longplay.producers.agent.agent import run_agent

    recipe = launch.recall(home.run_folder(run), start)
    scripted = "baseline" in (start.model.provider, start.fallback and start.fallback.provider)
    game = recipe.find_if_here() if scripted else None
    await run_agent(log, run, lambda model: define.provider_for(model, start.game, game))


async def _host(home: Home, log: Log, run: str, start: RunStarted) -> int:
    from longplay.ops.config import launch
    from longplay.producers.host.host import HostPaths, run_host

    if sys.platform == "win32" and start.game.pictures:
        import av  # noqa: F401 - Its DLLs may take many seconds to load, and hold up every thread meanwhile.

    folder = home.run_folder(run)
    recipe = launch.recall(folder, start)
    machine = HostPaths(folder, home.stop_file, recipe.display)
    return 0 if await run_host(log, run, recipe.find(), machine) else GAME_LOST


async def _supervised(role: Role, run: str) -> int:
    """Outlasts any outage of the broker, and ends when its supervisor closes its input, or dies."""
    loop, orphaned = asyncio.get_running_loop(), asyncio.Event()

    # On Windows, a thread that waits on standard input would hang every library that looks at it on loading.
    supervisor = os.dup(0)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)

    def await_supervisor() -> None:
        os.read(supervisor, 1)
        with contextlib.suppress(RuntimeError):  # The loop has ended by itself.
            loop.call_soon_threadsafe(orphaned.set)
        threading.Event().wait(15)
        os._exit(1)

    async def lifeline() -> int:
        await orphaned.wait()
        return 0

    threading.Thread(target=await_supervisor, daemon=True).start()
    with contextlib.suppress(NotImplementedError):  # On Windows, where no one shares a role's console.
        loop.add_signal_handler(signal.SIGTERM, orphaned.set)
    home = Home()
    async with contextlib.AsyncExitStack() as stack:
        while True:
            try:
                log = await stack.enter_async_context(home.connect(math.inf))
            except BrokerUnreachableError:
                if orphaned.is_set():
                    raise
                await asyncio.sleep(0.5)
            else:
                return await first(perform(role, home, log, run), lifeline())


def _main(role: Role, run: str) -> None:
    spare_the_collector()
    logging.basicConfig(format=f"longplay {role}: %(message)s")
    try:
        # Not asyncio.run, which would wait for a tool's thread that hangs on a dead game.
        code = asyncio.new_event_loop().run_until_complete(_supervised(role, run))
    except LongplayError as error:
        print(f"longplay {role}: {error}", file=sys.stderr)
        codes = {
            UsageError: REFUSED,
            DeniedError: REFUSED,
            StoreFullError: STORE_FULL,
            RoleTakenError: ROLE_TAKEN,
        }
        code = codes.get(type(error), 1)
    except Exception:
        logging.exception("It crashed.")
        code = 1
    sys.stderr.flush()
    os._exit(code)


if __name__ == "__main__":
    _main(sys.argv[1], sys.argv[2])  # type: ignore[arg-type]
