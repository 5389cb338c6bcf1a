"""A game host on its own machine: it offers a game under a name, and hosts the runs sent to that name."""

import asyncio
import contextlib
import logging
import re

from longplay.broker.follower import UNHURRIED, Follower
from longplay.broker.log import Log, RoleTakenError, subjects
from longplay.broker.system.tasks import first
from longplay.consumers.catalog import is_running
from longplay.ops.config.home import Home
from longplay.ops.config.launch import LaunchConfig
from longplay.ops.process.supervisor import RoleProcess
from longplay.producers.role_follower import RoleFollower
from longplay.projections.fold import ByRun
from longplay.projections.lifecycle import Lifecycle
from longplay.projections.scorecard import ScorecardFold
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.events import HostOffered, RoleRestarted
from longplay.schemas.game import GameSpec

logger = logging.getLogger("longplay")


class _Lifecycles(ByRun[Lifecycle]):
    projection = Lifecycle


def _scopes(name: str) -> tuple[str, str]:
    """A host's two scopes. In one it offers its game and answers while online, in the other while idle."""
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,47}", name, re.ASCII) or name == "local":
        raise UsageError(
            f"{name!r} cannot name a host. Give `longplay host` a --name of up to 48 letters, digits, "
            "'-' and '_', but not 'local'."
        )
    return f"_host-{name}", f"_idle-{name}"


async def is_online(log: Log, name: str) -> bool:
    return bool(re.fullmatch(r"[\w-]+", name, re.ASCII)) and await log.presence.alive(f"_host-{name}", "host")


async def offer_of(log: Log, name: str, even_if_busy: bool = False) -> GameSpec:
    """The game of a host that is online, and idle unless `even_if_busy`."""
    online, idle = _scopes(name)
    offer = await log.last(subjects(online, "story", "host", HostOffered.kind))
    if not (offer and isinstance(offer.data, HostOffered) and await is_online(log, name)):
        raise UsageError(
            f"No host called {name} is online. "
            f"On the game's machine, run `longplay host GAME --name {name} --nats URL`."
        )
    if not (even_if_busy or await log.presence.alive(idle, "host")):
        raise UsageError(f"The host {name} is busy with a run. Wait, stop that run, or use --host local.")
    return offer.data.game


async def serve(home: Home, log: Log, name: str, launch: LaunchConfig, spec: GameSpec) -> None:
    """Hosts one run after another, until cancelled."""
    online, idle = _scopes(name)
    if await is_online(log, name):
        raise RoleTakenError(f"A host called {name} is online already. Choose another --name.")
    async with log.presence.announce(online, "host"):
        await (await log.claim(online, "host")).append(HostOffered(spec))
        runs = Follower(log, _Lifecycles, subjects(lane="story", kind="run.*"))
        while True:
            async with log.presence.announce(idle, "host"):
                logger.info("The host %s is waiting for a run of %s.", name, spec.name)
                run = await _next_run(runs, name)
            logger.info("Hosting run %s.", run)
            launch.save(home.run_folder(run))
            await _host(home, log, run, name)


async def _next_run(runs: Follower[_Lifecycles], name: str) -> str:
    """Waits for a live run that was sent to the host of this name."""
    async with runs.following():
        while True:
            seen = runs.cursor.seq
            sent = [run for run, view in runs.view.views.items() if view.host == name and not view.finished]
            for run in sent:
                if await is_running(runs.log, run):
                    return run
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(runs.reach(seen + 1), 1)


async def _host(home: Home, log: Log, run: str, name: str) -> None:
    """Hosts one run. It keeps the game while the agent is away, so that a resume finds it as it was."""
    async with RoleFollower(log, run, ScorecardFold, UNHURRIED).following() as follower:
        view, process = follower.view, RoleProcess("host", home, follower)

        async def warn(restart: RoleRestarted) -> None:
            logger.warning("The host's process ended with code %d. Starting it again.", restart.exit_code)

        async def keep() -> None:
            while (end := await process.keep(warn)) is None:
                await follower.until(lambda: not (view.stop or view.finished))  # A resume withdrew the stop.
            raise LongplayError(f"{end.detail} Run {run} waits for this host to be started again.")

        try:
            await first(keep(), follower.until(lambda: view.finished or view.host != name))
        finally:
            await process.close()
