"""Starting a run, and playing it to its end."""

import asyncio
import contextlib
import logging
import os
import secrets
import signal
import sys
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from longplay.broker.follower import UNHURRIED
from longplay.broker.log import Log, RoleTakenError, Writer, subjects
from longplay.broker.system.tasks import first
from longplay.consumers.run_location import archive_notes, has_start, unfinished_import
from longplay.ops.cli.progress import show_progress
from longplay.ops.config.home import Home
from longplay.ops.config.launch import LaunchConfig
from longplay.ops.config.settings import Settings
from longplay.ops.process import remote_host, signals
from longplay.ops.process.roles import Role
from longplay.ops.process.supervisor import supervise
from longplay.ops.run import define, prompt_store
from longplay.ops.run.debrief import debriefing
from longplay.producers.agent.agent import run_agent
from longplay.producers.agent.person import Person
from longplay.producers.agent.prompts import DEFAULT_PROMPT
from longplay.producers.host.tool_runner import describe
from longplay.producers.role_follower import RoleFollower
from longplay.producers.watchdogs.watchdog import store_problem
from longplay.projections.scorecard import Scorecard, ScorecardFold
from longplay.replay import archive
from longplay.schemas import events
from longplay.schemas.envelope import check_run_id
from longplay.schemas.errors import LongplayError, UsageError


@dataclass(frozen=True)
class Prepared:
    """A run that has passed every check, of which nothing is stored yet."""

    recipe: LaunchConfig
    start: events.RunStarted
    blobs: Sequence[bytes] = ()
    inherited: Sequence[events.Body] = ()  # What a fork takes from its parent.


async def prepare(
    log: Log,
    reference: str,
    settings: Settings,
    series: events.Membership | None = None,
    playbook: str = "",
    parent: events.RunStarted | None = None,
) -> Prepared:
    recipe = LaunchConfig(reference, settings.game, settings.display)
    game = recipe.find_if_here()
    name = game.name if game else reference
    host = settings.host or (name if await remote_host.is_online(log, name) else "local")
    if host == "local":
        spec = describe(game := recipe.find())
    elif (spec := await remote_host.offer_of(log, host)).name != name:
        raise UsageError(f"The host {host} offers {spec.name}, not {name}. Choose another --host.")
    elif settings.game or settings.display:
        raise UsageError(f"[game] and --display are for the game's machine. Give them to the host {host}.")
    usual = parent.prompt if parent else DEFAULT_PROMPT
    prompt = (await prompt_store.read(log)).find(settings.prompt) if settings.prompt else usual
    remote = None if host == "local" else host
    settings = await define.fitted(settings, spec)
    start, blobs = define.plan(settings, spec, game, prompt, remote, playbook, parent)
    if (
        start.model.provider == "person"
        and spec.clock
        and not (remote or settings.display or os.name == "nt")
    ):
        raise UsageError("A person must see the game. Add --display with your own, such as --display :0.")
    return Prepared(recipe, replace(start, series=series), blobs)


async def start_run(
    home: Home,
    log: Log,
    prepared: Prepared,
    run: str | None,
    interrupted: asyncio.Event,
    quiet: bool = True,
    reuse_id: bool = True,
) -> Scorecard:
    """Plays a run to its end. `log` must outlast outages. Once `interrupted` is set, the run is stopped.

    With `reuse_id`, it may take an id that was claimed for a run which never began.
    """
    await require_room(home, log)
    name = prepared.start.game.name
    slug = "".join(c if c.isascii() and c.isalnum() else "-" for c in name[:32]).strip("-") or "run"
    run = f"{slug}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}" if run is None else run
    async with _opening(home, log, check_run_id(run), prepared.recipe, reuse_id) as writer:
        for blob in prepared.blobs:
            await log.blobs.put(run, blob)
        return await see_through(
            home, writer, prepared.start, [prepared.start, *prepared.inherited], interrupted, quiet
        )


@contextlib.asynccontextmanager
async def _opening(
    home: Home, log: Log, run: str, recipe: LaunchConfig, reuse_id: bool
) -> AsyncIterator[Writer]:
    """Becomes the supervisor of a new run."""
    taken = UsageError(f"A run called {run} exists. Choose another --run-id.")
    claimed = await log.last_claim(run, "supervisor") if reuse_id else 0
    if await _is_taken(home, log, run, claimed):
        raise taken
    if recipe.would_replace_another(folder := home.run_folder(run)):
        raise UsageError(
            f"{folder} belongs to a run called {run} on another broker. "
            "Choose another --run-id, or delete that folder if the run is gone."
        )
    async with log.presence.announce(run, "supervisor"):
        try:
            writer = await log.claim(run, "supervisor", after=claimed)
        except RoleTakenError:
            raise taken from None
        recipe.save(folder)
        yield writer


async def _is_taken(home: Home, log: Log, run: str, claimed: int) -> bool:
    """A start that was killed before `run.started` left only its claim, at the sequence `claimed`."""
    if run in archive.archived(home.archive) or run in await archive_notes(log):
        return True
    if await unfinished_import(log, run) or await log.presence.alive(run, "supervisor"):
        return True
    newest = await log.last(subjects(run))
    return newest is not None and (newest.seq != claimed or await has_start(log, run))


async def require_room(home: Home, log: Log) -> None:
    if problem := await store_problem(log, home.server.free_disk if home.server else None):
        raise LongplayError(problem)


async def see_through(
    home: Home,
    writer: Writer,
    start: events.RunStarted,
    opening: Sequence[events.Body],
    interrupted: asyncio.Event,
    quiet: bool,
) -> Scorecard:
    log, run, person = writer.log, writer.run, start.model.provider == "person"
    wanted: dict[Role, bool] = {"host": not start.host, "agent": not person, "watchdog": True, "tables": True}
    for body in opening:
        await writer.append(body)
    if not quiet:
        print(f"Run {run}" + (f", on the host {start.host}" if start.host else ""), file=sys.stderr)

    async def serve_person() -> None:
        """In this process, which has the terminal."""
        if person:
            await run_agent(log, run, lambda model: Person(model.name, start.game, interrupted.set))
        await asyncio.Future()

    async with RoleFollower(log, run, ScorecardFold, UNHURRIED).following() as story:
        ticker = asyncio.create_task(asyncio.sleep(0) if quiet or person else show_progress(log, story))
        try:
            names = [role for role in wanted if wanted[role]]
            await first(supervise(home, writer, story, names, interrupted), serve_person())
            # A closed terminal must not cost the result.
            with contextlib.suppress(TimeoutError, OSError):
                await asyncio.wait_for(ticker, 5)
        finally:
            ticker.cancel()
        if (
            start.rules.assists.playbook_chars or start.rules.run.interview
        ) and not start.series:  # It asks itself.
            await first(_debrief(log, run), _until(interrupted))
        await story.catch_up()
    card = story.view.result(interrupted=True)
    assert card
    return card


async def _debrief(log: Log, run: str) -> None:
    try:
        await debriefing(log, run)
    except LongplayError as error:  # The run's result stands.
        logging.getLogger("longplay").warning("%s", error)


async def _until(event: asyncio.Event) -> None:
    await event.wait()


@contextlib.contextmanager
def interruptions() -> Iterator[asyncio.Event]:
    """The first signal asks for an orderly end. Another Ctrl-C gives up on that."""
    task, interrupted = asyncio.current_task(), asyncio.Event()
    assert task

    def interrupt(number: int) -> None:
        if interrupted.is_set() and number == signal.SIGINT:
            task.cancel()
        interrupted.set()

    with signals.handling(interrupt, signal.SIGINT, signal.SIGTERM, *signals.hang_up()):
        yield interrupted
