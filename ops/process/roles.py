"""One role of one run, as a process: `python -m longplay.ops.process.roles ROLE RUN`, or `longplay role`."""

import asyncio
import contextlib
import logging
import math
import os
import signal
import sys
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from longplay.broker.connection import BrokerUnreachableError, DeniedError, StoreFullError
from longplay.broker.log import Log, RoleTakenError, subjects
from longplay.broker.system.tasks import first
from longplay.consumers.run_location import unfinished_import, why_absent
from longplay.ops.config.home import Home
from longplay.ops.config.launch import launch_of
from longplay.ops.process import signals, startup
from longplay.schemas.envelope import check_run_id
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.events import RunStarted

if TYPE_CHECKING:
    from longplay.ops.tables.kept import KeptTables

Role = Literal["agent", "host", "watchdog", "tables"]

# Exit codes that tell the supervisor more than "it failed".
REFUSED, GAME_LOST, STORE_FULL, ROLE_TAKEN = 2, 3, 4, 5
_CODES = {UsageError: REFUSED, DeniedError: REFUSED, StoreFullError: STORE_FULL, RoleTakenError: ROLE_TAKEN}
_ORPHAN_SECONDS = 15  # To clean up in, once the supervisor is gone.


async def definition(log: Log, run: str) -> RunStarted:
    """How a run in the broker was started. Raises UsageError if there is no such run."""
    if await unfinished_import(log, check_run_id(run)):
        raise UsageError(await why_absent(log, run))
    for event in await log.read(subjects(run, "story", kind=RunStarted.kind)):
        if isinstance(event.data, RunStarted):
            return event.data
    raise UsageError(f"There is no run {run!r} in the broker. `longplay runs` lists the runs.")


async def perform(role: Role, home: Home, log: Log, run: str) -> int:
    """Plays a role, and returns its exit code. Each imports its own code here, so that it starts quickly."""
    start = await definition(log, run)
    if start.parent:
        await _await_inheritance(log, run)
    if role == "watchdog":
        from longplay.producers.watchdogs.watchdog import run_watchdog

        await run_watchdog(log, run, home.free_disk)
    elif role == "tables":
        await _tables(home, log, run)
    elif role == "agent" and start.model.is_agent:
        from longplay.ops.outside.program.role import run_program

        await run_program(home, log, run, start)
    elif role == "agent" and start.script:
        from longplay.producers.agent.rerun_player import run_rerun

        await run_rerun(log, run)
    elif role == "agent":
        await _agent(home, log, run, start)
    else:
        return await _host(home, log, run, start)
    return 0


async def _await_inheritance(log: Log, run: str) -> None:
    """Waits for all of a fork's opening events, since a waiting host hears of the run at the first."""
    from longplay.replay.fork import has_inherited

    while True:
        supervised = await log.presence.alive(run, "supervisor")
        if await has_inherited(log, run):
            return
        if not supervised:
            raise UsageError(f"The fork {run} was cut short as it opened. Use `longplay resume {run}`.")
        await asyncio.sleep(0.1)


async def _tables(home: Home, log: Log, run: str) -> None:
    """Keeps the tables, and the dashboard's index of the run, so that a night's play opens at once."""
    from longplay.consumers.tables.tables import Tables
    from longplay.consumers.web.index import RunIndex

    archive = home.archived()
    tables, index = Tables(log, home.derived, archive), RunIndex(log, home.derived, archive, run)
    try:
        await first(tables.follow(), index.follow(), _follow_kept_tables(home, log))
    except asyncio.CancelledError:
        await tables.catch_up()  # So that the run's end is there for the user's own DuckDB.
        if kept := _kept_tables(home, log):
            await kept.finish_run()
        raise


def _kept_tables(home: Home, log: Log) -> "KeptTables | None":
    if not any(home.kept_tables.glob("*.json")):
        return None
    from longplay.ops.tables.kept import KeptTables

    return KeptTables(home, log, in_run=True)


async def _follow_kept_tables(home: Home, log: Log) -> None:
    while not (kept := _kept_tables(home, log)):
        await asyncio.sleep(2)
    await kept.follow()


async def _agent(home: Home, log: Log, run: str, start: RunStarted) -> None:
    from longplay.ops.run import define
    from longplay.producers.agent.agent import run_agent

    launch = launch_of(home.run_folder(run), start)
    launch.enter_folder()
    scripted = any(model.provider == "baseline" for model in start.models)
    game = launch.find_if_here() if scripted else None
    await run_agent(log, run, lambda model: define.provider_for(model, start.game, game, start.seed))


async def _host(home: Home, log: Log, run: str, start: RunStarted) -> int:
    from longplay.producers.host.host import HostPaths, run_host

    if sys.platform == "win32" and start.game.pictures:
        import av  # noqa: F401 - Its DLLs may take many seconds to load, and hold up every thread meanwhile.

    folder = home.run_folder(run)
    launch = launch_of(folder, start)
    launch.enter_folder()
    paths = HostPaths(folder, home.stop_file, launch.display)
    return 0 if await run_host(log, run, launch.find(), paths) else GAME_LOST


def _watch_supervisor() -> asyncio.Event:
    """An event that is set when the supervisor closes this process's input, or dies, or on SIGTERM."""
    loop, orphaned = asyncio.get_running_loop(), asyncio.Event()
    # On Windows, a thread that waits on standard input would hang every library that looks at it on loading.
    pipe = os.dup(0)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)

    def await_end_of_input() -> None:
        os.read(pipe, 1)
        with contextlib.suppress(RuntimeError):  # The loop has ended by itself.
            loop.call_soon_threadsafe(orphaned.set)
        time.sleep(_ORPHAN_SECONDS)
        os._exit(1)

    threading.Thread(target=await_end_of_input, daemon=True).start()
    with contextlib.suppress(NotImplementedError):  # On Windows, where no one shares a role's console.
        loop.add_signal_handler(signal.SIGTERM, orphaned.set)
    return orphaned


async def _supervised(role: Role, run: str) -> int:
    """Plays a role for as long as its supervisor is there, through any outage of the broker."""
    orphaned, home = _watch_supervisor(), Home()
    async with contextlib.AsyncExitStack() as stack:
        while True:
            try:
                log = await stack.enter_async_context(home.connect(math.inf))
            except BrokerUnreachableError:
                if orphaned.is_set():
                    raise
                await asyncio.sleep(0.5)
            else:
                return await first(perform(role, home, log, run), signals.when_set(orphaned)) or 0


def _main(role: Role, run: str) -> None:
    startup.collect_garbage_less()
    logging.basicConfig(format=f"longplay {role}: %(message)s")
    try:
        # Not asyncio.run, which would wait for a tool's thread that hangs on a dead game.
        code = asyncio.new_event_loop().run_until_complete(_supervised(role, run))
    except LongplayError as error:
        print(f"longplay {role}: {error}", file=sys.stderr)
        code = _CODES.get(type(error), 1)
    except Exception:
        logging.exception("It crashed.")
        code = 1
    sys.stderr.flush()
    os._exit(code)


if __name__ == "__main__":
    _main(sys.argv[1], sys.argv[2])  # type: ignore[arg-type]
