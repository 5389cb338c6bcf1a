"""Starting a run, and playing it to its end."""

import asyncio
import contextlib
import logging
import os
import re
import secrets
import time
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from longplay.broker.follower import UNHURRIED
from longplay.broker.log import Log, RoleTakenError, Writer, subjects
from longplay.broker.system.tasks import first
from longplay.consumers.run_location import archive_notes, has_start, unfinished_import
from longplay.ops.config.home import Home
from longplay.ops.config.launch import LaunchConfig, launch_of
from longplay.ops.config.settings import Settings
from longplay.ops.outside import checks
from longplay.ops.outside.program import record
from longplay.ops.process import remote_host
from longplay.ops.process.folder import in_folder
from longplay.ops.process.roles import Role, definition
from longplay.ops.process.supervisor import Supervisor
from longplay.ops.run import define, prompt_store
from longplay.ops.run.debrief import debriefing
from longplay.producers.agent.agent import run_agent
from longplay.producers.agent.person import Person
from longplay.producers.agent.prompts import DEFAULT_PROMPT
from longplay.producers.host.tool_runner import describe
from longplay.producers.role_follower import RoleFollower
from longplay.producers.watchdogs.watchdog import store_problem
from longplay.projections.scorecard import Scorecard, ScorecardFold
from longplay.schemas import events
from longplay.schemas.envelope import check_run_id
from longplay.schemas.errors import LongplayError, UsageError

# It is given a follower of the run as play begins, and returns when the run has finished.
ShowProgress = Callable[[RoleFollower[ScorecardFold]], Coroutine[Any, Any, None]]


@dataclass(frozen=True)
class PreparedRun:
    """A run that has passed every check, of which nothing is stored yet."""

    launch: LaunchConfig
    start: events.RunStarted
    blobs: Sequence[bytes] = ()
    inherited: Sequence[events.Body] = ()  # What a fork takes from its parent.
    origin: Path = Path()  # The folder that the paths in an agent's command count from.
    warning: str = ""  # Where a fork starts, if that is not where it was asked to.


async def prepare(
    log: Log,
    reference: str,
    settings: Settings,
    series: events.Membership | None = None,
    playbook: str = "",
    parent: events.RunStarted | None = None,
    folder: str = ".",
) -> PreparedRun:
    """Checks a run of the game `reference`, which is a name or a file that counts from `folder`."""
    launch = LaunchConfig(reference, settings.game, settings.display, folder)
    game = launch.find_if_here()
    name = game.name if game else reference
    host = await _remote_host(log, name, settings)
    if host:
        spec = await remote_host.offer_of(log, host)
        if spec.name != name:
            raise UsageError(f"The host {host} offers {spec.name}, not {name}. Choose another --host.")
        if settings.game or settings.display:
            raise UsageError(
                f"[game] and --display are for the game's machine. Give them to the host {host}."
            )
    else:
        game = launch.find()
        spec = describe(game)
    define.warn_of_cautions(spec)
    prompt = parent.prompt if parent else DEFAULT_PROMPT
    if settings.prompt:
        prompt = (await prompt_store.read(log)).find(settings.prompt)
    settings = await define.fitted(settings, spec)
    start, blobs = define.plan(settings, spec, game, prompt, host, playbook, parent)
    is_visible = host or settings.display or os.name == "nt"
    if start.model.provider == "person" and spec.clock and not is_visible:
        raise UsageError("A person must see the game. Add --display with your own, such as --display :0.")
    return PreparedRun(launch, replace(start, series=series), blobs, origin=Path(settings.origin))


async def _remote_host(log: Log, game: str, settings: Settings) -> str | None:
    """The host that the settings name, or else one named as the game, if online. None for this machine."""
    if settings.host:
        return None if settings.host == "local" else settings.host
    return game if await remote_host.is_online(log, game) else None


async def start_run(
    home: Home,
    log: Log,
    prepared: PreparedRun,
    run: str | None,
    interrupted: asyncio.Event,
    show_progress: ShowProgress | None = None,
    reuse_id: bool = True,
    connected: bool = False,
) -> Scorecard:
    """Plays a run to its end. `log` must outlast outages. Once `interrupted` is set, the run is stopped.

    With `reuse_id`, it may take an id that was claimed for a run which never began.
    With `connected`, the caller takes the role of the agent, for an outside agent that connects to it.
    """
    if not connected:
        checks.check_program(prepared.start.model, prepared.origin)
    await require_room(home, log)
    run = check_run_id(_new_id(prepared.start.game.name) if run is None else run)
    folder, taken = home.run_folder(run), UsageError(f"A run called {run} exists. Choose another --run-id.")
    last_claim = await log.last_claim(run, "supervisor") if reuse_id else 0
    if await _is_taken(home, log, run, last_claim):
        raise taken
    if prepared.launch.would_replace_another(folder):
        raise UsageError(
            f"{folder} belongs to a run called {run} on another broker. "
            "Choose another --run-id, or delete that folder if the run is gone."
        )
    async with log.presence.announce(run, "supervisor"):
        try:
            writer = await log.claim(run, "supervisor", after=last_claim)
        except RoleTakenError:
            raise taken from None
        prepared.launch.save(folder)
        if prepared.start.model.is_agent and not connected:
            record.new(home, run, prepared.start, prepared.origin).save(home, run)
        for blob in prepared.blobs:
            await log.blobs.put(run, blob)
        opening = [prepared.start, *prepared.inherited]
        return await play_to_end(home, writer, opening, interrupted, show_progress)


def _new_id(game: str) -> str:
    slug = re.sub("[^A-Za-z0-9]", "-", game[:32]).strip("-") or "run"
    return f"{slug}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"


async def _is_taken(home: Home, log: Log, run: str, last_claim: int) -> bool:
    """Whether a run has this id. A start that was killed before `run.started` left only its `last_claim`."""
    if run in home.archived() or run in await archive_notes(log):
        return True
    if await unfinished_import(log, run) or await log.presence.alive(run, "supervisor"):
        return True
    newest = await log.last(subjects(run))
    return newest is not None and (newest.seq != last_claim or await has_start(log, run))


async def require_room(home: Home, log: Log) -> None:
    """Raises if the broker's store is too full for a run."""
    await home.reclaim_space(log)
    if problem := await store_problem(log, home.free_disk):
        raise LongplayError(problem)


async def play_to_end(
    home: Home,
    writer: Writer,
    opening: Sequence[events.Body],
    interrupted: asyncio.Event,
    show_progress: ShowProgress | None,
) -> Scorecard:
    """As a run's supervisor: appends the events that start or resume it, plays it, and debriefs it."""
    for body in opening:
        await writer.append(body)
    async with RoleFollower(writer.log, writer.run, ScorecardFold, UNHURRIED).following() as follower:
        showing = asyncio.create_task(show_progress(follower) if show_progress else asyncio.sleep(0))
        try:
            await _play(Supervisor(home, writer, follower, interrupted))
            with contextlib.suppress(TimeoutError, OSError):  # A closed terminal must not cost the result.
                await asyncio.wait_for(showing, 5)
        finally:
            showing.cancel()
        start = follower.view.run
        needs_debrief = start.rules.assists.playbook_chars or start.rules.run.interview
        if needs_debrief and not start.series:  # A series debriefs its own runs, under its cap.
            folder = launch_of(home.run_folder(writer.run), start).folder
            await first(_debrief_in(folder, home, writer.log, writer.run), interrupted.wait())
        card = (await follower.catch_up()).result(interrupted=True)
    assert card
    return card


async def _play(supervisor: Supervisor) -> None:
    """Supervises the roles on this machine. A person plays in this process, which has the terminal."""
    writer, run = supervisor.writer, supervisor.follower.view

    async def serve_person() -> None:
        game, leave = (await definition(writer.log, writer.run)).game, supervisor.interrupted.set
        await run_agent(writer.log, writer.run, lambda model: Person(model.name, game, leave))
        await asyncio.Future()

    host: list[Role] = [] if run.host else ["host"]
    if run.run.model.provider == "person":
        await first(supervisor.supervise([*host, "watchdog", "tables"]), serve_person())
    elif run.run.model.connects:
        await supervisor.supervise([*host, "watchdog", "tables"])
    else:
        await supervisor.supervise([*host, "agent", "watchdog", "tables"])


async def _debrief(home: Home, log: Log, run: str) -> None:
    await debriefing(log, run)


async def _debrief_in(folder: str, home: Home, log: Log, run: str) -> None:
    try:
        await in_folder(folder, _debrief, home, log, run)
    except LongplayError as error:  # The run's result stands.
        logging.getLogger("longplay").warning("%s", error)
